"""The reader that pyvista calls for an `.nrf` file."""

from typing import Any

from ._archive import Archive, open
from ._operations import info
from ._source import Path


def read_for_pyvista(
    path: Path,
    *,
    position: int | None = None,
    solver_step: int | None = None,
    time: float | None = None,
    track: str | None = None,
    mesh: Path | None = None,
) -> Any:
    """The first step, unless another is chosen. An archive of several tracks gives a block for each."""
    import pyvista

    if position is None and solver_step is None and time is None:
        position = 0
    names = [track] if track else [found["name"] for found in info(path)["tracks"]]

    def dataset(own: Archive) -> Any:
        is_static_part = len(names) > 1 and len(own.steps) == 1
        return own.to_pyvista(0) if is_static_part else own.to_pyvista(position, solver_step=solver_step, time=time)

    blocks = {name: dataset(open(path, track=name, mesh=mesh)) for name in names}
    return blocks[names[0]] if len(names) == 1 else pyvista.MultiBlock(blocks)
