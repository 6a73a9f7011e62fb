"""arithmetic.md: floating point, elementary functions, the cube and the range coder.

NumPy gives a Python number the type of the array that it meets, so `x * 0.3` stays in `f32`.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

f32 = np.float32
f64 = np.float64

# NumPy's own annotations lose the element type in arithmetic, so these names only inform the reader.
Array: TypeAlias = NDArray[Any]
F32s: TypeAlias = NDArray[Any]
F64s: TypeAlias = NDArray[Any]
Indices: TypeAlias = NDArray[Any]

LOG2_E = 1.4426950408889634
LN_2 = 0.6931471805599453


class Refused(Exception):
    """The file fails a checksum, a hash or a stated condition."""


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise Refused(complaint)


# Floating point


def fma(a: ArrayLike, b: ArrayLike, c: ArrayLike) -> F32s:
    """a × b + c in `f32`, rounded once.

    The product is exact in `f64`, but the sum is not, and rounding it twice can go wrong. So an
    inexact sum is rounded to the neighbour with an odd last bit, which never looks like a tie.
    """
    product = np.asarray(a, f32).astype(f64) * np.asarray(b, f32)
    addend = np.asarray(c, f32).astype(f64)
    rounded = product + addend
    addend_kept = rounded - product
    error = (product - (rounded - addend_kept)) + (addend - addend_kept)  # Knuth's TwoSum
    overshot = error * rounded < 0
    inexact = np.abs(error) > 0  # unlike `!= 0`, false for the NaN that an infinite sum leaves
    odd: Array = (rounded.view(np.int64) - overshot) | inexact
    return odd.view(f64).astype(f32)


def dot(a: F32s, b: F32s, start: ArrayLike = 0) -> F32s:
    """The dot product along the last axis. The other axes broadcast."""
    s = np.full(np.broadcast_shapes(a.shape[:-1], b.shape[:-1]), start, f32)
    for i in range(a.shape[-1]):
        s = fma(a[..., i], b[..., i], s)
    return s


def total(terms: Array, start: float = 0) -> Array:
    """Σ along the last axis. `np.sum` would add in another order."""
    s = np.full(terms.shape[:-1], start, terms.dtype)
    for i in range(terms.shape[-1]):
        s = s + terms[..., i]
    return s


def at_least(x: Array, c: Array | float) -> Array:
    """The specification's `max`."""
    return np.where(x > c, x, c)


def at_most(x: Array, c: Array | float) -> Array:
    """The specification's `min`."""
    return np.where(x < c, x, c)


def within(x: Array, c: Array | float) -> Array:
    return at_most(at_least(x, -c), c)


def trunc(x: Array) -> Indices:
    return np.where(np.isnan(x), 0, np.clip(x, -(2.0**62), 2.0**62)).astype(np.int64)


# Elementary functions


def poly(x: F32s, *coefficients: float) -> F32s:
    s = np.asarray(coefficients[0], f32)
    for coefficient in coefficients[1:]:
        s = fma(s, x, coefficient)
    return s


def sinpi(h: F32s) -> F32s:
    h = within(h, 4e6)
    k = np.rint(h)
    x = h - k
    s = x * poly(x * x, -0.007370431, 0.082145885, -0.5992645, 2.550164, -5.1677127, math.pi)
    return np.asarray(np.where(k % 2 == 1, -s, s), f32)


def sin(x: F32s) -> F32s:
    return sinpi(x * (1 / math.pi))


def exp2(x: F32s) -> F32s:
    x = within(x, 60)
    k = np.rint(x)
    fraction = poly(x - k, 0.0001540353, 0.0013333558, 0.009618129, 0.05550411, 0.2402265, LN_2, 1)
    return np.asarray(np.ldexp(fraction, k.astype(np.int32)), f32)


def exp(x: F32s) -> F32s:
    return exp2(x * LOG2_E)


def sigmoid(x: F32s) -> F32s:
    return np.asarray(1 / (1 + exp(-x)), f32)


def tanh(x: F32s) -> F32s:
    return fma(sigmoid(x + x), 2, -1)


def rlog2(x: ArrayLike) -> F32s:
    return (np.asarray(x, f32).view(np.int32) - 0x3F800000).astype(f32) * 2.0**-23


def log2(x: F32s) -> F32s:
    b = np.asarray(x, f32).view(np.int32) - 0x3F800000
    m = (b & 0x7FFFFF | 0x3F800000).view(f32)
    z = (m - 1) / (m + 1)
    return fma(z * poly(z * z, 1 / 9, 1 / 7, 1 / 5, 1 / 3, 1), 2 * LOG2_E, b >> 23)


def exp2d(x: F64s) -> F64s:
    x = np.clip(x, -1000, 1000)
    k = np.rint(x)
    y = (x - k) * LN_2
    s = np.ones_like(y)
    for j in range(12, 0, -1):
        s = 1 + s * y * (1 / j)
    return np.asarray(np.ldexp(s, k.astype(np.int32)), f64)


# The cube


def into_cube(positions: F64s, centre: F64s, radius: float) -> F32s:
    scaled = ((positions - centre) / radius).astype(f32)
    return np.where(np.isfinite(scaled) & (scaled != 0), scaled, 0)


def into_their_cube(positions: F64s) -> F32s:
    centre, reach = np.zeros(3), np.zeros(3)
    for axis, coordinates in enumerate(positions.T):
        halves = coordinates[np.isfinite(coordinates)] * 0.5
        if len(halves):
            centre[axis] = halves.max() + halves.min()
            reach[axis] = halves.max() - halves.min()
    return into_cube(positions, centre, reach.max())


def squared_distance(a: F32s, b: F32s) -> F32s:
    return total((a - b) * (a - b))


def nearest(positions: F32s, among: Indices, to: F32s, k: int) -> Indices:
    """The `k` of the indices `among` whose positions are nearest `to`, nearest first."""
    return among[np.lexsort((among, squared_distance(positions[among], to)))[:k]]


# The range coder


@dataclass(slots=True)
class BitModel:
    one: int = 1 << 30
    seen: int = 2

    @staticmethod
    def expecting(p: F32s, seen: int) -> "BitModel":
        return BitModel(min(max(int(trunc(p * 65536)), 1), 65535) << 15, seen)


def bit_models(count: int) -> list[BitModel]:
    return [BitModel() for _ in range(count)]


class NumberModel:
    def __init__(self) -> None:
        self.longer = bit_models(64)
        self.leading = [bit_models(4) for _ in range(65)]


def from_bits(highest_first: Iterable[int]) -> int:
    value = 0
    for bit in highest_first:
        value = 2 * value + bit
    return value


class RangeDecoder:
    def __init__(self, stream: bytes) -> None:
        self.rest = iter(stream)
        self.range = 2**32 - 1
        self.offset = int.from_bytes(bytes(next(self.rest, 0) for _ in range(4)), "big")

    def decode(self, chance: int) -> bool:
        split = self.range * chance >> 16
        bit = self.offset >= self.range - split
        if bit:
            self.offset -= self.range - split
            self.range = split
        else:
            self.range -= split
        while self.range < 2**24:
            self.offset = (self.offset << 8 | next(self.rest, 0)) & 0xFFFFFFFF
            self.range <<= 8
        return bit

    def even(self, n: int) -> int:
        return from_bits(self.decode(32768) for _ in range(n))

    def bit(self, model: BitModel) -> bool:
        bit = self.decode(model.one >> 15 | 1)
        model.one += ((2**31 - 1 if bit else 0) - model.one) >> ((model.seen | 1).bit_length() - 1)
        if model.seen <= 1023:
            model.seen += 1
        return bit

    def number(self, model: NumberModel) -> int:
        n = 0
        while n < 64 and self.bit(model.longer[n]):
            n += 1
        if n == 0:
            return 0
        v, left = 1, n - 1
        while left > 0 and v < 4:
            v = 2 * v + self.bit(model.leading[n][v])
            left -= 1
        return v << left | self.even(left)


def unfold(v: int) -> int:
    return (v >> 1) ^ -(v & 1)
