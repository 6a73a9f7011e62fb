"""One field of an archive, indexed like an array."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _nrf


class Field:
    """Indexed as [step, node] or [step, node, component], by position. Steps are decoded on demand.

    Positions count the steps at which this field exists, whose numbers are in `steps`.
    """

    def __init__(self, native: _nrf.Archive, label: str) -> None:
        self._native, self._label = native, label
        self.name, self.place, self._type, self._components, numbers = native.describe(label)
        self.steps: NDArray[np.int64] = np.array(numbers)

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(object if self._type == "string" else self._type)

    @property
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

    def __getitem__(self, key: Any) -> Any:
        when, *rest = key if isinstance(key, tuple) else (key,)
        if when is Ellipsis or when is None or any(index is None for index in rest):
            return self[:][key]
        numbers = self.steps[when]
        if numbers.ndim == 0:
            return self._typed(self._native.read([self._label], int(numbers))[0])[tuple(rest)]

        # Only the steps and nodes asked for are kept, and NumPy then indexes those as usual.
        nodes = None
        if rest and rest[0] is not Ellipsis and self._type != "string":
            chosen = np.arange(self.shape[1], dtype=np.uint32)[rest[0]]
            nodes = np.ravel(chosen)
            rest[0] = slice(None) if isinstance(rest[0], slice) else np.arange(nodes.size).reshape(chosen.shape)
        values = self._typed(self._native.history(self._label, numbers.ravel().tolist(), nodes))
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
