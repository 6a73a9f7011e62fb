"""The reader that pyvista calls for an `.nrf` file."""

from typing import Any

from ._archive import Path, info, open


def read_for_pyvista(path: Path, *, step: int = 0, track: str | None = None, mesh: Path | None = None) -> Any:
    """The step at that position. An archive of several tracks gives a block for each."""
    import pyvista

    names = [track] if track else [found["name"] for found in info(path)["tracks"]]
    blocks = {name: open(path, track=name, mesh=mesh).to_pyvista(step) for name in names}
    return blocks[names[0]] if len(names) == 1 else pyvista.MultiBlock(blocks)
