"""formulas.md: gradients of point values."""

import numpy as np

from .body import Body
from .cells import Kind
from .elements import Rule, samples
from .rows import Row


def centre_gradient(body: Body) -> list[Row]:
    rows = [Row() for _ in body.cells]
    for row, cell in zip(rows, body.cells, strict=True):
        for sample in filter(None, samples(body, cell, Rule.Centre)):
            row.add_corners(cell.corners, sample.gradients)
    return rows


def corner_gradient(body: Body) -> list[Row]:
    rows = [Row() for _ in body.positions]
    for cell in body.cells:
        for i, sample in enumerate(samples(body, cell, Rule.Corners)):
            if sample:
                row = rows[cell.corners[i]]
                row.add_corners(cell.corners, sample.gradients)
                row.total += 1
    return rows


def lumped_gradient(body: Body) -> list[Row]:
    rows = [Row() for _ in body.positions]
    for cell in (cell for cell in body.cells if cell.kind):
        rule = Rule.Centre if cell.kind in (Kind.Triangle, Kind.Tetrahedron) else Rule.Gauss
        own = list(filter(None, samples(body, cell, rule)))
        for i, point in enumerate(cell.corners):
            integrals = np.zeros((len(cell.corners), 3))
            for sample in own:
                mass = sample.size * sample.weights[i]
                rows[point].total += mass
                integrals = integrals + sample.gradients * mass
            rows[point].add_corners(cell.corners, integrals)
    return rows
