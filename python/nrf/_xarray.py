"""The backend that `xarray.open_dataset` calls for an `.nrf` file."""

import os
from collections.abc import Iterable
from dataclasses import asdict
from functools import cached_property
from typing import Any

import numpy as np
import xarray
from numpy.typing import NDArray
from xarray.backends import BackendArray, BackendEntrypoint
from xarray.core import indexing

from ._archive import Archive, open
from ._arguments import listed
from ._field import Field, labels_of, run_lengths
from ._source import Path

Indices = NDArray[np.intp]


class LazyArray(BackendArray):
    """Has a `_read` that takes a slice or some indices for each axis."""

    shape: tuple[int, ...]

    def __getitem__(self, key: indexing.ExplicitIndexer) -> Any:
        return indexing.explicit_indexing_adapter(key, self.shape, indexing.IndexingSupport.OUTER, self._read_outer)

    def _read_outer(self, key: tuple[Any, ...]) -> Any:
        is_single = [isinstance(index, int | np.integer) for index in key]
        values = self._read([[own] if single else own for own, single in zip(key, is_single, strict=True)])
        return values[tuple(0 if single else slice(None) for single in is_single)]

    def _read(self, key: list[Any]) -> NDArray[Any]:
        raise NotImplementedError


class FieldArray(LazyArray):
    """A field at all the steps of its track. It is NaN where it does not exist."""

    def __init__(self, field: Field, numbers: NDArray[np.int64], order: Indices | None) -> None:
        self._field, self._order = field, order
        self._positions = np.where(np.isin(numbers, field.steps), field.steps.searchsorted(numbers), -1)
        self.shape = (len(numbers), *field.shape[1:])
        has_gaps = (self._positions < 0).any() and field.dtype.kind in "iu"
        self.dtype = np.dtype(np.float64) if has_gaps else field.dtype

    def window_chunks(self) -> tuple[int, ...]:
        windows = labels_of(self._field.windows, len(self._field))
        return run_lengths(windows[np.maximum.accumulate(self._positions.clip(0))])

    def _read(self, key: list[Any]) -> NDArray[Any]:
        when, nodes, *components = key
        positions = self._positions[when]
        exists = positions >= 0
        nodes = nodes if self._order is None else self._order[nodes]
        # A column of steps and a row of nodes pick every pair.
        steps = positions[exists] if isinstance(nodes, slice) else positions[exists][:, None]
        found = self._field[steps, nodes][(slice(None), slice(None), *components)]
        if exists.all():
            return np.asarray(found, self.dtype)
        values = np.full((len(positions), *found.shape[1:]), np.nan, self.dtype)
        values[exists] = found
        return values


class PointsArray(LazyArray):
    """The mesh's points, at each of the `positions` if it moves."""

    def __init__(self, archive: Archive, positions: Indices | None, order: Indices | None) -> None:
        self._archive, self._positions, self._order = archive, positions, order
        self.shape = (*(() if positions is None else positions.shape), archive._native.sizes()[0], 3)
        self.dtype = np.dtype(np.float64)

    def _read(self, key: list[Any]) -> NDArray[Any]:
        *when, nodes, axes = key
        nodes = np.arange(self.shape[-2])[nodes] if self._order is None else self._order[nodes]
        if self._positions is None:
            return np.asarray(self._archive.mesh.points[nodes][:, axes])
        steps = [self._archive.mesh_at(int(own)).points[nodes] for own in self._positions[when[0]]]
        return np.reshape(steps, (len(steps), len(nodes), 3))[:, :, axes]


class Builder:
    def __init__(self, archive: Archive, names: list[str], by_block: bool) -> None:
        self.archive = archive
        self.fields = {name: archive[name] for name in names}
        self.by_block = by_block
        # By time only if that leaves out no step but those that a restart went over again.
        self.is_timed = archive.times is not None
        self.axis = "time" if self.is_timed else "solver_step"
        self.positions = np.array(list(archive.timeline.values()) if self.is_timed else range(len(archive.steps)))
        self.numbers = archive.steps[self.positions]

    @cached_property
    def blocks(self) -> dict[str, Indices]:
        """The block of each node, for each field."""
        return {name: labels_of(own.blocks, own.shape[1]) for name, own in self.fields.items() if self.by_block}

    @cached_property
    def orders(self) -> dict[str, Indices]:
        """For points and for cells, an order in which every block is one stretch."""
        keys: dict[str, list[Indices]] = {}
        # Blocks come of halving, so the fields that have more of them cut up those of the others.
        for name, labels in sorted(self.blocks.items(), key=lambda item: -item[1].max(initial=0)):
            keys.setdefault(self.fields[name].place, []).append(labels)
        return {place: np.lexsort(labels) for place, labels in keys.items()}

    def variable(self, name: str) -> xarray.Variable:
        field = self.fields[name]
        order = self.orders.get(field.place)
        array = FieldArray(field, self.numbers, order)
        dimensions = [self.axis, field.place]
        if field.ndim == 3:
            dimensions.append("component" if field.shape[2] == 3 else f"component_{field.shape[2]}")
        chunks: dict[str, Any] = dict(zip(dimensions, array.shape, strict=True)) | {self.axis: array.window_chunks()}
        if order is not None:
            chunks[field.place] = run_lengths(self.blocks[name][order])
        return _lazy(dimensions, array, field.units, {"preferred_chunks": chunks})

    def coordinates(self) -> dict[str, Any]:
        archive = self.archive
        length = archive._native.length_unit()
        moves = archive._native.moves()
        points = PointsArray(archive, self.positions if moves else None, self.orders.get("point"))
        coordinates: dict[str, Any] = {
            "solver_step": (self.axis, self.numbers),
            "points": _lazy([*[self.axis] * moves, "point", "component"], points, length, {}),
            **{place: (place, order) for place, order in self.orders.items()},
        }
        if archive.times is not None:
            units = {"units": "s"} if archive.description.units else {}
            coordinates["time"] = ("time", archive.times[self.positions], units)
        return coordinates

    def dataset(self) -> xarray.Dataset:
        coordinates = self.coordinates()
        # A field may have the name of a coordinate, as a solver's own `time` has.
        taken = {*coordinates, "point", "cell", "component"}
        variables = {
            f"{own.place}:{name}" if name in taken else name: self.variable(name) for name, own in self.fields.items()
        }
        facts = asdict(self.archive.description)
        notes = facts.pop("notes")
        facts["system_of_units"] = facts.pop("units")
        known = {name: fact for name, fact in facts.items() if fact is not None}
        return xarray.Dataset(variables, coordinates, {**notes, **known, "track": self.archive.track})


def _lazy(dimensions: list[str], array: LazyArray, units: str | None, encoding: dict[str, Any]) -> xarray.Variable:
    return xarray.Variable(dimensions, indexing.LazilyIndexedArray(array), {"units": units} if units else {}, encoding)


class Backend(BackendEntrypoint):
    description = "Open .nrf archives of simulation results"
    open_dataset_parameters = ("filename_or_obj", "drop_variables", "track", "by_block", "mesh", "cache_megabytes")

    def guess_can_open(self, filename_or_obj: Any) -> bool:
        return isinstance(filename_or_obj, str | os.PathLike) and os.fspath(filename_or_obj).lower().endswith(".nrf")

    def open_dataset(
        self,
        filename_or_obj: Any,
        *,
        drop_variables: str | Iterable[str] | None = None,
        track: str | None = None,
        by_block: bool = False,
        mesh: Path | None = None,
        cache_megabytes: int = 512,
    ) -> xarray.Dataset:
        archive = open(filename_or_obj, track=track, mesh=mesh, cache_megabytes=cache_megabytes)
        dropped = listed(drop_variables or [])
        # Field data may change its length from step to step, and only decoding it all would show that.
        names = [name for name, field in archive.items() if name not in dropped and field.place != "field"]
        dataset = Builder(archive, names, by_block).dataset().drop_vars(dropped, errors="ignore")
        dataset.set_close(archive.close)
        return dataset
