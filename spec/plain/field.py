"""field.md: bounded fields.

The first axis of an array runs over nodes: all of a block's for the stencils, and one batch's in
the walk. Single capital letters are the specification's.
"""

import math
from dataclasses import dataclass

import numpy as np
from xxhash import xxh3_64_intdigest

from .arithmetic import (
    LOG2_E,
    Array,
    BitModel,
    F32s,
    F64s,
    Indices,
    NumberModel,
    RangeDecoder,
    at_least,
    at_most,
    dot,
    exp,
    exp2,
    exp2d,
    f32,
    f64,
    fma,
    into_their_cube,
    nearest,
    require,
    rlog2,
    squared_distance,
    total,
    within,
)
from .container import U8, Base, Scalar, Triple, from_planes, read_record, unpack
from .exact import single_array
from .networks import Network, StoredNetwork

# The segment


@dataclass
class Kernel:
    anisotropy: f32
    length: f32
    nugget: f32
    solenoidal: f32


@dataclass
class Tuning:
    anchored: bool
    neighbours: int
    kernels: list[Kernel]
    tracked: int
    prior: f32
    node_gain: f32
    step_gain: f32
    time_length: f32
    time_nugget: f32


@dataclass
class Header:
    scalar: Scalar
    components: int
    is_relative: bool
    windows: list[int]
    splits: U8
    tuning: Tuning | None
    metric: StoredNetwork | None
    context: StoredNetwork | None
    frames: bytes
    roles: bytes


def check_header(header: Header) -> None:
    require(1 <= header.components <= 64, "a segment's components are out of range")
    require(all(1 <= T <= 128 for T in header.windows), "a segment's windows are out of range")
    for network, shape in ((header.metric, (3, 5)), (header.context, (24, 12))):
        if network:
            actual = (network.architecture.inputs, network.architecture.outputs)
            require(actual == shape, "a segment's network has the wrong shape")
    if tuning := header.tuning:
        K, kernels = tuning.neighbours, tuning.kernels
        require(2 <= K <= 32 and 1 <= len(kernels) <= 6 and tuning.tracked <= K, "a tuning is out of range")
        require(len(kernels) - 1 + tuning.tracked >= 3, "a tuning has too few regressors")
        first_fits = 0 <= kernels[0].solenoidal <= (1 if header.components == 3 else 0)
        require(first_fits and not any(k.solenoidal for k in kernels[1:]), "a kernel may not be solenoidal")


class Frame:
    """One step's scale. The last axis of a value runs over components."""

    def __init__(self, header: Header, column: F64s) -> None:
        bound = float(column[0])
        self.low, self.high = column[2::2], column[3::2]
        require(math.isfinite(bound) or not header.tuning, "a segment has a tuning but no bound")
        is_centred = not header.is_relative and not (header.tuning and header.tuning.anchored)
        self.offset = self.low * 0.5 + self.high * 0.5 if is_centred else np.zeros(header.components)
        reach = float(max((self.high - self.offset).max(), (self.offset - self.low).max()))
        largest = float(max(np.abs(self.low).max(), np.abs(self.high).max()))
        cast, tiny = (2.0**-24, 2.0**-149) if header.scalar is Scalar.Float32 else (2.0**-51, 0.0)

        if header.is_relative:
            self.grid, self.unit = 0.0, (bound + bound) / (2 + bound) * LOG2_E - 2.0**-17 - 2 * cast
        elif math.isinf(bound):
            self.grid, self.unit = 0.0 if header.scalar.is_float else 1.0, 1.0
        elif not header.scalar.is_float:
            self.grid, self.unit = 1.0, bound + 0.484375
        else:
            self.grid = float((np.array(bound / 256).view(np.int64) >> 52 << 52).view(f64))
            self.unit = bound - self.grid * 0.5 - reach * 2.0**-22 - largest * cast - tiny

    def clamp(self, v: F64s) -> F64s:
        return at_most(at_least(v, self.low), self.high)

    def settle(self, v: F64s) -> F64s:
        return self.clamp(np.rint(v * (1 / self.grid)) * self.grid if self.grid else v)

    def scaled(self, v: F64s) -> F32s:
        return np.asarray((v - self.offset) / self.unit, f32)

    def limits_of_mean(self, is_relative: bool, has_base: bool) -> tuple[F32s, F32s]:
        """The walk's `lo` and `hi`."""
        if is_relative:
            hi = np.full(len(self.low), 2**23, f32)
            return -hi, hi
        lo, hi = within(self.scaled(self.low), 2**23), within(self.scaled(self.high), 2**23)
        return (lo - hi, hi - lo) if has_base else (lo, hi)


CODED, ZERO, FIRST_TWIN = 0, 1, 2


def split_into_blocks(cube: F32s, splits: int) -> list[Indices]:
    def halves(nodes: Indices) -> list[Indices]:
        if len(nodes):
            axis = np.argmax(cube[nodes].max(axis=0) - cube[nodes].min(axis=0))
            nodes = nodes[np.lexsort((nodes, cube[nodes, axis]))]
        return np.split(nodes, [len(nodes) // 2])

    lists: list[Indices] = [np.arange(len(cube))]
    for _ in range(splits):
        lists = [half for nodes in lists for half in halves(nodes)]
    return [np.sort(nodes) for nodes in lists]


def find_originals(cube: F32s, roles: Array) -> Indices:
    """For each node of a block, the node whose walk it takes: itself, unless it is a twin."""
    originals = np.arange(len(cube))
    coded_at: dict[bytes, list[int]] = {}
    for node, role in enumerate(roles.tolist()):
        coded_here = coded_at.setdefault(cube[node].tobytes(), [])
        if role == CODED:
            coded_here.append(node)
        elif role >= FIRST_TWIN:
            require(role - FIRST_TWIN < len(coded_here), "a twin has no original")
            originals[node] = coded_here[role - FIRST_TWIN]
    return originals


# A block's order


def farthest_first(cube: F32s) -> Indices:
    order = np.zeros(len(cube), int)
    gaps = np.full(len(cube), np.inf, f32)
    for rank in range(len(cube)):
        node = order[rank] = np.argmax(gaps)
        gaps = np.minimum(gaps, squared_distance(cube, cube[node]))
        gaps[node] = -1  # below that of an unranked node at the same position
    return order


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


# A window's schedule


def stride_of(t: int) -> int:
    return math.gcd(t, 8)


def time_filter(E: list[int], t: int, length: f32, nugget: f32) -> F32s:
    lags = np.abs(np.subtract.outer(E, [*E, t]))
    r = lags.astype(f32) / length
    rows = ((1 + r + r * r / 3) * exp(-r)).astype(f64) + np.where(lags == 0, f64(nugget), 0)
    for i in range(len(E)):
        for other in range(len(E)):
            if other != i:
                rows[other] = rows[other] - rows[other, i] / rows[i, i] * rows[i]
    weights = np.zeros(4, f32)
    weights[: len(E)] = rows[:, -1] / rows.diagonal()
    return weights


class Visit:
    def __init__(self, t: int, visited: list[int], frames: list[Frame], tuning: Tuning) -> None:
        T, stride, done = len(frames), stride_of(t), len(visited)
        E = sorted(visited, key=lambda step: (abs(step - t), step))[:4]
        self.t = t
        self.taps = E + [E[0] if E else t] * (4 - len(E))

        length = tuning.time_length * np.sqrt(f32(stride))
        F = time_filter(E, t, length, tuning.time_nugget)
        units = np.array([frame.unit for frame in frames])
        ratio = np.clip(units[self.taps] / units[t], 0.125, 8).astype(f32)
        self.main = F * ratio
        self.rougher = (time_filter(E, t, length * 0.5, f32(0.1)) - F) * ratio
        self.smoother = (time_filter(E, t, length * 3, f32(1e-5)) - F) * ratio

        n = min(2 * stride, 8)
        self.around = [next(step for step in (t + d, t - d, t) if 0 <= step < T) for d in (-n, n, -1, 1)]
        self.importance = (min(stride, T) - 1) * tuning.step_gain + 1
        self.gap = f32((2 * (stride.bit_length() - 1) + (max(E) < t)) * 0.25 - 0.5 if done else 3)
        self.progress = rlog2(done + 1) * 0.375 - 1.5

    def apply(self, weights: F32s, h: F32s) -> F32s:
        return dot(h[..., self.taps], weights)

    def innovation(self, h: F32s) -> F32s:
        return np.asarray(h[..., self.t] - self.apply(self.main, h))


def schedule(frames: list[Frame], tuning: Tuning) -> list[Visit]:
    order = sorted(range(len(frames)), key=lambda t: (-stride_of(t), t))
    return [Visit(t, order[:done], frames, tuning) for done, t in enumerate(order)]


def zigzag(h: F32s) -> F32s:
    Z = np.zeros_like(h)
    Z[..., 2:-2] = fma(h[..., 2:-2], 6, fma(h[..., 1:-3] + h[..., 3:-1], -4, h[..., :-4] + h[..., 4:])) * 0.0625
    return Z


# Latents


class Latents:
    def __init__(self, stream: bytes) -> None:
        self.coder = RangeDecoder(stream)
        self.overflow = NumberModel()
        self.more = [self.first_models(size_class) for size_class in range(50)]

    @staticmethod
    def first_models(size_class: int) -> list[BitModel]:
        dev = exp2(np.array(size_class - 30, f32) / 5)
        first, width = (1, 2) if size_class < 45 else (3, 4)
        n = np.arange(16, dtype=f32)
        tail = 2 / (1 + exp2(2 * (first + width * n) / dev))
        not_zero = at_least(tail[0], dev * dev * 0.125 * np.sqrt(np.sqrt(np.sqrt(tail[0]))))
        further = at_most(at_least(tail[1:] / tail[:-1], 0.03 * n[1:]), 0.9)
        return [BitModel.expecting(not_zero, 48)] + [BitModel.expecting(p, 12) for p in further]

    def decode(self, sigma: F32s, zero: F32s) -> F32s:
        classes = np.rint(at_most(at_least(fma(rlog2(sigma / zero), 5, 30), 0), 160))
        return np.array([self.decode_one(int(size_class)) for size_class in classes], f32)

    def decode_one(self, size_class: int) -> int:
        shift = 0
        if size_class >= 45:
            shift = (size_class - 45) // 5 + 1
            size_class -= 5 * (shift - 1)
        n = 0
        while n < 16 and self.coder.bit(self.more[size_class][n]):
            n += 1
        if n == 16:
            n += min(self.coder.number(self.overflow), 2**26)
        size = min(n << shift | self.coder.even(shift), 2**26)
        return -size if size and self.coder.even(1) else size


# The walk


def level(x: F32s) -> F32s:
    return rlog2(x + 0.03) * 0.35


def mean(h: F32s, steps: list[int]) -> F32s:
    a, b = steps
    return np.asarray((h[..., a] + h[..., b]) * 0.5)


def blend(references: F32s, W: F32s) -> F32s:
    """From `references[node][k][component][step]` to a blend by node, component and step."""
    nodes, K, C, T = references.shape
    result = np.zeros((nodes, C, T), f32)
    for k in range(K):
        if W.shape[-1] == 1:
            result = fma(references[:, k], W[:, k], result)
        else:
            for source in range(3):
                result = fma(references[:, k, source, None, :], W[:, k, source, :, None], result)
    return result


class Regression:
    """Each node's running estimate of how much its regressors count."""

    def __init__(self, nodes: int, tuning: Tuning) -> None:
        of_kernels = [tuning.prior * 4] * (len(tuning.kernels) - 1)
        of_neighbours = [tuning.prior * 4 / (k + 4) for k in range(tuning.tracked)]
        diagonal = np.array(of_kernels + of_neighbours, f32)
        self.beta = np.zeros((nodes, len(diagonal)), f32)
        self.gamma = np.tile(np.diag(diagonal), (nodes, 1, 1))

    def gain(self, X: F32s) -> F32s:
        """`g`. The specification's loop gives each entry its diagonal term, then the others in order."""
        M = X.shape[1]
        symmetric = np.where(np.tri(M, dtype=bool), self.gamma, self.gamma.swapaxes(1, 2))
        g: F32s = np.diagonal(symmetric, axis1=1, axis2=2) * X
        for j in range(M):
            g = np.where(np.arange(M) == j, g, fma(symmetric[:, :, j], X[:, j, None], g))
        return g

    def learn(self, g: F32s, rate: F32s, miss: F32s) -> None:
        step = g * rate[:, None]
        self.beta = fma(step, miss[:, None], self.beta)
        self.gamma = fma(-step[:, :, None], g[:, None, :], self.gamma)


class Walk:
    """The walk over one unit. Histories go by rank, component and step."""

    def __init__(self, segment: "Segment", tuning: Tuning, stencils: Stencils, frames: list[Frame], stream: bytes):
        self.tuning, self.stencils, self.context = tuning, stencils, segment.context
        self.visits = schedule(frames, tuning)
        self.limits = [frame.limits_of_mean(segment.header.is_relative, segment.base is not None) for frame in frames]
        self.latents = Latents(stream)
        shape = (stencils.ranks, segment.header.components, len(frames))
        self.value, self.reference, self.surprise = np.zeros((3, *shape), f32)

    def run(self) -> F32s:
        for ranks in self.stencils.batches:
            batch = Batch(self, ranks)
            for visit in self.visits:
                batch.start_visit(visit)
                for c in range(self.value.shape[1]):
                    batch.decode_component(visit, c)
            self.value[ranks] = batch.value
            self.reference[ranks] = batch.final_reference()
            self.surprise[ranks] = batch.surprise
        return np.asarray(self.value[: len(self.stencils.nodes)])


class Batch:
    """The state of the nodes of one batch."""

    def __init__(self, walk: Walk, ranks: slice) -> None:
        self.walk = walk
        stencils, tuning = walk.stencils, walk.tuning
        neighbours = stencils.neighbours[ranks]
        references = walk.reference[neighbours]
        nodes, _, C, T = references.shape

        self.P, *other_blends = (blend(references, W[ranks]) for W in stencils.weights)
        tracked = [references[:, k] for k in range(tuning.tracked)]
        self.regressors = np.stack([h - self.P for h in other_blends + tracked], axis=2)
        self.zigzag_of_P = zigzag(self.P)

        closest, trace = neighbours[:, :12], stencils.trace[ranks, :12]
        a = np.abs(trace * (1 / 3) if tuning.kernels[0].solenoidal > 0 else trace)
        is_anchor = closest >= len(stencils.nodes)
        share = np.where(is_anchor, 0, a + 0.01)
        share = share / total(share, start=1e-6)[:, None]
        self.Q = dot(np.moveaxis(walk.surprise[closest], 1, -1), share[:, None, None])
        self.anchorage = total(np.where(is_anchor, a, 0))

        self.influence, self.variance = stencils.influence[ranks], stencils.variance[ranks]
        activity = total(self.Q.reshape(nodes, C * T)) / (C * T)
        self.calm = 1 / fma(activity, activity, 1)
        self.weight = fma(self.influence, tuning.node_gain, 1)

        self.value, self.reference, self.blur, self.residual, self.surprise = np.zeros((5, nodes, C, T), f32)
        self.own, self.other = np.full((2, nodes), 0.5, f32)
        self.own_of, self.other_of = np.full((2, C, nodes), 0.5, f32)
        self.benefit = np.zeros(nodes, f32)
        self.products, self.squares = np.zeros((C, 2, nodes), f32), np.full((C, 2, nodes), 4, f32)
        self.regression = Regression(nodes, tuning)

    def start_visit(self, visit: Visit) -> None:
        nodes, C, _ = self.Q.shape
        self.half = at_least(1 / np.sqrt(fma(self.weight * visit.importance - 1, self.calm, 1)), 0.2)
        self.zero = at_most(self.half * 1.6, 1)
        self.all = total(self.Q[:, :, visit.t]) * (f32(1) / C)
        pairs = self.surprise[:, :, visit.taps[0]] + self.surprise[:, :, visit.taps[1]]
        self.before = total(pairs) * (f32(1) / C * 0.5)
        self.recent, self.sizes = np.zeros((2, 2, nodes), f32)

    def decode_component(self, visit: Visit, c: int) -> None:
        forecast = Forecast(self, visit, c)
        mu, sigma = forecast.mu, forecast.scale
        if self.walk.context:
            candidates = self.candidates(visit, c, forecast)
            outputs = self.walk.context(self.context_inputs(visit, c, forecast, candidates))
            mu = dot(candidates, outputs[:, :11], start=mu)
            sigma = forecast.scale * exp2(within(outputs[:, 11], 8))
        lo, hi = self.walk.limits[visit.t]
        mu = at_most(at_least(mu, lo[c]), hi[c])
        self.absorb(visit.t, c, forecast, mu, sigma, self.walk.latents.decode(sigma, self.zero))

    def candidates(self, visit: Visit, c: int, forecast: "Forecast") -> F32s:
        P, residual = self.P[:, c], self.residual[:, c]
        slopes = self.products[c] / self.squares[c]
        innovation_of_P = visit.innovation(P)
        candidates = [
            forecast.fit,
            visit.apply(visit.rougher, residual),
            visit.apply(visit.smoother, residual),
            forecast.carried,
            fma(self.recent[1], slopes[1], self.recent[0] * slopes[0]),
            within(visit.innovation(self.zigzag_of_P[:, c]), 0.5),
            within(innovation_of_P, forecast.scale),
            within(innovation_of_P - visit.apply(visit.smoother, P), 1),
            *forecast.X.T[:3],
        ]
        return within(np.array(candidates), forecast.scale * 8).T

    def context_inputs(self, visit: Visit, c: int, forecast: "Forecast", candidates: F32s) -> F32s:
        Q, size = self.Q[:, c], np.abs(candidates.T)
        compared_with_scale = [
            Q[:, visit.t],
            self.all,
            forecast.peers,
            mean(Q, visit.around[2:]),
            mean(Q, visit.taps[:2]),
            mean(self.surprise[:, c], visit.taps[:2]),
            self.before,
            forecast.spread,
            np.sqrt(forecast.doubt),
            size[0],
            size[1],
            size[2],
            size[7],
            size[8] + size[9],
        ]
        ones = np.ones(len(Q), f32)
        earlier = ones if c == 0 else self.sizes[0] if c == 1 else (self.sizes[0] + self.sizes[1]) * 0.5
        inputs = [
            *(level(np.array(compared_with_scale)) - level(forecast.scale)),
            level(forecast.scale),
            level(forecast.ratio),
            level((self.own_of[c] + 0.01) / (self.other_of[c] + 0.01)),
            level(earlier),
            within(self.benefit * 0.2, 2),
            level(self.influence) * 0.7,
            level(self.variance * 30),
            at_most(self.anchorage * 2, 4),
            visit.gap * ones,
            visit.progress * ones,
        ]
        return np.array(inputs).T

    def absorb(self, t: int, c: int, forecast: "Forecast", mu: F32s, sigma: F32s, q: F32s) -> None:
        """Turns the latents `q` into values, and learns from them."""
        half = self.half
        middle = fma(np.abs(q) * 2 - 1, half, self.zero)
        likely = middle - half * half / fma(sigma, 2, half)
        middle, likely = (np.where(q == 0, 0, np.copysign(size, q)) for size in (middle, likely))

        residual = mu + likely - self.P[:, c, t]
        surprise = at_least(np.abs(likely), at_most(sigma, half) * 0.15)
        self.value[:, c, t] = mu + middle
        self.reference[:, c, t] = mu + likely
        self.blur[:, c, t] = at_most(sigma, half * 0.6) * 0.5
        self.residual[:, c, t] = residual
        self.surprise[:, c, t] = surprise

        w = 1 / (forecast.scale + 0.3)
        self.own = fma(self.own, 0.97, surprise * w)
        self.other = fma(self.other, 0.97, forecast.expected * w)
        self.own_of[c] = fma(self.own_of[c], 0.9, surprise * w)
        self.other_of[c] = fma(self.other_of[c], 0.9, forecast.expected * w)
        noise = fma(sigma, sigma, half * half * 0.7)
        news = residual - forecast.carried
        miss = news - forecast.fit
        if c > 0:
            self.products[c] = fma(miss, self.recent * (0.5 / noise), self.products[c])
            self.squares[c] = fma(self.recent, self.recent * (0.5 / noise), self.squares[c])
        self.recent = np.array([likely, self.recent[0]])
        self.sizes = np.array([surprise / (sigma + 0.1), self.sizes[0]])
        self.benefit = fma(np.abs(news) - np.abs(miss), w, self.benefit)
        self.regression.learn(forecast.g, 1 / fma(forecast.doubt, 1.001, noise), miss)

    def final_reference(self) -> F32s:
        Z, v = zigzag(self.reference), self.blur * self.blur
        return within(self.reference - Z * v / fma(Z, Z, v), 2**23)


class Forecast:
    """What a batch expects of one component at one step, before the context network has its say."""

    def __init__(self, batch: Batch, visit: Visit, c: int) -> None:
        Q = batch.Q[:, c]
        self.X = X = visit.innovation(batch.regressors[:, c])
        self.spread = at_most(np.sqrt(dot(X[:, :8], X[:, :8])) * 0.4, 1e7)
        self.g = batch.regression.gain(X)
        self.fit = within(dot(X, batch.regression.beta), 1e7)
        self.doubt = at_most(np.abs(dot(X, self.g)), 1e14)

        self.peers = mean(Q, visit.around[:2])
        self.ratio = (batch.own + 0.01) / (batch.other + 0.01)
        self.expected = fma(batch.all + self.peers, 0.3, Q[:, visit.t] * 0.4)
        self.scale = at_most(fma(self.expected, self.ratio, fma(self.spread, 0.05, 0.05)), 1e7)
        self.carried = visit.apply(visit.main, batch.residual[:, c])
        self.mu = fma(self.fit, 0.75, batch.P[:, c, visit.t] + self.carried)


# Coordinate networks


@dataclass
class CoordinateMap:
    centre: Triple
    reach: Triple
    has_time: bool
    outputs: list[tuple[float, float]]


class CoordinateNetwork:
    def __init__(self, base: Base, payload: bytes) -> None:
        self.base = base
        self.map, stored = read_record(tuple[CoordinateMap, StoredNetwork], payload)
        self.network = Network(stored)

    def says(self, positions: F64s, step: int, C: int) -> F64s:
        """`b`, by node and component."""
        axes = [axis for axis in range(3) if self.map.reach[axis] > 0] or [0]
        inputs = ((positions - self.map.centre) / self.map.reach).astype(f32)[:, axes]
        inputs = np.where(np.isfinite(inputs), inputs, 0)
        if self.map.has_time:
            inputs = np.column_stack([inputs, np.full(len(inputs), self.base.times[step])])
        j = self.base.first_output + np.arange(C)
        means, deviations = np.array(self.map.outputs)[j].T
        return np.asarray(self.network(inputs)[:, j].astype(f64) * deviations + means)


# Units


@dataclass
class Unit:
    hash: int
    latents: bytes
    signs: bytes
    exceptions: tuple[bytes, bytes] | None


def cast_to(scalar: Scalar, values: F64s) -> Array:
    if scalar.is_float:
        return values.astype(scalar.dtype)
    # Python's integers are exact where `f64` cannot hold the largest 64-bit value.
    limits = np.iinfo(np.dtype(scalar.dtype))
    whole = [0 if math.isnan(v) else int(min(max(v, limits.min), limits.max)) for v in values.ravel().tolist()]
    return np.array(whole, scalar.dtype).reshape(values.shape)


class Segment:
    def __init__(self, header: Header, positions: F64s, base: CoordinateNetwork | None) -> None:
        check_header(header)
        require(header.tuning or base, "a segment has neither a tuning nor a base")
        self.header, self.positions, self.base = header, positions, base
        self.cube = into_their_cube(positions)
        self.metric = Network(header.metric) if header.metric else None
        self.context = Network(header.context) if header.context else None
        table = from_planes(header.frames, "<f8").reshape(2 + 2 * header.components, sum(header.windows))
        self.frames = [Frame(header, column) for column in table.T]
        self.roles = np.frombuffer(unpack(header.roles), np.uint8)
        require(len(self.roles) == len(positions), "a segment's roles do not match its mesh")

    def decode(self, units: list[Unit]) -> list[Array]:
        """The array of each step."""
        header, B = self.header, 2**self.header.splits
        require(len(units) == len(header.windows) * B > 0, "a segment has the wrong number of units")
        arrays = np.zeros((len(self.frames), len(self.positions), header.components), header.scalar.dtype)
        for b, block in enumerate(split_into_blocks(self.cube, header.splits)):
            tuning = header.tuning
            stencils = Stencils(self.cube[block], self.roles[block], tuning, self.metric) if tuning else None
            start = 0
            for i, T in enumerate(header.windows):
                unit = units[i * B + b]
                values = self.decode_unit(unit, block, range(start, start + T), stencils)
                require(xxh3_64_intdigest(values.tobytes()) == unit.hash, f"block {b} of window {i} fails its hash")
                arrays[start : start + T, block] = values
                start += T
        return list(arrays)

    def decode_unit(self, unit: Unit, block: Indices, steps: range, stencils: Stencils | None) -> Array:
        """The values, by step, node and component."""
        frames = [self.frames[step] for step in steps]
        C = self.header.components
        said = [self.base.says(self.positions[block], step, C) for step in steps] if self.base else []
        if self.header.tuning and stencils:
            value = np.zeros((len(steps), len(block), C), f32)
            walked = Walk(self, self.header.tuning, stencils, frames, unit.latents).run()
            value[:, stencils.nodes] = walked.transpose(2, 0, 1)
            for t, b in enumerate(said):
                value[t] += frames[t].scaled(frames[t].clamp(b))
            value = value[:, find_originals(self.cube[block], self.roles[block])]
            results = self.unscale(value.astype(f64), frames, unit.signs)
        else:
            results = np.array([frame.settle(b) for frame, b in zip(frames, said, strict=True)])
        results[:, self.roles[block] == ZERO] = 0

        values = cast_to(self.header.scalar, results)
        if unit.exceptions:
            indices, replacements = (single_array(record).ravel() for record in unit.exceptions)
            are_in_range = ((indices >= 0) & (indices < values.size)).all()
            are_alike = len(indices) == len(replacements) and replacements.dtype == values.dtype
            require(are_in_range and are_alike, "a unit's exceptions do not fit it")
            values.put(indices.astype(np.int64), replacements)
        return values

    def unscale(self, value: F64s, frames: list[Frame], packed_signs: bytes) -> F64s:
        if not self.header.is_relative:
            return np.array([frame.settle(value[t] * frame.unit + frame.offset) for t, frame in enumerate(frames)])
        signs = np.frombuffer(unpack(packed_signs) if packed_signs else bytes(value.size), np.uint8)
        require(len(signs) == value.size and (signs <= 2).all(), "a unit's signs do not fit it")
        results = []
        for frame, logarithm, sign in zip(frames, value, signs.reshape(value.shape), strict=True):
            size = exp2d(logarithm * frame.unit)
            results.append(np.where(sign == 2, 0, frame.clamp(np.where(sign == 1, -size, size))))
        return np.array(results)
