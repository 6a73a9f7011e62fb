"""exact.md: lossless arrays, points and cells."""

import math
import struct
from bisect import bisect
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from xxhash import xxh3_128

from .arithmetic import (
    Array,
    F32s,
    F64s,
    Indices,
    NumberModel,
    RangeDecoder,
    at_least,
    at_most,
    bit_models,
    f32,
    f64,
    into_their_cube,
    nearest,
    require,
    squared_distance,
    total,
    trunc,
    unfold,
)
from .container import U8, Scalar, from_planes, read_any_record, read_record, unpack

# Chunks

MOST_WEIGHTS = 12


@dataclass
class Bytes: ...


@dataclass
class Planes: ...


@dataclass
class Differences: ...


@dataclass
class Predicted: ...


@dataclass
class Matched: ...


@dataclass
class Recurrent:
    weights: list[list[float]]


@dataclass
class Chunk:
    scalar: Scalar
    components: int
    lengths: list[int]
    method: Bytes | Planes | Differences | Predicted | Matched | Recurrent
    data: bytes


def decode_chunk(chunk: Chunk) -> list[Array]:
    dtype = chunk.scalar.dtype
    unsigned = f"<u{np.dtype(dtype).itemsize}"
    require(chunk.components > 0, "a chunk has no components")
    match chunk.method:
        case Bytes():
            bits = np.frombuffer(unpack(chunk.data), unsigned)
        case Planes():
            bits = from_planes(unpack(chunk.data), unsigned)
        case Differences():
            bits = from_planes(unpack(chunk.data), unsigned).copy()
            for c in range(min(chunk.components, len(bits))):
                bits[c :: chunk.components] = np.cumsum(bits[c :: chunk.components], dtype=unsigned)
        case Predicted() | Matched() | Recurrent():
            bits = np.array(PredictedFloats(chunk).decode(), unsigned)
    require(len(bits) == sum(chunk.lengths), "a chunk has the wrong number of values")
    return [bits[start:end].view(dtype) for start, end in pairwise(np.cumsum([0, *chunk.lengths]))]


def joined_array(chunks: list[Chunk]) -> Array:
    """The array of which each chunk has a part, with a row for each tuple."""
    require(len({(chunk.scalar, chunk.components) for chunk in chunks}) == 1, "chunks do not fit together")
    require(all(len(chunk.lengths) == 1 for chunk in chunks), "a chunk should hold one array")
    return np.concatenate([decode_chunk(chunk)[0].reshape(-1, chunk.components) for chunk in chunks])


def single_array(record: bytes) -> Array:
    return joined_array([read_record(Chunk, record)])


@dataclass
class Joined:
    chunks: list[Chunk]


class PredictedFloats:
    def __init__(self, chunk: Chunk) -> None:
        require(chunk.scalar.is_float, "only floats can be predicted")
        self.chunk = chunk
        self.padding, modelled, self.plain = read_record(tuple[U8, bytes, bytes], chunk.data)
        is_single = chunk.scalar is Scalar.Float32
        self.unsigned, self.exponent_width, full_width = ("<u4", 8, 23) if is_single else ("<u8", 11, 52)
        self.mantissa_width = full_width - self.padding
        require(self.mantissa_width >= 0, "a chunk has more padding than mantissa")
        require(sum(chunk.lengths) <= 4096 * (len(self.plain) + 1), "a chunk claims too many values")

        self.coder = RangeDecoder(modelled)
        self.bits_taken = 0
        self.zeros = bit_models(4)
        self.signs = bit_models(16)
        self.lengths = [bit_models(64) for _ in range(16)]
        self.exponents = [NumberModel() for _ in range(16)]
        self.history: list[float] = []  # the values so far, with 0 for those that are not finite
        self.partners: list[int] = []
        self.recurred: dict[int, float] = {}  # `R`, by place

    def take(self, n: int) -> int:
        start, end = self.bits_taken, self.bits_taken + n
        require(end <= 8 * len(self.plain), "a chunk runs out of plain bits")
        self.bits_taken = end
        return int.from_bytes(self.plain[start // 8 : end // 8 + 1], "little") >> start % 8 & (1 << n) - 1

    def back(self, distance: int) -> float:
        return self.history[-distance] if distance <= len(self.history) else 0.0

    def decode(self) -> list[int]:
        """The bits of every value."""
        count = sum(self.chunk.lengths)
        if count == 0:
            return []
        C, L = self.chunk.components, self.chunk.lengths[0]
        require(L > 0, "a predicted chunk starts with an empty array")
        costs: list[list[int]] = []
        values = []
        for i in range(count):
            array, place = divmod(i, L)
            if i < L:
                costs.append(costs[i - C].copy() if i >= C else [0] * 6)
            if isinstance(self.chunk.method, Matched) and place == 0 and array.bit_count() == 1:
                self.partners = find_partners(self.history[-L:])

            predictions = self.predictions(place, C, L)
            near = place - C if place >= C else place
            cost, k = min((3 * costs[place][k] + costs[near][k], k) for k in range(6))
            if self.coder.bit(self.zeros[(self.back(C) == 0) + 2 * (self.back(L) == 0)]):
                bits = 0
            else:
                bits = self.corrected(predictions[k], min(cost // 12, 15))
                for j, prediction in enumerate(predictions):
                    costs[place][j] = (costs[place][j] + (abs(bits - prediction) >> self.padding).bit_length()) // 2

            values.append(bits)
            value = float(np.array(bits, self.unsigned).view(self.chunk.scalar.dtype))
            self.history.append(value if math.isfinite(value) else 0.0)
        return values

    def predictions(self, place: int, C: int, L: int) -> list[int]:
        """The bits of P0 … P5."""
        a, b, d = self.back(C), self.back(L), self.back(L + C)
        p = [a, b, b + (b - self.back(2 * L)), b + (a - d)]
        if isinstance(self.chunk.method, Recurrent):
            R = self.recurred[place] = self.recur(self.chunk.method.weights, L)
            p += [R, R + (a - self.recurred[place - C if place >= C else place])]
        elif self.partners and place > 0:
            distance = place - self.partners[place]
            now, then = self.back(distance), self.back(distance + L)
            p += [now if (then < 0) == (b < 0) else -now, b * (now / then) if then else math.nan]
        else:
            p += [p[3], b * (a / d) if d else math.nan]
        cast = np.array([x if math.isfinite(x) else 0.0 for x in p]).astype(self.chunk.scalar.dtype)
        return [int(bits) for bits in cast.view(self.unsigned)]

    def recur(self, weights: list[list[float]], L: int) -> float:
        array = len(self.history) // L
        own = weights[array] if array < len(weights) else []
        b, s = self.back(L), 0.0
        for j in range(min(len(own), MOST_WEIGHTS, array - 1)):
            s += (self.back((j + 2) * L) - b) * own[j]
        return b + s

    def corrected(self, prediction: int, x: int) -> int:
        """The bits of a value other than +0, from those of its prediction."""
        W = self.mantissa_width
        sign_and_exponent, mantissa = divmod(prediction >> self.padding, 1 << W)
        sign, exponent = divmod(sign_and_exponent, 1 << self.exponent_width)
        flipped = self.coder.bit(self.signs[x])
        rise = unfold(self.coder.number(self.exponents[x]))
        if flipped or rise:
            mantissa = self.take(W)
        else:
            node = 1
            for _ in range(6):
                node = 2 * node + self.coder.bit(self.lengths[x][node])
            n = min(node - 64, 54)
            mantissa += unfold((1 << n - 1) + self.take(n - 1)) if n else 0
        exponent += rise
        require(0 <= mantissa < 1 << W and 0 <= exponent < 1 << self.exponent_width, "a float is out of range")
        return (((sign ^ flipped) << self.exponent_width | exponent) << W | mantissa) << self.padding


def find_partners(values: list[float]) -> list[int]:
    sizes = np.abs(np.array(values)).view(np.int64).tolist()
    partners = [0]
    earlier = [(sizes[0], 0)]  # in order of size, and then of index
    for place, size in enumerate(sizes[1:], 1):
        at = bisect(earlier, (size, place))
        either_side = earlier[max(at - 1, 0) : at + 1]
        differences = [abs(other_size - size) for other_size, _ in either_side]
        partners.append(either_side[differences.index(min(differences))][1])
        earlier.insert(at, (size, place))
    return partners


# Points


@dataclass
class ListedPoints:
    chunk: bytes


@dataclass
class LatticePoints:
    packed: bytes


@dataclass
class Axis:
    scalar: Scalar
    components: int
    values: bytes


FrameRow = tuple[float, float, float, float]


@dataclass
class Lattice:
    axes: tuple[Axis, Axis, Axis]
    frame: tuple[FrameRow, FrameRow, FrameRow]


@dataclass
class Points:
    arrays: list[Array]  # the listed array or the three axes, with a row for each tuple
    frame: F64s | None

    def positions(self) -> F64s:
        if self.frame is None:
            listed = self.arrays[0][:, :3].astype(f64)
            return np.pad(listed, ((0, 0), (0, 3 - listed.shape[1])))
        along = [axis.astype(f64).ravel() for axis in self.arrays]
        z, y, x = (grid.ravel() for grid in np.meshgrid(*reversed(along), indexing="ij"))
        return np.stack([row[0] * x + row[1] * y + row[2] * z + row[3] for row in self.frame], axis=1)

    def hash(self) -> int:
        hasher = xxh3_128(b"" if self.frame is None else self.frame.astype("<f8").tobytes())
        for array in self.arrays:
            hasher.update(struct.pack("<Q", len(array)) + array.astype("<f8").tobytes())
        return hasher.intdigest()


def decode_points(payload: bytes) -> Points:
    stored = read_any_record(ListedPoints | LatticePoints | Joined, payload)
    if isinstance(stored, Joined):
        return Points([joined_array(stored.chunks)], None)
    if isinstance(stored, ListedPoints):
        return Points([single_array(stored.chunk)], None)
    lattice = read_record(Lattice, unpack(stored.packed))
    axes = [np.frombuffer(axis.values, axis.scalar.dtype).reshape(-1, axis.components) for axis in lattice.axes]
    return Points(axes, np.array(lattice.frame))


# Cells

Topology = dict[str, list[int]]
GROUPS = ("Cells", "Verts", "Lines", "Polys", "Strips")
POLYHEDRON = 42


@dataclass
class PlainList:
    chunk: bytes


@dataclass
class GeometricList:
    stream: bytes


@dataclass
class Stretch:
    cells: int
    points: Chunk
    stream: bytes


@dataclass
class Stretches:
    stretches: list[Stretch]


def decode_stretches(stretches: list[Stretch], offsets: list[int], positions: F64s) -> list[int]:
    require(sum(stretch.cells for stretch in stretches) == len(offsets), "stretches do not fit their offsets")
    connectivity: list[int] = []
    first = 0
    for stretch in stretches:
        points = joined_array([stretch.points]).ravel().tolist()
        require(all(0 <= point < len(positions) for point in points), "a stretch has an unknown point")
        own_offsets = [end - len(connectivity) for end in offsets[first : first + stretch.cells]]
        own = GeometricConnectivity(stretch.stream, into_their_cube(positions[points])).decode(own_offsets)
        require(len(points) <= len(own), "a stretch lists more points than it can use")
        connectivity += [points[i] for i in own]
        first += stretch.cells
    return connectivity


def decode_cells(payload: bytes, positions: F64s) -> Topology:
    stored = read_record(list[tuple[str, PlainList | GeometricList | Joined | Stretches]], payload)
    topology = {name: single_array(s.chunk).ravel().tolist() for name, s in stored if isinstance(s, PlainList)}
    topology |= {name: joined_array(s.chunks).ravel().tolist() for name, s in stored if isinstance(s, Joined)}
    for name, s in stored:
        offsets = topology.get(name.removesuffix("connectivity") + "offsets", [])
        if isinstance(s, GeometricList):
            topology[name] = GeometricConnectivity(s.stream, into_their_cube(positions)).decode(offsets)
        elif isinstance(s, Stretches):
            topology[name] = decode_stretches(s.stretches, offsets, positions)
    return topology


def cells_hash(topology: Topology) -> int:
    hasher = xxh3_128()
    for name in sorted(topology, key=str.encode):
        values = topology[name]
        hasher.update(name.encode() + struct.pack(f"<Q{len(values)}q", len(values), *values))
    return hasher.intdigest()


def grid_cells(extent: list[int]) -> list[list[int]]:
    nx, ny, nz = (high - low + 1 for low, high in zip(extent[::2], extent[1::2], strict=True))
    corners = [0]
    for points, stride in ((nx, 1), (ny, nx), (nz, nx * ny)):
        if points > 1:
            corners += [corner + stride for corner in corners]
    return [
        [x + nx * (y + ny * z) + corner for corner in corners]
        for z in range(max(nz - 1, 1))
        for y in range(max(ny - 1, 1))
        for x in range(max(nx - 1, 1))
    ]


def points_of_faces(cell: list[int]) -> list[int]:
    points, at = set(), 1
    for _ in range(cell[0]):
        points.update(cell[at + 1 : at + 1 + cell[at]])
        at += 1 + cell[at]
    return sorted(points)


def points_of_cells(topology: Topology) -> list[list[int]]:
    if topology.get("extent"):
        return grid_cells(topology["extent"])
    cells = []
    for group in GROUPS:
        connectivity, offsets = topology.get(f"{group}/connectivity", []), topology.get(f"{group}/offsets", [])
        cells += [connectivity[start:end] for start, end in pairwise([0, *offsets])]
    if not topology.get("Cells/faces") and not topology.get("Cells/face_offsets"):
        for n, cell_type in enumerate(topology.get("Cells/types", [])):
            if cell_type == POLYHEDRON:
                cells[n] = points_of_faces(cells[n])
    return cells


def cell_positions(topology: Topology, positions: F64s) -> F64s:
    cells = points_of_cells(topology)
    require(all(0 <= point < len(positions) for cell in cells for point in cell), "a cell has an unknown point")
    return np.array([total(positions[cell].T) / len(cell) for cell in cells]).reshape(-1, 3)


@dataclass
class Candidate:
    point: int
    with_anchor: int
    shared: int = 0
    farthest: float = 0.0  # always holds an `f32` value


class GeometricConnectivity:
    KINDS = 771
    FIRST_NONE_KIND = 768
    FACE_OPPOSITE = ([1, 3, 2], [0, 2, 3], [0, 3, 1], [0, 1, 2])

    def __init__(self, stream: bytes, cube: F32s) -> None:
        self.coder = RangeDecoder(stream)
        self.cube = cube
        everyone = np.arange(len(cube))
        closest = [nearest(cube, everyone, position, 14) for position in cube]
        # A dictionary keeps its links in the order in which they were added.
        self.links: list[dict[int, int]] = [dict.fromkeys(points.tolist(), 0) for points in closest]
        self.scale = 4 / (squared_distance(cube, cube[[points[-1] for points in closest]]) + 1e-30)
        self.last_use = [0] * len(cube)
        self.picked, self.offered, self.weight = np.ones((3, self.KINDS), f32)
        self.age = [NumberModel() for _ in range(9)]
        self.slot, self.fresh, self.link, self.far = (NumberModel() for _ in range(4))

    def decode(self, offsets: list[int]) -> list[int]:
        connectivity: list[int] = []
        last_age = anchor = 0
        for n, (start, end) in enumerate(pairwise([0, *offsets])):
            require(1 <= end - start <= 32, "a geometric cell must have 1 to 32 points")
            if n.bit_count() == 1 or n % 512 == 0:
                self.reweigh()
            last_age = self.coder.number(self.age[min((last_age.bit_length() + 3) // 4, 8)])
            require(last_age <= start, "a cell's anchor lies before the list")
            anchor = connectivity[start - last_age] if last_age else self.step_from(anchor, self.fresh)
            cell = self.decode_cell(anchor, end - start, learns=n < 4096 or n % 8 == 0)
            self.remember(cell, start)
            connectivity += cell
        return connectivity

    def reweigh(self) -> None:
        worn = self.picked > 512
        self.picked[worn] *= 0.5
        self.offered[worn] *= 0.5
        self.weight = self.picked / self.offered

    def step_from(self, point: int, model: NumberModel) -> int:
        point += unfold(self.coder.number(model))
        require(0 <= point < len(self.cube), "a cell has an unknown point")
        return point

    def decode_cell(self, anchor: int, size: int, learns: bool) -> list[int]:
        anchor_slot = self.coder.number(self.slot)
        require(anchor_slot < size, "a cell's anchor lies outside it")
        cell = [anchor] * size
        candidates = [
            Candidate(point, cells)
            for point, cells in self.links[anchor].items()
            if point != anchor and self.last_use[point] <= self.last_use[anchor]
        ]
        latest = anchor
        for joined, slot in enumerate((s for s in range(size) if s != anchor_slot), 1):
            distances = squared_distance(self.cube[[c.point for c in candidates]], self.cube[latest])
            for candidate, distance in zip(candidates, distances.tolist(), strict=True):
                candidate.farthest = max(candidate.farthest, distance)
                candidate.shared += self.links[latest].get(candidate.point, 0) > 0

            face = self.cube[cell][self.FACE_OPPOSITE[slot]] if size == 4 and joined == 3 else None
            chosen = self.choose(self.kinds(candidates, anchor, joined, face), learns)
            if chosen < len(candidates):
                latest = candidates[chosen].point
                candidates[chosen] = candidates[-1]
                candidates.pop()
            elif k := self.coder.number(self.link):
                require(k <= len(self.links[latest]), "a cell follows an unknown link")
                latest = list(self.links[latest])[k - 1]
            else:
                latest = self.step_from(latest, self.far)
            cell[slot] = latest
        return cell

    def kinds(self, candidates: list[Candidate], anchor: int, joined: int, face: F32s | None) -> Indices:
        """The kind of each candidate, and last that of "none"."""
        stage = min(joined, 3) - 1
        with_anchor = np.array([c.with_anchor for c in candidates], int)
        unshared = np.clip(joined - np.array([c.shared for c in candidates], int), 0, 3)
        remoteness = trunc(at_most(np.array([c.farthest for c in candidates], f32) * self.scale[anchor], 7))
        if face is None:
            detail = np.minimum(with_anchor, 7)
        else:
            a, b, c = face
            u, v = b - a, c - a
            normal = u[[1, 2, 0]] * v[[2, 0, 1]] - u[[2, 0, 1]] * v[[1, 2, 0]]
            w = self.cube[[c.point for c in candidates]] - a
            detail = np.minimum((with_anchor + 1) // 2, 3) + 4 * (total(w * normal) > 0)
        return np.append(((4 * stage + unshared) * 8 + remoteness) * 8 + detail, self.FIRST_NONE_KIND + stage)

    def choose(self, kinds: Indices, learns: bool) -> int:
        S = np.cumsum(np.append(f32(0), self.weight[kinds]))
        low, high = 0, len(kinds)
        while high - low > 1:
            mid = (low + high) // 2
            chance = (S[high] - S[mid]) / (S[high] - S[low] + 1e-30) * 65536
            low, high = (mid, high) if self.coder.decode(int(at_most(at_least(chance, 16), 65520))) else (low, mid)
        if learns:
            np.add.at(self.offered, kinds, 1 / S[-1])
            self.picked[kinds[low]] += 1
        return low

    def remember(self, cell: list[int], start: int) -> None:
        for slot, p in enumerate(cell):
            self.last_use[p] = start + slot + 1
            links = self.links[p]
            for q in cell:
                if q != p and (q in links or len(links) < 40):
                    links[q] = min(links.get(q, 0) + 1, 8)
