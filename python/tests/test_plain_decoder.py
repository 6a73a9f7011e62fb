import importlib
import subprocess
import sys

import nrf
import numpy as np
import pyvista as pv
from conftest import ROOT
from foam_cases import Style, write_case
from test_hdf5 import write_series

GOLDEN = ROOT / "fixtures" / "golden"
HASHES = (GOLDEN / "hashes.txt").read_text().splitlines()


def plain_hashes(paths):
    command = [sys.executable, ROOT / "spec" / "decode.py", *paths]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()


def test_the_decoder_written_from_the_spec_gives_the_golden_hashes():
    assert sorted(plain_hashes(GOLDEN.glob("*.nrf"))) == sorted(HASHES)


def test_it_gives_the_same_for_version_2(command, tmp_path):
    # A merge copies the coded values into a file of the current version.
    paths = [tmp_path / name for name in ["field.nrf", "mlp.nrf"]]
    for path in paths:
        command("merge", GOLDEN / path.name, "-o", path)
        assert "Format version 2" in command("info", path)
    found = plain_hashes(paths)
    assert len(found) == 2
    assert set(found) <= set(HASHES)


def test_it_reads_an_archive_that_was_made_from_another(tmp_path):
    nrf.compress(tmp_path / "a.nrf", GOLDEN / "field.nrf", bounds="20%", effort="fast")
    assert len(plain_hashes([tmp_path / "a.nrf"])) == 1


def test_it_gives_the_same_with_a_far_node(tmp_path):
    points = np.random.default_rng(0).random((500, 3))
    values = np.sin(3 * points[:, 0]) + points[:, 1]
    points[7] = 1e7
    nrf.compress(tmp_path / "a.nrf", points=points, cells=np.arange(500)[:, None], fields={"p": [values]})
    assert (nrf.open(tmp_path / "a.nrf")["p"][0].ravel() != values).any()
    assert len(plain_hashes([tmp_path / "a.nrf"])) == 1


def test_it_gives_the_same_for_flat_cells(tmp_path):
    mesh = pv.ImageData(dimensions=(9, 9, 9)).cast_to_unstructured_grid()
    values = np.sin(mesh.points @ [0.3, 0.5, 0.7])
    cells = mesh.cell_connectivity.reshape(-1, 8)[:, [0, 1, 3, 2, 4, 5, 7, 6]]
    nrf.compress(tmp_path / "a.nrf", points=mesh.points * [1, 1, 1e-3], cells=cells, fields={"p": [values]})
    assert (nrf.open(tmp_path / "a.nrf")["p"][0].ravel() != values).any()
    assert len(plain_hashes([tmp_path / "a.nrf"])) == 1


def test_it_gives_the_same_for_pieces(tmp_path):
    x, y = np.meshgrid(np.linspace(0, 1, 24), np.linspace(0, 1, 24))
    mesh = pv.StructuredGrid(x, y, 0 * x).cast_to_unstructured_grid()
    mesh["p"] = (0.3 + np.maximum(mesh.points[:, 0] - 0.5, 0) ** 3 * np.cos(9 * mesh.points[:, 1])).astype("f4")
    index = "<VTKFile type='PUnstructuredGrid'><PUnstructuredGrid>"
    for rank, cells in enumerate(np.array_split(np.argsort(mesh.cell_centers().points[:, 0]), 5)):
        mesh.extract_cells(cells).save(tmp_path / f"u_{rank}.vtu")
        index += f"<Piece Source='u_{rank}.vtu'/>"
    (tmp_path / "u.pvtu").write_text(index + "</PUnstructuredGrid></VTKFile>")
    nrf.compress(tmp_path / "a.nrf", tmp_path / "u.pvtu", bounds={"p": "2%"})
    assert not np.isin(nrf.open(tmp_path / "a.nrf")["p"][0], mesh["p"]).all()
    # It refuses values that do not match the hashes which nrf recorded.
    assert len(plain_hashes([tmp_path / "a.nrf"])) == 1


def test_it_reads_a_mesh_that_is_in_chunks(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "spec")
    exact = importlib.import_module("plain.exact")
    folder = ROOT / "fixtures" / "chunks"
    mesh = pv.read(folder / "mesh.vtu")
    positions = exact.decode_points((folder / "points.bin").read_bytes()).positions()
    assert np.array_equal(positions, mesh.points)
    assert exact.decode_cells((folder / "cells.bin").read_bytes(), positions) == {
        "Cells/connectivity": mesh.cell_connectivity.tolist(),
        "Cells/offsets": list(range(4, 4 * mesh.n_cells + 1, 4)),
        "Cells/types": mesh.celltypes.tolist(),
    }


def test_it_gives_the_same_for_templates_and_fluxes(command, tmp_path):
    case = write_case(tmp_path / "run", Style(ranks=2, is_collated=True))
    write_series(case / "xdmf", compression="gzip")
    command("compress", case, "-o", tmp_path / "a.nrf")
    assert "flux of U" in command("info", tmp_path / "a.nrf")
    assert len(plain_hashes([tmp_path / "a.nrf"])) == 1
