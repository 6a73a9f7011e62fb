"""templates.md: the record of the layouts that keep their files as templates. No value depends on it."""

from dataclasses import dataclass
from enum import Enum

from .container import Key, Scalar, Signed


@dataclass
class Number:
    number: Signed


@dataclass
class Index:
    index: int


@dataclass
class Values:
    slot: int
    number: Signed


@dataclass
class Room:
    size: int


@dataclass
class BlockStart: ...


@dataclass
class BlockEnd: ...


Part = Index | Values | Room | BlockStart | BlockEnd


@dataclass
class Field:
    key: Key


@dataclass
class NegatedField:
    key: Key


@dataclass
class Points: ...


@dataclass
class NamedList:
    name: str
    addend: Signed


@dataclass
class Strided:
    first: int
    length: int
    stride: int
    runs: int


@dataclass
class Listed:
    literal: int
    length: int


@dataclass
class Binary:
    scalar: Scalar
    is_big_endian: bool


class Notation(Enum):
    General, Exponent = range(2)


@dataclass
class Text:
    notation: Notation
    digits: int
    per_row: int
    separator: str


@dataclass
class Slot:
    series: int
    content: Field | NegatedField | Points | NamedList
    places: Strided | Listed
    spelling: Binary | Text


@dataclass
class Chunked:
    shape: list[int]
    chunk_shape: list[int]
    value_bytes: int
    is_shuffled: bool
    places: list[tuple[Signed, int, tuple[int, int] | None]]
    is_deflated: bool
    parts: list[Part]


@dataclass
class Template:
    name: str
    owner: Number | Index
    is_gzipped: bool
    parts: list[Part]
    datasets: list[Chunked]


@dataclass
class Case:
    name: str
    is_divisible: bool
    numbers: list[Signed]
    companions: list[str]
    series: list[tuple[str, list[int]]]
    blobs: list[tuple[int, int]]
    literals: list[tuple[int, int, int]]
    slots: list[Slot]
    files: list[Template]
