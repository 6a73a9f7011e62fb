"""VTK writes what we read, reads what we write, and works the report out again."""

import json
import shutil

import nrf
import numpy as np
import pytest
import pyvista as pv
import vtk
from conftest import ROOT, STENOSIS


def datasets():
    image = pv.ImageData(dimensions=(4, 3, 3), spacing=(0.5, 1, 2), origin=(1, 2, 3))
    polyhedra = pv.UnstructuredGrid([17, 4, 3, 0, 2, 1, 3, 0, 1, 3, 3, 1, 2, 3, 3, 2, 0, 3], [42], np.eye(4)[:, 1:])
    yield "vti", image
    yield "vtr", image.cast_to_rectilinear_grid()
    yield "vts", image.cast_to_structured_grid()
    yield "vtu", image.to_tetrahedra()
    yield "vtu", polyhedra
    yield "vtp", pv.Sphere().strip() + pv.Line() + pv.PolyData(np.eye(3))


def decorated(mesh):
    mesh.point_data["u é (1)"] = np.sin(mesh.points)
    mesh.GetPointData().GetArray("u é (1)").SetComponentName(1, "along, across")
    mesh.cell_data["id"] = np.arange(mesh.n_cells, dtype=np.uint16)
    mesh.field_data["notes"] = ["a b", "", "x" * 100]
    bits = vtk.vtkBitArray()
    bits.SetName("bits")
    for point in range(mesh.n_points):
        bits.InsertNextValue(point % 3 == 0)
    mesh.GetPointData().AddArray(bits)
    return mesh


def as_text(path):
    """Everything that VTK finds in a file, as VTK writes it in ascii."""
    reader = vtk.vtkDataSetReader() if path.suffix == ".vtk" else vtk.vtkXMLGenericDataObjectReader()
    reader.SetFileName(str(path))
    reader.Update()
    writer = vtk.vtkDataSetWriter()
    writer.SetInputData(reader.GetOutput())
    writer.WriteToOutputStringOn()
    writer.Write()
    return writer.GetOutputString()


@pytest.mark.parametrize("form", ["ascii", "inline", "appended", "4.2 ascii", "4.2 binary", "5.1 ascii", "5.1 binary"])
def test_vtk_reads_back_what_it_wrote(tmp_path, command, form):
    (tmp_path / "in").mkdir()
    for letter, (extension, mesh) in zip("abcdef", datasets(), strict=True):
        if form[0].isdigit():
            writer, extension = vtk.vtkDataSetWriter(), "vtk"
            writer.SetFileVersion(int(form[0] + form[2]))
            writer.SetFileType(vtk.VTK_ASCII if "ascii" in form else vtk.VTK_BINARY)
        else:
            writer = vtk.vtkXMLDataSetWriter()
            writer.SetDataMode(["ascii", "inline", "appended"].index(form))
        writer.SetInputData(decorated(mesh))
        writer.SetFileName(str(tmp_path / "in" / f"{letter}.{extension}"))
        writer.Write()
    command("compress", tmp_path / "in", "-o", tmp_path / "a.nrf", "--bound", "0")
    command("decompress", tmp_path / "a.nrf", "-o", tmp_path / "out")
    for path in (tmp_path / "in").iterdir():
        assert "bits" in as_text(path)
        assert as_text(tmp_path / "out" / path.name) == as_text(path), path.name


def integral(face, values):
    face = face.copy()
    face.point_data["integrand"] = values
    return face.integrate_data()["integrand"][0]


def test_the_report_agrees_with_vtk(tmp_path, command):
    volume = pv.read(STENOSIS / "all_results.vtu")
    steps = [name[-5:] for name in volume.array_names if name.startswith("velocity")]
    for step in steps:
        volume[f"vWSS_{step}"] = np.cross(volume.points, [1.0, 2.0, 3.0]) * np.sin(int(step) / 20) + 0.5
    volume.save(tmp_path / "all.vtu")
    command("compress", tmp_path / "all.vtu", "-o", tmp_path / "a.nrf", "--bound", "0", "--faces", STENOSIS / "faces")
    report = json.loads(command("report", tmp_path / "a.nrf", "-o", tmp_path / "a.html", "--json"))

    def on_face(name, field):
        face = pv.read(STENOSIS / "faces" / f"{name}.vtp")
        face.points = face.points.astype(float)
        return face, np.stack([volume[f"{field}_{step}"][face["GlobalNodeID"] - 1] for step in steps])

    for cap in report["caps"]:
        face, pressure = on_face(cap["name"], "pressure")
        outward = np.sign(np.subtract(face.center, volume.center)).round() * (np.ptp(face.points, axis=0) < 1e-6)
        flow = [integral(face, velocity @ outward) for velocity in on_face(cap["name"], "velocity")[1]]
        np.testing.assert_allclose([figure["value"] for figure in cap["flow"]], flow, rtol=1e-6)
        assert cap["mean_pressure"]["value"] == pytest.approx(integral(face, pressure.mean(0)) / face.area, rel=1e-6)
    wall, shear = on_face("wall", "vWSS")
    tawss = np.linalg.norm(shear, axis=2).mean(0)
    osi = 0.5 * (1 - np.linalg.norm(shear.mean(0), axis=1) / tawss)
    assert report["wall"]["mean_tawss"]["value"] == pytest.approx(integral(wall, tawss) / wall.area, rel=1e-6)
    assert report["wall"]["mean_osi"]["value"] == pytest.approx(integral(wall, osi) / wall.area, rel=1e-6)


def test_a_wall_triangle_with_every_node_on_a_cap_stays_wall(tmp_path, command):
    volume = pv.UnstructuredGrid({pv.CellType.TETRA: np.array([[0, 1, 2, 3]])}, np.eye(4)[:, 1:])
    volume["Velocity"], volume["Pressure"] = volume.points + 0.5, np.ones(4)
    volume.save(tmp_path / "a.vtu")
    (tmp_path / "faces").mkdir()
    for name, triangles in (("inlet", [[0, 1, 2], [0, 1, 3]]), ("wall", [[0, 2, 3], [1, 2, 3]])):
        face = pv.PolyData.from_regular_faces(volume.points, triangles)
        face["GlobalNodeID"] = np.arange(1, 5)
        face.save(tmp_path / "faces" / f"{name}.vtp")
    command("compress", tmp_path / "a.vtu", "-o", tmp_path / "a.nrf", "--faces", tmp_path / "faces")
    report = json.loads(command("report", tmp_path / "a.nrf", "-o", tmp_path / "a.html", "--json"))
    assert report["caps"][0]["area"] == pytest.approx(1.0)


def same_geometry(ours, theirs):
    assert type(ours) is type(theirs)
    np.testing.assert_array_equal(ours.points, theirs.points, strict=True)
    for mine, original in zip(ours.cell, theirs.cell, strict=True):
        assert (mine.type, mine.point_ids) == (original.type, original.point_ids)
        if mine.type == pv.CellType.POLYHEDRON:
            assert [face.point_ids for face in mine.faces] == [face.point_ids for face in original.faces]
    if isinstance(ours, pv.ImageData):
        assert (ours.origin, ours.spacing, ours.extent) == (theirs.origin, theirs.spacing, theirs.extent)
        np.testing.assert_array_equal(ours.direction_matrix, theirs.direction_matrix)


def test_to_pyvista_gives_the_geometry_that_vtk_reads(tmp_path):
    folder = shutil.copytree(ROOT / "fixtures" / "folders" / "geometry", tmp_path / "in")
    turned = pv.ImageData(dimensions=(4, 3, 2), spacing=(0.1, 0.7, 3), origin=(1, -2, 3), offset=(5, -1, 0))
    turned.direction_matrix = pv.Transform().rotate_z(31).rotate_x(12).matrix[:3, :3]
    indices = pv.RectilinearGrid(np.arange(3.0), np.arange(2.0), np.arange(2.0))
    for letter, (extension, mesh) in zip("abcdefgh", [*datasets(), ("vti", turned), ("vtr", indices)], strict=True):
        mesh.save(folder / f"{letter}.{extension}")
    (folder / "old.vtu").write_text((folder / "lagrange.vtu").read_text().replace('version="2.3"', 'version="1.0"'))
    writer = vtk.vtkDataSetWriter()
    writer.SetFileVersion(42)
    for name in ["lagrange.vtu", "poly.vtu", "image.vti"]:
        writer.SetInputData(pv.read(folder / name))
        writer.SetFileName(str(folder / f"legacy-{name[:-4]}.vtk"))
        writer.Write()
    for path in folder.iterdir():
        nrf.compress(tmp_path / "a.nrf", path, overwrite=True)
        same_geometry(nrf.open(tmp_path / "a.nrf").to_pyvista(0), pv.read(path))


def test_vtk_reads_a_curved_hexahedron_that_came_from_memory(tmp_path, command):
    points = np.random.default_rng(0).random((27, 3))
    nrf.compress(tmp_path / "a.nrf", points=points, cells={72: [np.arange(27)]}, fields={"p": [points[:, 0]]})
    command("decompress", tmp_path / "a.nrf", "-o", tmp_path / "out")
    np.testing.assert_array_equal(pv.read(tmp_path / "out" / "result_000.vtu").cell_connectivity, np.arange(27))
