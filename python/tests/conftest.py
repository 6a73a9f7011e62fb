import os
import subprocess
from pathlib import Path

import nrf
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
