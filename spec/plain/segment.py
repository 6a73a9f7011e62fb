"""field.md: a segment's header, frames, blocks and roles.

The first axis of an array runs over nodes. Single capital letters are the specification's.
"""

import math
from dataclasses import dataclass

import numpy as np

from .arithmetic import (
    LOG2_E,
    Array,
    F32s,
    F64s,
    Indices,
    at_least,
    at_most,
    f32,
    f64,
    into_cube,
    into_their_cube,
    log2,
    require,
    within,
)
from .container import LATEST_VERSION, U8, RecordReader, Scalar, Triple
from .networks import StoredNetwork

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
    splitting: U8
    tuning: Tuning | None
    metric: StoredNetwork | None
    context: StoredNetwork | None
    frames: bytes
    roles: bytes


Row = tuple[f32, f32, f32]


@dataclass
class Cube:
    centre: Triple
    reach: Triple


@dataclass
class Placement:
    warp: tuple[Row, Row, Row] | None
    cube: Cube | None

    def into_cube(self, positions: F64s) -> F32s:
        if self.warp:
            x, y, z = positions.T
            positions = np.column_stack([f64(a) * x + f64(b) * y + f64(c) * z for a, b, c in self.warp])
        if self.cube:
            return within(into_cube(positions, np.array(self.cube.centre), max(self.cube.reach)), 1024)
        return into_their_cube(positions)


@dataclass
class Ending:
    """What follows a header's `roles`."""

    pieces: list[Indices]
    placement: Placement
    lull: f32 = f32(0)
    is_hinted: bool = False
    inheritance: f32 = f32(0)


def nodes_of(runs: list[tuple[int, int]]) -> Indices:
    nodes: list[int] = []
    end = 0
    for gap, length in runs:
        end += gap + length
        nodes += range(end - length, end)
    return np.array(nodes, int)


def read_header(data: bytes) -> tuple[Header, Ending]:
    reader = RecordReader(data, LATEST_VERSION)
    header = reader.read(Header)
    if reader.at == len(data):
        return header, Ending([], Placement(None, None))
    pieces = [nodes_of(runs) for runs in reader.read(list[list[tuple[int, int]]])]
    ending = Ending(pieces, reader.read(Placement))
    if header.tuning:
        ending.lull, ending.is_hinted, ending.inheritance = reader.read(tuple[f32, bool, f32])
    require(0 <= ending.lull <= 1 and 0 <= ending.inheritance <= 1, "a tuning is out of range")
    require(reader.at == len(data), "a record has bytes left over")
    return header, ending


def check_header(header: Header, ending: Ending) -> None:
    require(1 <= header.components <= 64, "a segment's components are out of range")
    require(all(1 <= T <= 256 for T in header.windows), "a segment's windows are out of range")
    for network, shape in ((header.metric, (3, 5)), (header.context, (24, 12))):
        if network:
            actual = (network.architecture.inputs, network.architecture.outputs)
            require(actual == shape, "a segment's network has the wrong shape")
    if tuning := header.tuning:
        K, kernels = tuning.neighbours, tuning.kernels
        require(2 <= K <= 32 and 1 <= len(kernels) <= 6 and tuning.tracked <= K, "a tuning is out of range")
        require(ending.is_hinted + len(kernels) - 1 + tuning.tracked >= 3, "a tuning has too few regressors")
        first_fits = 0 <= kernels[0].solenoidal <= (1 if header.components == 3 else 0)
        require(first_fits and not any(k.solenoidal for k in kernels[1:]), "a kernel may not be solenoidal")


class Frame:
    """One step's scale. The last axis of a value runs over components."""

    def __init__(self, header: Header, column: F64s) -> None:
        bound = float(column[0])
        self.bound, self.is_relative = bound, header.is_relative
        self.low, self.high = column[2::2], column[3::2]
        require(math.isfinite(bound) or not header.tuning, "a segment has a tuning but no bound")
        is_centred = not header.is_relative and not (header.tuning and header.tuning.anchored)
        self.offset = self.low * 0.5 + self.high * 0.5 if is_centred else np.zeros(header.components)
        reach = float(max((self.high - self.offset).max(), (self.offset - self.low).max()))
        largest = self.largest = float(max(np.abs(self.low).max(), np.abs(self.high).max()))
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

    def baseline(self, p: F32s, trust: f32) -> F32s:
        """A formula's prediction in the scale of the walk."""
        if self.is_relative:
            least = np.maximum(self.low, self.largest * 2.0**-40).astype(f32)
            coded = log2(at_least(np.abs(p), least))
        else:
            coded = p - self.offset.astype(f32)
        lo, hi = self.limits_of_mean(is_guided=False)
        return at_most(at_least(coded / f32(self.unit), lo), hi) * trust

    def limits_of_mean(self, is_guided: bool) -> tuple[F32s, F32s]:
        """The walk's `lo` and `hi`."""
        if self.is_relative:
            hi = np.full(len(self.low), 2**23, f32)
            return -hi, hi
        lo, hi = within(self.scaled(self.low), 2**23), within(self.scaled(self.high), 2**23)
        return (lo - hi, hi - lo) if is_guided else (lo, hi)


CODED, ZERO, FIRST_TWIN = 0, 1, 2


GATHERS_REPEATS = 128


def find_firsts(cube: F32s, splitting: int) -> Indices:
    """Each node's first: itself, unless it is a repeat and those are gathered."""
    if splitting < GATHERS_REPEATS:
        return np.arange(len(cube))
    first_at: dict[bytes, int] = {}
    return np.array([first_at.setdefault(position.tobytes(), node) for node, position in enumerate(cube)])


def true_roles(stored: Array, firsts: Indices) -> Array:
    expected = np.where(stored[firsts] == ZERO, ZERO, FIRST_TWIN)
    return np.where(firsts == np.arange(len(firsts)), stored, stored ^ expected)


def split_into_blocks(cube: F32s, splitting: int, firsts: Indices) -> list[Indices]:
    def halves(nodes: Indices) -> list[Indices]:
        if len(nodes):
            axis = np.argmax(cube[nodes].max(axis=0) - cube[nodes].min(axis=0))
            nodes = nodes[np.lexsort((nodes, cube[nodes, axis]))]
        return np.split(nodes, [len(nodes) // 2])

    lists: list[Indices] = [np.unique(firsts)]
    for _ in range(splitting % GATHERS_REPEATS):
        lists = [half for nodes in lists for half in halves(nodes)]
    require(all(len(nodes) for nodes in lists), "a block is empty")
    return [np.flatnonzero(np.isin(firsts, nodes)) for nodes in lists]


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
