"""Finds a step by its position, by the solver's number for it, or by its time."""

import numpy as np
from numpy.typing import NDArray

Moments = list[tuple[int, float | None]]


class Clock:
    """A track's. Its methods take the `numbers` of the track's steps, or of a field's."""

    def __init__(self, steps: Moments, timeline: Moments) -> None:
        self.times = dict(steps)
        self.timeline = timeline

    def _nearest(self, numbers: NDArray[np.int64], time: float) -> int:
        own = set(numbers.tolist())
        timed = {moment: number for number, moment in self.timeline if moment is not None and number in own}
        if not timed:
            raise ValueError("the steps have no times; compress with dt, or give a solver_step")
        times = np.array(list(timed))
        # Each end stands for half a step beyond it. One step alone allows only for rounding.
        margins = np.diff(times)[[0, -1]] / 2 if len(times) > 1 else np.abs(times[[0, 0]]) * 1e-6
        if not times[0] - margins[0] <= time <= times[-1] + margins[1]:
            raise ValueError(f"there is no step near the time {time}: they go from {times[0]} to {times[-1]}")
        return timed[times[np.abs(times - time).argmin()]]

    def position(self, numbers: NDArray[np.int64], solver_step: int | None, time: float | None) -> int:
        if (solver_step is None) == (time is None):
            raise TypeError("give either a solver_step or a time")
        number = solver_step if time is None else self._nearest(numbers, time)
        found = np.flatnonzero(numbers == number)
        if not found.size:
            raise ValueError(f"there is no solver step {number}: they go from {numbers[0]} to {numbers[-1]}")
        return int(found[0])

    def number(
        self, numbers: NDArray[np.int64], position: int | None, solver_step: int | None, time: float | None
    ) -> int:
        if [position, solver_step, time].count(None) != 2:
            raise TypeError("give one of a position, a solver_step and a time")
        return int(numbers[self.position(numbers, solver_step, time) if position is None else position])
