"""Trains the nine coordinate networks on one series or grey PNG, and prints the paper's table.

    networks.py INPUT [--plot FILE] [--model M]... [--SETTING=VALUE for nrf compress]...

For a series of linear tetrahedra it also measures the error inside the cells, where the truth is
the original's shape functions: of the network itself there, and of its nodal values interpolated.
"""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

import nrf as library
import numpy as np
from common import Field, Floats, load_fields, nrf, print_table
from matplotlib.figure import Figure

MODELS = ["mlp", "mlp-pe", "mlp-pe-2l", "mlp-pe-2l-id", "mlp-pe-2l-lin", "siren", "mfn-fourier", "mfn-gabor", "mhe"]
INTERIOR_POINTS = 2000


def size(values: Floats) -> Floats:
    """A scalar as it is, and a vector's length."""
    return values[..., 0] if values.shape[-1] == 1 else np.linalg.norm(values, axis=-1)


def rmse(a: Floats, b: Floats) -> str:
    return f"{np.sqrt(np.mean((size(a) - size(b)) ** 2)):.4g}"


def field_errors(archive: library.Archive, field: Field, has_network: bool) -> list[str]:
    original = np.stack(field.steps)
    decoded = archive[field.name][:].reshape(original.shape)
    errors = [rmse(original, decoded), f"{np.abs(original - decoded).max():.4g}"]
    if not (archive.mesh.cell_types == 10).all():
        return [*errors, ""]
    random = np.random.default_rng(0)
    cells = random.choice(archive.mesh.connectivity.reshape(-1, 4), INTERIOR_POINTS)
    weights = random.dirichlet(np.ones(4), INTERIOR_POINTS)[..., None]
    truth, interpolated = ((values[:, cells] * weights).sum(2) for values in (original, decoded))
    direct = "–"
    if has_network:
        points = (archive.mesh.points[cells] * weights).sum(1)
        values = np.stack([archive[field.name].network_at(points, step) for step in range(len(original))])
        direct = rmse(truth, values.reshape(truth.shape))
    return [*errors, f"{direct} / {rmse(truth, interpolated)}"]


def rows(options: argparse.Namespace, fields: list[Field], figure: Figure) -> Iterator[list[object]]:
    axes = figure.subplots()
    axes.set(xlabel="iteration", ylabel="mean squared error, standardised", yscale="log", title=options.input.name)
    for model in options.model or [*MODELS, "field"]:
        with tempfile.TemporaryDirectory() as folder:
            path, log = Path(folder, "a.nrf"), Path(folder, "loss.csv")
            # By name, or a field of whole numbers would be kept exact as ids.
            unbounded = [f"--bound={field.name}=none" for field in fields]
            training = ["--bound=none", *unbounded, "--loss-log", log, *options.settings]
            extra = [f"--bound={bound}" for bound in options.bound] if model == "field" else training
            done = nrf("compress", options.input, "-o", path, "--json", "--model", model, *extra)
            if log.exists():
                axes.plot(*np.loadtxt(log, delimiter=",", skiprows=1).T, label=model)
                axes.legend(ncols=3, fontsize="small")
            summary = done.json()["tracks"][0]["fields"][0]
            archive = library.open(path)
            errors = [cell for field in fields for cell in field_errors(archive, field, model != "field")]
            if not fields:
                errors = [f"{summary.get(key, np.inf):.4g}" for key in ("snr", "psnr", "worst_error")]
            yield [model, *errors, done.json()["bytes"]["fields"], f"{done.seconds:.0f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("input", type=Path)
    parser.add_argument("--model", action="append")
    parser.add_argument("--bound", action="append", default=[], help="for the field model's row")
    parser.add_argument("--plot", type=Path, help="draw the loss curves")
    options, settings = parser.parse_known_args()
    options.settings = settings
    fields = [] if options.input.suffix.lower() == ".png" else load_fields(options.input)
    measures = ("RMSE", "worst", "in cells: network / shape functions")
    columns = [f"{field.name} {measure}" for field in fields for measure in measures] or ["SNR", "PSNR", "worst"]
    figure = Figure(figsize=(7, 4), layout="constrained")
    print_table(["model", *columns, "bytes", "s"], rows(options, fields, figure))
    if options.plot:
        figure.savefig(options.plot, dpi=100)


if __name__ == "__main__":
    main()
