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
from common import nrf, print_table


def command(name: str, *arguments: object) -> list[str]:
    done = nrf(*arguments, "--threads=2")
    # Work that both threads share takes half its CPU time, and the rest takes all of it.
    serial_share = min(max(2 * done.seconds / max(done.cpu_seconds, 0.01) - 1, 0), 1)
    return [
        f"`{name}`",
        f"{done.seconds:.2f}",
        f"{done.cpu_seconds:.2f}",
        f"{serial_share:.0%}",
        f"{done.peak_megabytes:.0f}",
    ]


def commands(series: Path, archive: Path, settings: list[str]) -> Iterator[list[str]]:
    scratch = archive.parent
    yield command("compress", "compress", series, "-o", archive, *settings)
    steps = library.open(archive).steps
    middle = steps[len(steps) // 2]
    yield command("verify", "verify", archive)
    yield command("verify --against", "verify", archive, "--against", series)
    yield command("decompress", "decompress", archive, "-o", scratch / "all")
    yield command("decompress, one step", "decompress", archive, "-o", scratch / "one", f"--steps={middle}:{middle}")
    yield command("probe --node", "probe", archive, "--node=100", "-o", scratch / "probe.csv")
    yield command("report", "report", archive, "--viscosity=0.04", "-o", scratch / "report.html")
    yield command("merge", "merge", archive, "-o", scratch / "merged.nrf")
    yield command("info", "info", archive)


def library_calls(archive: Path) -> Iterator[list[str]]:
    opened = library.open(archive)
    widest = max(opened.fields, key=lambda name: opened[name].shape[2:])
    count = len(opened.steps)
    step_file = archive.with_name("step.vtu")
    opened.to_pyvista(count // 2).save(step_file)
    calls: dict[str, Callable[[library.Archive], object]] = {
        "one step of the widest field": lambda a: a[widest][count // 2],
        "one node's history of that field": lambda a: a[widest][:, 100],
        "the mesh": lambda a: a.mesh,
        "every step of every field": lambda a: [a[name][step].size for step in range(count) for name in a.fields],
        "`to_pyvista` at every step": lambda a: [a.to_pyvista(step).n_points for step in range(count)],
        "VTK reading one step's compressed file": lambda _: pv.read(step_file),
    }
    for name, call in calls.items():
        start = time.perf_counter()
        call(library.open(archive))
        yield [name, f"{time.perf_counter() - start:.3f}"]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "a.nrf")
        print_table(["command", "s", "CPU, s", "serial", "peak MB"], commands(Path(sys.argv[1]), path, sys.argv[2:]))
        print()
        print_table(["in Python, from a cold start", "s"], library_calls(path))
