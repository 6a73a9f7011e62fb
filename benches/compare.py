"""nrf beside SZ3, SPERR and ZFP on any series: sizes, times, peak memory, and whether bounds hold.

    compare.py SERIES [--tier BOUNDS]... [--effort E]... [--codec C]... [--plot FILE] [--vtk-write]

A tier is `0.1%` or `Pressure=133.3,Velocity=0.5`. The peers get the fields as single precision in
memory, so add the time that VTK takes to read them. nrf's times are from files to file.
"""

import argparse
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyvista as pv
from common import Field, data_files, load_fields, nrf, print_table, run
from matplotlib.figure import Figure
from peers import CODECS

Sizes = dict[str, list[int]]


def stage(field: Field, tier: str, path: Path) -> None:
    """A peer takes one absolute bound, so for a relative one each step is divided by its own."""
    bounds = dict(part.rpartition("=")[::2] for part in tier.split(","))
    bound = bounds.get(field.name, bounds.get("", "0.1%"))
    steps = field.steps
    if bound.endswith("%"):
        steps = [step / (np.ptp(step, axis=0).max() * float(bound[:-1]) / 100 or 1) for step in steps]
    values = np.stack(steps).T.astype(np.float32)
    np.savez(path, values=values, positions=field.positions, bound=1.0 if bound.endswith("%") else float(bound))


def rows(options: argparse.Namespace, fields: list[Field], scratch: Path, sizes: Sizes) -> Iterator[list[object]]:
    archive = scratch / "a.nrf"
    for tier in options.tier:
        staged = [scratch / f"{index}.npz" for index in range(len(fields))]
        for field, path in zip(fields, staged, strict=True):
            stage(field, tier, path)
        for codec in options.codec:
            done = run(sys.executable, Path(__file__).with_name("peers.py"), codec, *staged)
            size, encode, decode = (sum(part[key] for part in done.json()) for key in ("bytes", "encode", "decode"))
            worst = max(part["worst"] for part in done.json())
            sizes[codec].append(size)
            yield [
                tier,
                codec,
                size,
                "",
                f"{encode:.2f}",
                f"{decode:.2f}",
                f"{done.peak_megabytes:.0f}",
                f"{worst:.3f}",
            ]
        for effort in options.effort:
            bounds = [f"--bound={bound}" for bound in tier.split(",")]
            done = nrf("compress", options.series, "-o", archive, "--force", "--json", "--effort", effort, *bounds)
            size, decoded = done.json()["bytes"]["fields"], nrf("verify", archive)
            nearest = nrf("verify", archive, "--json", "--against", options.series).json()["against"]["fields"][0]
            worst = nearest["error"] / (nearest["bound"] or 1)
            sizes[f"nrf {effort}"].append(size)
            ratio = f"{sizes[options.codec[0]][-1] / size:.2f}"
            times = [f"{done.seconds:.2f}", f"{decoded.seconds:.2f}"]
            yield [tier, f"nrf {effort}", size, ratio, *times, f"{done.peak_megabytes:.0f}", f"{worst:.3f}"]


def plot(tiers: list[str], sizes: Sizes, title: str, path: Path) -> None:
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for name, column in sorted(sizes.items(), key=lambda item: -item[1][0]):
        style = "o-" if name.startswith("nrf") else "s--"
        axes.semilogy([tier.replace(",", "\n") for tier in tiers], np.array(column) / 1e6, style, label=name)
    axes.set(xlabel="guaranteed bound", ylabel="MB, without the mesh", title=title)
    axes.yaxis.set_major_formatter("{x:g}")
    axes.grid(which="both", alpha=0.2)
    axes.legend(ncols=2)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("series", type=Path)
    parser.add_argument("--tier", action="append")
    parser.add_argument("--effort", action="append", choices=["fast", "default", "max"])
    parser.add_argument("--codec", action="append", choices=list(CODECS))
    parser.add_argument("--plot", type=Path, help="draw size against bound")
    parser.add_argument("--vtk-write", action="store_true", help="also time VTK writing the files, and nrf decompress")
    options = parser.parse_args()
    options.tier = options.tier or ["1%", "0.1%", "0.01%"]
    options.effort = options.effort or ["default"]
    options.codec = options.codec or list(CODECS)

    fields, files = load_fields(options.series), data_files(options.series)
    start = time.perf_counter()
    for path in files:
        pv.read(path)
    print(f"VTK reads {len(files)} file(s) in {time.perf_counter() - start:.2f} s\n")
    sizes: Sizes = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        heading = ["bound", "codec", "bytes", f"{options.codec[0]} ÷ nrf", "encode s", "decode s", "peak MB"]
        print_table([*heading, "worst ÷ bound"], rows(options, fields, scratch, sizes))
        if options.vtk_write:
            seconds = 0.0
            for path in files:
                mesh, start = pv.read(path), time.perf_counter()
                mesh.save(scratch / f"copy{path.suffix}")
                seconds += time.perf_counter() - start
            restored = nrf("decompress", scratch / "a.nrf", "-o", scratch / "back")
            print(f"\nVTK writes them in {seconds:.2f} s; nrf decompress takes {restored.seconds:.2f} s")
    if options.plot:
        plot(options.tier, sizes, options.series.name, options.plot)


if __name__ == "__main__":
    main()
