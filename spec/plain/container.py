"""container.md: sections, parity, records and the manifest."""

import io
import struct
from dataclasses import dataclass, is_dataclass
from enum import Enum, IntEnum
from functools import cache
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, NewType, TypeVar, Union, cast, get_args, get_origin, get_type_hints

import numpy as np
import zstandard
from xxhash import xxh3_64_intdigest, xxh3_128_intdigest

from .arithmetic import Array, Refused, f32, require, unfold

T = TypeVar("T")

LATEST_VERSION = 2

# Records
#
# A record is declared as a dataclass, and read by following its annotations. `int` stands for the
# specification's `uint`, `Signed` for its `int`, and `float` for `f64`. Alternatives are an `Enum` if
# none has items, and otherwise a union of dataclasses, in order.

U8 = NewType("U8", int)
Signed = NewType("Signed", int)
Triple = tuple[float, float, float]


@cache
def item_types(record_type: type) -> list[Any]:
    return list(get_type_hints(record_type).values())


class RecordReader:
    def __init__(self, data: bytes, version: int) -> None:
        self.data = data
        self.version = version
        self.at = 0

    def take(self, count: int) -> bytes:
        require(self.at + count <= len(self.data), "a record ends early")
        self.at += count
        return self.data[self.at - count : self.at]

    def uint(self) -> int:
        first = self.take(1)[0]
        require(first != 255, "a record has a malformed integer")
        return first if first < 251 else int.from_bytes(self.take(2 << (first - 251)), "little")

    def alternative(self, count: int) -> int:
        chosen = self.uint()
        require(chosen < count, "an unknown alternative in a record needs a later reader")
        return chosen

    def read(self, kind: Any) -> Any:
        origin, arguments = get_origin(kind), get_args(kind)
        if self.version == 1 and kind is Guide:
            return Guide(self.read(NetworkShare), sources=[])
        if self.version == 1 and kind == list[Layout]:
            self.read(VersionOneFiles)  # No value depends on them.
            return []
        if self.version == 1 and kind == Chunks | Packed:
            return self.read(Chunks)
        if self.version == 1 and kind in (list[Pack], list[Maker]):
            return []
        if self.version == 1 and kind == Carried | None:
            return None
        if self.version == 1 and kind is Tree:
            return Tree([], [], [], [], [], [])
        if self.version == 1 and kind is Description:
            return Description(None, None, None, None, None, None, None, [])
        if kind is int:
            return self.uint()
        if kind is Signed:
            return unfold(self.uint())
        if kind is U8:
            return self.take(1)[0]
        if kind is bool:
            byte = self.take(1)[0]
            require(byte <= 1, "a record has a malformed flag")
            return byte == 1
        if kind is f32:
            return np.frombuffer(self.take(4), "<f4")[0]
        if kind is float:
            return struct.unpack("<d", self.take(8))[0]
        if kind is bytes:
            return self.take(self.uint())
        if kind is str:
            return self.take(self.uint()).decode()
        if origin is list:
            return [self.read(arguments[0]) for _ in range(self.uint())]
        if origin is tuple:
            return tuple(self.read(item) for item in arguments)
        if origin in (Union, UnionType):
            if NoneType not in arguments:
                return self.read(arguments[self.alternative(len(arguments))])
            return self.read(arguments[0]) if self.read(bool) else None
        if issubclass(kind, Enum):
            return list(kind)[self.alternative(len(kind))]
        assert isinstance(kind, type) and is_dataclass(kind)
        return kind(*(self.read(item) for item in item_types(kind)))


def read_any_record(kind: object, data: bytes, version: int = LATEST_VERSION) -> Any:
    """As `read_record`, for a type that a checker cannot follow, such as a union.

    Only the manifest depends on the `version`.
    """
    reader = RecordReader(data, version)
    record = reader.read(kind)
    require(reader.at == len(data), "a record has bytes left over")
    return record


def read_record(kind: type[T], data: bytes) -> T:
    return cast(T, read_any_record(kind, data))


def unpack(frame: bytes, limit: int = 2**30) -> bytes:
    """The contents of a zstd frame, read in pieces so that a claimed size takes no memory."""
    contents = bytearray()
    for piece in zstandard.ZstdDecompressor().read_to_iter(io.BytesIO(frame)):
        contents += piece
        require(len(contents) <= limit, "a zstd frame holds too much")
    return bytes(contents)


def from_planes(planes: bytes, dtype: str) -> Array:
    by_plane = np.frombuffer(planes, np.uint8).reshape(np.dtype(dtype).itemsize, -1)
    return np.frombuffer(by_plane.T.tobytes(), dtype)


# The manifest

Model = Enum("Model", "Field Mlp MlpPe MlpPe2l MlpPe2lId MlpPe2lLin Siren MfnFourier MfnGabor Mhe")
Place = Enum("Place", "Point Cell Field Motion")
Format = Enum("Format", "Xml LegacyAscii LegacyBinary Png")


class Scalar(Enum):
    Int8, UInt8, Int16, UInt16, Int32, UInt32, Int64, UInt64, Float32, Float64, Bit, String = range(12)

    @property
    def dtype(self) -> str:
        return ("i1", "u1", "<i2", "<u2", "<i4", "<u4", "<i8", "<u8", "<f4", "<f8", "u1", "u1")[self.value]

    @property
    def is_float(self) -> bool:
        return self in (Scalar.Float32, Scalar.Float64)


@dataclass
class Inline:
    payload: bytes


@dataclass
class InSection:
    number: int


Blob = Inline | InSection


@dataclass
class Embedded:
    points: Blob
    cells: Blob


@dataclass
class Reference:
    path: str


@dataclass
class Mesh:
    points_hash: int
    cells_hash: int
    points: int
    cells: int
    point_type: Scalar | None
    storage: Embedded | Reference


@dataclass
class NetworkShare:
    network: Blob
    first_output: int
    times: list[f32]


class Operator(Enum):
    One, Same, AtPositions, PointsToCells = range(4)
    CellsToPoints, CellsToPointsBySize, CellsToPointsByNearness, CellBehind = range(4, 8)
    CentreGradient, CornerGradient, LumpedGradient, GaussGradient, FaceGradient, FaceStress = range(8, 14)
    WallPressure, WallStress, WallShear, BetweenCells, AcrossFace = range(14, 19)


@dataclass
class Magnitude: ...


@dataclass
class Component:
    index: int


@dataclass
class Curl: ...


@dataclass
class Divergence: ...


@dataclass
class Q: ...


@dataclass
class SecondInvariant: ...


@dataclass
class Transposed: ...


Reduction = Magnitude | Component | Curl | Divergence | Q | SecondInvariant | Transposed


@dataclass
class Input:
    runs: int
    last_step: Signed


@dataclass
class Term:
    operator: Operator
    inputs: list[Input]
    reductions: list[Reduction]
    gain: f32
    lags: list[float]


@dataclass
class Formula:
    terms: list[Term]
    trusts: list[f32]


@dataclass(frozen=True)
class RunId:
    track: int
    field: int
    run: int


@dataclass
class Guide:
    kind: NetworkShare | Formula
    sources: list[RunId]


@dataclass
class Exact:
    hashes: list[int]


@dataclass
class Bounded:
    header: Blob
    mesh: int
    guide: Guide | None
    errors: tuple[float, float, float, int]
    weight_bytes: int


@dataclass
class Carried:
    worst: list[float]
    total: tuple[float, float, float, int]


@dataclass
class Run:
    steps: list[Signed]
    repeats: list[bool]
    windows: list[int]
    units: list[Blob]
    coding: Exact | Bounded
    carried: Carried | None


@dataclass
class Key:
    name: str
    place: Place
    scalar: Scalar
    components: int
    copy: int


@dataclass
class Absolute:
    bound: float


class RangePercent(Absolute): ...


class PointwisePercent(Absolute): ...


@dataclass
class NoBound: ...


@dataclass
class DefaultBound: ...


@dataclass
class Field:
    key: Key
    bound: Absolute | RangePercent | PointwisePercent | NoBound | DefaultBound
    runs: list[Run]


@dataclass
class Step:
    number: Signed
    time: float | None
    mesh: int


@dataclass
class Track:
    series: str
    steps: list[Step]
    fields: list[Field]
    faces: list[tuple[str, list[int], list[list[int]]]]


@dataclass
class PointsRole: ...


@dataclass
class AxisRole:
    axis: U8


@dataclass
class TopologyRole:
    name: str
    scalar: Scalar


@dataclass
class Slot:
    piece: int
    role: PointsRole | AxisRole | TopologyRole | Key
    step: Signed | None


@dataclass
class Node:
    depth: U8
    tag: str
    attributes: list[tuple[str, str]]
    text: str
    slot: Slot | None


@dataclass
class Outline:
    format: Format
    nodes: list[Node]


@dataclass
class Span:
    start: int
    length: int


@dataclass
class ListedRegion:
    points: Span
    cells: list[Span]
    lists: list[tuple[str, Span]]


@dataclass
class GridRegion:
    extent: tuple[Signed, Signed, Signed, Signed, Signed, Signed]
    whole: tuple[Signed, Signed, Signed, Signed, Signed, Signed]


@dataclass
class Cut:
    region: ListedRegion | GridRegion
    own: list[tuple[Key, Key, Span]]


@dataclass
class File:
    pattern: str
    outline: int
    advance: Signed
    tracks: list[int]
    cuts: list[int]


@dataclass
class VtkFiles:
    outlines: list[Outline]
    cuts: list[Cut]
    files: list[File]


@dataclass
class VersionOneFiles:
    outlines: list[Outline]
    files: list[tuple[str, int, Signed, list[int]]]


@dataclass
class Layout:
    kind: str
    record: bytes


@dataclass
class Chunks:
    hash: int
    chunks: list[Blob]


@dataclass
class Packed:
    pack: int


@dataclass
class Attachment:
    name: str
    is_index: bool
    size: int
    storage: Chunks | Packed


@dataclass
class Pack:
    hash: int
    frame: Blob


@dataclass
class Link:
    name: str
    text: str
    target: str | None


@dataclass
class Tree:
    folders: list[str]
    links: list[Link]
    modes: list[int | None]
    has_time: list[bool]
    seconds: list[Signed]
    nanoseconds: list[Signed]


class Units(Enum):
    Cgs, Si, GramMm, KilogramMm = range(4)


class LengthUnit(Enum):
    M, Cm, Mm, Um = range(4)


@dataclass
class Description:
    name: str | None
    units: Units | None
    mesh_unit: LengthUnit | None
    density: float | None
    viscosity: float | None
    kinematic_viscosity: float | None
    period: float | None
    notes: list[tuple[str, str]]


@dataclass
class Maker:
    version: str
    options: list[str]


@dataclass
class Manifest:
    model: Model
    input_bytes: int
    meshes: list[Mesh]
    tracks: list[Track]
    layouts: list[Layout]
    attachments: list[Attachment]
    packs: list[Pack]
    tree: Tree
    description: Description
    makers: list[Maker]


def check_tree(manifest: Manifest) -> None:
    tree = manifest.tree
    require(len(tree.modes) == len(tree.has_time), "the tree has columns of different lengths")
    require(len(tree.seconds) == len(tree.nanoseconds) == sum(tree.has_time), "the tree has the wrong number of times")


def in_order_of_sources(manifest: Manifest) -> list[RunId]:
    """Every run, each after its sources."""
    sources: dict[RunId, list[RunId]] = {}
    for t, track in enumerate(manifest.tracks):
        for f, field in enumerate(track.fields):
            for r, run in enumerate(field.runs):
                guide = run.coding.guide if isinstance(run.coding, Bounded) else None
                sources[RunId(t, f, r)] = guide.sources if guide else []
    named = {source for listed in sources.values() for source in listed}
    require(named <= sources.keys(), "a guide names a run that does not exist")
    try:
        return list(TopologicalSorter(sources).static_order())
    except CycleError as cycle:
        raise Refused("the sources of guides form a loop") from cycle


# Sections

MAGIC = b"\x89NRF\r\n\x1a\n"
SYNC = b"\xf5nrs"
SECTION_HEADER = struct.Struct("<4sBBIQQI")
ESSENTIAL, PROTECTED = 1, 2


class Kind(IntEnum):
    Directory, Manifest, Points, Cells, Segment, Unit, Exact, Network, Attachment = range(9)


@dataclass
class Section:
    kind: int
    payload: bytes
    size: int


def short_hash(data: bytes) -> int:
    return xxh3_64_intdigest(data) & 0xFFFFFFFF


def parity(payload: bytes) -> bytes:
    n = len(payload)
    s = max(128, -(-n // 64))
    pairs_of_stripes = np.frombuffer(payload + bytes(-n % (2 * s)), np.uint8).reshape(-1, 2 * s)
    xor: bytes = np.bitwise_xor.reduce(pairs_of_stripes).tobytes()
    return xor[:n] + b"".join(struct.pack("<I", short_hash(payload[i : i + s])) for i in range(0, n, s))


def read_section(data: bytes, start: int, number: int) -> Section:
    header = data[start : start + SECTION_HEADER.size]
    require(len(header) == SECTION_HEADER.size, f"section {number} is cut short")
    sync, kind, flags, stated_number, length, payload_hash, header_hash = SECTION_HEADER.unpack(header)
    require(sync == SYNC and header_hash == short_hash(header[:26]), f"section {number} has a damaged header")
    require(stated_number == number, f"section {number} says that it is section {stated_number}")
    require(kind < len(Kind) or not flags & ESSENTIAL, f"section {number} of kind {kind} needs a later reader")

    end = start + len(header) + length
    payload = data[start + len(header) : end]
    require(xxh3_64_intdigest(payload) == payload_hash, f"section {number} fails its hash")
    protection = parity(payload) + header if flags & PROTECTED else b""
    require(data.startswith(protection, end), f"section {number} has damaged parity or a damaged second header")
    return Section(kind, payload, end + len(protection) - start)


class Archive:
    """A file whose sections have all been checked."""

    def __init__(self, path: Path) -> None:
        self.path = path
        data = path.read_bytes()
        require(len(data) >= 32 and data.startswith(MAGIC), "not an .nrf file")
        version, inverted_version = struct.unpack_from("<II", data, 8)
        require(version ^ inverted_version == 2**32 - 1, "the preamble is damaged")
        require(version <= LATEST_VERSION, f"version {version} needs a later reader")
        require(version >= 1, f"there is no version {version}")
        self.version: int = version
        directory_start, inverted_start = struct.unpack("<QQ", data[-16:])
        require(directory_start ^ inverted_start == 2**64 - 1, "the trailer is damaged")

        self.sections: list[Section] = []
        start = 16
        while start < directory_start:
            self.sections.append(read_section(data, start, len(self.sections)))
            start += self.sections[-1].size
        directory = read_section(data, directory_start, len(self.sections))
        require(directory.kind == Kind.Directory, "the last section is not a directory")
        require(start == directory_start == len(data) - 16 - directory.size, "the sections do not fill the file")
        manifest, sizes = read_record(tuple[int, list[int]], directory.payload)
        require(sizes == [section.size for section in self.sections], "the directory has wrong sizes")
        self.contents = unpack(self.payload(InSection(manifest), Kind.Manifest))

    def payload(self, blob: Blob, kind: Kind) -> bytes:
        if isinstance(blob, Inline):
            return blob.payload
        require(blob.number < len(self.sections), f"there is no section {blob.number}")
        require(self.sections[blob.number].kind == kind, f"section {blob.number} is not of kind {kind.name}")
        return self.sections[blob.number].payload

    def unpacked(self, frames: list[Blob], expected_hash: int) -> bytes:
        data = b"".join(unpack(self.payload(frame, Kind.Attachment), 2**24) for frame in frames)
        require(xxh3_128_intdigest(data) == expected_hash, "an attachment fails its hash")
        return data

    def attachments(self, manifest: Manifest) -> dict[str, bytes]:
        packs = [io.BytesIO(self.unpacked([pack.frame], pack.hash)) for pack in manifest.packs]
        files = {}
        for attachment in manifest.attachments:
            storage = attachment.storage
            if isinstance(storage, Chunks):
                data = self.unpacked(storage.chunks, storage.hash)
            else:
                require(storage.pack < len(packs), f"there is no pack {storage.pack}")
                data = packs[storage.pack].read(attachment.size)
            require(len(data) == attachment.size, f"the attachment {attachment.name!r} has the wrong size")
            files[attachment.name] = data
        return files
