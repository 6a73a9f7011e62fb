"""XDMF, DOLFIN's HDF5 and VTKHDF, written and checked with h5py and VTK."""

import itertools
import json

import h5py
import nrf
import numpy as np
import pytest
import pyvista as pv
import vtk
from native import assert_bounded, block, files_in, flow, merged_trip, pressure, round_trip, tetrahedra
from vtkmodules.util.vtkAlgorithm import VTKPythonAlgorithmBase

STEPS = 6
POINTS, CELLS = tetrahedra()
UFC_EDGES = [(2, 3), (1, 3), (1, 2), (0, 3), (0, 2), (0, 1)]


def assert_same_tree(original, restored, is_field):
    """Returns the number of datasets that changed."""
    assert list(original.attrs) == list(restored.attrs)
    assert all(np.array_equal(original.attrs[key], restored.attrs[key]) for key in original.attrs)
    if isinstance(original, h5py.Dataset):
        assert (original.dtype, original.chunks) == (restored.dtype, restored.chunks)
        if is_field(original.name):
            assert_bounded(restored[()], original[()])
        else:
            np.testing.assert_array_equal(restored[()], original[()])
        return int(not np.array_equal(restored[()], original[()]))
    assert list(original) == list(restored)
    links = {name: getattr(original.get(name, getlink=True), "path", None) for name in original}
    assert links == {name: getattr(restored.get(name, getlink=True), "path", None) for name in restored}
    return sum(assert_same_tree(original[name], restored[name], is_field) for name in links if not links[name])


def changed_datasets(original, restored, name, is_field=lambda path: "/fields/" in path):
    with h5py.File(original / name) as ours, h5py.File(restored / name) as theirs:
        return assert_same_tree(ours, theirs, is_field)


def item(path, shape, file="run.h5"):
    return f'<DataItem Format="HDF" Dimensions="{" ".join(map(str, shape))}">{file}:{path}</DataItem>'


def mesh_markup(group, file="run.h5"):
    return (
        f'<Topology TopologyType="Tetrahedron" NumberOfElements="{len(CELLS)}">'
        f"{item(f'{group}/cells', CELLS.shape, file)}</Topology>"
        f'<Geometry GeometryType="XYZ">{item(f"{group}/points", POINTS.shape, file)}</Geometry>'
    )


def write_index(path, grids):
    steps = "".join(f'<Grid><Time Value="{0.5 * step}"/>{grid}</Grid>' for step, grid in enumerate(grids))
    collection = f'<Grid GridType="Collection" CollectionType="Temporal">{steps}</Grid>'
    path.write_text(f'<Xdmf Version="3.0"><Domain>{collection}</Domain></Xdmf>')


def write_series(folder, repeats_mesh=False, dtype="<f8", libver=None, **storage):
    folder.mkdir()
    grids = []
    with h5py.File(folder / "run.h5", "w", libver=libver, track_order=True) as file:
        file.attrs["solver"] = "a string of any length"
        file["notes"] = np.linspace(0, 1, 50)
        file["latest"] = h5py.SoftLink(f"/fields/u{STEPS - 1}")
        for step in range(STEPS):
            mesh = f"/mesh/{step if repeats_mesh else 0}"
            if mesh not in file:
                file.create_dataset(f"{mesh}/points", data=POINTS, **storage)
                file.create_dataset(f"{mesh}/cells", data=CELLS, **storage)
            dataset = file.create_dataset(f"fields/u{step}", data=flow(POINTS, step), dtype=dtype, **storage)
            dataset.attrs["partition"] = [0, step]
            values = item(dataset.name, dataset.shape)
            grids.append(f'{mesh_markup(mesh)}<Attribute Name="u" AttributeType="Vector">{values}</Attribute>')
    write_index(folder / "run.xdmf", grids)
    return folder


@pytest.mark.parametrize(
    "storage",
    [
        {},
        {"dtype": ">f4"},
        {"chunks": (16, 2)},
        {"chunks": (16, 2), "libver": "latest"},
        {"compression": "gzip", "shuffle": True, "chunks": (50, 3)},
        {"compression": "gzip", "repeats_mesh": True},
    ],
    ids=str,
)
def test_a_file_comes_back_with_only_its_fields_changed(command, tmp_path, storage):
    trip = round_trip(command, write_series(tmp_path / "run", **storage))
    assert changed_datasets(trip.original, trip.restored, "run.h5") == STEPS
    assert trip.warnings == ""
    archive = nrf.open(trip.archive)
    assert list(archive.times) == [0.5 * step for step in range(STEPS)]
    assert_bounded(archive["u"][3], flow(POINTS, 3))
    assert pv.read(trip.restored / "run.xdmf").n_cells == len(CELLS)


def test_exact_values_give_the_same_bytes(command, tmp_path):
    trip = round_trip(command, write_series(tmp_path / "run"), "--bound", "0")
    assert (trip.restored / "run.h5").read_bytes() == (trip.original / "run.h5").read_bytes()


def test_a_repeated_mesh_is_stored_once(command, tmp_path):
    once = round_trip(command, write_series(tmp_path / "once"))
    repeated = round_trip(command, write_series(tmp_path / "repeated", repeats_mesh=True))
    assert repeated.summary["bytes"]["total"] < once.summary["bytes"]["total"] + 1000


@pytest.mark.parametrize("libver", ["earliest", ("v108", "v108")])
def test_a_chunk_that_outgrows_its_place_moves(command, tmp_path, libver, monkeypatch):
    # On a smaller mesh, round numbers would be stored exactly.
    for name, larger in zip(["POINTS", "CELLS"], tetrahedra(14), strict=True):
        monkeypatch.setitem(globals(), name, larger)
    folder = write_series(tmp_path / "run", compression="gzip", libver=libver)
    with h5py.File(folder / "run.h5", "r+", libver=libver) as file:
        # Round numbers deflate better than their approximations.
        for step in range(STEPS):
            del file[f"fields/u{step}"]
            values = np.round(512 * flow(POINTS, step)) / 512
            file.create_dataset(f"fields/u{step}", data=values, compression="gzip")
    trip = round_trip(command, folder)
    assert changed_datasets(trip.original, trip.restored, "run.h5") == STEPS
    assert (trip.restored / "run.h5").stat().st_size > (folder / "run.h5").stat().st_size
    round_trip(command, trip.restored)


@pytest.mark.parametrize(
    ("storage", "named"),
    [({"compression": "lzf"}, "Lzf"), ({"compression": "gzip", "libver": ("v110", "v110")}, "HDF5 1.10")],
)
def test_storage_that_cannot_be_rewritten_is_kept_and_named(command, tmp_path, storage, named):
    trip = round_trip(command, write_series(tmp_path / "run", **storage))
    assert named in trip.warnings
    assert (trip.restored / "run.h5").read_bytes() == (trip.original / "run.h5").read_bytes()


@pytest.mark.parametrize("spoil", ["value", "attribute", "point", "tail"])
def test_verify_notices_any_other_original(command, tmp_path, spoil):
    trip = round_trip(command, write_series(tmp_path / "run", chunks=(16, 2)))
    command("verify", trip.archive, "--against", trip.restored)
    with h5py.File(trip.original / "run.h5", "r+") as file:
        if spoil == "value":
            file["fields/u4"][77, 2] += 0.01
        elif spoil == "attribute":
            file["fields/u4"].attrs.modify("partition", [0, 9])
        elif spoil == "point":
            file["mesh/0/points"][5, 0] += 1e-12
    with open(trip.original / "run.h5", "ab") as file:
        file.write(b"\0" if spoil == "tail" else b"")
    trip.assert_fails_to_verify()


def test_part_of_a_file_comes_back_as_vtk(command, tmp_path):
    trip = round_trip(command, write_series(tmp_path / "run"))
    folder = trip.restore("some", "--steps", "2:3")
    assert files_in(folder) == ["run.pvd", "run_002.vtu", "run_003.vtu"]
    assert_bounded(pv.read(folder / "run_003.vtu")["u"], flow(POINTS, 3))
    assert len(files_in(trip.restore("series", "--layout", "series"))) == STEPS + 1
    assert files_in(trip.restore("only", "--only", "run.xdmf")) == ["run.h5", "run.xdmf"]


def test_parts_of_one_file_merge(command, tmp_path):
    folder = write_series(tmp_path / "run", repeats_mesh=True)
    assert changed_datasets(folder, merged_trip(command, folder, ["0:2", "3:"]), "run.h5") == STEPS


def test_a_run_that_was_killed_loses_nothing(command, tmp_path):
    folder = write_series(tmp_path / "run")
    with h5py.File(folder / "run.h5", "r+") as file:
        del file["fields/u5"], file["latest"]
    trip = round_trip(command, folder)
    assert "fields/u5" in trip.warnings
    assert changed_datasets(folder, trip.restored, "run.h5") == STEPS - 1
    whole = (folder / "run.h5").read_bytes()
    (folder / "run.h5").write_bytes(whole[: len(whole) // 2])
    trip = round_trip(command, folder)
    assert "byte for byte" in trip.warnings
    assert (trip.restored / "run.h5").read_bytes() == whole[: len(whole) // 2]


def test_steps_along_the_first_axis_and_mixed_cells(command, tmp_path):
    folder = tmp_path / "run"
    folder.mkdir()
    mixed = np.insert(CELLS + 1, 0, 6, axis=1).ravel()
    with h5py.File(folder / "run.h5", "w") as file:
        file["mixed"] = mixed
        file["x"], file["y"], file["z"] = POINTS.T
        # The index lists all but the last row.
        values = [pressure(POINTS, step) for step in range(STEPS + 1)]
        file.create_dataset("fields/p", data=values, chunks=(4, 50), compression="gzip")
    count = len(POINTS)
    mesh = (
        f'<Topology Type="Mixed" BaseOffset="1">{item("/mixed", mixed.shape)}</Topology>'
        f'<Geometry Type="X_Y_Z">{"".join(item(f"/{axis}", [count]) for axis in "xyz")}</Geometry>'
    )
    included = '<xi:include xmlns:xi="http://www.w3.org/2001/XInclude" xpointer="element(/1/1/1/1/{})"/>'
    rows = [item(f"/fields/p|{step} 0:1 1:1 {count}:{STEPS} {count}", [count]) for step in range(STEPS)]
    meshes = [mesh] + [included.format(2) + included.format(3)] * (STEPS - 1)
    grids = [f'{own}<Attribute Name="p">{row}</Attribute>' for own, row in zip(meshes, rows, strict=True)]
    write_index(folder / "run.xdmf", grids)
    trip = round_trip(command, folder)
    assert changed_datasets(folder, trip.restored, "run.h5") == 1
    with h5py.File(trip.restored / "run.h5") as file:
        np.testing.assert_array_equal(file["fields/p"][STEPS], values[STEPS])
    mesh = pv.read(trip.restore("series", "--layout", "series") / "run_004.vtu")
    np.testing.assert_array_equal(mesh.cells_dict[pv.CellType.TETRA], CELLS)
    assert_bounded(mesh["p"], pressure(POINTS, 4))


def test_a_file_for_each_step_and_rank_is_one_track(command, tmp_path):
    folder = tmp_path / "run"
    folder.mkdir()
    for step in range(STEPS):
        pieces = []
        for rank in range(2):
            name = f"flow_{step}_{rank}.h5"
            with h5py.File(folder / name, "w") as file:
                points = POINTS + np.array([rank, 0, 0])
                file["m/points"], file["m/cells"], file["fields/p"] = points, CELLS, pressure(points, step)
            values = item("/fields/p", [len(POINTS)], name)
            pieces.append(f'<Grid>{mesh_markup("/m", name)}<Attribute Name="p">{values}</Attribute></Grid>')
        grid = f'<Grid GridType="Collection"><Time Value="{step}"/>{"".join(pieces)}</Grid>'
        (folder / f"flow_{10 * step:04}.xmf").write_text(f"<Xdmf><Domain>{grid}</Domain></Xdmf>")
    trip = round_trip(command, folder)
    archive = nrf.open(trip.archive)
    assert list(archive.steps) == [10 * step for step in range(STEPS)]
    points = np.concatenate([POINTS, POINTS + np.array([1, 0, 0])])
    assert_bounded(archive["p"][2], pressure(points, 2))
    assert trip.summary["bytes"]["attachments"] < 4000


def write_function(group, degree, evaluate, is_continuous=True):
    """With its degrees of freedom and its cells in a random order."""
    random = np.random.default_rng(degree)
    between = [[(0, 1, 2, 3)], [(corner,) for corner in range(4)]][min(degree, 1)] + UFC_EDGES * (degree == 2)
    nodes = {}
    for (index, cell), corners in itertools.product(enumerate(CELLS), between):
        nodes.setdefault((0 if is_continuous else index, *cell[list(corners)]), len(nodes))
    positions = np.array([POINTS[list(key[1:])].mean(axis=0) for key in nodes])
    order = random.permutation(len(CELLS))
    rows = [[nodes[(0 if is_continuous else at, *CELLS[at, list(own)])] for own in between] for at in order]
    components = evaluate(positions, 0).size // len(positions)
    dofs = random.permutation(len(nodes) * components).reshape(-1, components)
    group["cell_dofs"] = dofs[rows].transpose(0, 2, 1).ravel().astype("i4")
    group["x_cell_dofs"] = np.arange(len(CELLS) + 1, dtype="u8") * len(between) * components
    group["cells"] = order.astype("u8")
    family = "Lagrange" if is_continuous else "Discontinuous Lagrange"
    group.attrs["signature"] = np.bytes_(f"FiniteElement('{family}', tetrahedron, {degree})")
    for step in range(STEPS):
        vector = np.empty(dofs.size)
        vector[dofs] = evaluate(positions, step).reshape(dofs.shape)
        group.create_dataset(f"vector_{step}", data=vector).attrs["timestamp"] = 100.0 * (step + 1)


def write_vampy(folder, degree, is_continuous=True):
    folder.mkdir()
    with h5py.File(folder / "mesh.h5", "w") as file:
        file["mesh/coordinates"], file["mesh/topology"] = POINTS, CELLS
        file["mesh/cell_indices"] = np.arange(len(CELLS))
        file["mesh/topology"].attrs["celltype"] = np.bytes_("tetrahedron")
    with h5py.File(folder / "u.h5", "w") as velocities, h5py.File(folder / "p.h5", "w") as pressures:
        write_function(velocities.create_group("velocity"), degree, flow, is_continuous)
        write_function(pressures.create_group("pressure"), 1, pressure)
    return folder


@pytest.mark.parametrize(("degree", "is_continuous"), [(1, True), (2, True), (0, False), (1, False)])
def test_degrees_of_freedom_are_coded_at_their_positions(command, tmp_path, degree, is_continuous):
    trip = round_trip(command, write_vampy(tmp_path / "run", degree, is_continuous))
    assert trip.warnings == ""
    assert changed_datasets(trip.original, trip.restored, "u.h5", lambda path: "vector" in path) == STEPS
    meshes = map(pv.read, trip.restore("series", "--layout", "series").glob("*_300.vtu"))
    [mesh] = [mesh for mesh in meshes if "velocity" in mesh.array_names]
    positions = mesh.points if degree else mesh.cell_centers().points
    assert_bounded(mesh["velocity"], flow(np.array(positions), 2))
    assert np.abs(mesh.compute_cell_sizes()["Volume"]).sum() == pytest.approx(1)


def test_velocity_and_pressure_in_two_files_make_one_track(command, tmp_path):
    trip = round_trip(command, write_vampy(tmp_path / "run", 1))
    command("probe", trip.archive, "--point", "0.5,0.5,0.5", "--fields", "pressure", "-o", tmp_path / "a.csv")
    probed = (tmp_path / "a.csv").read_text()
    assert float(probed.splitlines()[1].split(",")[-1]) == pytest.approx(pressure(np.full((1, 3), 0.5), 0)[0], abs=0.1)
    assert [track["name"] for track in json.loads(command("info", trip.archive, "--json"))["tracks"]] == ["p+u"]


def dataset_at(kind, step):
    mesh = {
        "hexahedra": block,
        "polyhedra": lambda: pv.merge([pv.examples.cells.Polyhedron(), block().translate([3, 0, 0])]),
        "surface": lambda: pv.Sphere() + pv.Line(resolution=5),
        "remeshed": lambda: block(4 + step // 2),
        "remeshed surface": lambda: pv.Sphere(theta_resolution=10 + step),
        "image": lambda: pv.ImageData(dimensions=(7, 6, 5), spacing=(0.1, 0.2, 0.3), origin=(1, 2, 3)),
    }[kind]()
    mesh.clear_data()
    mesh.point_data["u"] = flow(np.array(mesh.points, float), step)
    mesh.cell_data["p"] = pressure(np.array(mesh.cell_centers().points, float), step)
    return mesh


def write_vtkhdf(path, make, output_type, steps=STEPS):
    """Through VTK's own writer, which asks a source for each step."""
    pipeline = vtk.vtkStreamingDemandDrivenPipeline

    class Source(VTKPythonAlgorithmBase):
        def RequestInformation(self, _request, _inputs, outputs):
            outputs.GetInformationObject(0).Set(pipeline.TIME_STEPS(), list(range(steps)), steps)
            outputs.GetInformationObject(0).Set(pipeline.TIME_RANGE(), [0, steps - 1], 2)
            return 1

        def RequestData(self, _request, _inputs, outputs):
            request = outputs.GetInformationObject(0)
            request.Get(vtk.vtkDataObject.DATA_OBJECT()).ShallowCopy(
                make(int(request.Get(pipeline.UPDATE_TIME_STEP())))
            )
            return 1

    source = Source(nInputPorts=0, nOutputPorts=1, outputType=output_type)
    writer = vtk.vtkHDFWriter(file_name=str(path), write_all_time_steps=True, chunk_size=100)
    writer.SetInputConnection(source.GetOutputPort())
    path.parent.mkdir()
    assert writer.Write()


def is_vtk_field(path):
    return path.endswith(("Data/u", "Data/p"))


@pytest.mark.parametrize("kind", ["hexahedra", "polyhedra", "surface", "remeshed", "remeshed surface"])
@pytest.mark.parametrize("partitions", [1, 2])
def test_vtkhdf_with_steps_and_partitions(command, tmp_path, kind, partitions):
    def make(step):
        pieces = [dataset_at(kind, step + rank).translate([9 * rank, 0, 0]) for rank in range(partitions)]
        return pieces[0] if partitions == 1 else pv.PartitionedDataSet(pieces)

    write_vtkhdf(tmp_path / "run" / "a.vtkhdf", make, make(0).GetClassName())
    trip = round_trip(command, tmp_path / "run")
    assert trip.warnings == ""
    assert changed_datasets(trip.original, trip.restored, "a.vtkhdf", is_vtk_field) == 2
    [ours] = map(pv.read, trip.restore("one", "--steps", "4:4").glob("*.vt[up]"))
    pieces = [dataset_at(kind, 4 + rank) for rank in range(partitions)]
    assert_bounded(ours["u"], np.concatenate([piece["u"] for piece in pieces]))
    assert_bounded(np.sort(ours["p"]), np.sort(np.concatenate([piece["p"] for piece in pieces])))
    assert ours.volume == pytest.approx(sum(piece.volume for piece in pieces), rel=1e-4)


def test_vtkhdf_blocks_keep_their_assembly(command, tmp_path):
    def make(step):
        return pv.MultiBlock({"lumen": dataset_at("hexahedra", step), "a wall": dataset_at("surface", step)})

    write_vtkhdf(tmp_path / "run" / "a.vtkhdf", make, "vtkMultiBlockDataSet")
    trip = round_trip(command, tmp_path / "run")
    assert changed_datasets(trip.original, trip.restored, "a.vtkhdf", is_vtk_field) == 4
    assert pv.read(trip.restored / "a.vtkhdf").keys() == ["lumen", "a wall"]


def test_a_vtkhdf_image(command, tmp_path):
    (tmp_path / "run").mkdir()
    image = dataset_at("image", 0)
    with h5py.File(tmp_path / "run" / "a.hdf", "w") as file:
        root = file.create_group("VTKHDF")
        root.attrs.update(Version=[1, 0], Type=np.bytes_("ImageData"), WholeExtent=image.extent)
        root.attrs.update(Origin=image.origin, Spacing=image.spacing, Direction=np.eye(3).ravel())
        root["PointData/u"] = image["u"].reshape(5, 6, 7, 3)
        root["CellData/p"] = image["p"].reshape(4, 5, 6)
    trip = round_trip(command, tmp_path / "run")
    ours = pv.read(trip.restore("series", "--layout", "series") / "a_000.vti")
    theirs = pv.read(trip.restored / "a.hdf")
    np.testing.assert_array_equal(ours.points, theirs.points)
    np.testing.assert_array_equal(ours["p"], theirs["p"])
    assert_bounded(theirs["u"], image["u"])


def test_vtkhdf_that_starts_with_no_points(command, tmp_path):
    def make(step):
        return dataset_at("surface", step) if step else pv.PolyData()

    write_vtkhdf(tmp_path / "run" / "a.vtkhdf", make, "vtkPolyData", steps=3)
    trip = round_trip(command, tmp_path / "run", "--bound", "0")
    assert changed_datasets(trip.original, trip.restored, "a.vtkhdf", is_vtk_field) == 0
