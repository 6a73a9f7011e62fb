"""One field of an archive, indexed like an array."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _nrf
from ._clock import Clock
from ._handle import Handle


def labels_of(groups: Sequence[NDArray[np.integer]], count: int) -> NDArray[np.intp]:
    """For each of `count` items, the index of the group that lists it."""
    labels = np.zeros(count, np.intp)
    for index, members in enumerate(groups):
        labels[members] = index
    return labels


def run_lengths(labels: NDArray[np.intp]) -> tuple[int, ...]:
    """Those of the stretches in which the `labels` stay the same."""
    starts = np.flatnonzero(np.diff(labels)) + 1
    return tuple(np.diff([0, *starts, len(labels)]).tolist())


class Field:
    """Indexed as [step, node] or [step, node, component], by position. Steps are decoded on demand.

    Positions count the steps at which this field exists, whose numbers are in `steps`.
    """

    def __init__(self, handle: Handle, clock: Clock, label: str) -> None:
        self._handle, self._clock, self._label = handle, clock, label
        self.name, self.place, self._type, self._components, numbers = handle.native.describe(label)
        self.steps: NDArray[np.int64] = np.array(numbers)

    @property
    def _native(self) -> _nrf.Archive:
        return self._handle.native

    def __dask_tokenize__(self) -> tuple[object, ...]:
        return "nrf", self._handle.identity, self._handle.track, self._label

    @property
    def units(self) -> str | None:
        """Such as "cm s-1", if the files gave them, or the archive has units and the name is a usual one."""
        return self._native.units(self._label)

    @property
    def windows(self) -> list[NDArray[np.intp]]:
        """The positions of the steps, in the groups that are decoded together."""
        return [self.steps.searchsorted(numbers) for numbers in self._native.windows(self._label)]

    @property
    def blocks(self) -> list[NDArray[np.uint32]]:
        """The nodes, in the groups that are decoded together. A field that is exact has none."""
        return self._native.blocks(self._label)

    @property
    def chunks(self) -> tuple[tuple[int, ...], ...]:
        """As dask has them: a chunk for each window."""
        return (run_lengths(labels_of(self.windows, len(self))), *((size,) for size in self.shape[1:]))

    @property
    def ndim(self) -> int:
        return 2 + len(self._tuple_shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(object if self._type == "string" else self._type)

    @cached_property
    def shape(self) -> tuple[int, ...]:
        tuples = len(self[0]) if self.place == "field" else self._native.sizes()[self.place == "cell"]
        return (len(self), tuples, *self._tuple_shape)

    @property
    def _tuple_shape(self) -> tuple[int, ...]:
        return (self._components,) if self._components > 1 else ()

    def _typed(self, data: NDArray[np.uint8]) -> NDArray[Any]:
        if self._type == "string":
            values = np.array(data.tobytes().decode(errors="replace").split("\0")[:-1], object)
        else:
            values = data.view(self._type)
        return values.reshape(-1, *self._tuple_shape)

    def __len__(self) -> int:
        return len(self.steps)

    def __iter__(self) -> Iterator[NDArray[Any]]:
        return (self[position] for position in range(len(self)))

    def at(self, *, solver_step: int | None = None, time: float | None = None) -> Any:
        """The step with this number, or the one that is nearest to a time."""
        return self[self._clock.position(self.steps, solver_step, time)]

    def _nodes_in(self, index: Any) -> NDArray[np.uint32] | None:
        """Those that an `index` picks, in its shape. None if it takes whole arrays."""
        if index is Ellipsis or self._type == "string" or self.place == "field":
            return None
        count = self.shape[1]
        if isinstance(index, slice):
            nodes = range(count)[index]
            return None if len(nodes) == count else np.arange(nodes.start, nodes.stop, nodes.step).astype(np.uint32)
        return np.asarray(np.arange(count, dtype=np.uint32)[index])

    def __getitem__(self, key: Any) -> Any:
        when, *rest = key if isinstance(key, tuple) else (key,)
        if when is Ellipsis or when is None or any(index is None for index in rest):
            return self[:][key]
        numbers = self.steps[when]
        # A mask may cover the components too.
        is_mask = bool(rest) and np.ndim(rest[0]) > 1 and np.asarray(rest[0]).dtype == bool
        nodes = self._nodes_in(rest[0]) if rest and not is_mask else None
        if numbers.ndim == 0 and nodes is None:
            return self._typed(self._native.read([self._label], int(numbers))[0])[tuple(rest)]

        # Only the steps and nodes asked for are kept, and NumPy then indexes those as usual.
        if nodes is not None:
            rest[0] = slice(None) if isinstance(rest[0], slice) else np.arange(nodes.size).reshape(nodes.shape)
            nodes = nodes.ravel()
        values = self._typed(self._native.history(self._label, numbers.ravel().tolist(), nodes))
        if numbers.ndim == 0:
            return values[tuple(rest)]
        tuples = len(values) // numbers.size if numbers.size else self.shape[1] if nodes is None else nodes.size
        when = slice(None) if isinstance(when, slice) else np.arange(numbers.size).reshape(numbers.shape)
        return values.reshape(numbers.size, tuples, *self._tuple_shape)[(when, *rest)]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self[:], dtype)

    def network_at(self, points: ArrayLike, position: int) -> NDArray[np.float64]:
        """A coordinate network's own values at any [point, 3]. No bound holds for them."""
        values = self._native.network_at(self._label, int(self.steps[position]), np.asarray(points, float).ravel())
        return values.reshape(-1, *self._tuple_shape)

    def __repr__(self) -> str:
        return f"<nrf.Field {self._label!r}: {self.place} data, {self.dtype}, shape {self.shape}>"
