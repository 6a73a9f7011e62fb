"""field.md: coordinate networks and units, which put a bounded field together.

The first axis of an array runs over nodes. Single capital letters are the specification's.
"""

import math
from dataclasses import dataclass
from itertools import product

import numpy as np
from xxhash import xxh3_64_intdigest

from .arithmetic import (
    Array,
    F32s,
    F64s,
    Indices,
    NumberModel,
    RangeDecoder,
    exp2d,
    f32,
    f64,
    require,
)
from .container import NetworkShare, Scalar, Triple, from_planes, read_record, unpack
from .corrections import Corrections
from .exact import single_array
from .formula import FormulaGuide
from .networks import Network, StoredNetwork
from .segment import (
    CODED,
    GATHERS_REPEATS,
    ZERO,
    Ending,
    Frame,
    Header,
    check_header,
    find_firsts,
    find_originals,
    split_into_blocks,
    true_roles,
)
from .stencils import Stencils
from .walk import (
    Walk,
)

# Coordinate networks


@dataclass
class CoordinateMap:
    centre: Triple
    reach: Triple
    has_time: bool
    outputs: list[tuple[float, float]]


class CoordinateNetwork:
    def __init__(self, share: NetworkShare, payload: bytes) -> None:
        self.share = share
        self.map, stored = read_record(tuple[CoordinateMap, StoredNetwork], payload)
        self.network = Network(stored)

    def says(self, positions: F64s, step: int, C: int) -> F64s:
        """`b`, by node and component."""
        axes = [axis for axis in range(3) if self.map.reach[axis] > 0] or [0]
        inputs = ((positions - self.map.centre) / self.map.reach).astype(f32)[:, axes]
        inputs = np.where(np.isfinite(inputs), inputs, 0)
        if self.map.has_time:
            inputs = np.column_stack([inputs, np.full(len(inputs), self.share.times[step])])
        j = self.share.first_output + np.arange(C)
        means, deviations = np.array(self.map.outputs)[j].T
        return np.asarray(self.network(inputs)[:, j].astype(f64) * deviations + means)


# Units

LITERAL_LEVEL = 32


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
    def __init__(
        self, header: Header, ending: Ending, positions: F64s, guide: CoordinateNetwork | FormulaGuide | None
    ) -> None:
        check_header(header, ending)
        require(header.tuning or guide, "a segment has neither a tuning nor a guide")
        require(not (header.is_relative and isinstance(guide, CoordinateNetwork)), "a network has a pointwise bound")
        self.header, self.positions, self.guide = header, positions, guide
        self.ending, self.pieces = ending, ending.pieces
        require(all((nodes < len(positions)).all() for nodes in self.pieces), "a piece lies outside its mesh")
        self.cube = ending.placement.into_cube(positions)
        self.metric = Network(header.metric) if header.metric else None
        self.context = Network(header.context) if header.context else None
        table = from_planes(header.frames, "<f8").reshape(2 + 2 * header.components, sum(header.windows))
        self.frames = [Frame(header, column) for column in table.T]
        stored_roles = np.frombuffer(unpack(header.roles), np.uint8)
        require(len(stored_roles) == len(positions), "a segment's roles do not match its mesh")
        self.firsts = find_firsts(self.cube, header.splitting)
        self.roles = true_roles(stored_roles, self.firsts)

    def decode(self, units: list[Unit]) -> list[Array]:
        """The array of each step."""
        header, B = self.header, 2 ** (self.header.splitting % GATHERS_REPEATS)
        require(len(units) == len(header.windows) * B > 0, "a segment has the wrong number of units")
        arrays = np.zeros((len(self.frames), len(self.positions), header.components), header.scalar.dtype)
        for b, block in enumerate(split_into_blocks(self.cube, header.splitting, self.firsts)):
            tuning = header.tuning
            stencils = Stencils(self.cube[block], self.roles[block], tuning, self.metric) if tuning else None
            start = 0
            for i, T in enumerate(header.windows):
                unit = units[i * B + b]
                values = self.decode_unit(unit, block, i, range(start, start + T), stencils)
                require(xxh3_64_intdigest(values.tobytes()) == unit.hash, f"block {b} of window {i} fails its hash")
                arrays[start : start + T, block] = values
                start += T
        return list(arrays)

    def baseline(self, block: Indices, window: int, steps: range) -> F32s | None:
        """By step, node and component. None unless the window is guided."""
        frames = [self.frames[step] for step in steps]
        C = self.header.components
        if isinstance(self.guide, CoordinateNetwork):
            said = [self.guide.says(self.positions[block], step, C) for step in steps]
            return np.array([frame.scaled(frame.clamp(b)) for frame, b in zip(frames, said, strict=True)])
        if self.guide is None or self.guide.trusts[window] == 0:
            return None
        p = self.guide.predict(block, C, steps)
        return np.array([frame.baseline(p[..., t], self.guide.trusts[window]) for t, frame in enumerate(frames)])

    def walked(
        self, stream: bytes, block: Indices, frames: list[Frame], stencils: Stencils | None, baseline: F32s | None
    ) -> tuple[F32s, RangeDecoder]:
        """The `value` from the walk or the corrections, by step, node and component, and the rest of the stream."""
        C, T = self.header.components, len(frames)
        value = np.zeros((len(block), C, T), f32)
        if stencils:
            by_rank = None if baseline is None else baseline.transpose(1, 2, 0)[stencils.nodes]
            walk = Walk(self.header, self.ending, self.context, by_rank, stencils, frames, stream)
            value[stencils.nodes] = walk.run()
            coder = walk.latents.coder
        else:
            coder = RangeDecoder(stream)
            coded = np.flatnonzero(self.roles[block] == CODED)
            value[coded] = Corrections(coder).decode(len(coded), C, T)
        return value.transpose(2, 0, 1), coder

    def decode_unit(self, unit: Unit, block: Indices, window: int, steps: range, stencils: Stencils | None) -> Array:
        """The values, by step, node and component."""
        frames = [self.frames[step] for step in steps]
        coder = None
        if isinstance(self.guide, CoordinateNetwork) and not stencils:
            said = [self.guide.says(self.positions[block], step, self.header.components) for step in steps]
            results = np.array([frame.settle(b) for frame, b in zip(frames, said, strict=True)])
        else:
            baseline = self.baseline(block, window, steps)
            value, coder = self.walked(unit.latents, block, frames, stencils, baseline)
            if baseline is not None:
                value = value + baseline
            value = value[:, find_originals(self.cube[block], self.roles[block])]
            results = self.unscale(value.astype(f64), frames, unit.signs)
        results[:, self.roles[block] == ZERO] = 0

        values = cast_to(self.header.scalar, results)
        if coder:
            values = self.limit_pieces(values, block, frames, coder)
        if unit.exceptions:
            indices, replacements = (single_array(record).ravel() for record in unit.exceptions)
            are_in_range = ((indices >= 0) & (indices < values.size)).all()
            are_alike = len(indices) == len(replacements) and replacements.dtype == values.dtype
            require(are_in_range and are_alike, "a unit's exceptions do not fit it")
            values.put(indices.astype(np.int64), replacements)
        return values

    def limit_pieces(self, values: Array, block: Indices, frames: list[Frame], coder: RangeDecoder) -> Array:
        pieces = [places for nodes in self.pieces if len(places := np.flatnonzero(np.isin(block, nodes)))]
        originals = find_originals(self.cube[block], self.roles[block])
        is_zero = self.roles[block] == ZERO
        before = values.astype(f64)
        after = before.copy()
        model = NumberModel()
        for t, c, places, inward in product(range(len(frames)), range(values.shape[2]), pieces, (1, -1)):
            end = inward * (inward * before[t, places, c]).min()
            b = frames[t].bound * (abs(end) if self.header.is_relative else 1)
            level = coder.number(model)
            if level == 0:
                continue
            if level < LITERAL_LEVEL:
                limit = end + inward * ((b / 2 ** (level + 1)) * (coder.even(level + 1) + 1))
            else:
                limit = np.array(coder.even(64), np.uint64).view(f64)
            beyond = places[(inward * after[t, places, c] < inward * limit) & ~is_zero[places]]
            after[t, np.isin(originals, originals[beyond]), c] = limit
        return cast_to(self.header.scalar, after)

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
