"""formulas.md: inputs, timing, and the prediction that a formula's terms add up to.

Histories go by node, component and step.
"""

import math
from bisect import bisect_left
from dataclasses import dataclass

import numpy as np

from .arithmetic import Array, F32s, Indices, f32, f64, fma, require
from .container import Formula, Operator, Place, Term
from .operators import Site, action_of, rows_of
from .reductions import reduce
from .rows import Action, apply_rows

REACH = 3


def taps(numbers: list[int], at: float) -> list[tuple[int, f32]]:
    """Step numbers, each with its weight."""
    before = bisect_left(numbers, at, key=float)
    after = len(numbers) - before
    if after and float(numbers[before]) == at:
        return [(numbers[before], f32(1))]
    reach = min(REACH, before, after) or REACH
    near = numbers[max(before - reach, 0) : before + reach]

    def weight(own: int) -> f32:
        return f32(math.prod((at - f64(other)) / (f64(own) - f64(other)) for other in near if other != own))

    return [(number, weight(number)) for number in near]


@dataclass
class Offer:
    """What one input can read."""

    site: Site
    components: int
    arrays: dict[int, Array]  # by step number

    def values(self, number: int) -> F32s:
        shape = (self.site.nodes, self.components)
        array = self.arrays[number]
        values = array.astype(f64).reshape(shape) if array.size == math.prod(shape) else np.zeros(shape)
        if self.site.place is Place.Motion:
            values[:, :3] -= self.site.body.positions[:, : self.components]
        single = values.astype(f32)
        return np.where(np.isfinite(single), single, 0)

    def histories(self, moments: list[float]) -> F32s:
        x = np.zeros((self.site.nodes, self.components, len(moments)), f32)
        for t, at in enumerate(moments):
            for number, weight in taps(sorted(self.arrays), at):
                x[..., t] += self.values(number) * weight
        return x


class AppliedTerm:
    def __init__(self, term: Term, target: Site, offers: list[Offer]) -> None:
        self.term, self.offers = term, offers
        self.action = action_of(term.operator)
        require(offers or term.operator is Operator.One, "a term has no inputs")
        for offer in offers:
            is_alike = offer.components == offers[0].components <= 64 and offer.site.place is not Place.Field
            require(is_alike and (self.action is not Action.Map or offer.components == 3), "an input does not fit")
        self.rows = rows_of(term.operator, target, [offer.site for offer in offers]) if offers else []

    def result(self, nodes: Indices, C: int, numbers: list[int], arrays: range) -> F32s:
        """`numbers` has the first step of each of the run's arrays."""
        lags = self.term.lags or [0.0]
        moments = [float(numbers[a]) - lags[min(a, len(lags) - 1)] for a in arrays]
        if self.offers:
            inputs = [offer.histories(moments) for offer in self.offers]
            y = apply_rows([self.rows[node] for node in nodes], self.action, inputs)
        else:
            y = np.ones((len(nodes), C, len(arrays)), f32)
        for reduction in self.term.reductions:
            y = reduce(reduction, y.swapaxes(1, 2)).swapaxes(1, 2)
        require(y.shape[1] == C, "a term gives the wrong number of components")
        return y


class FormulaGuide:
    def __init__(self, formula: Formula, target: Site, numbers: list[int], offers: list[Offer]) -> None:
        """`offers` are those of one term's inputs after another's."""
        self.trusts, self.target, self.numbers = formula.trusts, target, numbers
        rest = iter(offers)
        self.terms = [AppliedTerm(term, target, [next(rest) for _ in term.inputs]) for term in formula.terms]

    def predict(self, nodes: Indices, C: int, arrays: range) -> F32s:
        p = np.zeros((len(nodes), C, len(arrays)), f32)
        if self.target.place is Place.Motion:
            p[:, :3] = self.target.body.positions[nodes, :C, None]
        for applied in self.terms:
            p = fma(applied.result(nodes, C, self.numbers, arrays), applied.term.gain, p)
        return p
