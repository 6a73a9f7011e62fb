import subprocess
import sys

from conftest import ROOT

GOLDEN = ROOT / "fixtures" / "golden"
HASHES = (GOLDEN / "hashes.txt").read_text().splitlines()


def plain_hashes(paths):
    command = [sys.executable, ROOT / "spec" / "decode.py", *paths]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()


def test_the_decoder_written_from_the_spec_gives_the_golden_hashes():
    assert sorted(plain_hashes(GOLDEN.glob("*.nrf"))) == sorted(HASHES)


def test_it_gives_the_same_for_version_2(command, tmp_path):
    # A merge copies the coded values into a file of the current version.
    paths = [tmp_path / name for name in ["field.nrf", "mlp.nrf"]]
    for path in paths:
        command("merge", GOLDEN / path.name, "-o", path)
        assert "Format version 2" in command("info", path)
    found = plain_hashes(paths)
    assert len(found) == 2
    assert set(found) <= set(HASHES)
