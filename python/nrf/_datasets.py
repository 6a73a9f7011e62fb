"""VTK datasets, for pyvista and ParaView. Imported only when one is asked for."""

from typing import Any, NamedTuple

from numpy.typing import NDArray
from vtkmodules.util.numpy_support import numpy_to_vtk
from vtkmodules.vtkCommonCore import vtkStringArray

# Curved cells are not whole without these, which must have the roles of the same names.
CELL_SHAPE_ARRAYS = {"HigherOrderDegrees": "cell", "RationalWeights": "point"}


class PlacedArray(NamedTuple):
    name: str
    place: str
    values: NDArray[Any]


def _to_vtk_array(values: NDArray[Any]) -> Any:
    if values.dtype != object:
        return numpy_to_vtk(values)
    strings = vtkStringArray()
    for text in values.ravel():
        strings.InsertNextValue(text)
    return strings


def with_arrays(geometry: Any, arrays: list[PlacedArray]) -> Any:
    """A dataset on the cells of `geometry`, with `arrays`."""
    dataset = geometry.NewInstance()
    dataset.ShallowCopy(geometry)
    # Points are often changed in place, which must not reach the next step.
    if geometry.IsA("vtkPointSet") and geometry.GetPoints():
        points = geometry.GetPoints().NewInstance()
        points.SetDataType(geometry.GetPoints().GetDataType())
        points.DeepCopy(geometry.GetPoints())
        dataset.SetPoints(points)
    for name, place, values in arrays:
        array = _to_vtk_array(values)
        array.SetName(name)
        data = getattr(dataset, f"Get{place.capitalize()}Data")()
        data.AddArray(array)
        if CELL_SHAPE_ARRAYS.get(name) == place:
            getattr(data, f"Set{name}")(array)
    return dataset
