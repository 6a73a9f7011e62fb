"""Arguments that several functions take, as the native side has them."""

from collections.abc import Callable, Iterable, Mapping
from os import PathLike
from typing import Any

Bound = float | str
Bounds = Bound | Mapping[str | None, Bound] | None
Progress = Callable[[float], object] | None


def listed(given: Any) -> list[Any]:
    """Several names or paths, or just one."""
    is_one = isinstance(given, str | PathLike) or not isinstance(given, Iterable)
    return [given] if is_one else list(given)


def spelled_bounds(bounds: Bounds) -> list[str]:
    """One bound for all, or a bound per name with `None` for the rest, as `--bound` takes them."""
    if not isinstance(bounds, Mapping):
        return [] if bounds is None else [str(bounds)]
    return [str(bound) if name is None else f"{name}={bound}" for name, bound in bounds.items()]


def supervision(progress: Progress, threads: int | None) -> dict[str, Any]:
    if threads is not None and threads < 1:
        raise ValueError(f"the work needs a thread at least, not {threads}")
    if progress is not None and not callable(progress):
        raise TypeError("progress must be a function that takes the share that is done")
    return {"progress": progress, "threads": threads}
