"""What the benchmarks share: running nrf, loading a series with VTK, and printing tables."""

import json
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyvista as pv
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
NRF = os.environ.get("NRF", "nrf")
EXTENSIONS = {".vtu", ".vtp", ".vtk", ".vti", ".vtr", ".vts"}


@dataclass
class Run:
    output: str
    seconds: float
    cpu_seconds: float
    peak_megabytes: float

    def json(self) -> Any:
        return json.loads(self.output)


def run(*command: object) -> Run:
    """Runs a command that must succeed. GNU time measures it, so our own memory is not counted."""
    with tempfile.NamedTemporaryFile("r") as usage:
        start = time.perf_counter()
        words = ["time", "-f", "%U %S %M", "-o", usage.name, *map(str, command)]
        done = subprocess.run(words, capture_output=True, text=True, check=False)
        seconds = time.perf_counter() - start
        if done.returncode:
            raise SystemExit(f"{' '.join(words[5:])} failed:\n{done.stdout}{done.stderr}")
        user, system, kilobytes = map(float, usage.read().split())
        return Run(done.stdout, seconds, user + system, kilobytes / 1000)


def nrf(*arguments: object) -> Run:
    return run(NRF, *arguments)


@dataclass
class Field:
    name: str
    positions: Floats
    steps: list[Floats]


def data_files(series: Path) -> list[Path]:
    files = [series] if series.is_file() else [p for p in series.rglob("*") if p.suffix.lower() in EXTENSIONS]
    return sorted(files, key=lambda path: [int(number) for number in re.findall(r"\d+", str(path))])


def load_fields(series: Path) -> list[Field]:
    """Every floating-point field on points or cells, each step as [node, component]."""
    fields: dict[tuple[str, str, str], Field] = {}
    for path in data_files(series):
        mesh = pv.read(path)
        for place, arrays in (("point", mesh.point_data), ("cell", mesh.cell_data)):
            for array_name, values in arrays.items():
                if values.dtype.kind != "f":
                    continue
                name = re.sub(r"_\d{5,}$", "", array_name)
                key = (re.sub(r"\d+", "", str(path)), place, name)
                if key not in fields:
                    fields[key] = Field(name, np.array((mesh if place == "point" else mesh.cell_centers()).points), [])
                fields[key].steps.append(np.array(values).reshape(len(values), -1))
    return list(fields.values())


def print_table(heading: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Markdown, a row at a time, since each may take minutes."""
    print(f"| {' | '.join(heading)} |\n{'|---' * len(heading)}|", flush=True)
    for row in rows:
        print(f"| {' | '.join(f'{cell:,}' if isinstance(cell, int) else str(cell) for cell in row)} |", flush=True)
