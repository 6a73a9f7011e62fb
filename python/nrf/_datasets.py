"""VTK datasets, for pyvista and ParaView. Imported only when one is asked for."""

from typing import Any

from numpy.typing import NDArray
from vtkmodules.util.numpy_support import numpy_to_vtk
from vtkmodules.vtkCommonCore import vtkStringArray

from ._archive import Path, info, open

# Curved cells are not whole without these, which must have the roles of the same names.
CELL_SHAPE_ARRAYS = {"HigherOrderDegrees": "cell", "RationalWeights": "point"}


def with_arrays(geometry: Any, arrays: list[tuple[str, str, NDArray[Any]]]) -> Any:
    """A dataset on the cells of `geometry`, with each (name, place, values)."""
    dataset = geometry.NewInstance()
    dataset.ShallowCopy(geometry)
    # Points are often changed in place, which must not reach the next step.
    if geometry.IsA("vtkPointSet") and geometry.GetPoints():
        points = geometry.GetPoints().NewInstance()
        points.SetDataType(geometry.GetPoints().GetDataType())
        points.DeepCopy(geometry.GetPoints())
        dataset.SetPoints(points)
    for name, place, values in arrays:
        if values.dtype == object:
            array = vtkStringArray()
            for text in values.ravel():
                array.InsertNextValue(text)
        else:
            array = numpy_to_vtk(values)
        array.SetName(name)
        data = getattr(dataset, f"Get{place.capitalize()}Data")()
        data.AddArray(array)
        if CELL_SHAPE_ARRAYS.get(name) == place:
            getattr(data, f"Set{name}")(array)
    return dataset


def read_for_pyvista(path: Path, *, step: int = 0, track: str | None = None, mesh: Path | None = None) -> Any:
    """The step at that position. An archive of several tracks gives a block for each."""
    import pyvista

    names = [track] if track else [found["name"] for found in info(path)["tracks"]]
    blocks = {name: open(path, track=name, mesh=mesh).to_pyvista(step) for name in names}
    return blocks[names[0]] if len(names) == 1 else pyvista.MultiBlock(blocks)
