"""container.md: the kinds of layout."""

from .arithmetic import require
from .container import Manifest, VtkFiles, read_any_record
from .templates import Case

RECORDS: dict[str, object] = {"vtk": VtkFiles, "hdf5": list[Case], "openfoam": list[Case], "ensight": list[Case]}


def check_layouts(manifest: Manifest) -> None:
    for layout in manifest.layouts:
        require(layout.kind in RECORDS, f"the layout {layout.kind!r} needs a later reader")
        read_any_record(RECORDS[layout.kind], layout.record)
