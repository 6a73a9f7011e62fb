"""Error-bounded neural compression of simulation results.

a = nrf.open("run.nrf")
a["Velocity"][10]        # one step, as [node, component]
a["Pressure"][:, 42]     # one node's history
"""

from ._archive import Archive, Mesh, info, open
from ._compress import compress
from ._description import Description, annotate
from ._field import Field
from ._nrf import ArchiveError

__all__ = ["Archive", "ArchiveError", "Description", "Field", "Mesh", "annotate", "compress", "info", "open"]
