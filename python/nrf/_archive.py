"""An open archive."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _nrf
from ._clock import Clock
from ._description import Description
from ._field import Field
from ._handle import Handle
from ._source import Path, Readable, Source


@dataclass(frozen=True)
class Mesh:
    """Cell `i` has the VTK type `cell_types[i]` and the points `connectivity[offsets[i]:offsets[i + 1]]`."""

    points: NDArray[np.float64]
    cell_types: NDArray[np.uint8]
    offsets: NDArray[np.int64]
    connectivity: NDArray[np.int64]


class Archive(Mapping[str, Field]):
    """One track of an archive: a mapping from names to fields. It can be pickled, and used after a fork."""

    def __init__(self, handle: Handle) -> None:
        self._handle = handle
        native = handle.native
        self._clock = Clock(native.steps(), native.timeline())
        self.track = native.track_name()
        self.steps: NDArray[np.int64] = np.array(list(self._clock.times))
        """The solver's step numbers."""
        times = list(self._clock.times.values())
        self.times: NDArray[np.float64] | None = None if None in times else np.array(times)
        self.description = Description(**json.loads(native.description()))
        """Units, the fluid, the period and notes, as far as they were recorded."""
        self._fields = {label: Field(handle, self._clock, label) for label in native.labels()}
        self._geometry: Any = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Archive, (self._handle,)

    def close(self) -> None:
        """Frees its memory, and the file if it was opened by its path."""
        self._handle.close()

    def __enter__(self) -> "Archive":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def _native(self) -> _nrf.Archive:
        return self._handle.native

    @property
    def fields(self) -> list[str]:
        return list(self._fields)

    @property
    def timeline(self) -> dict[float, int]:
        """Each time, ascending, with the position of its step. A restart's steps replace the earlier ones.

        Where no step has a time, the step numbers stand for them.
        """
        positions = {number: position for position, number in enumerate(self.steps.tolist())}
        return {float(number if time is None else time): positions[number] for number, time in self._clock.timeline}

    def position(self, *, solver_step: int | None = None, time: float | None = None) -> int:
        """That of the step with this number, or of the one that is nearest to a time."""
        return self._clock.position(self.steps, solver_step, time)

    def __getitem__(self, name: str) -> Field:
        # The native side explains a name that is unknown or ambiguous.
        return self._fields[name] if name in self._fields else Field(self._handle, self._clock, name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields)

    def __len__(self) -> int:
        return len(self._fields)

    @cached_property
    def mesh(self) -> Mesh:
        """The mesh at the first step."""
        return self.mesh_at(0)

    def mesh_at(
        self, position: int | None = None, *, solver_step: int | None = None, time: float | None = None
    ) -> Mesh:
        number = self._clock.number(self.steps, position, solver_step, time)
        points, types, offsets, connectivity = self._native.geometry(number)
        return Mesh(points.reshape(-1, 3), types, offsets.astype(np.int64), connectivity.astype(np.int64))

    def to_vtk(
        self,
        position: int | None = None,
        fields: Iterable[str] | None = None,
        *,
        solver_step: int | None = None,
        time: float | None = None,
    ) -> Any:
        """A VTK dataset of one step, with `fields` or all that it has. Datasets share their mesh."""
        # These need VTK, which is optional.
        from ._datasets import CELL_SHAPE_ARRAYS, PlacedArray, with_arrays
        from ._geometry import build

        number = self._clock.number(self.steps, position, solver_step, time)
        names = list(self if fields is None else fields)
        names += [name for name in CELL_SHAPE_ARRAYS if name in self._fields and name not in names]
        wanted = [self[name] for name in names]
        wanted = [field for field in wanted if number in field.steps]
        if self._geometry is None or self._native.moves():
            self._geometry = build(self._native.shape(number))
        labels = [field._label for field in wanted]
        raw = self._native.read(labels, number)
        arrays = [
            PlacedArray(field.name, field.place, field._typed(data)) for field, data in zip(wanted, raw, strict=True)
        ]
        return with_arrays(self._geometry, arrays)

    def to_pyvista(
        self,
        position: int | None = None,
        fields: Iterable[str] | None = None,
        *,
        solver_step: int | None = None,
        time: float | None = None,
    ) -> Any:
        import pyvista

        return pyvista.wrap(self.to_vtk(position, fields, solver_step=solver_step, time=time), validate=False)

    def verify(self) -> None:
        """Decodes the whole archive, and raises `ArchiveError` if any of it is damaged."""
        if damage := self._native.verify():
            raise _nrf.ArchiveError("; ".join(damage))

    def __repr__(self) -> str:
        return f"<nrf.Archive: {len(self.steps)} steps of {', '.join(self)}>"


def open(
    path: Path | Readable,
    *,
    track: str | None = None,
    mesh: Path | None = None,
    cache_megabytes: int = 512,
    scratch: Path | None = None,
) -> Archive:
    """Opens the only track, or the one named. `mesh` is where a mesh that is only referred to is now.

    `path` may be any binary file object that can seek. Only what is asked for is read of it.
    What does not fit in `cache_megabytes` goes to the folder `scratch`, or else to the system's temporary one.
    """
    return Archive(Handle(Source(path, mesh, cache_megabytes, scratch), track))
