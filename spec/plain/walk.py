"""field.md: a window's schedule, latents, and the walk.

The first axis of an array runs over nodes. Single capital letters are the specification's.
"""

import math

import numpy as np

from .arithmetic import (
    BitModel,
    F32s,
    NumberModel,
    RangeDecoder,
    at_least,
    at_most,
    dot,
    exp,
    exp2,
    f32,
    f64,
    fma,
    rlog2,
    total,
    within,
)
from .networks import Network
from .segment import Ending, Frame, Header, Tuning
from .stencils import Stencils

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


def deviation_of(size_class: int) -> F32s:
    return exp2(np.array(size_class - 30, f32) / 5)


def classes_of(sigma: F32s, zero: F32s) -> list[int]:
    return [int(k) for k in np.rint(at_most(at_least(fma(rlog2(sigma / zero), 5, 30), 0), 160))]


class Latents:
    def __init__(self, coder: RangeDecoder) -> None:
        self.coder = coder
        self.overflow = NumberModel()
        self.more = [self.first_models(size_class) for size_class in range(50)]

    @staticmethod
    def first_models(size_class: int) -> list[BitModel]:
        dev = deviation_of(size_class)
        first, width = (1, 2) if size_class < 45 else (3, 4)
        n = np.arange(16, dtype=f32)
        tail = 2 / (1 + exp2(2 * (first + width * n) / dev))
        not_zero = at_least(tail[0], dev * dev * 0.125 * np.sqrt(np.sqrt(np.sqrt(tail[0]))))
        further = at_most(at_least(tail[1:] / tail[:-1], 0.03 * n[1:]), 0.9)
        return [BitModel.expecting(not_zero, 48)] + [BitModel.expecting(p, 12) for p in further]

    def decode(self, size_class: int, n: int = 0) -> int:
        shift = 0
        if size_class >= 45:
            shift = (size_class - 45) // 5 + 1
            size_class -= 5 * (shift - 1)
        while n < 16 and self.coder.bit(self.more[size_class][n]):
            n += 1
        if n == 16:
            n += min(self.coder.number(self.overflow), 2**26)
        size = min(n << shift | self.coder.even(shift), 2**26)
        return -size if size and self.coder.even(1) else size


class Lulls:
    def __init__(self, coder: RangeDecoder) -> None:
        self.coder = coder
        self.any = [BitModel.expecting(at_most(dev * dev, 0.75), 8) for dev in map(deviation_of, range(45))]
        self.first = [BitModel.expecting(np.array(1, f32) / (depth + 2), 8) for depth in range(12)]
        self.others = Latents(coder)

    def decode(self, classes: list[int]) -> list[int]:
        q = [0] * len(classes)
        highest = max(classes)
        if self.coder.bit(self.any[highest]):
            for node, size_class in enumerate(classes):
                if any(q):
                    q[node] = self.others.decode(size_class)
                elif self.coder.bit(self.first[min(highest - size_class, 11)]):
                    q[node] = self.others.decode(size_class, n=1)
        return q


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

    def __init__(self, nodes: int, tuning: Tuning, is_hinted: bool) -> None:
        of_blends = [tuning.prior * 4] * (is_hinted + len(tuning.kernels) - 1)
        of_neighbours = [tuning.prior * 4 / (k + 4) for k in range(tuning.tracked)]
        diagonal = np.array(of_blends + of_neighbours, f32)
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

    def __init__(
        self,
        header: Header,
        ending: Ending,
        context: Network | None,
        baseline: F32s | None,
        stencils: Stencils,
        frames: list[Frame],
        stream: bytes,
    ) -> None:
        """`baseline` is None unless the window is guided."""
        tuning = header.tuning
        assert tuning, "only a segment with a tuning has a walk"
        self.tuning, self.stencils, self.context = tuning, stencils, context
        self.lull, self.is_hinted, self.inheritance = ending.lull, ending.is_hinted, ending.inheritance
        self.blends = ending.is_hinted + len(tuning.kernels) - 1
        self.final_beta = np.zeros((stencils.ranks, self.blends), f32)
        self.visits = schedule(frames, tuning)
        self.limits = [frame.limits_of_mean(is_guided=baseline is not None) for frame in frames]
        self.latents = Latents(RangeDecoder(stream))
        self.lulls = Lulls(self.latents.coder)
        shape = (stencils.ranks, header.components, len(frames))
        self.value, self.reference, self.surprise, self.baseline = np.zeros((4, *shape), f32)
        if baseline is not None:
            self.baseline[: len(baseline)] = baseline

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
            self.final_beta[ranks] = batch.regression.beta[:, : self.blends]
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
        regressors = [h - self.P for h in other_blends + tracked]
        if walk.is_hinted:
            hint = walk.baseline[ranks] - blend(walk.baseline[neighbours], stencils.weights[0][ranks])
            regressors.insert(0, hint)
        self.regressors = np.stack(regressors, axis=2)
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
        self.regression = Regression(nodes, tuning, walk.is_hinted)
        if walk.inheritance > 0:
            inherited = dot(np.moveaxis(walk.final_beta[closest], 1, -1), share[:, None])
            self.regression.beta[:, : walk.blends] = within(inherited * walk.inheritance, 2)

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
        is_lull = (forecast.scale < self.walk.lull).all()
        if self.walk.context and not is_lull:
            candidates = self.candidates(visit, c, forecast)
            outputs = self.walk.context(self.context_inputs(visit, c, forecast, candidates))
            mu = dot(candidates, outputs[:, :11], start=mu)
            sigma = forecast.scale * exp2(within(outputs[:, 11], 8))
        lo, hi = self.walk.limits[visit.t]
        mu = at_most(at_least(mu, lo[c]), hi[c])
        classes = classes_of(sigma, self.zero)
        q = self.walk.lulls.decode(classes) if is_lull else [self.walk.latents.decode(k) for k in classes]
        self.absorb(visit.t, c, forecast, mu, sigma, np.array(q, f32))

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
