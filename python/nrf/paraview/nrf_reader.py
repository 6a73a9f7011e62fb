"""A ParaView reader for .nrf archives. Load it in Tools > Manage Plugins."""

import math
import sys
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from pathlib import Path
from typing import Any

from paraview.util.vtkAlgorithm import VTKPythonAlgorithmBase, smdomain, smhint, smproperty, smproxy
from vtkmodules.vtkCommonCore import vtkDataArraySelection
from vtkmodules.vtkCommonDataModel import vtkCompositeDataSet, vtkMultiBlockDataSet
from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline as Pipeline

DESCRIPTION = "nrf archives"


def import_surrounding_package() -> None:
    """Imports the nrf that this file is in, unless it is a copy or in a checkout that is not built.

    `sys.path` stays as it is, since the NumPy and VTK beside the package are for another Python.
    """
    package = Path(__file__).resolve().parent.parent
    if package.name != "nrf" or PathFinder.find_spec("_nrf", [str(package)]) is None:
        return
    spec = PathFinder.find_spec("nrf", [str(package.parent)])
    if spec is None or spec.loader is None:
        return
    module = module_from_spec(spec)
    sys.modules["nrf"] = module
    try:
        spec.loader.exec_module(module)
    except BaseException:
        # Half a package would hide the cause from the next attempt.
        del sys.modules["nrf"]
        raise


if "nrf" not in sys.modules:
    import_surrounding_package()

import nrf  # noqa: E402


def position_at(track: nrf.Archive, time: float) -> int:
    """That of the latest step that is not after `time`, or else of the first."""
    timeline = track.timeline
    return timeline[max((own for own in timeline if own <= time), default=min(timeline))]


@smproxy.reader(name="NrfReader", label="nrf Reader", extensions="nrf", file_description=DESCRIPTION)
class NrfReader(VTKPythonAlgorithmBase):
    """A block for each track, at its latest step that is not after the time shown."""

    def __init__(self) -> None:
        super().__init__(nInputPorts=0, nOutputPorts=1, outputType="vtkMultiBlockDataSet")
        self._tracks: dict[str, nrf.Archive] = {}
        self._arrays = vtkDataArraySelection()
        self._arrays.AddObserver("ModifiedEvent", lambda *_: self.Modified())

    @smproperty.stringvector(name="FileName")
    @smdomain.filelist()
    @smhint.filechooser(extensions="nrf", file_description=DESCRIPTION)
    def SetFileName(self, path: str | None) -> None:
        names = [track["name"] for track in nrf.info(path)["tracks"]] if path and path != "None" else []
        self._tracks = {name: nrf.open(str(path), track=name) for name in names}
        for track in self._tracks.values():
            for field in track:
                self._arrays.AddArray(field)
        self.Modified()

    @smproperty.doublevector(name="TimestepValues", information_only="1", si_class="vtkSITimeStepsProperty")
    def GetTimestepValues(self) -> list[float]:
        return sorted({time for track in self._tracks.values() for time in track.timeline})

    @smproperty.dataarrayselection(name="Arrays")
    def GetArraySelection(self) -> Any:
        return self._arrays

    def RequestInformation(self, request: Any, inputs: Any, outputs: Any) -> int:
        information, times = outputs.GetInformationObject(0), self.GetTimestepValues()
        if times:
            information.Set(Pipeline.TIME_STEPS(), times, len(times))
            information.Set(Pipeline.TIME_RANGE(), [times[0], times[-1]], 2)
        return 1

    def RequestData(self, request: Any, inputs: Any, outputs: Any) -> int:
        information, output = outputs.GetInformationObject(0), vtkMultiBlockDataSet.GetData(outputs)
        is_timed = information.Has(Pipeline.UPDATE_TIME_STEP())
        time = information.Get(Pipeline.UPDATE_TIME_STEP()) if is_timed else -math.inf
        # Where a run remeshes, only the latest of its tracks that has begun is shown.
        shown: dict[str, nrf.Archive] = {}
        for name, track in self._tracks.items():
            series = name.rpartition("~")[0] or name
            if series not in shown or min(track.timeline) <= time:
                shown[series] = track
        for block, (name, track) in enumerate(shown.items()):
            position = position_at(track, time)
            output.SetBlock(block, track.to_vtk(position, filter(self._arrays.ArrayIsEnabled, track)))
            output.GetMetaData(block).Set(vtkCompositeDataSet.NAME(), name)
        return 1
