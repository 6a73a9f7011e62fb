"""Compression from files, or from arrays in memory."""

import itertools
import json
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _nrf
from ._arguments import Bounds, Progress, listed, spelled_bounds, supervision
from ._description import facts
from ._source import Path

Packed = tuple[str, int, NDArray[np.uint8]]

# VTK's number for each kind of cell, and its number of points.
CELL_TYPES = {
    "vertex": (1, 1),
    "line": (3, 2),
    "triangle": (5, 3),
    "quad": (9, 4),
    "tetra": (10, 4),
    "hexahedron": (12, 8),
    "wedge": (13, 6),
    "pyramid": (14, 5),
    "triangle6": (22, 6),
    "tetra10": (24, 10),
}
NETWORK_SETTINGS = (
    *("preset", "width", "layers", "iterations", "batch", "learning_rate", "weight_bits", "frequencies"),
    *("bandwidth", "omega", "input_scale", "levels", "features", "table_bits", "coarsest", "finest"),
)
_MISSING = object()


def _pack(values: NDArray[Any]) -> Packed:
    values = np.ascontiguousarray(values, np.uint8 if values.dtype == bool else values.dtype.newbyteorder("="))
    if values.dtype.kind not in "iuf":
        raise ValueError(f"arrays of {values.dtype} cannot be stored")
    return values.dtype.name, int(np.prod(values.shape[1:])), values.reshape(-1).view(np.uint8)


def _cell_lists(cells: Any, is_flat: bool) -> list[NDArray[np.int64]]:
    """Types, offsets and connectivity. Four points are a quad in a flat mesh, and otherwise a tetrahedron."""
    if not isinstance(cells, Mapping):
        by_size = {1: "vertex", 2: "line", 3: "triangle", 4: "quad" if is_flat else "tetra", 8: "hexahedron"}
        if np.ndim(cells) != 2 or np.shape(cells)[1] not in by_size:
            raise ValueError("say what kind the cells are, as in cells={'wedge': array}")
        cells = {by_size[np.shape(cells)[1]]: cells}
    types, sizes, connectivity = ([np.zeros(0, np.int64)] for _ in range(3))
    for kind, block in cells.items():
        block = np.asarray(block)
        number, size = CELL_TYPES.get(kind, (kind, block.shape[-1]))
        if isinstance(number, str):
            raise ValueError(f"a kind of cell is a VTK type number or one of: {', '.join(CELL_TYPES)}")
        if block.shape[1:] != (size,) or block.dtype.kind not in "iu":
            raise ValueError(f"cells of kind {kind} must be integers of shape [cell, {size}]")
        types.append(np.full(len(block), int(number)))
        sizes.append(np.full(len(block), size))
        connectivity.append(block.ravel().astype(np.int64))
    return [np.concatenate(types), np.concatenate(sizes).cumsum(), np.concatenate(connectivity)]


def _steps(
    fields: list[tuple[str, bool, int, Iterable[ArrayLike]]], steps: Iterable[int] | None, times: Iterable[float] | None
) -> Iterator[tuple[int, float | None, list[tuple[str, bool, Packed]]]]:
    given = {name: values for name, values in (("steps", steps), ("times", times)) if values is not None}
    columns: list[Iterable[Any]] = [*(values for *_, values in fields), *given.values()]
    for position, row in enumerate(itertools.zip_longest(*columns, fillvalue=_MISSING)):
        if any(value is _MISSING for value in row):
            raise ValueError(f"the fields, steps and times are not equally long: some end after {position} step(s)")
        arrays = []
        for (name, on_cells, count, _), values in zip(fields, row, strict=False):
            values = np.asarray(values)
            if values.shape[:1] != (count,):
                raise ValueError(f"a step of {name} has shape {values.shape}, but needs {count} rows; steps come first")
            arrays.append((name, on_cells, _pack(values)))
        clock = dict(zip(given, row[len(fields) :], strict=True))
        yield clock.get("steps", position), clock.get("times"), arrays


def _network(settings: Mapping[str, object]) -> dict[str, object]:
    if unknown := sorted(set(settings) - set(NETWORK_SETTINGS)):
        raise ValueError(f"{unknown[0]!r} is not one of: {', '.join(NETWORK_SETTINGS)}")
    return {name: settings.get(name) for name in NETWORK_SETTINGS}


def compress(
    output: Path,
    inputs: Path | Sequence[Path] | None = None,
    *,
    points: ArrayLike | None = None,
    cells: ArrayLike | Mapping[str | int, ArrayLike] | None = None,
    fields: Mapping[str, Iterable[ArrayLike]] | None = None,
    cell_fields: Mapping[str, Iterable[ArrayLike]] | None = None,
    steps: Iterable[int] | None = None,
    times: Iterable[float] | None = None,
    bounds: Bounds = None,
    exact_steps: str | None = None,
    solver_steps: str | None = None,
    dt: float | None = None,
    name: str | None = None,
    units: str | None = None,
    mesh_unit: str | None = None,
    density: float | None = None,
    viscosity: float | None = None,
    period: float | None = None,
    notes: Mapping[str, object] | None = None,
    guides: bool = True,
    disable: str | Sequence[str] = (),
    model: str = "field",
    network: Mapping[str, object] | None = None,
    effort: str = "default",
    device: str = "auto",
    seed: int = 0,
    faces: Path | None = None,
    mesh: Path | None = None,
    attach: Path | Sequence[Path] = (),
    attach_rest: bool = True,
    exclude: str | Sequence[str] = (),
    memory_megabytes: int = 512,
    scratch: Path | None = None,
    overwrite: bool = False,
    append: bool = False,
    progress: Progress = None,
    threads: int | None = None,
) -> dict[str, Any]:
    """Compresses the files in `inputs`, or else arrays, and returns what `nrf compress --json` prints.

    Each field is [step, node] or [step, node, component], or any iterable that yields a step at a
    time. `bounds` is one bound for all, or a bound per name, with `None` for the rest. Files
    that are no results are stored byte for byte, unless they match a pattern in `exclude`.
    The arguments from `name` to `notes` are recorded as the archive's `Description`. `network` has
    the settings of a coordinate network, such as `{"width": 64}`. The rest are as on the command line.
    """
    disabled = listed(disable)
    choices = {
        "bounds": spelled_bounds(bounds),
        **{"exact_steps": exact_steps, "solver_steps": solver_steps, "dt": dt},
        "description": facts(name, units, mesh_unit, density, viscosity, period, notes),
        **{"model": model, "network": _network(network or {}), "effort": effort, "device": device, "seed": seed},
        "guides": guides and "guides" not in disabled,
        "disable": [part for part in disabled if part != "guides"],
        **{"faces": faces, "mesh": mesh, "attach": listed(attach), "attach_rest": attach_rest},
        **{"exclude": listed(exclude), "memory": memory_megabytes << 20, "scratch": scratch},
        **{"overwrite": overwrite, "append": append},
    }
    watch = supervision(progress, threads)
    if inputs is not None and all(given is None for given in (points, cells, fields, cell_fields, steps, times)):
        summary = _nrf.compress_files(output, listed(inputs), choices, watch)
    elif inputs is None and points is not None:
        positions = np.asarray(points)
        if positions.ndim != 2 or not 1 <= positions.shape[1] <= 3:
            raise ValueError(f"points must have shape [point, 3] or [point, 2], not {positions.shape}")
        positions = np.pad(positions, [(0, 0), (0, 3 - positions.shape[1])])
        is_flat = bool((positions == positions[:1]).all(0).any())
        lists = _cell_lists(np.arange(len(positions))[:, None] if cells is None else cells, is_flat)
        places = ((False, len(positions), fields), (True, len(lists[0]), cell_fields))
        columns = [(name, on, count, values) for on, count, group in places for name, values in (group or {}).items()]
        series: list[object] = [*(values for *_, values in columns), steps, times]
        lengths = [len(own) for own in series if isinstance(own, Sized)]
        given_mesh, given_steps = (_pack(positions), lists), _steps(columns, steps, times)
        summary = _nrf.compress_steps(output, given_mesh, given_steps, max(lengths, default=0), choices, watch)
    else:
        raise ValueError("give either input files, or points with their fields")
    result: dict[str, Any] = json.loads(summary)
    left_out = [f"not in the archive: {', '.join(result['left_out'])}"] if result["left_out"] else []
    for warning in result["warnings"] + left_out:
        warnings.warn(warning, stacklevel=2)
    return result
