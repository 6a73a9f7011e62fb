import os
import subprocess
from pathlib import Path

import nrf
import numpy as np
import pytest

ROOT = Path(__file__).parents[2]
STENOSIS = ROOT / "fixtures" / "stenosis"


@pytest.fixture(scope="session")
def command():
    """Runs the nrf command, which NRF names if it is not on the PATH."""

    def run(*arguments):
        words = [os.environ.get("NRF", "nrf"), *map(str, arguments)]
        return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True).stdout

    return run


@pytest.fixture(scope="session")
def stenosis(tmp_path_factory):
    path = tmp_path_factory.mktemp("stenosis") / "a.nrf"
    nrf.compress(path, STENOSIS / "all_results.vtu", bounds={"velocity": 0.1, None: "1%"}, dt=0.005)
    return path


def compress_waves(path, nodes, steps):
    random = np.random.default_rng(1)
    points = random.random((nodes, 3))
    u = np.array([np.sin(9 * points + step / 5) + random.normal(0, 0.01, points.shape) for step in range(steps)], "f4")
    fields = {"u": u, "p": u.sum(axis=2)}
    numbers = 10 * np.arange(steps)
    nrf.compress(path, points=points, fields=fields, steps=numbers, dt=0.01, effort="fast", guides=False)
    return path


@pytest.fixture(scope="session")
def waves(tmp_path_factory):
    """Three windows of `u` and `p`, at the solver steps 0, 10 and on."""
    return compress_waves(tmp_path_factory.mktemp("waves") / "waves.nrf", 3000, 96)


@pytest.fixture(scope="session")
def blocky(tmp_path_factory):
    """The same with nodes enough for several blocks."""
    return compress_waves(tmp_path_factory.mktemp("blocky") / "blocky.nrf", 70_000, 6)
