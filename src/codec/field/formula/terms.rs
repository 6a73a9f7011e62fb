//! A formula as it is stored.

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Formula {
    pub terms: Vec<Term>,
    /// For each window, the share of the prediction that is taken. Zero leaves it unguided.
    pub trusts: Vec<f32>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Term {
    pub operator: Operator,
    /// The first is what the operator acts on. Any others give the values on the boundary.
    pub inputs: Vec<Input>,
    pub reductions: Vec<Reduction>,
    pub gain: f32,
    /// How many solver steps earlier the inputs are taken, for each array. The last one also holds
    /// for any arrays after it, and none is zero.
    pub lags: Vec<f64>,
}

/// Some runs of one field.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Input {
    /// They are the next so many of the guide's sources.
    pub runs: usize,
    /// Later steps do not count: a run still gains steps that repeat it after it is coded.
    pub last_step: i64,
}

/// A linear map from the tuples of a term's inputs to tuples at the guided field's nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operator {
    /// One in every component. It has no inputs.
    One,
    /// The node of the same number.
    Same,
    /// The point of another mesh that is at the same place.
    AtPositions,
    /// The mean of a cell's points.
    PointsToCells,
    /// The mean of the cells around a point: plain, by their sizes, or by their nearness.
    CellsToPoints,
    CellsToPointsBySize,
    CellsToPointsByNearness,
    /// On a patch, the cell of the volume that has the face.
    CellBehind,
    /// The elements' gradients, at a cell's centre.
    CentreGradient,
    /// The same at a point: the plain mean of each element's there, or their lumped projection.
    CornerGradient,
    LumpedGradient,
    /// The finite-volume gradient of cell values.
    GaussGradient,
    /// The same on a patch, and the viscous stress that it gives there.
    FaceGradient,
    FaceStress,
    /// At the boundary's points, from the elements behind it: a scalar times the normal, the
    /// viscous stress, and the tangential part of that.
    WallPressure,
    WallStress,
    WallShear,
    /// On a face between two cells: their linear interpolation, and that times the face's area.
    BetweenCells,
    AcrossFace,
}

/// A function of one tuple.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reduction {
    Magnitude,
    Component(usize),
    /// The rest take the gradient of a vector.
    Curl,
    Divergence,
    /// The Q-criterion, and the same with half the square of the divergence added.
    Q,
    SecondInvariant,
    Transposed,
}

impl Formula {
    /// The inputs of one term after another.
    pub fn inputs(&self) -> impl Iterator<Item = &Input> {
        self.terms.iter().flat_map(|term| &term.inputs)
    }

    /// The same, each with its own of the guide's `sources`.
    pub fn inputs_with<'a, T>(
        &self,
        mut sources: &'a [T],
    ) -> impl Iterator<Item = (&Input, &'a [T])> {
        self.inputs()
            .map_while(move |input| Some((input, sources.split_off(..input.runs)?)))
    }

    pub fn is_on(&self, window: usize) -> bool {
        self.trusts[window] != 0.0
    }
}
