"""Times a shuffled epoch through PyTorch's DataLoader, and counts the bytes that one remote step takes.

    loaders.py FOLDER ARCHIVE FIELD...

FOLDER has a .vtu file for each step, and ARCHIVE was made from it.
"""

import argparse
import statistics
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import fsspec
import nrf
import nrf.torch
import numpy as np
from common import data_files, print_table
from serving import served
from torch.utils.data import DataLoader, Dataset
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkIOXML import vtkXMLUnstructuredGridReader

WORKERS = 2
BATCH = 4
REPEATS = 5


class Files(Dataset):
    """Reads only the arrays that are wanted."""

    def __init__(self, folder: Path, fields: list[str]) -> None:
        self.paths, self.fields = data_files(folder), fields

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: int) -> dict[str, Any]:
        reader = vtkXMLUnstructuredGridReader()
        reader.SetFileName(str(self.paths[index]))
        reader.UpdateInformation()
        reader.GetCellDataArraySelection().DisableAllArrays()
        reader.GetPointDataArraySelection().DisableAllArrays()
        for name in self.fields:
            reader.GetPointDataArraySelection().EnableArray(name)
        reader.Update()
        arrays = reader.GetOutput().GetPointData()
        return {"fields": {name: np.array(vtk_to_numpy(arrays.GetArray(name))) for name in self.fields}}


class Timing(NamedTuple):
    steps: int
    set_up: float
    epoch: float


def first_epoch(make_loader: Callable[[], Any], field: str) -> Timing:
    start = time.perf_counter()
    loader = make_loader()
    made = time.perf_counter()
    steps = sum(len(batch["fields"][field]) for batch in loader)
    return Timing(steps, made - start, time.perf_counter() - made)


def epochs(folder: Path, archive: Path, fields: list[str]) -> Iterator[list[object]]:
    options = {"batch_size": BATCH, "num_workers": WORKERS}
    loaders: dict[str, Callable[[], Any]] = {
        ".vtu files": lambda: DataLoader(Files(folder, fields), shuffle=True, **options),
        "nrf.torch.Shuffled": lambda: DataLoader(nrf.torch.Shuffled(archive, fields), **options),
    }
    # In turns, so that a busy machine slows both alike.
    runs = [{name: first_epoch(make, fields[0]) for name, make in loaders.items()} for _ in range(REPEATS)]
    for name in loaders:
        steps, set_up, epoch = zip(*(run[name] for run in runs), strict=True)
        yield [name, steps[0], f"{statistics.median(set_up):.2f}", f"{statistics.median(epoch):.2f}"]


def remote_steps(archive: Path, fields: list[str]) -> Iterator[list[object]]:
    for name in fields:
        with served(archive) as server, fsspec.open(server.address, cache_type="none") as file:
            field = nrf.open(file)[name]
            field[len(field) // 2]
            yield [name, len(server.sent), sum(server.sent), len(server.data)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("archive", type=Path)
    parser.add_argument("fields", nargs="+")
    options = parser.parse_args()
    print_table(["source", "steps", "set-up, s", "epoch, s"], epochs(options.folder, options.archive, options.fields))
    print()
    print_table(["one step of", "requests", "bytes", "archive"], remote_steps(options.archive, options.fields))


if __name__ == "__main__":
    main()
