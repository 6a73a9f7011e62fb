"""formulas.md: corrections, which take the place of the walk."""

import numpy as np

from .arithmetic import F32s, NumberModel, RangeDecoder, bit_models, f32

LARGEST_LATENT = 2**24


class Corrections:
    def __init__(self, coder: RangeDecoder) -> None:
        self.coder = coder
        self.any = bit_models(2)
        self.differs = [[bit_models(4) for _ in range(2)] for _ in range(3)]
        self.negative = bit_models(3)
        self.excess = [NumberModel() for _ in range(3)]

    def decode(self, nodes: int, C: int, T: int) -> F32s:
        """`value`, by coded node, component and step."""
        value = np.zeros((nodes, C, T), f32)
        has_any = False
        for node in range(nodes):
            has_any = self.coder.bit(self.any[has_any])
            if has_any:
                value[node] = self.decode_node(C, T) * 2
        return value

    def decode_node(self, C: int, T: int) -> F32s:
        latents = np.zeros((C, T), f32)
        differed = [False] * T
        count = 0
        for c in range(C):
            q = last = f32(0)
            for t in range(T):
                expected = q if abs(q) >= 2 else f32(0)
                size = min(int(abs(last)), 2)
                differed[t] = self.coder.bit(self.differs[size][differed[t]][min(count, 3)])
                last = self.difference(last, size) if differed[t] else f32(0)
                count += differed[t]
                q = latents[c, t] = np.clip(expected + last, -LARGEST_LATENT, LARGEST_LATENT)
        return latents

    def difference(self, last: f32, size: int) -> f32:
        is_negative = self.coder.bit(self.negative[1 if last > 0 else 2 if last < 0 else 0])
        magnitude = f32(np.uint64(self.coder.number(self.excess[size]))) + f32(1)
        return -magnitude if is_negative else magnitude
