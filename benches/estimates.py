"""Sets `nrf estimate` beside what `nrf compress` really does.

    estimates.py INPUT [--bound B]... [--derived]

`--derived` also works WSS, vorticity, Q and acceleration out with VTK, on the whole mesh, from the
restored velocity and from the exact one. That takes a velocity on points.
"""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import common
import nrf
import numpy as np
from common import Floats

QUANTITIES = ["wss", "vorticity", "q", "acceleration"]
#: Gradients are worked out at one step in this many.
STRIDE = 7


def open_volume(archive: Path) -> tuple[nrf.Archive, str]:
    """The track with the most points, and the label of its velocity."""
    track = max(nrf.info(archive)["tracks"], key=lambda own: own["points"])
    on_points = (field for field in track["fields"] if field["place"] == "point")
    label = next(field["label"] for field in on_points if field["name"].lower() in ("velocity", "u"))
    return nrf.open(archive, track=track["name"]), label


def quantities(volume: nrf.Archive, label: str) -> dict[str, Floats]:
    velocity = np.asarray(volume[label][:], float)
    mesh = volume.to_pyvista(0, [])
    is_still = np.abs(velocity).sum(axis=(0, 2)) == 0
    surface = mesh.extract_surface(algorithm=None).compute_normals(point_normals=False)
    surface["still"] = is_still[surface["vtkOriginalPointIds"]].astype(float)
    on_wall = surface.point_data_to_cell_data()["still"] == 1
    normals, behind = surface["Normals"][on_wall], surface["vtkOriginalCellIds"][on_wall]

    def gradient(step: Floats) -> Floats:
        from vtkmodules.vtkFiltersGeneral import vtkCellDerivatives

        mesh.point_data.set_vectors(step, "u")
        derivatives = vtkCellDerivatives()
        derivatives.SetInputData(mesh)
        derivatives.Update()
        return np.array(derivatives.GetOutput().GetCellData().GetTensors()).reshape(-1, 3, 3)

    gradients = np.array([gradient(step) for step in velocity[::STRIDE]])
    transposed = gradients.swapaxes(-1, -2)
    traction = np.einsum("tcij,cj->tci", (gradients + transposed)[:, behind], normals)
    return {
        "wss": traction - normals * (traction * normals).sum(axis=-1, keepdims=True),
        "vorticity": gradients - transposed,
        "q": (gradients * transposed).sum(axis=(-1, -2)),
        "acceleration": np.diff(velocity, axis=0),
    }


def derived_cells(row: dict[str, Any], archive: Path, exact: dict[str, Floats]) -> Iterator[str]:
    restored = quantities(*open_volume(archive))
    for name in QUANTITIES:
        measured = np.linalg.norm(restored[name] - exact[name]) / np.linalg.norm(exact[name])
        yield f"{100 * measured:.2g}% ({100 * row['derived'][name]:.2g}%)"


def rows(options: argparse.Namespace, scratch: Path) -> Iterator[list[object]]:
    def compress(*bounds: str) -> common.Run:
        flags = [f"--bound={bound}" for bound in bounds]
        return common.nrf("compress", options.input, "-o", scratch / "a.nrf", "--force", "--json", *flags)

    exact = {}
    if options.derived:
        compress("0")
        exact = quantities(*open_volume(scratch / "a.nrf"))
    estimate = common.nrf("estimate", options.input, "--json", *(f"--bound={bound}" for bound in options.bound))
    for row in estimate.json()["rows"]:
        real = compress(*row["bound"].split())
        size = real.json()["bytes"]["total"]
        cells = [row["bound"], size, f"{row['bytes'] / size - 1:+.0%}", f"{real.seconds:.1f} ({row['seconds']:.1f})"]
        cells.append(f"{estimate.seconds:.1f}")
        yield cells + (list(derived_cells(row, scratch / "a.nrf", exact)) if exact else [])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("input", type=Path)
    parser.add_argument("--bound", action="append", default=[])
    parser.add_argument("--derived", action="store_true")
    options = parser.parse_args()
    heading = ["bound", "bytes", "estimate is off by", "compress, s (estimated)", "estimate, s"]
    with tempfile.TemporaryDirectory() as scratch:
        common.print_table(heading + QUANTITIES * options.derived, rows(options, Path(scratch)))


if __name__ == "__main__":
    main()
