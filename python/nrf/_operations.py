"""The commands that work on whole archives."""

import json
import pathlib
from collections.abc import Sequence
from typing import Any

from . import _nrf
from ._arguments import Progress, listed, supervision
from ._source import Path, Readable, Source


class VerificationError(_nrf.ArchiveError):
    """The archive is damaged, or deleting the originals would lose more than its bounds allow."""

    result: dict[str, Any]
    """What `nrf verify --json` prints."""


def info(path: Path | Readable) -> dict[str, Any]:
    """What `nrf info --json` prints."""
    return dict(json.loads(_nrf.info(Source(path, None, 1, None).native())))


def verify(
    path: Path | Readable,
    against: Path | Sequence[Path] | None = None,
    *,
    exclude: str | Sequence[str] = (),
    solver_steps: str | None = None,
    mesh: Path | None = None,
    memory_megabytes: int = 512,
    scratch: Path | None = None,
    progress: Progress = None,
    threads: int | None = None,
) -> dict[str, Any]:
    """Returns what `nrf verify --json` prints, and raises `VerificationError` wherever that command fails."""
    if against is None and (exclude or solver_steps):
        raise ValueError("exclude and solver_steps choose among the originals, so they need `against`")
    source = Source(path, mesh, memory_megabytes, scratch).native(salvage=True)
    originals = None if against is None else listed(against)
    text, objection = _nrf.verify(source, originals, listed(exclude), solver_steps, supervision(progress, threads))
    result = dict(json.loads(text))
    if objection is not None:
        error = VerificationError(objection if isinstance(path, Readable) else f"{path}: {objection}")
        error.result = result
        raise error
    return result


def decompress(
    path: Path | Readable,
    output: Path,
    *,
    solver_steps: str | None = None,
    fields: str | Sequence[str] = (),
    track: str | None = None,
    only: str | Sequence[str] = (),
    layout: str = "original",
    encoding: str = "original",
    salvage: bool = False,
    overwrite: bool = False,
    mesh: Path | None = None,
    memory_megabytes: int = 512,
    scratch: Path | None = None,
    progress: Progress = None,
    threads: int | None = None,
) -> list[pathlib.Path]:
    """Restores files into the folder `output`, and returns their paths.

    With `salvage` it writes what is intact, and then raises `ArchiveError` if anything is lost.
    """
    source = Source(path, mesh, memory_megabytes, scratch).native(salvage=salvage)
    wanted = {
        **{"solver_steps": solver_steps, "fields": listed(fields), "track": track, "only": listed(only)},
        **{"layout": layout, "encoding": encoding, "salvage": salvage, "overwrite": overwrite},
    }
    files, lost = _nrf.decompress(source, output, wanted, supervision(progress, threads))
    if lost:
        raise _nrf.ArchiveError(f"{len(files)} file(s) were restored, but this is lost: {'; '.join(lost)}")
    return files


def merge(
    output: Path,
    parts: Sequence[Path],
    *,
    overwrite: bool = False,
    progress: Progress = None,
    threads: int | None = None,
) -> dict[str, Any]:
    """Joins archives of different steps of one run, and returns what `nrf merge --json` prints."""
    return dict(json.loads(_nrf.merge(output, listed(parts), overwrite, supervision(progress, threads))))
