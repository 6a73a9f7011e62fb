"""Reports and probes on polyhedra, values on cells and named patches."""

import json

import numpy as np
import pytest
import pyvista as pv
from foam_cases import CENTRES, TIMES, Rank, Style, area_of, write_case
from native import flow, pressure


def report_on(command, folder, *options):
    archive = folder.parent / "a.nrf"
    command("compress", folder, "-o", archive, "--force")
    return json.loads(command("report", archive, "--json", "--against", folder, *options))


def values(figures):
    return [figure["value"] for figure in figures]


@pytest.mark.parametrize("style", [Style(is_binary=True), Style(is_binary=True, ranks=3, moves=True)], ids=str)
def test_an_openfoam_case_gives_sums_over_its_patches(command, tmp_path, style):
    report = report_on(command, write_case(tmp_path / "run", style), "--viscosity", 2, "--inlet", "inlet")
    inlet, outlet = report["caps"]
    assert (inlet["name"], outlet["name"], report["units"]) == ("inlet", "outlet", "si")

    patches = Rank(0, np.zeros(len(CENTRES))).patches
    areas = {name: np.array([area_of(face.points) for face in faces]) for name, faces in patches.items()}
    owners = {name: [face.owner for face in faces] for name, faces in patches.items()}
    centres = np.array([face.centre for face in patches["inlet"]])
    steps = range(len(TIMES))
    growth = np.array([(1 + style.moves * step / 16) ** 2 for step in steps])
    inflow = [np.sum(flow(centres, step) * areas["inlet"]) for step in steps]
    outflow = [np.sum(flow(CENTRES, step)[owners["outlet"]] * areas["outlet"]) for step in steps]
    # Its dimensions are those of a true pressure, so it needs no density.
    upstream = [1e5 + 300 * pressure(CENTRES, step)[owners["inlet"]].mean() for step in steps]
    np.testing.assert_allclose(values(inlet["flow"]), inflow * growth, atol=2e-3)
    np.testing.assert_allclose(values(outlet["flow"]), outflow * growth, atol=2e-3)
    for figure, expected in zip(inlet["pressure"], upstream, strict=True):
        assert abs(figure["value"] - expected) <= figure["worst_case"] < 10
    assert values(outlet["pressure"]) == [0] * len(TIMES)
    tawss = report["wall"]["mean_tawss"]
    assert 0 < tawss["actual_error"] <= tawss["worst_case"] < 0.05 * tawss["value"]


def as_polyhedra(grid):
    streams = []
    for cell in grid.cell:
        faces = [number for face in cell.faces for number in (face.n_points, *face.point_ids)]
        streams += [len(faces) + 1, cell.n_faces, *faces]
    return pv.UnstructuredGrid(streams, [pv.CellType.POLYHEDRON] * grid.n_cells, grid.points)


def hexahedra():
    x, y, z = np.meshgrid(np.linspace(0, 1, 7), np.linspace(0, 1, 7), np.linspace(0, 4, 9), indexing="ij")
    return pv.StructuredGrid(x, y, z).cast_to_unstructured_grid()


def test_polyhedra_give_what_hexahedra_do(command, tmp_path):
    reports = []
    for name, mesh in {"hexahedra": hexahedra(), "polyhedra": as_polyhedra(hexahedra())}.items():
        x, y, z = mesh.points.T
        mesh["Velocity"] = np.outer(16 * x * (1 - x) * y * (1 - y), [0, 0, 1])
        mesh["Pressure"] = 100.5 + x - 2 * y - 3 * z
        (tmp_path / name).mkdir()
        mesh.save(tmp_path / name / "a.vtu")
        reports.append(report_on(command, tmp_path / name, "--viscosity", 1))
    for report in reports:
        flows = sorted(cap["mean_flow"]["value"] for cap in report["caps"])
        assert flows == pytest.approx(np.array([-16, 16]) * (35 / 216) ** 2, rel=2e-3)
    shears = [report["wall"]["mean_tawss"]["value"] for report in reports]
    assert shears[1] == pytest.approx(shears[0], rel=2e-3)

    points = np.random.default_rng(1).random((40, 3)) * [1, 1, 4]
    np.savetxt(tmp_path / "line.txt", [*points, [1.01, 0.5, 1]])
    command("probe", tmp_path / "a.nrf", "--line", tmp_path / "line.txt", "-o", tmp_path / "a.csv")
    probed = np.genfromtxt(tmp_path / "a.csv", delimiter=",", names=True)
    np.testing.assert_allclose(probed["Pressure"][:-1], 100.5 + points @ [1, -2, -3], atol=0.015)
    assert probed["inside"][-1] == 0


def write_export(folder, speed):
    """As foamToVTK does: the patches have the solver's values, and the volume's points only means of those."""
    volume = as_polyhedra(hexahedra())
    volume["U"] = np.tile([0, 0, speed / 2], (volume.n_points, 1))
    volume["p"] = np.full(volume.n_points, 7.5)
    surface = hexahedra().extract_surface(algorithm=None)
    x, _, z = surface.cell_centers().points.T
    sides = {"feed": z == 0, "drain": z == 4, "mirror": x == 0}
    sides["artery"] = ~np.any(list(sides.values()), axis=0)
    (folder / "boundary").mkdir(parents=True)
    for step in range(2):
        volume.save(folder / f"internal_{step}.vtu")
        for name, is_on_it in sides.items():
            patch = surface.remove_cells(~is_on_it)
            patch.clear_data()
            patch.cell_data["U"] = np.tile([0, 0, speed * (name != "artery")], (patch.n_cells, 1))
            patch.cell_data["p"] = np.full(patch.n_cells, 8.5 if name == "feed" else 8.25)
            patch.cell_data["wallShearStress"] = np.tile([0, 0, speed * (step - 0.25)], (patch.n_cells, 1))
            patch.save(folder / "boundary" / f"{name}_{step}.vtp")


def test_patches_name_the_caps_and_give_their_values(command, tmp_path):
    write_export(tmp_path / "study" / "slow", 1.5)
    write_export(tmp_path / "study" / "fast", 2.5)
    report = report_on(command, tmp_path / "study", "--density", 1000, "--track", "fast/internal")
    caps = {cap["name"]: cap for cap in report["caps"]}
    assert {name: cap["mean_flow"]["value"] for name, cap in caps.items()} == pytest.approx(
        {"feed": -2.5, "drain": 2.5}
    )
    assert caps["drain"]["pressure_drop"]["value"] == pytest.approx(250)
    wall = report["wall"]
    assert (wall["area"], *values([wall["mean_tawss"], wall["mean_osi"]])) == pytest.approx((12, 1250, 0.25))
    assert wall["mean_tawss"]["actual_error"] == 0
    assert any("mirror" in note for note in report["notes"])


def test_foamtovtks_cells_come_before_its_points(command, tmp_path):
    volume = hexahedra()
    x, y, z = volume.points.T
    is_inner = (x * (1 - x) * y * (1 - y) > 0).astype(float)
    volume.point_data["U"], volume.point_data["p"] = np.outer(is_inner, [0, 0, 1.5]), 9.5 - z
    volume.cell_data["U"] = np.tile([0, 0, 1.5], (volume.n_cells, 1))
    volume.cell_data["p"] = 9.5 - volume.cell_centers().points[:, 2]
    (tmp_path / "run").mkdir()
    volume.save(tmp_path / "run" / "internal.vtu")
    report = report_on(command, tmp_path / "run", "--density", 1, "--viscosity", 1)
    assert sorted(cap["mean_flow"]["value"] for cap in report["caps"]) == pytest.approx([-1.5, 1.5], rel=2e-3)
    assert report["wall"]["mean_tawss"]["value"] == pytest.approx(1.5 * 12, rel=2e-3)


def test_a_name_does_not_make_an_opening_a_wall_nor_a_wall_an_opening(command, tmp_path):
    volume = hexahedra()
    x, y, z = volume.points.T
    # As if averaged from cells, but for one strip of the wall.
    volume["Velocity"] = np.outer((16 * x * (1 - x) * y * (1 - y) + 0.2) * (x + y > 0.2), [0, 0, 1])
    volume["Pressure"], volume["GlobalNodeID"] = 9.5 - z, np.arange(volume.n_points) + 1
    surface = volume.extract_surface(algorithm=None)
    height = surface.cell_centers().points[:, 2]
    for folder in ("run", "faces"):
        (tmp_path / folder).mkdir()
    volume.save(tmp_path / "run" / "a.vtu")
    for name, is_on_it in {"in": height == 0, "out_by_wall": height == 4, "vessel": height % 4 > 0}.items():
        surface.remove_cells(~is_on_it).save(tmp_path / "faces" / f"{name}.vtp")
    report = report_on(command, tmp_path / "run", "--faces", tmp_path / "faces", "--viscosity", 1)
    assert [cap["name"] for cap in report["caps"]] == ["in", "out_by_wall"]
    assert report["wall"] is None and any("not zero on the wall" in note for note in report["notes"])
