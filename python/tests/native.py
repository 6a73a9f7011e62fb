"""What the tests of HDF5, OpenFOAM and EnSight files share."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import pyvista as pv


def flow(points, step):
    """A smooth velocity whose values are far from round."""
    x, y, z = np.pad(points, [(0, 0), (0, 3 - points.shape[1])]).T
    phase = 0.3 * step + 0.1
    return np.stack([np.sin(2 * y + phase), np.cos(3 * x - z) * np.cos(phase), x * y + 0.2 * z * phase], axis=1)


def pressure(points, step):
    return 100 + 7 * flow(points, step).sum(axis=1)


def block(size=5):
    return pv.ImageData(dimensions=[size + 1] * 3, spacing=[1 / size] * 3).to_hexahedra()


def tetrahedra(size=4):
    mesh = pv.ImageData(dimensions=[size + 1] * 3, spacing=[1 / size] * 3).to_tetrahedra(pass_cell_ids=False)
    return np.array(mesh.points, float), np.sort(mesh.cells_dict[pv.CellType.TETRA], axis=1)


def assert_bounded(restored, original, percent=0.1):
    original = np.asarray(original)
    assert np.shape(restored) == original.shape
    assert np.abs(restored - original).max(initial=0) <= percent / 100 * np.ptp(original)


def files_in(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


@dataclass
class Trip:
    """A folder that was archived, verified and restored."""

    command: object
    original: Path
    archive: Path
    restored: Path
    summary: dict

    @property
    def warnings(self):
        return "\n".join(self.summary["warnings"])

    def restore(self, name, *options):
        folder = self.archive.with_name(name)
        self.command("decompress", self.archive, "-o", folder, *options)
        return folder

    def assert_fails_to_verify(self):
        with pytest.raises(subprocess.CalledProcessError):
            self.command("verify", self.archive, "--against", self.original)


def round_trip(command, folder, *options):
    home = folder.with_name(f"{folder.name}-trip-{len(list(folder.parent.iterdir()))}")
    home.mkdir()
    archive = home / "a.nrf"
    summary = json.loads(command("compress", folder, "-o", archive, "--effort", "fast", "--json", *options))
    command("verify", archive, "--against", folder)
    command("decompress", archive, "-o", home / "restored")
    assert files_in(home / "restored") == files_in(folder)
    return Trip(command, folder, archive, home / "restored", summary)


def merged_trip(command, folder, ranges):
    """Restores the merge of an archive for each of the ranges of steps."""
    parts = [folder.with_name(f"part{index}.nrf") for index in range(len(ranges))]
    for part, steps in zip(parts, ranges, strict=True):
        command("compress", folder, "-o", part, "--steps", steps, "--effort", "fast")
        command("verify", part, "--against", folder, "--steps", steps)
    merged, restored = folder.with_name("merged.nrf"), folder.with_name("merged")
    command("merge", *parts, "-o", merged)
    command("verify", merged, "--against", folder)
    command("decompress", merged, "-o", restored)
    assert files_in(restored) == files_in(folder)
    return restored
