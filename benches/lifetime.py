"""Appends a series in batches and shrinks its archive, each beside compressing it in one go.

    lifetime.py FOLDER [--bound B]... [--looser B]...

FOLDER has a file for each step.
"""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

from common import Run, data_files, nrf, print_table

BATCH_STEPS = 32


def compress(source: Path, archive: Path, bounds: list[str], *options: str) -> Run:
    return nrf("compress", source, "-o", archive, "--json", *(f"--bound={bound}" for bound in bounds), *options)


def in_batches(folder: Path, scratch: Path, archive: Path, bounds: list[str]) -> list[Run]:
    """As a job does that empties its folder after each."""
    files = data_files(folder)
    runs = []
    for start in range(0, len(files), BATCH_STEPS):
        for path in files[start : start + BATCH_STEPS]:
            (scratch / path.name).symlink_to(path.resolve())
        runs.append(compress(scratch, archive, bounds, "--append"))
        for name in runs[-1].json()["append"]["deletable"]:
            (scratch / Path(name).name).unlink()
    return runs


def rows(folder: Path, bounds: list[str], looser: list[str], home: Path) -> Iterator[list[object]]:
    def row(name: str, archive: str, runs: list[Run]) -> list[object]:
        nrf("verify", home / archive, "--against", folder)
        return [name, runs[-1].json()["bytes"]["fields"], f"{sum(run.seconds for run in runs):.1f}"]

    (home / "scratch").mkdir()
    yield row("one run", "a.nrf", [compress(folder, home / "a.nrf", bounds)])
    batches = in_batches(folder, home / "scratch", home / "b.nrf", bounds)
    yield row(f"batches of {BATCH_STEPS} steps", "b.nrf", batches)
    yield row("looser, from the files", "c.nrf", [compress(folder, home / "c.nrf", looser)])
    yield row("looser, from the archive", "d.nrf", [compress(home / "a.nrf", home / "d.nrf", looser)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--bound", action="append", default=[])
    parser.add_argument("--looser", action="append")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        table = rows(options.folder, options.bound, options.looser or ["1%"], Path(home))
        print_table(["made by", "field bytes", "s"], table)


if __name__ == "__main__":
    main()
