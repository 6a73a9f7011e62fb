"""field.md: a block's order and stencils.

The first axis of an array runs over nodes. Single capital letters are the specification's.
"""

import numpy as np

from .arithmetic import (
    Array,
    F32s,
    Indices,
    at_least,
    at_most,
    dot,
    exp,
    f32,
    fma,
    nearest,
    squared_distance,
    total,
    within,
)
from .networks import Network
from .segment import CODED, ZERO, Kernel, Tuning

# A block's order


def farthest_first(cube: F32s) -> Indices:
    order = np.zeros(len(cube), int)
    gaps = np.full(len(cube), np.inf, f32)
    for rank in range(len(cube)):
        node = order[rank] = np.argmax(gaps)
        gaps = np.minimum(gaps, squared_distance(cube, cube[node]))
        gaps[node] = -1  # below that of an unranked node at the same position
    is_stray = (np.abs(cube[order]) > 8).any(axis=1)
    return np.concatenate([order[~is_stray], order[is_stray]])


def cut_into_batches(N: int) -> list[slice]:
    batches, start = [], 0
    while start < N:
        end = min(start + min(max(start // 8, 1), 16), N)
        batches.append(slice(start, end))
        start = end
    return batches


def find_neighbours(ranked: F32s, N: int, K: int) -> Indices:
    """`ranked` has the positions of the `N` coded nodes and then of the anchors, by rank."""
    anchors = np.arange(N, len(ranked))
    neighbours = np.zeros((N, K), int)
    for batch in cut_into_batches(N):
        for rank in range(batch.start, batch.stop):
            here = ranked[rank]
            offered = [nearest(ranked, np.arange(batch.start), here, K), nearest(ranked, anchors, here, K // 4)]
            kept = nearest(ranked, np.concatenate(offered), here, K)
            if len(kept):
                neighbours[rank] = kept[0]
                neighbours[rank, : len(kept)] = kept
    return neighbours


# Stencils


def square(A: F32s) -> F32s:
    return dot(A[:, :, None], A[:, None, :])


def covariance(kernel: Kernel, G: F32s, x: F32s) -> F32s:
    """`V`, by node. Only the blocks with `j ≤ i` are used."""
    N, K = len(x), x.shape[1] - 1
    A = G * (kernel.anisotropy * 0.5 / 32) + np.eye(3, dtype=f32)
    for _ in range(5):
        A = square(A)

    y = dot(A[:, None], x[:, :, None])
    scale = (K / kernel.length) / at_least(total(np.sqrt(dot(y[:, :K], y[:, :K]))), 1e-12)
    y, z = y * scale[:, None, None], x * scale[:, None, None]

    between = y[:, :, None] - y[:, None, :]
    r2 = dot(between, between)
    r = np.sqrt(r2)
    decay = exp(-r)
    f = fma(r2, 1 / 3, r + 1) * decay
    if not kernel.solenoidal > 0:
        return np.asarray(f + kernel.nugget * np.eye(K + 1, dtype=f32))

    def shifted(rows: int, columns: int) -> F32s:
        return np.roll(A, (-rows, -columns), axis=(1, 2))

    J = shifted(1, 1) * shifted(2, 2) - shifted(1, 2) * shifted(2, 1)
    det = dot(A[:, 0], J[:, 0])
    B = square(J) / (det * det)[:, None, None]
    g = (r + 1) * decay * (kernel.solenoidal / 6)
    h = fma(-r2, g, f)
    w = z[:, :, None] - z[:, None, :]
    V = np.zeros((N, 3 * (K + 1), 3 * (K + 1)), f32)
    for p, q in np.ndindex(3, 3):
        V[:, p::3, q::3] = fma(w[..., p] * w[..., q], g, h * B[:, p, q, None, None])
    return np.asarray(V + kernel.nugget * np.eye(3 * (K + 1), dtype=f32))


def solve_stencil(kernel: Kernel, G: F32s, x: F32s) -> tuple[F32s, F32s]:
    """The weights `W[node][k][from][to]`, and each node's variance."""
    N, K = len(x), x.shape[1] - 1
    D = 3 if kernel.solenoidal > 0 else 1
    U = (K - 1) * D
    V = covariance(kernel, G, x)
    rows, columns = np.indices((U + D, U + D))
    p, q = rows % D, columns % D
    S = (V[:, D + rows, D + columns] - V[:, D + rows, q]) - (V[:, D + columns, p] - V[:, p, q])

    for j in range(U):
        remainder = S[:, j:, j] - dot(S[:, j:, :j], S[:, j, None, :j])
        S[:, j, j] = 1 / np.sqrt(at_least(remainder[:, 0], float(kernel.nugget)))
        S[:, j + 1 :, j] = remainder[:, 1:] * S[:, j, j, None]

    variance = np.zeros(N, f32)
    W = np.zeros((N, K, D, D), f32)
    W[:, 0] = np.eye(D)
    for to in range(D):
        R = S[:, U + to]
        variance = variance + (R[:, U + to] - dot(R[:, :U], R[:, :U]))
        for i in reversed(range(U)):
            w = R[:, i] * S[:, i, i]
            R[:, :i] = fma(-w[:, None], S[:, i, :i], R[:, :i])
            w = within(w, 4)
            W[:, 1 + i // D, i % D, to] = w
            W[:, 0, i % D, to] -= w
    return W, variance


class Stencils:
    """All that the walk needs to know of a block's geometry, by rank."""

    def __init__(self, cube: F32s, roles: Array, tuning: Tuning, metric: Network | None) -> None:
        coded = np.flatnonzero(roles == CODED)
        self.nodes = coded[farthest_first(cube[coded])]
        anchors = np.flatnonzero((roles == ZERO) & tuning.anchored)
        ranked = cube[np.concatenate([self.nodes, anchors])]
        N = len(coded)
        self.ranks = len(ranked)
        self.batches = cut_into_batches(N)
        self.neighbours = find_neighbours(ranked, N, tuning.neighbours)

        a, b, c, d, e = (within(metric(ranked[:N]), 5) if metric else np.zeros((N, 5), f32)).T
        G = np.moveaxis(np.array([[a, c, d], [c, b, e], [d, e, -(a + b)]]), -1, 0)
        x = np.pad(ranked[self.neighbours] - ranked[:N, None], ((0, 0), (0, 1), (0, 0)))
        solved = [solve_stencil(kernel, G, x) for kernel in tuning.kernels]
        self.weights = [W for W, _ in solved]
        self.variance = at_most(at_least(solved[0][1], 1e-6), 16)
        self.trace = total(np.diagonal(self.weights[0], axis1=2, axis2=3))

        self.influence = np.zeros(N, f32)
        gathered = np.zeros(self.ranks, f32)
        for batch in reversed(self.batches):
            self.influence[batch] = gathered[batch]
            squares = self.trace[batch] * self.trace[batch]
            passed = (self.influence[batch] + 1) / at_least(total(squares), 1e-3)
            for k in range(tuning.neighbours):
                np.add.at(gathered, self.neighbours[batch, k], squares[:, k] * passed)
