"""EnSight Gold, checked with VTK's reader."""

import json
import os
import shutil
from dataclasses import dataclass

import numpy as np
import pytest
import pyvista as pv
from native import assert_bounded, block, files_in, flow, merged_trip, pressure, round_trip

STEPS = 4
BLOCK = block()
HEXAHEDRA = BLOCK.cells_dict[pv.CellType.HEXAHEDRON]
FACES = [(0, 3, 2, 1), (4, 5, 6, 7), (0, 1, 5, 4), (1, 2, 6, 5), (2, 3, 7, 6), (3, 0, 4, 7)]
#: The first is a polyhedron, and the second is cut in two.
WEDGES = HEXAHEDRA[1][[[0, 1, 2, 4, 5, 6], [0, 2, 3, 4, 6, 7]]]
CELL_COUNTS = {"nfaced": 1, "penta6": 2, "hexa8": len(HEXAHEDRA) - 2}
WALL = pv.Plane(i_resolution=9, j_resolution=9)
GRID = pv.ImageData(dimensions=(4, 5, 6), spacing=(0.1, 0.2, 0.3))


@dataclass
class Style:
    #: Of binary numbers. None for ascii.
    order: str | None = None
    is_one_file: bool = False
    moves: bool = False
    newline: str = "\n"

    def lines(self, *texts):
        return b"".join(
            text.encode().ljust(80, b"\0") if self.order else (text + self.newline).encode() for text in texts
        )

    def integers(self, values):
        if self.order:
            return np.asarray(values).astype(f"{self.order}i4").tobytes()
        rows = np.reshape(values, (len(values), -1))
        return self.lines(*("".join(f"{value:10}" for value in row) for row in rows))

    def floats(self, values):
        columns = np.transpose(values).ravel()
        if self.order:
            return columns.astype(f"{self.order}f4").tobytes()
        return self.lines(*(f"{value:12.5e}" for value in columns))

    def part(self, number):
        return self.lines("part") + self.integers([number])

    def points(self, step):
        return [np.array(mesh.points, float) * (1 + step / 8 * self.moves) for mesh in (BLOCK, WALL, GRID)]

    def geometry(self, step):
        volume, wall, grid = self.points(step)

        def listed(name, points):
            count = len(points)
            numbers = self.integers([count]) + self.integers(np.arange(count) + 7)
            return self.lines(name, "coordinates") + numbers + self.floats(points)

        def elements(name, count, *lists):
            return self.lines(name) + b"".join(map(self.integers, [[count], *lists]))

        return b"".join(
            [
                self.lines("a geometry", "", "node id given", "element id off"),
                self.part(1) + listed("the/volume", volume),
                elements("nfaced", 1, [6], [4] * 6, HEXAHEDRA[0][np.array(FACES)] + 1),
                elements("penta6", 2, WEDGES + 1),
                elements("hexa8", len(HEXAHEDRA) - 2, HEXAHEDRA[2:] + 1),
                self.part(2) + listed("wall", wall),
                elements("nsided", WALL.n_cells, [4] * WALL.n_cells, WALL.regular_faces + 1),
                self.part(3) + self.lines("grid", "block") + self.integers([GRID.dimensions]) + self.floats(grid),
            ]
        )

    def velocity(self, step):
        sections = zip([1, 2, 3], ["coordinates", "coordinates", "block"], self.points(0), strict=True)
        parts = (
            self.part(number) + self.lines(kind) + self.floats(flow(points, step)) for number, kind, points in sections
        )
        return self.lines("velocity") + b"".join(parts)

    def pressure(self, step):
        values = np.split(pressure(self.points(0)[0], step), np.cumsum(list(CELL_COUNTS.values())))
        blocks = (self.lines(name) + self.floats(own) for name, own in zip(CELL_COUNTS, values, strict=False))
        return self.lines("pressure") + self.part(1) + b"".join(blocks)

    def write(self, folder, name, make, opening=b""):
        """Returns what the case file says of it."""
        if not self.is_one_file:
            for step in range(STEPS):
                (folder / f"{name}{5 * step:03}").write_bytes(opening + make(step))
            return "1", f"{name}***"
        steps = (self.lines("BEGIN TIME STEP") + make(step) + self.lines("END TIME STEP") for step in range(STEPS))
        (folder / name).write_bytes(opening + b"".join(steps))
        return "1 1", name


def write_case(folder, style):
    folder.mkdir()
    opening = style.lines("C Binary") if style.order else b""
    if style.moves:
        model = " ".join(style.write(folder, "geo", style.geometry, opening))
    else:
        (folder / (model := "geo")).write_bytes(opening + style.geometry(0))
    velocity = "{} u {}".format(*style.write(folder, "u", style.velocity))
    pressure = "{} p {}".format(*style.write(folder, "p", style.pressure))
    (folder / "run.case").write_text(
        f"FORMAT\ntype: ensight gold\nGEOMETRY\nmodel: {model}\n"
        f"VARIABLE\nvector per node: {velocity}\nscalar per element: {pressure}\n"
        f"TIME\ntime set: 1\nnumber of steps: {STEPS}\nfilename start number: 0\nfilename increment: 5\n"
        "time values: 0 0.25\n0.5 0.75\n" + f"FILE\nfile set: 1\nnumber of steps: {STEPS}\n" * style.is_one_file
    )
    return folder


STYLES = [
    Style(),
    Style(newline="\r\n"),
    Style(moves=True, is_one_file=True),
    Style("<"),
    Style(">"),
    Style("<", moves=True),
    Style("<", moves=True, is_one_file=True),
]


def read_with_vtk(folder):
    reader = pv.EnSightReader(str(folder / "run.case"))
    reader.set_active_time_value(0.5)
    return list(reader.read())


@pytest.mark.parametrize("style", STYLES, ids=str)
def test_exact_values_give_the_same_files(command, tmp_path, style):
    trip = round_trip(command, write_case(tmp_path / "run", style), "--bound", "0")
    assert trip.warnings == ""
    for name in files_in(trip.original):
        assert (trip.restored / name).read_bytes() == (trip.original / name).read_bytes(), name


@pytest.mark.parametrize("style", STYLES, ids=str)
def test_vtk_reads_the_same_parts_from_both_layouts(command, tmp_path, style):
    trip = round_trip(command, write_case(tmp_path / "run", style))
    series = trip.restore("series", "--layout", "series") / "run"
    ours = [pv.read(series / name) for name in ("the_volume_010.vtu", "wall_010.vtp", "grid_010.vts")]
    for original, restored, converted in zip(
        read_with_vtk(trip.original), read_with_vtk(trip.restored), ours, strict=True
    ):
        assert not np.array_equal(restored["u"], original["u"])
        for mesh in (restored, converted):
            np.testing.assert_array_equal(mesh.points.astype("f4"), original.points)
            for name in original.array_names:
                assert_bounded(mesh[name], original[name])
            for size in ("Area", "Volume"):
                sizes = [own.compute_cell_sizes()[size] for own in (mesh, original)]
                np.testing.assert_allclose(*sizes, rtol=1e-4)


@pytest.mark.parametrize("style", [STYLES[0], STYLES[-1]], ids=str)
def test_parts_of_a_case_merge(command, tmp_path, style):
    folder = write_case(tmp_path / "run", style)
    restored = merged_trip(command, folder, [":5", "6:"])
    assert_bounded(read_with_vtk(restored)[0]["u"], read_with_vtk(folder)[0]["u"])


@pytest.mark.parametrize("style", [Style(), Style("<", moves=True)], ids=str)
def test_a_case_is_appended_step_by_step_and_shrunk(command, tmp_path, style):
    whole = write_case(tmp_path / "whole", style)
    running = shutil.copytree(whole, tmp_path / "running")
    for steps in [":0", "5:10", ":"]:
        result = json.loads(
            command("compress", running, "-o", tmp_path / "a.nrf", "--append", "--steps", steps, "--json")
        )
        for path in result["append"]["deletable"]:
            os.remove(path)
    assert len(files_in(running)) < len(files_in(whole))
    command("compress", tmp_path / "a.nrf", "-o", tmp_path / "b.nrf", "--bound", "2%")
    for name in "ab":
        command("verify", tmp_path / f"{name}.nrf", "--against", whole)
        command("decompress", tmp_path / f"{name}.nrf", "-o", tmp_path / name)
        assert files_in(tmp_path / name) == files_in(whole)


def test_what_is_cut_off_missing_or_undefined_is_kept_and_named(command, tmp_path):
    style = Style("<")
    folder = write_case(tmp_path / "run", style)
    (folder / "p015").unlink()
    (folder / "u015").write_bytes((folder / "u015").read_bytes()[:999])
    undefined = style.lines("hexa8 undef") + style.floats([-1e34])
    (folder / "p010").write_bytes((folder / "p010").read_bytes().replace(style.lines("hexa8"), undefined))
    trip = round_trip(command, folder)
    for words in ("such as p015", "u015: it is cut off", "p is undefined in places"):
        assert words in trip.warnings
    for name in ("u015", "p010"):
        assert (trip.restored / name).read_bytes() == (folder / name).read_bytes()


@pytest.mark.parametrize(("lost", "is_cut_off"), [(1, False), (2, True), (6, True)])
def test_a_number_that_is_cut_off_is_not_read(command, tmp_path, lost, is_cut_off):
    path = write_case(tmp_path / "run", Style()) / "p015"
    path.write_bytes(path.read_bytes()[:-lost])
    trip = round_trip(command, path.parent)
    assert ("p015: it is cut off" in trip.warnings) == is_cut_off
    assert ((trip.restored / "p015").read_bytes() == path.read_bytes()) == is_cut_off


def test_surfaces_name_the_caps_of_a_report(command, tmp_path):
    style, folder = Style("<"), tmp_path / "run"
    folder.mkdir()
    points = np.array(BLOCK.points, float)
    quads = HEXAHEDRA[:, np.array(FACES)].reshape(-1, 4)
    x, y, z = points[quads].mean(axis=1).T
    surfaces = {"inlet": quads[x == 0], "outlet": quads[x == 1], "wall": quads[np.isin([y, z], [0, 1]).any(axis=0)]}
    geometry = style.lines("C Binary", "", "", "node id off", "element id off")
    for number, (name, cells) in enumerate({"duct": HEXAHEDRA, **surfaces}.items(), 1):
        geometry += style.part(number) + style.lines(name, "coordinates") + style.integers([len(points)])
        geometry += style.floats(points) + style.lines("hexa8" if number == 1 else "quad4")
        geometry += style.integers([len(cells)]) + style.integers(cells + 1)
    (folder / "geo").write_bytes(geometry)
    # No node is at rest, so the flow alone does not show the wall.
    for name, values in {"velocity": np.tile([2.0, 0, 0], (len(points), 1)), "pressure": points[:, 0]}.items():
        heading = style.lines(name) + style.part(1) + style.lines("coordinates")
        (folder / name).write_bytes(heading + style.floats(values))
    variables = "vector per node: velocity velocity\nscalar per node: pressure pressure\n"
    (folder / "run.case").write_text(f"FORMAT\ntype: ensight gold\nGEOMETRY\nmodel: geo\nVARIABLE\n{variables}")
    trip = round_trip(command, folder)
    report = json.loads(command("report", trip.archive, "-o", tmp_path / "a.html", "--json"))
    flows = {cap["name"]: cap["mean_flow"]["value"] for cap in report["caps"]}
    assert flows == pytest.approx({"inlet": -2, "outlet": 2})


def test_a_geometry_with_no_parts_comes_back(command, tmp_path):
    path = write_case(tmp_path / "run", Style()) / "geo"
    path.write_bytes(path.read_bytes().split(b"part")[0])
    assert "has no parts" in round_trip(command, path.parent).warnings
