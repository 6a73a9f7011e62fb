"""Times every command and library call on one flow series, with its peak memory.

interfaces.py SERIES [--SETTING=VALUE for nrf compress]...
"""

import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import nrf as library
import pyvista as pv
from common import data_files, nrf, print_table


def commands(series: Path, settings: list[str], scratch: Path) -> Iterator[list[str]]:
    archive = scratch / "a.nrf"
    calls: dict[str, list[object]] = {
        "compress --threads 1": ["compress", series, "-o", scratch / "one.nrf", "--threads", 1, *settings],
        "compress": ["compress", series, "-o", archive, *settings],
        "info": ["info", archive],
        "verify --threads 1": ["verify", archive, "--threads", 1],
        "verify": ["verify", archive],
        "verify --against": ["verify", archive, "--against", series],
        "decompress": ["decompress", archive, "-o", scratch / "back"],
        "merge": ["merge", archive, "-o", scratch / "merged.nrf"],
        "probe --node": ["probe", archive, "--node", 100, "-o", scratch / "probe.csv"],
        "report": ["report", archive, "--viscosity", 0.04, "-o", scratch / "report.html"],
    }
    for name, arguments in calls.items():
        done = nrf(*arguments)
        yield [f"`nrf {name}`", f"{done.seconds:.2f}", f"{done.peak_megabytes:.0f}"]

    opened = library.open(archive)
    widest = max(opened.fields, key=lambda name: opened[name].shape[2:])
    count, first = len(opened.steps), data_files(series)[0]
    library_calls: dict[str, Callable[[library.Archive], object]] = {
        "one step of the widest field, cold": lambda a: a[widest][count // 2],
        "the mesh, cold": lambda a: a.mesh,
        "one node's history of that field": lambda a: a[widest][:, 100],
        "every step of every field": lambda a: [a[name][step].size for step in range(count) for name in a.fields],
        "`to_pyvista` at every step": lambda a: [a.to_pyvista(step).n_points for step in range(count)],
        "pyvista reading one file": lambda _: pv.read(first),
        "pyvista reading every file": lambda _: [pv.read(path).n_points for path in data_files(series)],
    }
    for name, call in library_calls.items():
        start = time.perf_counter()
        call(library.open(archive))
        yield [name, f"{time.perf_counter() - start:.3f}", ""]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        print_table(["call", "s", "peak MB"], commands(Path(sys.argv[1]), sys.argv[2:], Path(folder)))
