"""Estimates and reports."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from . import _nrf
from ._arguments import Bound, Progress, listed, spelled_bounds, supervision
from ._description import facts
from ._source import Path, Readable, Source


def estimate(
    inputs: Path | Sequence[Path],
    *,
    bounds: Bound | Sequence[Bound] | Mapping[str | None, Bound | Sequence[Bound]] = (),
    solver_steps: str | None = None,
    exclude: str | Sequence[str] = (),
    velocity: str | None = None,
    progress: Progress = None,
    threads: int | None = None,
) -> dict[str, Any]:
    """What `nrf estimate --json` prints. `bounds` is as in `compress`, but each may be a list of several to try."""
    named = bounds if isinstance(bounds, Mapping) else {None: bounds}
    words = [word for name, own in named.items() for bound in listed(own) for word in spelled_bounds({name: bound})]
    watch = supervision(progress, threads)
    return dict(json.loads(_nrf.estimate(listed(inputs), words, solver_steps, listed(exclude), velocity, watch)))


def report(
    path: Path | Readable,
    output: Path | None = None,
    *,
    wall: Path | None = None,
    csv: Path | None = None,
    overwrite: bool = False,
    against: Path | Sequence[Path] = (),
    solver_steps: str | None = None,
    cycle: int | str | None = None,
    dt: float | None = None,
    track: str | None = None,
    faces: Path | None = None,
    inlet: str | None = None,
    low_shear: float | None = None,
    up: str | None = None,
    velocity: str | None = None,
    pressure: str | None = None,
    wss: str | None = None,
    displacement: str | None = None,
    name: str | None = None,
    units: str | None = None,
    mesh_unit: str | None = None,
    density: float | None = None,
    viscosity: float | None = None,
    period: float | None = None,
    mesh: Path | None = None,
    memory_megabytes: int = 512,
    scratch: Path | None = None,
    progress: Progress = None,
    threads: int | None = None,
) -> dict[str, Any]:
    """What `nrf report --json` prints. `output` is a page to write, and the rest are as on the command line."""
    questions = {
        "description": facts(name, units, mesh_unit, density, viscosity, period, None),
        **{"solver_steps": solver_steps, "cycle": None if cycle is None else str(cycle), "dt": dt},
        **{"track": track, "faces": faces, "against": listed(against), "inlet": inlet, "low_shear": low_shear},
        **{"up": up, "velocity": velocity, "pressure": pressure, "wss": wss, "displacement": displacement},
    }
    outputs = {"page": output, "wall": wall, "csv": csv, "overwrite": overwrite}
    source = Source(path, mesh, memory_megabytes, scratch).native()
    return dict(json.loads(_nrf.report(source, questions, outputs, supervision(progress, threads))))
