//! A guide's formula (`spec/formulas.md`).

use crate::codec::field::formula::{Formula, Input, Operator, Reduction, Term};
use crate::format::record::{alternatives, record};

record!(Formula { terms, trusts });
record!(Term {
    operator,
    inputs,
    reductions,
    gain,
    lags
});
record!(Input { runs, last_step });

alternatives!(Operator, "an operator", {
    0 => One,
    1 => Same,
    2 => AtPositions,
    3 => PointsToCells,
    4 => CellsToPoints,
    5 => CellsToPointsBySize,
    6 => CellsToPointsByNearness,
    7 => CellBehind,
    8 => CentreGradient,
    9 => CornerGradient,
    10 => LumpedGradient,
    11 => GaussGradient,
    12 => FaceGradient,
    13 => FaceStress,
    14 => WallPressure,
    15 => WallStress,
    16 => WallShear,
    17 => BetweenCells,
    18 => AcrossFace,
});

alternatives!(Reduction, "a reduction", {
    0 => Magnitude,
    1 => Component(component),
    2 => Curl,
    3 => Divergence,
    4 => Q,
    5 => SecondInvariant,
    6 => Transposed,
});
