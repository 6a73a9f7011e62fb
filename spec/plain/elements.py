"""formulas.md: elements, and the gradients of their corners' weights."""

from dataclasses import dataclass
from enum import Enum
from functools import cache

import numpy as np

from .arithmetic import F64s
from .body import Body
from .cells import FACES, Cell, Kind
from .vectors import cross, direction, inner, vector_sum

Rule = Enum("Rule", "Centre Gauss Corners")
Coordinates = tuple[float, float, float]

LOW, HIGH = 0.21132486540518713, 0.7886751345948129
FAR, NEAR = 0.1381966011250105, 0.5854101966249685
TRIANGLE: dict[Rule, list[tuple[float, float]]] = {
    Rule.Centre: [(1 / 3, 1 / 3)],
    Rule.Gauss: [(1 / 6, 1 / 6), (2 / 3, 1 / 6), (1 / 6, 2 / 3)],
    Rule.Corners: [(0, 0), (1, 0), (0, 1)],
}
SQUARE: dict[Rule, list[tuple[float, float]]] = {
    Rule.Centre: [(0.5, 0.5)],
    Rule.Gauss: [(LOW, LOW), (HIGH, LOW), (HIGH, HIGH), (LOW, HIGH)],
    Rule.Corners: [(0, 0), (1, 0), (1, 1), (0, 1)],
}
HEIGHTS: dict[Rule, list[float]] = {Rule.Centre: [0.5], Rule.Gauss: [LOW, HIGH], Rule.Corners: [0, 1]}
TETRAHEDRON: dict[Rule, list[Coordinates]] = {
    Rule.Centre: [(0.25, 0.25, 0.25)],
    Rule.Gauss: [(FAR, FAR, FAR), (NEAR, FAR, FAR), (FAR, NEAR, FAR), (FAR, FAR, NEAR)],
    Rule.Corners: [(0, 0, 0), (1, 0, 0), (0, 1, 0), (0, 0, 1)],
}
REFERENCE_SIZES = {Kind.Tetrahedron: 1 / 6, Kind.Triangle: 0.5, Kind.Wedge: 0.5}


def corner_weights(kind: Kind, r: float, s: float, t: float) -> F64s:
    triangle = np.array([1 - r - s, r, s], float)
    square = np.array([(1 - r) * (1 - s), r * (1 - s), r * s, (1 - r) * s], float)
    weights: dict[Kind, F64s] = {
        Kind.Triangle: triangle,
        Kind.Quad: square,
        Kind.Tetrahedron: np.array([1 - r - s - t, r, s, t], float),
        Kind.Hexahedron: np.append(square * (1 - t), square * t),
        Kind.Wedge: np.append(triangle * (1 - t), triangle * t),
        Kind.Pyramid: np.append(square * (1 - t), t),
    }
    return weights[kind]


def places(kind: Kind, rule: Rule) -> list[Coordinates]:
    if kind is Kind.Tetrahedron:
        return TETRAHEDRON[rule]
    base = (TRIANGLE if kind in (Kind.Triangle, Kind.Wedge) else SQUARE)[rule]
    if kind is Kind.Pyramid and rule is Rule.Centre:
        return [(0.4, 0.4, 0.2)]
    if kind is Kind.Pyramid and rule is Rule.Corners:
        return [(r, s, 0.0) for r, s in base] + [(0.5, 0.5, 0.5)]
    return [(r, s, t) for t in (HEIGHTS[rule] if kind in FACES else [0.0]) for r, s in base]


@dataclass
class Station:
    weights: F64s  # by corner
    slopes: F64s  # by reference coordinate and corner
    share: float


@cache
def stations(kind: Kind, rule: Rule) -> list[Station]:
    own = places(kind, rule)
    share = REFERENCE_SIZES.get(kind, 1) / len(own)
    result = []
    for r, s, t in own:
        weights = corner_weights(kind, r, s, t)
        ahead = [corner_weights(kind, *at) for at in ((r + 1, s, t), (r, s + 1, t), (r, s, t + 1))]
        result.append(Station(weights, np.array(ahead) - weights, share))
    return result


@dataclass
class Sample:
    """An element at a station."""

    size: float
    weights: F64s  # by corner
    gradients: F64s  # by corner and axis


def sample_at(station: Station, offsets: F64s, is_solid: bool) -> Sample | None:
    by_r, by_s, by_t = (vector_sum(offsets * slopes[:, None]) for slopes in station.slopes)
    if not is_solid:
        by_t = direction(cross(by_r, by_s))
    normals = [cross(by_s, by_t), cross(by_t, by_r), cross(by_r, by_s)]
    determinant = inner(by_r, normals[0])
    if determinant == 0:
        return None
    of_r, of_s, of_t = (
        normal / determinant * own[:, None] for normal, own in zip(normals, station.slopes, strict=True)
    )
    return Sample(abs(float(determinant)) * station.share, station.weights, of_r + of_s + of_t)


def samples(body: Body, cell: Cell, rule: Rule) -> list[Sample | None]:
    """One for each station, or None where the element is flat. A cell that is no element has no stations."""
    if cell.kind is None:
        return []
    offsets = body.positions[cell.corners] - body.positions[cell.corners[0]]
    return [sample_at(station, offsets, cell.kind in FACES) for station in stations(cell.kind, rule)]
