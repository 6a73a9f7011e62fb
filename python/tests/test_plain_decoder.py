import subprocess
import sys

from conftest import ROOT


def test_the_decoder_written_from_the_spec_gives_the_golden_hashes():
    golden = ROOT / "fixtures" / "golden"
    command = [sys.executable, ROOT / "spec" / "decode.py", *golden.glob("*.nrf")]
    printed = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    assert sorted(printed.splitlines()) == sorted((golden / "hashes.txt").read_text().splitlines())
