"""formulas.md: rows, and what they make of their sources' tuples."""

from enum import Enum

import numpy as np

from .arithmetic import F32s, F64s, f32, fma

MOST_ENTRIES = 256
MAIN = 0

Action = Enum("Action", "Scale Spread Map")
Source = tuple[int, int]  # an input of the term, and a node of it


class Row:
    def __init__(self) -> None:
        # A dictionary keeps its entries in the order in which they were added.
        self.entries: dict[Source, F64s] = {}
        self.total = 0.0

    def add(self, source: Source, weight: F64s) -> None:
        if source in self.entries:
            self.entries[source] = self.entries[source] + weight
        elif len(self.entries) < MOST_ENTRIES:
            self.entries[source] = weight

    def add_corners(self, corners: list[int], weights: F64s) -> None:
        for point, weight in zip(corners, weights, strict=True):
            self.add((MAIN, point), weight)

    def weigh(self, source: Source, weight: float) -> None:
        self.add(source, np.array(weight))
        self.total += weight

    def finished(self) -> list[tuple[Source, F32s]]:
        divisor = self.total if self.total > 0 else 1.0
        return [(source, np.asarray(weight / divisor, f32)) for source, weight in self.entries.items()]


def apply_rows(rows: list[Row], action: Action, inputs: list[F32s]) -> F32s:
    """`inputs` and the result go by node, component and step."""
    _, C, T = inputs[MAIN].shape
    y = np.zeros((len(rows), 3 * C if action is Action.Spread else C, T), f32)
    entries = [row.finished() for row in rows]
    for k in range(max(map(len, entries), default=0)):
        having = [n for n, own in enumerate(entries) if k < len(own)]
        sources, weights = zip(*(entries[n][k] for n in having), strict=True)
        x, w = np.array([inputs[i][node] for i, node in sources]), np.array(weights)
        match action:
            case Action.Scale:
                y[having] = fma(x, w[:, None, None], y[having])
            case Action.Spread:
                y[having] = fma(np.repeat(x, 3, axis=1), np.tile(w, C)[:, :, None], y[having])
            case Action.Map:
                for j in range(3):
                    y[having] = fma(x[:, None, j], w[:, :, j, None], y[having])
    return y
