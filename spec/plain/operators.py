"""formulas.md: what each operator takes and gives, and its rows."""

from dataclasses import dataclass

from . import averages, gradients, volumes, walls
from .arithmetic import Refused, require
from .body import Body
from .container import Operator, Place
from .rows import Action, Row
from .skin import Skin

POINTS, CELLS = False, True


@dataclass
class Site:
    body: Body
    place: Place

    @property
    def is_cells(self) -> bool:
        return self.place is Place.Cell

    @property
    def nodes(self) -> int:
        return len(self.body.cells if self.is_cells else self.body.positions)


# Where each takes its main input, where it gives its result, and its action. `One` and `Same` go anywhere.
SIGNATURES = {
    Operator.AtPositions: (POINTS, POINTS, Action.Scale),
    Operator.PointsToCells: (POINTS, CELLS, Action.Scale),
    Operator.CellsToPoints: (CELLS, POINTS, Action.Scale),
    Operator.CellsToPointsBySize: (CELLS, POINTS, Action.Scale),
    Operator.CellsToPointsByNearness: (CELLS, POINTS, Action.Scale),
    Operator.CellBehind: (CELLS, CELLS, Action.Scale),
    Operator.CentreGradient: (POINTS, CELLS, Action.Spread),
    Operator.CornerGradient: (POINTS, POINTS, Action.Spread),
    Operator.LumpedGradient: (POINTS, POINTS, Action.Spread),
    Operator.GaussGradient: (CELLS, CELLS, Action.Spread),
    Operator.FaceGradient: (CELLS, CELLS, Action.Spread),
    Operator.FaceStress: (CELLS, CELLS, Action.Map),
    Operator.BetweenCells: (CELLS, CELLS, Action.Scale),
    Operator.AcrossFace: (CELLS, CELLS, Action.Spread),
    Operator.WallPressure: (POINTS, POINTS, Action.Spread),
    Operator.WallStress: (POINTS, POINTS, Action.Map),
    Operator.WallShear: (POINTS, POINTS, Action.Map),
}
CROSSING = {
    Operator.AtPositions,
    Operator.CellBehind,
    Operator.FaceGradient,
    Operator.FaceStress,
    Operator.BetweenCells,
    Operator.AcrossFace,
}


def action_of(operator: Operator) -> Action:
    return SIGNATURES[operator][2] if operator in SIGNATURES else Action.Scale


def skin_of(body: Body, inputs: list[Site]) -> Skin:
    skin = Skin()
    for number, site in enumerate(inputs[1:], 1):
        if site.is_cells:
            skin.add_patch(number, site.body, body)
        else:
            require(site.body.counts == body.counts, "a term's point values do not fit its mesh")
            skin.point_input = number
    return skin


def rows_of(operator: Operator, target: Site, inputs: list[Site]) -> list[Row]:
    """A row for each of the target's nodes."""
    main = inputs[0]
    ends = SIGNATURES[operator][:2] if operator in SIGNATURES else (target.is_cells, target.is_cells)
    is_reachable = operator in CROSSING or main.body.counts == target.body.counts
    require(is_reachable and ends == (main.is_cells, target.is_cells), "an operator does not fit its fields")
    body = main.body if operator in CROSSING else target.body
    skin = skin_of(body, inputs)
    match operator:
        case Operator.Same:
            return [averages.copy_of(node) for node in range(target.nodes)]
        case Operator.AtPositions:
            return [averages.copy_of(point) for point in target.body.points_in(body)]
        case Operator.PointsToCells:
            return [averages.mean_of(cell.points) for cell in body.cells]
        case Operator.CellsToPoints | Operator.CellsToPointsBySize | Operator.CellsToPointsByNearness:
            return averages.cells_to_points(operator, body, skin)
        case Operator.CellBehind:
            return [averages.copy_of(volumes.cell_behind(body, face)) for face in target.body.cells_in(body)]
        case Operator.CentreGradient:
            return gradients.centre_gradient(body)
        case Operator.CornerGradient:
            return gradients.corner_gradient(body)
        case Operator.LumpedGradient:
            return gradients.lumped_gradient(body)
        case Operator.GaussGradient:
            return volumes.gauss_gradient(body, skin)
        case Operator.FaceGradient:
            return [volumes.on_face(body, skin, face, volumes.face_gradient) for face in target.body.cells_in(body)]
        case Operator.FaceStress:
            return [volumes.on_face(body, skin, face, volumes.face_stress) for face in target.body.cells_in(body)]
        case Operator.BetweenCells | Operator.AcrossFace:
            is_flux = operator is Operator.AcrossFace
            return [volumes.between_cells(body, face, is_flux) for face in target.body.cells_in(body)]
        case Operator.WallPressure:
            return walls.project(body, walls.wall_pressure)
        case Operator.WallStress:
            return walls.project(body, walls.wall_stress)
        case Operator.WallShear:
            return walls.project(body, walls.wall_shear)
        case Operator.One:
            raise Refused("a constant term has inputs")
