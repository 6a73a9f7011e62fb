"""An open archive."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _nrf
from ._description import Description
from ._field import Field

Path = str | PathLike[str]


@dataclass(frozen=True)
class Mesh:
    """Cell `i` has the VTK type `cell_types[i]` and the points `connectivity[offsets[i]:offsets[i + 1]]`."""

    points: NDArray[np.float64]
    cell_types: NDArray[np.uint8]
    offsets: NDArray[np.int64]
    connectivity: NDArray[np.int64]


class Archive(Mapping[str, Field]):
    """One track of an archive: a mapping from names to fields."""

    def __init__(self, native: _nrf.Archive) -> None:
        self._native = native
        numbers, times = zip(*native.steps(), strict=True)
        self.steps: NDArray[np.int64] = np.array(numbers)
        """The solver's step numbers."""
        self.times: NDArray[np.float64] | None = None if None in times else np.array(times)
        self.description = Description(**json.loads(native.description()))
        """Units, the fluid, the period and notes, as far as they were recorded."""
        self._fields = {label: Field(native, label) for label in native.labels()}
        self._geometry: Any = None

    @property
    def fields(self) -> list[str]:
        return list(self._fields)

    @property
    def timeline(self) -> dict[float, int]:
        """Each time, ascending, with the position of its step. A restart's steps replace the earlier ones.

        Where no step has a time, the step numbers stand for them.
        """
        positions = {number: position for position, number in enumerate(self.steps.tolist())}
        return {float(number if time is None else time): positions[number] for number, time in self._native.timeline()}

    def __getitem__(self, name: str) -> Field:
        # The native side explains a name that is unknown or ambiguous.
        return self._fields[name] if name in self._fields else Field(self._native, name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields)

    def __len__(self) -> int:
        return len(self._fields)

    @cached_property
    def mesh(self) -> Mesh:
        """The mesh at the first step."""
        return self.mesh_at(0)

    def mesh_at(self, position: int) -> Mesh:
        points, types, offsets, connectivity = self._native.geometry(int(self.steps[position]))
        return Mesh(points.reshape(-1, 3), types, offsets.astype(np.int64), connectivity.astype(np.int64))

    def to_vtk(self, position: int, fields: Iterable[str] | None = None) -> Any:
        """A VTK dataset of one step, with `fields` or all that it has. Datasets share their mesh."""
        # These need VTK, which is optional.
        from ._datasets import CELL_SHAPE_ARRAYS, PlacedArray, with_arrays
        from ._geometry import build

        number = int(self.steps[position])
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

    def to_pyvista(self, position: int, fields: Iterable[str] | None = None) -> Any:
        import pyvista

        return pyvista.wrap(self.to_vtk(position, fields), validate=False)

    def verify(self) -> None:
        """Decodes the whole archive, and raises `ArchiveError` if any of it is damaged."""
        if damage := self._native.verify():
            raise _nrf.ArchiveError("; ".join(damage))

    def __repr__(self) -> str:
        return f"<nrf.Archive: {len(self.steps)} steps of {', '.join(self)}>"


def open(
    path: Path,
    *,
    track: str | None = None,
    mesh: Path | None = None,
    cache_megabytes: int = 512,
    scratch: Path | None = None,
) -> Archive:
    """Opens the only track, or the one named. `mesh` is where a mesh that is only referred to is now.

    What does not fit in `cache_megabytes` goes to the folder `scratch`, or else to the system's temporary one.
    """
    return Archive(_nrf.Archive(path, track, mesh, cache_megabytes << 20, scratch))


def info(path: Path) -> dict[str, Any]:
    """What `nrf info --json` prints."""
    return dict(json.loads(_nrf.Archive.summary(path)))
