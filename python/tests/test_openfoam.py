"""OpenFOAM's own cases, checked with VTK's reader."""

import gzip
import shutil

import nrf
import numpy as np
import pytest
import pyvista as pv
from foam_cases import CELLS, CENTRES, POINTS, TIMES, Style, points_at, write_case
from native import assert_bounded, files_in, flow, merged_trip, round_trip

STYLES = [
    Style(),
    Style(newline=b"\r\n"),
    Style(is_gzipped=True),
    Style(is_binary=True),
    Style(is_binary=True, label="<i8", scalar="<f4"),
    Style(is_binary=True, label=">i4", scalar=">f8"),
    Style(moves=True),
    Style(ranks=3),
    Style(ranks=3, is_binary=True, moves=True),
    Style(ranks=2, is_collated=True),
    Style(ranks=3, is_binary=True, is_collated=True),
]


def content(path):
    return gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()


def read_with_vtk(case, step):
    reader = pv.POpenFOAMReader(str(case / "case.foam"))
    reader.case_type = "decomposed" if (case / "processor0").exists() else "reconstructed"
    reader.set_active_time_value(float(TIMES[step]))
    return reader.read()["internalMesh"]


@pytest.mark.parametrize("style", STYLES, ids=str)
def test_exact_values_give_the_same_files(command, tmp_path, style):
    trip = round_trip(command, write_case(tmp_path / "run", style), "--bound", "0")
    assert trip.warnings == ""
    for name in files_in(trip.original):
        assert content(trip.restored / name) == content(trip.original / name), name


@pytest.mark.parametrize("style", STYLES, ids=str)
def test_any_case_is_one_mesh_with_its_fields(command, tmp_path, style):
    trip = round_trip(command, write_case(tmp_path / "run", style))
    command("verify", trip.archive, "--against", trip.restored)
    [path] = trip.restore("series", "--layout", "series").rglob("internalMesh_040.vtu")
    mesh = pv.read(path)
    assert (mesh.n_points, mesh.n_cells) == (len(POINTS), len(CELLS))
    assert set(mesh.celltypes) == {pv.CellType.HEXAHEDRON, pv.CellType.WEDGE}
    scale = points_at(3).max() if style.moves else 1
    volumes = mesh.compute_cell_sizes()["Volume"]
    assert volumes.min() > 0
    assert volumes.sum() == pytest.approx(scale**3 * POINTS.max(axis=0).prod())
    centres = np.array(mesh.cell_centers().points, float) / scale
    assert_bounded(mesh["U"], flow(centres, 3), percent=0.11)
    assert list(mesh.field_data["units"]) == ["U: m s-1", "p: kg m-1 s-2", "phi: m3 s-1"]
    for name in files_in(trip.original):
        if "polyMesh" in name or "/0/" in f"/{name}":
            assert content(trip.restored / name) == content(trip.original / name), name


@pytest.mark.parametrize("style", [STYLES[0], STYLES[2], STYLES[3], STYLES[7], STYLES[8]], ids=str)
def test_vtk_reads_what_is_restored_within_the_bound(command, tmp_path, style):
    trip = round_trip(command, write_case(tmp_path / "run", style))
    original, restored = (read_with_vtk(case, 4) for case in (trip.original, trip.restored))
    assert_bounded(restored.cell_data["U"], original.cell_data["U"])
    assert not np.array_equal(restored.cell_data["U"], original.cell_data["U"])
    # VTK rounds these large values to single precision.
    assert_bounded(restored.cell_data["p"], original.cell_data["p"], percent=0.102)


@pytest.mark.parametrize("bound", [0.4, 1.5, 3])
def test_the_bound_holds_for_numbers_as_they_are_printed(command, tmp_path, bound):
    # Six digits of these pressures are whole numbers.
    trip = round_trip(command, write_case(tmp_path / "run", Style()), "--bound", f"p={bound}")
    original, restored = (read_with_vtk(case, 2).cell_data["p"] for case in (trip.original, trip.restored))
    assert np.abs(restored - original).max() <= bound


def test_the_flux_follows_from_the_velocity_across_ranks(command, tmp_path):
    trip = round_trip(command, write_case(tmp_path / "run", Style(ranks=3, is_binary=True)))
    tracks = {track["name"]: track for track in trip.summary["tracks"]}
    names = ["boundary/inlet", "boundary/outlet", "boundary/wall", "internalFaces", "internalMesh"]
    assert sorted(tracks) == [f"decomposed/{name}" for name in names]
    [phi] = tracks["decomposed/internalFaces"]["fields"]
    assert [guide["how"] for guide in phi["predicted_from"]] == ["flux"]
    archive = nrf.open(trip.archive, track="decomposed/boundary/wall")
    assert not archive["U"][2].any()


def test_some_steps_or_fields_come_back_as_a_case(command, tmp_path):
    trip = round_trip(command, write_case(tmp_path / "run", Style(is_binary=True)))
    folder = trip.restore("some", "--steps", "40:40", "--fields", "U")
    mesh = [f"constant/polyMesh/{name}" for name in ["boundary", "faces", "neighbour", "owner", "points"]]
    assert files_in(folder) == ["0.3/U", "0.3/uniform/time", "0/U", "case.foam", *mesh, "system/controlDict"]
    assert_bounded(read_with_vtk(folder, 3).cell_data["U"], flow(CENTRES, 3), percent=0.11)


@pytest.mark.parametrize("style", [Style(is_binary=True), Style(ranks=2, moves=True)], ids=str)
def test_parts_of_a_case_merge(command, tmp_path, style):
    case = write_case(tmp_path / "run", style)
    restored = merged_trip(command, case, [":30", "31:"])
    for step in (0, 5):
        assert_bounded(read_with_vtk(restored, step).cell_data["U"], read_with_vtk(case, step).cell_data["U"])


def test_a_killed_run_spoils_only_its_own_files(command, tmp_path):
    case = write_case(tmp_path / "run", Style(ranks=2, is_binary=True))
    cut = case / "processor1/1/U"
    cut.write_bytes(cut.read_bytes()[:1000])
    (case / "processor1/1/phi").write_bytes(b"")
    shutil.rmtree(case / "processor0/10")
    trip = round_trip(command, case)
    assert "processor1/1/U: it is cut off" in trip.warnings
    assert "processor1/1/phi: it is empty" in trip.warnings
    assert "some rank lacks this field" in trip.warnings
    for name in ("processor0/1/U", "processor1/1/U", "processor1/10/p"):
        assert content(trip.restored / name) == content(case / name)
    assert content(trip.restored / "processor0/1/p") != content(case / "processor0/1/p")


@pytest.mark.parametrize(("name", "old", "new"), [("0.2/U", b"noSlip", b"noSlap"), ("0.2/p", b"\n13", b"\n14")])
def test_verify_notices_another_entry_or_value(command, tmp_path, name, old, new):
    trip = round_trip(command, write_case(tmp_path / "run", Style()))
    path = trip.original / name
    path.write_bytes(path.read_bytes().replace(old, new, 1))
    trip.assert_fails_to_verify()


@pytest.mark.parametrize(
    ("properties", "viscosity"),
    [
        ("transportModel Newtonian; nu 3.3e-6;", 3.3e-6),
        ("nu nu [0 2 -1 0 0 0 0] 4e-06; // blood\r\n", 4e-6),
        ("transportModel BirdCarreau; nu 3.3e-6;", None),
        ("nu $mu;", None),
    ],
)
def test_a_case_gives_its_units_and_viscosity(tmp_path, properties, viscosity):
    case = write_case(tmp_path / "run", Style())
    header = "FoamFile { format ascii; class dictionary; }\n"
    (case / "constant" / "transportProperties").write_text(header + properties)
    description = nrf.compress(tmp_path / "a.nrf", case, density=1060)["description"]
    assert (description["units"], description["density"]) == ("si", 1060)
    assert description["kinematic_viscosity"] == viscosity


def test_a_case_of_one_time_comes_with_any_steps(command, tmp_path):
    case = write_case(tmp_path / "study" / "steady", Style())
    for time in TIMES[1:]:
        shutil.rmtree(case / time)
    for step in range(3):
        pv.Sphere(radius=step + 1).save(tmp_path / "study" / f"ball_{step}.vtp")
    command("compress", tmp_path / "study", "-o", tmp_path / "a.nrf")
    command("decompress", tmp_path / "a.nrf", "-o", tmp_path / "out", "--steps", "1:1")
    assert (tmp_path / "out" / "steady" / TIMES[0] / "U").exists()


def test_a_case_says_nothing_of_other_runs(tmp_path):
    write_case(tmp_path / "study" / "run", Style())
    pv.Sphere().save(tmp_path / "study" / "other.vtp")
    assert nrf.compress(tmp_path / "a.nrf", tmp_path / "study")["description"]["units"] is None
