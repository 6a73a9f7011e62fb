"""Fits every surface in a folder with each network and sampling mix, and prints the errors.

    anatomies.py FOLDER_OR_FILE... [--model M]... [--sampling S]... [--picture FILE] [--SETTING=VALUE]...

Distances are in each file's own units. The picture shows the error of the first fit.
"""

import argparse
import itertools
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyvista as pv
from common import nrf, print_table
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

SAMPLINGS = ["adaptive", *(f"{mix}-{size}" for size in ("large", "small") for mix in ("mss", "sms", "ssm"))]


def draw(archive: Path, original: Path, picture: Path) -> None:
    """The extracted surface from the side, far triangles first, coloured by VTK's distance."""
    nrf("sdf", "mesh", archive, "-o", archive.with_suffix(".vtp"))
    surface = pv.read(archive.with_suffix(".vtp"))
    distances = np.abs(surface.compute_implicit_distance(pv.read(original).triangulate())["implicit_distance"])
    points = surface.points[:, np.argsort(-np.ptp(surface.points, axis=0))]
    triangles = surface.regular_faces[points[surface.regular_faces, 2].mean(1).argsort()]
    figure = Figure(figsize=(8, 3.6), layout="constrained")
    axes = figure.subplots()
    shapes = PolyCollection(points[triangles, :2], array=distances[triangles].mean(1), edgecolor="face", linewidth=0.1)
    shapes.set_clim(0, np.percentile(distances, 99.9))
    axes.add_collection(shapes)
    axes.autoscale()
    axes.set(aspect="equal", title=original.stem, xticks=[], yticks=[], frame_on=False)
    figure.colorbar(shapes, label="distance to the original, in its units", extend="max")
    figure.savefig(picture, dpi=110)


def rows(options: argparse.Namespace, archive: Path) -> Iterator[list[object]]:
    listed = [file for path in options.inputs for file in (sorted(path.iterdir()) if path.is_dir() else [path])]
    surfaces = [file for file in listed if file.suffix.lower() in {".vtp", ".stl", ".vtk", ".vtu"}]
    cases = itertools.product(surfaces, options.model or ["siren", "mfn-gabor", "mhe"], options.sampling or SAMPLINGS)
    for index, (surface, model, sampling) in enumerate(cases):
        choices = ["--model", model, "--sampling", sampling, *options.settings]
        done = nrf("sdf", "fit", surface, "-o", archive, "--force", "--json", *choices)
        errors = [f"{done.json()['error'][key]:.3g}" for key in ("mean", "maximum")]
        yield [surface.stem, model, sampling, *errors, done.json()["bytes"]["total"], f"{done.seconds:.0f}"]
        if index == 0 and options.picture:
            draw(archive, surface, options.picture)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("inputs", type=Path, nargs="+")
    parser.add_argument("--model", action="append")
    parser.add_argument("--sampling", action="append", choices=SAMPLINGS)
    parser.add_argument("--picture", type=Path)
    options, settings = parser.parse_known_args()
    options.settings = settings
    with tempfile.TemporaryDirectory() as folder:
        heading = ["anatomy", "model", "sampling", "mean", "maximum", "bytes", "s"]
        print_table(heading, rows(options, Path(folder, "a.nrf")))


if __name__ == "__main__":
    main()
