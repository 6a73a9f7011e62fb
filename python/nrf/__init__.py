"""Error-bounded neural compression of simulation results.

a = nrf.open("run.nrf")
a["Velocity"][10]        # one step, as [node, component]
a["Pressure"][:, 42]     # one node's history
"""

from ._analysis import estimate, report
from ._archive import Archive, Mesh, open
from ._compress import compress
from ._description import Description, annotate
from ._field import Field
from ._nrf import VERSION, ArchiveError
from ._operations import VerificationError, decompress, info, merge, verify
from ._shuffled import Shuffled

__version__ = VERSION

__all__ = [
    "Archive",
    "ArchiveError",
    "Description",
    "Field",
    "Mesh",
    "Shuffled",
    "VerificationError",
    "annotate",
    "compress",
    "decompress",
    "estimate",
    "info",
    "merge",
    "open",
    "report",
    "verify",
]
