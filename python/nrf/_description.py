"""What an archive says of its run."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any

from . import _nrf
from ._arguments import listed


@dataclass(frozen=True)
class Description:
    """Numbers are in the run's own `units`: "cgs", "si", "g-mm-s" or "kg-mm-s". What is not known is `None`."""

    name: str | None
    units: str | None
    mesh_unit: str | None
    """That of the mesh's points, where it is not the fields': "m", "cm", "mm" or "um"."""
    density: float | None
    viscosity: float | None
    """Dynamic."""
    kinematic_viscosity: float | None
    period: float | None
    """The length of a heartbeat, in seconds."""
    notes: dict[str, str]


def facts(
    name: str | None,
    units: str | None,
    mesh_unit: str | None,
    density: float | None,
    viscosity: float | None,
    period: float | None,
    notes: Mapping[str, object] | None,
) -> dict[str, Any]:
    """As the native side takes them."""
    return {
        "name": name,
        "units": units,
        "mesh_unit": mesh_unit,
        "density": density,
        "viscosity": viscosity,
        "period": period,
        "notes": {key: "" if value is None else str(value) for key, value in (notes or {}).items()},
    }


def annotate(
    path: str | PathLike[str],
    *,
    name: str | None = None,
    units: str | None = None,
    mesh_unit: str | None = None,
    density: float | None = None,
    viscosity: float | None = None,
    period: float | None = None,
    notes: Mapping[str, object] | None = None,
    unset: str | Sequence[str] = (),
) -> Description:
    """Changes an archive's description in place, and returns it. No value is coded again.

    `unset` names the arguments to take out, and a note of `None` takes that note out.
    """
    changes = facts(name, units, mesh_unit, density, viscosity, period, notes)
    changed = _nrf.annotate(path, changes, [own.replace("_", "-") for own in listed(unset)])
    return Description(**json.loads(changed))
