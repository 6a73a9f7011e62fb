"""The `nrf` command."""

import signal
import sys
from pathlib import Path

from . import _nrf


def main() -> None:
    # The command cleans up after Ctrl-C by itself, and then dies of it.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    plugin = Path(__file__).with_name("paraview") / "nrf_reader.py"
    sys.exit(_nrf.main(["nrf", *sys.argv[1:]], plugin))


if __name__ == "__main__":
    main()
