"""Compresses a whole run with and without guides, and times one cold step of each large field.

guides.py FOLDER [--SETTING=VALUE for nrf compress]...
"""

import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import nrf as library
from common import nrf, print_table

#: Fields with less than this share of the unguided bytes are not listed.
LEAST_SHARE = 0.025
TIMED_STEPS = 5


def cold_seconds(archive: Path, track: str, label: str) -> float:
    """The worst of a few steps, each from an archive that was just opened, and the best of two tries."""

    def once(share: float) -> float:
        start = time.perf_counter()
        field = library.open(archive, track=track)[label]
        field[int(share * len(field))]
        return time.perf_counter() - start

    shares = [(at + 0.5) / TIMED_STEPS for at in range(TIMED_STEPS)]
    return max(min(once(share), once(share)) for share in shares)


def fields(summary: Any) -> dict[tuple[str, str], Any]:
    return {(track["name"], field["label"]): field for track in summary["tracks"] for field in track["fields"]}


def main(folder: Path, settings: list[str], scratch: Path) -> None:
    archives = {"without": scratch / "plain.nrf", "with": scratch / "guided.nrf"}
    summaries, totals = [], []
    for name, archive in archives.items():
        disabled = ["--disable=guides"] if name == "without" else []
        compressed = nrf("compress", folder, "-o", archive, "--json", *settings, *disabled)
        verified = nrf("verify", archive)
        summaries.append(compressed.json())
        times = [f"{run.seconds:.1f}" for run in (compressed, verified)]
        totals.append([name, summaries[-1]["bytes"]["fields"], *times])
    print_table(["guides", "field bytes", "`compress`, s", "`verify`, s"], totals)

    plain, guided = map(fields, summaries)
    rows = []
    for (track, label), field in guided.items():
        plain_bytes = plain[track, label]["bytes"]
        if plain_bytes >= LEAST_SHARE * summaries[0]["bytes"]["fields"]:
            sources = ", ".join(f"{source['how']} of {source['field']}" for source in field["predicted_from"])
            seconds = [f"{cold_seconds(archive, track, label):.2f}" for archive in archives.values()]
            rows.append([track.rsplit("/")[-1], label, sources, plain_bytes, field["bytes"], *seconds])
    print()
    print_table(["track", "field", "predicted from", "bytes without", "with", "cold step without, s", "with"], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch_folder:
        main(Path(sys.argv[1]), sys.argv[2:], Path(scratch_folder))
