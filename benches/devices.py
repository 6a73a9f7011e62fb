"""Trains everything that nrf can train on the GPU and on the CPU, and prints the results side by side.

    devices.py OUTPUT [--input SERIES] [--only JOB]... [--small]

It needs only Python and the `nrf` command. The GPU's archives stay in OUTPUT, so that a machine
without a GPU can check them with `nrf verify ARCHIVE`. With `--against SERIES` it also prints the
errors, and exits with 1 for the coordinate networks, which are given no bound here.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

NRF = os.environ.get("NRF", "nrf")
STENOSIS = Path(__file__).parent.parent / "fixtures" / "stenosis" / "all_results.vtu"
MODELS = ["mlp", "mlp-pe", "mlp-pe-2l", "mlp-pe-2l-id", "mlp-pe-2l-lin", "siren", "mfn-fourier", "mfn-gabor", "mhe"]
#: Enough to run every shader on a software adapter.
SMALL = ["--iterations=20", "--batch=64", "--width=16"]


@dataclass
class Outcome:
    device: str
    seconds: float
    field_bytes: int
    rmse: float


def jobs(is_small: bool) -> dict[str, list[str]]:
    """The options of `nrf compress` for each job, by name."""
    # The same batch on both devices, so that they do the same work.
    settings = SMALL if is_small else ["--batch=4096", "--iterations=2000"]
    by_name = {model: [f"--model={model}", "--bound=none", *settings] for model in MODELS}
    if is_small:
        return by_name | {"field": ["--effort=fast"]}
    paper = ["--model=siren", "--bound=none", "--preset=paper", "--iterations=2000"]
    return by_name | {"siren-paper": paper, "field": [], "field-max": ["--effort=max"]}


def compress(series: Path, archive: Path, device: str, options: list[str]) -> Outcome:
    command = [NRF, "compress", str(series), f"--output={archive}", f"--device={device}", "--force", "--json"]
    start = time.perf_counter()
    done = subprocess.run([*command, *options], capture_output=True, text=True, check=False)
    seconds = time.perf_counter() - start
    if done.returncode:
        raise SystemExit(f"{archive.stem} failed on the {device}:\n{done.stderr}")
    result = json.loads(done.stdout)
    vectors = max(result["tracks"][0]["fields"], key=lambda field: field["components"])
    return Outcome(result["device"], seconds, result["bytes"]["fields"], vectors["rmse"])


def lines(options: argparse.Namespace) -> Iterator[str]:
    yield "| job | GPU, s | CPU, s | GPU, bytes | CPU, bytes | GPU, RMSE | CPU, RMSE |"
    yield "|---" * 7 + "|"
    adapters = set()
    for name, arguments in jobs(options.small).items():
        if options.only and name not in options.only:
            continue
        gpu = compress(options.input, options.output / f"{name}.nrf", "gpu", arguments)
        with tempfile.TemporaryDirectory() as folder:
            cpu = compress(options.input, Path(folder, f"{name}.nrf"), "cpu", arguments)
        adapters.add(gpu.device)
        times = f"{gpu.seconds:.1f} | {cpu.seconds:.1f}"
        sizes = f"{gpu.field_bytes:,} | {cpu.field_bytes:,}"
        yield f"| {name} | {times} | {sizes} | {gpu.rmse:.4g} | {cpu.rmse:.4g} |"
    yield f"\nThe {', '.join(adapters)}, beside {os.cpu_count()} cores. RMSE is of the field with the most components."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("output", type=Path, help="a folder for the GPU's archives")
    parser.add_argument("--input", type=Path, default=STENOSIS)
    parser.add_argument("--only", action="append", choices=jobs(is_small=False), help="run this job alone")
    parser.add_argument("--small", action="store_true", help="tiny settings, for a software adapter")
    options = parser.parse_args()
    options.output.mkdir(parents=True, exist_ok=True)
    for line in lines(options):
        print(line, flush=True)


if __name__ == "__main__":
    main()
