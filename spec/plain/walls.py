"""formulas.md: walls."""

from collections.abc import Callable

import numpy as np

from .arithmetic import F64s
from .body import Body, key_of
from .cells import Cell, Face
from .elements import Rule, samples
from .rows import Row
from .vectors import direction, inner, vector_sum

# Of a corner's weight and gradient, and the normal.
Quantity = Callable[[float, F64s, F64s], F64s]


def strain(n: F64s, g: F64s) -> F64s:
    return np.asarray(np.eye(3) * inner(g, n) + np.outer(g, n))


def wall_pressure(weight: float, g: F64s, n: F64s) -> F64s:
    return n * weight


def wall_stress(weight: float, g: F64s, n: F64s) -> F64s:
    return strain(n, g)


def wall_shear(weight: float, g: F64s, n: F64s) -> F64s:
    S = strain(n, g)
    pushing = S[0] * n[0] + S[1] * n[1] + S[2] * n[2]
    return np.asarray(S - np.outer(n, pushing))


def facets_of(body: Body) -> list[tuple[Cell, Face]]:
    return [(cell, face) for cell in body.cells for face in cell.faces if len(body.owners[key_of(face)]) == 1]


def normals_of(body: Body, facets: list[tuple[Cell, Face]]) -> dict[int, F64s]:
    """For each point on the boundary."""
    sums: dict[int, F64s] = {}
    for cell, face in facets:
        share = body.polygon(face).away_from(body.middle(cell.points)).area / len(face)
        for point in face:
            sums[point] = sums.get(point, np.zeros(3)) + share
    return {point: direction(own) for point, own in sums.items()}


def project(body: Body, quantity: Quantity) -> list[Row]:
    facets = facets_of(body)
    normals = normals_of(body, facets)
    rows = [Row() for _ in body.positions]
    for cell, face in facets:
        inside = vector_sum(normals[point] for point in cell.corners if point in normals) / len(face)
        corner_normals = np.array([normals.get(point, inside) for point in cell.corners])
        for sample in filter(None, samples(body, cell, Rule.Gauss)):
            n = vector_sum(corner_normals * sample.weights[:, None])
            values = np.array([quantity(w, g, n) for w, g in zip(sample.weights, sample.gradients, strict=True)])
            for point, weight in zip(cell.corners, sample.weights, strict=True):
                if point in normals:
                    mass = sample.size * weight
                    rows[point].total += mass
                    rows[point].add_corners(cell.corners, values * mass)
    return rows
