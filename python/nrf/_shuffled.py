"""Goes through the steps of archives in a random order that decodes each window once."""

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache, reduce
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np

from . import _nrf
from ._archive import Archive, open
from ._arguments import listed
from ._field import Field
from ._source import Path

# An archive's budget must be so many times a window, for that to stay in memory beside all that decoding takes.
BUDGET_PER_WINDOW = 3


class Window(NamedTuple):
    archive: int
    numbers: list[int]


def _step_bytes(field: Field) -> int:
    return math.prod(field.shape[1:]) * field.dtype.itemsize


class Member:
    """An archive, with the fields that are wanted of it."""

    def __init__(self, archive: Archive, names: Sequence[str] | None) -> None:
        self.archive = archive
        on_mesh = [name for name, field in archive.items() if field.place != "field"]
        self.fields = {name: archive[name] for name in (on_mesh if names is None else names)}
        if not self.fields:
            raise ValueError(f"the track {archive.track} has no fields to go through")
        fields = self.fields.values()
        common = reduce(np.intersect1d, (field.steps for field in fields))
        if not common.size:
            raise ValueError(f"no step of {archive.track} has all of {', '.join(self.fields)}; name fewer fields")
        # Fields may be cut differently. Exact ones have short windows, which are cheap to decode again.
        leader = max(fields, key=lambda field: _step_bytes(field) * len(field) / len(field.windows))
        windows = (np.intersect1d(leader.steps[positions], common) for positions in leader.windows)
        self.windows = [numbers.tolist() for numbers in windows if numbers.size]
        self.window_bytes = max(map(len, self.windows)) * sum(map(_step_bytes, fields))

    def sample(self, native: _nrf.Archive, number: int) -> dict[str, Any]:
        arrays = native.read([field._label for field in self.fields.values()], number)
        time = self.archive._clock.times[number]
        return {
            "fields": {name: field._typed(own) for (name, field), own in zip(self.fields.items(), arrays, strict=True)},
            "solver_step": number,
            "time": math.nan if time is None else time,
        }


class Shuffled:
    """Every step of some archives, once. Windows come in a random order, and so do the steps within each.

    A sample is a dict of `fields`, with an array for each name; `archive`, an index into `archives`;
    `solver_step`; and `time`, which is NaN if the step has none. Steps that lack one of the `fields`
    are passed over. `cache_megabytes` is for all the archives and all the workers together.
    """

    def __init__(
        self,
        archives: Archive | Path | Sequence[Archive | Path],
        fields: str | Sequence[str] | None = None,
        *,
        seed: int = 0,
        cache_megabytes: int = 1024,
    ) -> None:
        given = [archives] if isinstance(archives, Archive) else listed(archives)
        if not given or cache_megabytes < 1:
            raise ValueError("it takes an archive at least, and a megabyte")
        names = None if fields is None else listed(fields)
        self.archives = [own if isinstance(own, Archive) else open(own) for own in given]
        self._members = [Member(archive, names) for archive in self.archives]
        self._windows = [Window(at, numbers) for at, own in enumerate(self._members) for numbers in own.windows]
        self._steps = sum(len(window.numbers) for window in self._windows)
        self._cache_bytes = cache_megabytes << 20
        self._least_budget = BUDGET_PER_WINDOW * max(own.window_bytes for own in self._members) + 1
        self.seed = seed
        self._passes = 0
        self._prepare()

    def __len__(self) -> int:
        return self._steps

    def __iter__(self) -> Iterator[dict[str, Any]]:
        """Each pass has another order."""
        self._passes += 1
        return self.epoch(self._passes - 1)

    def _order(self, epoch: int, rank: int, ranks: int) -> list[Window]:
        """One rank's windows. Ranks wait for each other, so they get equal shares, though that cuts a window."""
        random = np.random.default_rng([self.seed, epoch])
        first, end = self._steps * rank // ranks, self._steps * (rank + 1) // ranks
        windows = []
        passed = 0
        for at in random.permutation(len(self._windows)):
            archive, numbers = self._windows[at]
            own = random.permutation(numbers)[max(first - passed, 0) : max(end - passed, 0)]
            passed += len(numbers)
            if own.size:
                windows.append(Window(archive, own.tolist()))
        return windows

    def epoch(
        self, epoch: int, *, worker: int = 0, workers: int = 1, rank: int = 0, ranks: int = 1
    ) -> Iterator[dict[str, Any]]:
        """One worker's share of a pass. The `workers` share the budget, and each of the `ranks` has its own."""
        if not (0 <= worker < workers and 0 <= rank < ranks):
            raise ValueError(f"there is no worker {worker} of {workers} on rank {rank} of {ranks}")
        windows = self._order(epoch, rank, ranks)[worker::workers]
        return self._samples(windows, self._cache_bytes // workers)

    def _prepare(self) -> None:
        """Solves the stencils once for all passes and forked workers, if they take a small part of the budget."""
        if 2 * BUDGET_PER_WINDOW * sum(member.window_bytes for member in self._members) > self._cache_bytes:
            return
        for member in self._members:
            for field in member.fields.values():
                member.archive._native.prepare(field._label)

    def _samples(self, windows: list[Window], budget: int) -> Iterator[dict[str, Any]]:
        # Decoding the next window meanwhile takes room for two.
        looks_ahead = 2 * self._least_budget <= budget
        most_open = int(np.clip(budget // (2 * self._least_budget), 1, len(self._members)))

        # An archive that stays open keeps its points and stencils.
        @lru_cache(most_open)
        def native(index: int) -> _nrf.Archive:
            return self.archives[index]._handle.with_memory(budget // most_open)

        def sample(index: int, number: int) -> dict[str, Any]:
            return {"archive": index, **self._members[index].sample(native(index), number)}

        with ThreadPoolExecutor(1) as background:
            ahead = None
            for (index, numbers), following in zip_longest(windows, windows[1:]):
                first = ahead.result() if ahead else sample(index, numbers[0])
                has_room = looks_ahead and following and (most_open > 1 or following.archive == index)
                ahead = background.submit(sample, following.archive, following.numbers[0]) if has_room else None
                yield first
                yield from (sample(index, number) for number in numbers[1:])
