"""formulas.md: copies and means."""

from .body import Body, Bulk
from .container import Operator
from .rows import MAIN, Row
from .skin import Skin
from .vectors import length


def mean_of(nodes: list[int]) -> Row:
    row = Row()
    for node in nodes:
        row.weigh((MAIN, node), 1.0)
    return row


def copy_of(node: int | None) -> Row:
    return mean_of([] if node is None else [node])


def cells_to_points(operator: Operator, body: Body, skin: Skin) -> list[Row]:
    def weight(bulk: Bulk, point: int) -> float:
        if operator is Operator.CellsToPointsByNearness:
            return float(1 / length(body.positions[point] - bulk.centre))
        return bulk.size if operator is Operator.CellsToPointsBySize else 1.0

    rows = [Row() for _ in body.positions]
    on_patches = set()
    for source, face in skin.patch_faces:
        bulk = body.polygon(face).bulk()
        for point in face:
            rows[point].weigh(source, weight(bulk, point))
        on_patches.update(face)
    for n, (cell, bulk) in enumerate(zip(body.cells, body.bulks, strict=True)):
        for point in cell.points:
            if point not in on_patches:
                rows[point].weigh((MAIN, n), weight(bulk, point))
    return rows
