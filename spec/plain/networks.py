"""networks.md: stored weights, the forward passes, anatomies and the FFR model.

Inputs and outputs have a row for each place at which a network is evaluated.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from types import GenericAlias

import numpy as np
from xxhash import xxh3_64_intdigest

from .arithmetic import (
    F32s,
    F64s,
    at_most,
    dot,
    exp,
    f32,
    f64,
    fma,
    into_cube,
    require,
    sigmoid,
    sin,
    tanh,
    total,
    within,
)
from .container import U8, Model, Triple, from_planes, read_any_record, read_record, unpack

# Activations


@dataclass
class Linear:
    def __call__(self, s: F32s) -> F32s:
        return s


@dataclass
class Relu:
    def __call__(self, s: F32s) -> F32s:
        return np.where(np.signbit(s), 0, s)


@dataclass
class Tanh:
    def __call__(self, s: F32s) -> F32s:
        return tanh(s)


@dataclass
class Sigmoid:
    def __call__(self, s: F32s) -> F32s:
        return sigmoid(s)


@dataclass
class Silu:
    def __call__(self, s: F32s) -> F32s:
        return np.asarray(s * sigmoid(s))


@dataclass
class Exp:
    def __call__(self, s: F32s) -> F32s:
        return exp(s)


@dataclass
class Sine:
    omega: f32

    def __call__(self, s: F32s) -> F32s:
        return sin(self.omega * s)


# Architectures


@dataclass
class Cosines:
    frequencies: list[f32]


@dataclass
class Octaves:
    count: U8


@dataclass
class Repeated:
    count: U8


@dataclass
class LinearFeatures:
    count: U8


Encoding = Cosines | Octaves | Repeated | LinearFeatures


@dataclass
class Perceptron:
    activation: Linear | Relu | Tanh | Sigmoid | Silu | Exp | Sine


@dataclass
class Encoded:
    encodings: list[Encoding]


@dataclass
class Filters:
    gabor: bool
    scale: f32


@dataclass
class Hashed:
    resolutions: list[int]
    features: int
    table_bits: U8


@dataclass
class Architecture:
    family: Perceptron | Encoded | Filters | Hashed
    inputs: int
    hidden: list[int]
    outputs: int


@dataclass
class StoredNetwork:
    architecture: Architecture
    spacings: list[f32 | None]
    stored_rows: bytes
    planes: tuple[bytes, bytes]


def check_architecture(architecture: Architecture) -> None:
    inputs, hidden = architecture.inputs, architecture.hidden
    widths = [inputs, *hidden, architecture.outputs]
    require(len(hidden) <= 32 and all(1 <= n <= 4096 for n in widths), "a network's size is out of range")
    match architecture.family:
        case Encoded(encodings):
            require(len(encodings) == inputs <= 4, "an encoded network has the wrong number of inputs")
            for encoding in encodings:
                count = len(encoding.frequencies) if isinstance(encoding, Cosines) else encoding.count
                require(1 <= count <= (20 if isinstance(encoding, Octaves) else 255), "an encoding is out of range")
        case Filters():
            require(len(set(hidden)) == 1, "filter layers must have one width")
        case Hashed(resolutions, features, table_bits):
            fits = inputs <= 4 and 1 <= len(resolutions) <= 32 and 1 <= features <= 8 and table_bits <= 20
            require(fits and all(1 <= R <= 512 for R in resolutions), "a grid is out of range")


# Weights


class StoredWeights:
    """Hands out a network's matrices in order. Only the forward pass knows their shapes."""

    def __init__(self, stored: StoredNetwork) -> None:
        self.spacings = list(stored.spacings)
        self.is_stored = np.frombuffer(unpack(stored.stored_rows), np.uint8) != 0
        low, high = (unpack(plane) for plane in stored.planes)
        require(len(low) == len(high), "a network's planes differ in length")
        self.codes = from_planes(low + high, "<u2")
        self.count = 0

    def take(self, rows: int, columns: int) -> F32s:
        self.count += rows * columns
        require(self.count <= 2**27, "a network has too many weights")
        is_stored, self.is_stored = np.split(self.is_stored, [rows])
        size = int(is_stored.sum()) * columns
        codes, self.codes = np.split(self.codes, [size])
        require(self.spacings and len(is_stored) == rows and len(codes) == size, "a network lacks weights")
        spacing = self.spacings.pop(0)
        if spacing is None:
            values = codes.view("<f2").astype(f32)
        else:
            wide = codes.astype(np.int32)
            values = ((wide >> 1) ^ -(wide & 1)).astype(f32) * spacing
        require(np.isfinite(values).all(), "a weight is not finite")
        matrix = np.zeros((rows, columns), f32)
        matrix[is_stored] = values.reshape(-1, columns)
        return matrix

    def are_used_up(self) -> bool:
        return not (self.spacings or len(self.is_stored) or len(self.codes))


class Network:
    def __init__(self, stored: StoredNetwork) -> None:
        check_architecture(stored.architecture)
        self.architecture = stored.architecture
        self.matrices: list[F32s] = []
        weights = StoredWeights(stored)

        def load(rows: int, columns: int) -> F32s:
            self.matrices.append(weights.take(rows, columns))
            return self.matrices[-1]

        # A pass over no inputs asks for every matrix in order, with its shape.
        ForwardPass(load).run(self.architecture, np.zeros((0, self.architecture.inputs), f32))
        require(weights.are_used_up(), "a network has weights left over")

    def __call__(self, x: F32s) -> F32s:
        require(x.shape[1] == self.architecture.inputs, "a network has the wrong number of inputs")
        matrices = iter(self.matrices)
        return ForwardPass(lambda _rows, _columns: next(matrices)).run(self.architecture, x)


# Operations and forward passes


@dataclass
class ForwardPass:
    take: Callable[[int, int], F32s]  # the next matrix, given its rows and columns

    def layer(self, x: F32s, n: int, f: Callable[[F32s], F32s]) -> F32s:
        W, b = self.take(n, x.shape[1]), self.take(1, n)
        return f(dot(x[:, None, :], W, start=b))

    def envelope(self, x: F32s, n: int) -> F32s:
        mu, gamma = self.take(n, x.shape[1]), self.take(1, n)
        d = x[:, None, :] - mu
        return exp(dot(d, d) * (np.abs(gamma) * -0.5))

    def hashed(self, x: F32s, grid: Hashed) -> F32s:
        T, D = 1 << grid.table_bits, x.shape[1]
        sizes = [min((R + 1) ** D, T) for R in grid.resolutions]
        tables = np.split(self.take(sum(sizes), grid.features), np.cumsum(sizes)[:-1])
        levels = []
        for R, table in zip(grid.resolutions, tables, strict=True):
            is_dense = (R + 1) ** D <= T
            strides = (R + 1) ** np.arange(D) if is_dense else np.array([1, 2654435761, 805459861, 3674653429][:D]) % T
            u = (within(x, 1) + 1) * (R * 0.5)
            cell = at_most(np.floor(u), R - 1)
            fraction = u - cell
            features = np.zeros((len(x), grid.features), f32)
            for corner in range(2**D):
                far = [corner >> axis & 1 for axis in range(D)]
                weight = np.ones(len(x), f32)
                for axis in range(D):
                    weight = weight * (fraction[:, axis] if far[axis] else 1 - fraction[:, axis])
                entry = ((cell.astype(np.int64) + far) * strides).sum(axis=1) % T
                features = fma(weight[:, None], table[entry], features)
            levels.append(features)
        return np.hstack(levels)

    def encode(self, x: F32s, encoding: Encoding) -> F32s:
        """The features of one input, given as a column."""
        match encoding:
            case Cosines(frequencies):
                return sin(fma(x, frequencies, math.pi / 2)) * math.sqrt(2)
            case Octaves(n):
                powers = [2**k for k in range(n)]
                return np.hstack([sin(fma(x, powers, 0)), sin(fma(x, powers, math.pi / 2))])
            case Repeated(n):
                return np.repeat(x, n, axis=1)
            case LinearFeatures(n):
                return self.layer(x, n, Linear())

    def layers(self, z: F32s, hidden: list[int], f: Callable[[F32s], F32s]) -> F32s:
        for n in hidden:
            z = self.layer(z, n, f)
        return z

    def filters(self, x: F32s, hidden: list[int], gabor: bool) -> F32s:
        z = x
        for depth, n in enumerate(hidden):
            g = self.layer(x, n, Sine(f32(1)))
            if gabor:
                g = g * self.envelope(x, n)
            z = g if depth == 0 else self.layer(z, n, Linear()) * g
        return z

    def run(self, architecture: Architecture, x: F32s) -> F32s:
        hidden = architecture.hidden
        match architecture.family:
            case Perceptron(activation):
                z = self.layers(x, hidden, activation)
            case Hashed() as grid:
                z = self.layers(self.hashed(x, grid), hidden, Silu())
            case Encoded(encodings):
                features = [self.encode(x[:, [i]], encoding) for i, encoding in enumerate(encodings)]
                z = self.layers(np.hstack(features), hidden, Tanh())
            case Filters(gabor):
                z = self.filters(x, hidden, gabor)
        return self.layer(z, architecture.outputs, Linear())


# Anatomies


@dataclass
class Anatomy:
    network: StoredNetwork
    details: bytes


@dataclass
class AnatomyDetails:
    model: Model
    centre: Triple
    reach: Triple
    low: Triple
    high: Triple
    grid: int
    mean: float
    maximum: float
    from_original: float
    from_extracted: float
    fingerprint: int


def signed_distances(network: Network, details: AnatomyDetails, p: F64s) -> F64s:
    radius = max(details.reach)
    q = np.clip(p, details.low, details.high)
    output = network(into_cube(q, np.array(details.centre), radius))[:, 0]
    return np.asarray(output.astype(f64) * (radius / 4) + np.sqrt(total((q - p) * (q - p))))


def check_anatomy(anatomy: Anatomy) -> None:
    details = read_record(AnatomyDetails, anatomy.details)
    ticks = [-0.875 + 0.25 * i for i in range(8)]
    t = np.array([(x, y, z) for z in ticks for y in ticks for x in ticks])
    distances = signed_distances(Network(anatomy.network), details, np.array(details.centre) + t * max(details.reach))
    fingerprint = xxh3_64_intdigest(distances.astype("<f8").tobytes())
    require(fingerprint == details.fingerprint, "the anatomy fails its fingerprint")


# The FFR model


@dataclass
class Ffr:
    network: StoredNetwork
    details: bytes


def load_ffr(ffr: Ffr) -> Network:
    moments, ranges = [tuple[f32, f32]] * 29, [tuple[float, float]] * 6
    agreement = [tuple[int, float, float, float]] * 2
    read_any_record(GenericAlias(tuple, (*moments, *ranges, int, *agreement)), ffr.details)
    architecture = ffr.network.architecture
    require((architecture.inputs, architecture.outputs) == (28, 1), "the FFR network has the wrong shape")
    return Network(ffr.network)
