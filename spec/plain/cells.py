"""formulas.md: the kind, the corners and the faces of each cell of a topology."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum
from itertools import islice

from .arithmetic import Refused, require
from .exact import POLYHEDRON, Topology, points_of_cells

POLYGON, PIXEL, VOXEL = 7, 8, 11
POLYGONAL_GROUPS = {"Verts": 2, "Lines": 4, "Polys": POLYGON, "Strips": 6}

Face = list[int]


class Kind(Enum):
    Triangle, Quad, Tetrahedron, Hexahedron, Wedge, Pyramid = range(6)


# By VTK's type and the number of points.
KINDS = {
    (5, 3): Kind.Triangle,
    (POLYGON, 3): Kind.Triangle,
    (9, 4): Kind.Quad,
    (POLYGON, 4): Kind.Quad,
    (PIXEL, 4): Kind.Quad,
    (10, 4): Kind.Tetrahedron,
    (12, 8): Kind.Hexahedron,
    (VOXEL, 8): Kind.Hexahedron,
    (13, 6): Kind.Wedge,
    (14, 5): Kind.Pyramid,
}
FACES = {
    Kind.Tetrahedron: [[0, 2, 1], [0, 1, 3], [1, 2, 3], [2, 0, 3]],
    Kind.Hexahedron: [[0, 3, 2, 1], [4, 5, 6, 7], [0, 1, 5, 4], [1, 2, 6, 5], [2, 3, 7, 6], [3, 0, 4, 7]],
    Kind.Wedge: [[0, 2, 1], [3, 4, 5], [0, 1, 4, 3], [1, 2, 5, 4], [2, 0, 3, 5]],
    Kind.Pyramid: [[0, 3, 2, 1], [0, 1, 4], [1, 2, 4], [2, 3, 4], [3, 0, 4]],
}
ROUND_THE_EDGE = [0, 1, 3, 2, 4, 5, 7, 6]


@dataclass
class Cell:
    type: int
    points: list[int]
    kind: Kind | None
    corners: list[int]
    faces: list[Face]


def item(topology: Topology, values: str, ends: str, index: int) -> list[int]:
    listed, offsets = topology.get(f"Cells/{values}", []), topology.get(f"Cells/{ends}", [])
    require(0 <= index < len(offsets), "a list is too short")
    start, end = offsets[index - 1] if index else 0, offsets[index]
    require(0 <= start <= end <= len(listed), "an offset is out of range")
    return listed[start:end]


def take(stream: Iterator[int], count: int) -> list[int]:
    taken = list(islice(stream, max(count, 0)))
    require(len(taken) == count, "a stream ends early")
    return taken


def faces_in_stream(stream: Iterator[int]) -> list[Face]:
    (count,) = take(stream, 1)
    return [take(stream, *take(stream, 1)) for _ in range(count)]


def faces_of_polyhedra(topology: Topology, point_count: int) -> dict[int, list[Face]]:
    """By cell. Empty if any of them is malformed."""
    stream = iter(topology.get("Cells/faces", []))

    def faces_of(n: int) -> list[Face]:
        if topology.get("Cells/face_offsets"):
            numbers = item(topology, "polyhedron_to_faces", "polyhedron_offsets", n)
            return [item(topology, "face_connectivity", "face_offsets", number) for number in numbers]
        if topology.get("Cells/faces"):
            return faces_in_stream(stream)
        return faces_in_stream(iter(item(topology, "connectivity", "offsets", n)))

    try:
        faces = {n: faces_of(n) for n, own in enumerate(topology.get("Cells/types", [])) if own == POLYHEDRON}
    except Refused:
        return {}
    points = (point for own in faces.values() for face in own for point in face)
    return faces if all(0 <= point < point_count for point in points) else {}


def types_of(topology: Topology, points: list[list[int]]) -> list[int]:
    if topology.get("extent"):
        return [{1: 1, 2: 3, 4: PIXEL, 8: VOXEL}[len(own)] for own in points]
    types = list(topology.get("Cells/types", []))
    for group, own in POLYGONAL_GROUPS.items():
        types += [own] * len(topology.get(f"{group}/offsets", []))
    return types


def cells_of(topology: Topology, point_count: int) -> list[Cell]:
    polyhedra = faces_of_polyhedra(topology, point_count)
    all_points = points_of_cells(topology)
    cells = []
    for n, (cell_type, points) in enumerate(zip(types_of(topology, all_points), all_points, strict=True)):
        require(all(0 <= point < point_count for point in points), "a cell has an unknown point")
        kind = KINDS.get((cell_type, len(points)))
        is_in_rows = kind and cell_type in (PIXEL, VOXEL)
        corners = [points[i] for i in ROUND_THE_EDGE[: len(points)]] if is_in_rows else points
        faces = [[corners[i] for i in face] for face in FACES[kind]] if kind in FACES else polyhedra.get(n, [])
        cells.append(Cell(cell_type, points, kind, corners, faces))
    return cells
