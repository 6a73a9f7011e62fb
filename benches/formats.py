"""Writes a series of .vtu files as XDMF and VTKHDF, and times nrf on each beside the format's usual reader.

    formats.py SERIES [--bound B]... [--case FILE]...

The first rows are the same values from memory, and from the .vtu files.
"""

import argparse
import contextlib
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import meshio
import nrf as library
import numpy as np
import pyvista as pv
from common import data_files, nrf, print_table
from vtkmodules.util.vtkAlgorithm import VTKPythonAlgorithmBase
from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline as Pipeline
from vtkmodules.vtkIOHDF import vtkHDFWriter

Fields = dict[str, list[Any]]


def write_xdmf(folder: Path, mesh: Any, fields: Fields) -> None:
    # meshio puts its HDF5 file in the working folder.
    with contextlib.chdir(folder), meshio.xdmf.TimeSeriesWriter("run.xdmf") as writer:
        writer.write_points_cells(np.array(mesh.points), [("tetra", mesh.cells_dict[pv.CellType.TETRA])])
        for step, arrays in enumerate(zip(*fields.values(), strict=True)):
            writer.write_data(step, point_data=dict(zip(fields, arrays, strict=True)))


def write_vtkhdf(folder: Path, mesh: Any, fields: Fields) -> None:
    steps = len(next(iter(fields.values())))

    class Source(VTKPythonAlgorithmBase):
        def RequestInformation(self, _request: Any, _inputs: Any, outputs: Any) -> int:
            outputs.GetInformationObject(0).Set(Pipeline.TIME_STEPS(), list(range(steps)), steps)
            outputs.GetInformationObject(0).Set(Pipeline.TIME_RANGE(), [0, steps - 1], 2)
            return 1

        def RequestData(self, _request: Any, _inputs: Any, outputs: Any) -> int:
            request = outputs.GetInformationObject(0)
            for name, arrays in fields.items():
                mesh.point_data[name] = arrays[int(request.Get(Pipeline.UPDATE_TIME_STEP()))]
            request.Get(mesh.DATA_OBJECT()).ShallowCopy(mesh)
            return 1

    source = Source(nInputPorts=0, nOutputPorts=1, outputType="vtkUnstructuredGrid")
    writer = vtkHDFWriter(file_name=str(folder / "run.vtkhdf"), write_all_time_steps=True)
    writer.SetInputConnection(source.GetOutputPort())
    writer.Write()


def read_with_h5py(folder: Path) -> None:
    def read(_name: str, item: Any) -> None:
        if isinstance(item, h5py.Dataset):
            item[()]

    for path in filter(h5py.is_hdf5, folder.iterdir()):
        with h5py.File(path) as file:
            file.visititems(read)


def read_with_vtk(path: Path) -> None:
    reader: Any = pv.get_reader(path)
    if path.suffix == ".foam":
        reader.case_type = "decomposed" if (path.parent / "processor0").exists() else "reconstructed"
        reader.cell_to_point_creation = False
    for moment in reader.time_values:
        reader.set_active_time_value(moment)
        reader.read()


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return round(time.perf_counter() - start, 1)


def row(name: str, folder: Path, read: Callable[[], object], bounds: list[str], scratch: Path) -> list[object]:
    archive = scratch / "a.nrf"
    compressed = nrf("compress", folder, "-o", archive, "--force", "--json", *(f"--bound={own}" for own in bounds))
    sizes = compressed.json()["bytes"]
    with tempfile.TemporaryDirectory(dir=scratch) as restored:
        runs = [compressed, nrf("verify", archive, "--against", folder), nrf("decompress", archive, "-o", restored)]
    times = [round(run.seconds, 1) for run in runs]
    peak = round(max(run.peak_megabytes for run in runs))
    return [name, sizes["input"], sizes["total"], sizes["fields"], seconds(read), *times, peak]


def rows_of_series(series: Path, bounds: list[str], scratch: Path) -> Iterator[list[object]]:
    fields: Fields = {}
    for path in data_files(series):
        mesh = pv.read(path)
        for name, values in mesh.point_data.items():
            if values.dtype.kind == "f":
                fields.setdefault(name, []).append(np.array(values))
    mesh.clear_data()
    named: dict[str | None, Any] = {own.rpartition("=")[0] or None: own.rpartition("=")[2] for own in bounds}
    cells = mesh.cells_dict[pv.CellType.TETRA]
    start = time.perf_counter()
    sizes = library.compress(scratch / "m.nrf", points=mesh.points, cells=cells, fields=fields, bounds=named)["bytes"]
    yield ["from memory", "", sizes["total"], sizes["fields"], "", round(time.perf_counter() - start, 1), "", "", ""]
    yield row(".vtu", series, lambda: [pv.read(path).n_points for path in data_files(series)], bounds, scratch)
    for name, write in [("XDMF", write_xdmf), ("VTKHDF", write_vtkhdf)]:
        folder = scratch / name
        folder.mkdir()
        write(folder, mesh, fields)
        yield row(name, folder, partial(read_with_h5py, folder), bounds, scratch)


def rows(arguments: argparse.Namespace, scratch: Path) -> Iterator[list[object]]:
    yield from rows_of_series(arguments.series, arguments.bound, scratch)
    for path in arguments.case:
        yield row(path.parent.name, path.parent, partial(read_with_vtk, path), [], scratch)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("series", type=Path)
    parser.add_argument("--bound", action="append", default=[], help="for the series")
    parser.add_argument("--case", type=Path, action="append", default=[], help="a .foam or .case file")
    heading = ["input", "bytes", "archive", "of which fields", "its reader, s", "`compress`, s"]
    with tempfile.TemporaryDirectory() as scratch:
        heading += ["`verify --against`, s", "`decompress`, s", "peak MB"]
        print_table(heading, rows(parser.parse_args(), Path(scratch)))


if __name__ == "__main__":
    main()
