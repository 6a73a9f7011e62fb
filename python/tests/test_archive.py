import shutil
import threading

import nrf
import numpy as np
import pytest
import pyvista as pv
from conftest import ROOT, STENOSIS


def test_fields_steps_and_mesh_match_the_original(stenosis):
    archive, original = nrf.open(stenosis), pv.read(STENOSIS / "all_results.vtu")
    assert archive.fields == ["GlobalNodeID", "pressure", "velocity", "GlobalElementID"]
    assert archive["velocity"].shape == (48, 2828, 3)
    np.testing.assert_allclose(archive.times, archive.steps * 0.005)
    np.testing.assert_array_equal(archive.mesh.points, original.points)
    np.testing.assert_array_equal(archive.mesh.connectivity, original.cell_connectivity)
    for number, velocity in zip(archive.steps, archive["velocity"], strict=True):
        assert 0 < np.abs(velocity - original[f"velocity_{number:05}"]).max() <= 0.1


@pytest.mark.parametrize(
    "key",
    [
        -1,
        np.s_[:, 7],
        np.s_[3:40:5, -2, 1],
        np.s_[4, 10:20],
        np.s_[[1, 5], [2, 9]],
        np.s_[:, [3, 3, 8], 2],
        np.s_[..., 0],
        np.s_[2:5, ..., 1],
        np.s_[5:5, 3],
        np.s_[np.arange(48) % 2 == 0, ::900],
    ],
)
def test_indexing_is_numpys(stenosis, key):
    field = nrf.open(stenosis)["velocity"]
    np.testing.assert_array_equal(field[key], np.stack(list(field))[key], strict=True)


def test_pyvista_reads_an_archive(stenosis):
    archive, grid = nrf.open(stenosis), pv.read(stenosis, position=10)
    assert isinstance(grid, pv.UnstructuredGrid) and grid.n_cells == 13677
    np.testing.assert_array_equal(grid["pressure"], archive["pressure"][10])
    archive.to_pyvista(0).points[:] = 0
    np.testing.assert_array_equal(archive.to_pyvista(1, ["pressure"]).points, grid.points)


def test_tracks_strings_and_moving_points():
    path = ROOT / "fixtures" / "golden" / "mixed.nrf"
    with pytest.raises(ValueError, match="flow, twins"):
        nrf.open(path)
    flow = nrf.open(path, track="flow")
    assert list(flow["note"][0]) == ["golden"] == list(flow.to_pyvista(0).field_data["note"])
    np.testing.assert_allclose(flow.to_pyvista(5).points - flow.to_pyvista(0).points, 0.05, atol=1e-6)
    assert pv.read(path).keys() == ["flow", "twins"]


def test_arrays_in_memory_round_trip(tmp_path, command):
    grid = pv.ImageData(dimensions=(8, 8, 8)).to_tetrahedra()
    pressure = np.stack([np.sin(grid.points @ [0.3, 0.21, 0.13] + t / 5) for t in range(20)]).astype(">f4")
    result = nrf.compress(
        tmp_path / "a.nrf",
        points=grid.points,
        cells=grid.cell_connectivity.reshape(-1, 4),
        fields={"p": pressure, "u": (np.c_[step, -step, 2 * step] for step in pressure)},
        cell_fields={"rank": np.zeros((20, grid.n_cells), np.int16)},
        times=np.arange(20) / 10,
        bounds={"p": 1e-3},
    )
    assert result["bytes"]["fields"] < pressure.nbytes
    assert np.abs(nrf.open(tmp_path / "a.nrf")["p"][:] - pressure).max() <= 1e-3
    command("decompress", tmp_path / "a.nrf", "-o", tmp_path / "out")
    reader = pv.get_reader(tmp_path / "out" / "result.pvd")
    reader.set_active_time_value(0.5)
    restored = reader.read()[0]
    assert restored.cell_data["rank"].dtype == np.int16 and (restored.celltypes == pv.CellType.TETRA).all()
    assert np.abs(restored["p"] - pressure[5]).max() <= 1e-3


def test_errors_are_ordinary_exceptions(stenosis, tmp_path):
    archive, points, out = nrf.open(stenosis), np.eye(3), tmp_path / "a.nrf"
    (tmp_path / "cut.nrf").write_bytes(stenosis.read_bytes()[:-100])

    def failing():
        yield np.zeros(3)
        raise ZeroDivisionError("the solver")

    cases = [
        (KeyError, "pressure, velocity", lambda: archive["speed"]),
        (IndexError, "48", lambda: archive["pressure"][48]),
        (IndexError, "2828", lambda: archive["pressure"][:, 2828]),
        (FileNotFoundError, "nowhere", lambda: nrf.open("nowhere.nrf")),
        (FileExistsError, "exists", lambda: nrf.compress(stenosis, STENOSIS / "all_results.vtu")),
        (nrf.ArchiveError, "cut off", lambda: nrf.open(tmp_path / "cut.nrf")),
        (ValueError, "steps come first", lambda: nrf.compress(out, points=points, fields={"p": np.zeros(3)})),
        (ValueError, "equally long", lambda: nrf.compress(out, points=points, fields={"p": points}, times=[0])),
        (ValueError, "point 3", lambda: nrf.compress(out, points=points, cells=[[0, 1, 3]], fields={"p": points})),
        (ValueError, "fast, default", lambda: nrf.compress(out, points=points, effort="most")),
        (ZeroDivisionError, "the solver", lambda: nrf.compress(out, points=points, fields={"p": failing()})),
    ]
    for kind, words, call in cases:
        with pytest.raises(kind, match=words):
            call()
    assert [path.name for path in tmp_path.iterdir()] == ["cut.nrf"]


def test_other_threads_run_during_compression(tmp_path):
    worker = threading.Thread(target=nrf.compress, args=(tmp_path / "a.nrf", STENOSIS / "all_results.vtu"))
    worker.start()
    saw_work_in_progress = False
    while worker.is_alive():
        saw_work_in_progress |= any(tmp_path.glob(".nrf-*"))
    assert saw_work_in_progress


def test_a_folder_is_stored_whole_unless_files_are_excluded(tmp_path):
    folder = shutil.copytree(ROOT / "fixtures" / "folders" / "static-part", tmp_path / "in")
    (folder / "solver.log").write_text("converged")
    assert nrf.compress(tmp_path / "a.nrf", folder)["attachments"] == ["run.pvd", "solver.log"]
    with pytest.warns(UserWarning, match="not in the archive: solver.log"):
        assert nrf.compress(tmp_path / "b.nrf", folder, exclude="*.log")["attachments"] == ["run.pvd"]


def test_the_timeline_takes_the_later_steps_of_a_restart(tmp_path):
    nrf.compress(tmp_path / "a.nrf", ROOT / "fixtures" / "folders" / "restart-repeats-times")
    assert nrf.open(tmp_path / "a.nrf").timeline == {0: 0, 0.1: 1, 0.2: 2, 0.3: 5, 0.4: 6, 0.5: 7}


def test_a_description_is_recorded_and_can_be_changed(tmp_path):
    path = tmp_path / "a.nrf"
    fields = {"p": np.arange(6.0).reshape(2, 3)}
    nrf.compress(path, points=np.eye(3), fields=fields, units="cgs", density=1.06, notes={"beats": 3, "site": "arch"})
    before = nrf.open(path).description
    assert (before.units, before.density, before.notes) == ("cgs", 1.06, {"beats": "3", "site": "arch"})

    after = nrf.annotate(path, mesh_unit="mm", unset="density", notes={"beats": None})
    assert (after.units, after.mesh_unit, after.density, after.notes) == ("cgs", "mm", None, {"site": "arch"})
    assert nrf.open(path).description == after
    with pytest.raises(ValueError, match="kg-mm-s"):
        nrf.annotate(path, units="imperial")
