"""formulas.md: reductions."""

import numpy as np

from .arithmetic import F32s, dot, require
from .container import Component, Curl, Divergence, Magnitude, Reduction, SecondInvariant, Transposed

MIRRORED = [0, 3, 6, 1, 4, 7, 2, 5, 8]


def reduce(reduction: Reduction, y: F32s) -> F32s:
    """The last axis runs over components."""
    if isinstance(reduction, Magnitude):
        return np.asarray(np.sqrt(dot(y, y))[..., None])
    if isinstance(reduction, Component):
        require(reduction.index < y.shape[-1], "a reduction takes a component that does not exist")
        return y[..., [reduction.index]]
    require(y.shape[-1] == 9, "a reduction needs the gradient of a vector")
    divergence = y[..., 0] + y[..., 4] + y[..., 8]
    match reduction:
        case Curl():
            return np.asarray(y[..., [7, 2, 3]] - y[..., [5, 6, 1]])
        case Divergence():
            return np.asarray(divergence[..., None])
        case Transposed():
            return y[..., MIRRORED]
        case _:
            start = divergence * divergence if isinstance(reduction, SecondInvariant) else 0
            return dot(-y, y[..., MIRRORED], start)[..., None] * 0.5
