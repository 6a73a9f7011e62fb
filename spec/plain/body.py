"""formulas.md: faces and solids."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .arithmetic import F64s, f32, f64
from .cells import POLYGON, Cell, Face, Kind, cells_of
from .exact import Topology
from .vectors import cross, inner, length, over, vector_sum

FaceKey = tuple[int, ...]


def key_of(face: Face) -> FaceKey:
    """Equal for faces that are the same."""
    return tuple(sorted(face))


@dataclass
class Bulk:
    centre: F64s
    size: float


@dataclass
class Polygon:
    centre: F64s
    area: F64s

    def away_from(self, inside: F64s) -> "Polygon":
        return Polygon(self.centre, -self.area) if inner(self.area, self.centre - inside) < 0 else self

    def bulk(self) -> Bulk:
        return Bulk(self.centre, float(length(self.area)))


def solid_within(faces: list[Polygon]) -> Bulk:
    apex = vector_sum(face.centre for face in faces) / len(faces)
    moment, total = np.zeros(3), 0.0
    for face in faces:
        height = face.centre - apex
        prism = abs(float(inner(face.area, height)))
        moment = moment + height * prism
        total += prism
    return Bulk(apex + over(moment, total) * 0.75, total / 3)


class Body:
    """A mesh, with what follows from it worked out when it is first asked for."""

    def __init__(self, positions: F64s, topology: Topology) -> None:
        self.positions, self.topology = positions, topology

    @cached_property
    def cells(self) -> list[Cell]:
        return cells_of(self.topology, len(self.positions))

    @property
    def counts(self) -> tuple[int, int]:
        return len(self.positions), len(self.cells)

    @cached_property
    def owners(self) -> dict[FaceKey, list[int]]:
        owners = defaultdict(list)
        for n, cell in enumerate(self.cells):
            for face in cell.faces:
                owners[key_of(face)].append(n)
        return dict(owners)

    @cached_property
    def bulks(self) -> list[Bulk]:
        return [self.bulk_of(cell) for cell in self.cells]

    def middle(self, points: list[int]) -> F64s:
        return vector_sum(self.positions[points]) / f64(len(points))

    def polygon(self, points: list[int]) -> Polygon:
        middle = self.middle(points)
        spokes = list(self.positions[points] - middle)
        area, moment, total = np.zeros(3), np.zeros(3), 0.0
        for a, b in zip(spokes, spokes[1:] + spokes[:1], strict=True):
            normal = cross(a, b)
            size = float(length(normal))
            area = area + normal
            moment = moment + (a + b) * size
            total += size
        return Polygon(middle + over(moment, 3 * total), area * 0.5)

    def bulk_of(self, cell: Cell) -> Bulk:
        if cell.faces:
            return solid_within([self.polygon(face) for face in cell.faces])
        if cell.kind in (Kind.Triangle, Kind.Quad) or cell.type == POLYGON:
            return self.polygon(cell.corners).bulk()
        return Bulk(self.middle(cell.points), 1.0)

    def points_in(self, other: "Body") -> list[int | None]:
        """The match of each point."""
        first_at: dict[bytes, int] = {}
        for point, place in enumerate(other.positions.astype(f32) + 0):
            first_at.setdefault(place.tobytes(), point)
        return [first_at.get(place.tobytes()) for place in self.positions.astype(f32) + 0]

    def cells_in(self, other: "Body") -> list[Face | None]:
        """The match of each cell."""
        matches = self.points_in(other)
        faces: list[Face | None] = []
        for cell in self.cells:
            face = [match for point in cell.points if (match := matches[point]) is not None]
            faces.append(face if len(face) == len(cell.points) else None)
        return faces
