"""formulas.md: vectors, which are three `f64` along an array's last axis."""

from collections.abc import Iterable

import numpy as np

from .arithmetic import F64s


def inner(a: F64s, b: F64s) -> F64s:
    """`a · b`, in which nothing is fused."""
    x, y, z = (a * b).T
    product: F64s = x + y + z
    return product


def cross(a: F64s, b: F64s) -> F64s:
    (ax, ay, az), (bx, by, bz) = a.tolist(), b.tolist()
    return np.array([ay * bz - by * az, az * bx - bz * ax, ax * by - bx * ay])


def length(a: F64s) -> F64s:
    size: F64s = np.sqrt(inner(a, a))
    return size


def over(a: F64s, divisor: F64s | float) -> F64s:
    return a / divisor if divisor > 0 else np.zeros(3)


def direction(a: F64s) -> F64s:
    return over(a, length(a))


def vector_sum(vectors: Iterable[F64s]) -> F64s:
    return sum(vectors, np.zeros(3))
