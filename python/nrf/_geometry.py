"""VTK's datasets, built from a mesh's arrays. No file format is involved, so any VTK will do."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from vtkmodules import vtkCommonDataModel as model
from vtkmodules.util.numpy_support import get_vtk_to_numpy_typemap, numpy_to_vtk
from vtkmodules.vtkCommonCore import VTK_ID_TYPE, vtkPoints

from ._nrf import Shape

Indices = NDArray[np.int64]


def _ids(values: Indices) -> Any:
    return numpy_to_vtk(values.astype(get_vtk_to_numpy_typemap()[VTK_ID_TYPE]), deep=True, array_type=VTK_ID_TYPE)


def _cell_array(starts: Indices, nodes: Indices) -> Any:
    cells = model.vtkCellArray()
    cells.SetData(_ids(starts), _ids(nodes))
    return cells


def _numbers(packed: tuple[str, int, NDArray[np.uint8]]) -> Any:
    dtype, components, data = packed
    return numpy_to_vtk(data.view(dtype).reshape(-1, components), deep=True)


def _set_cells(grid: Any, shape: Shape) -> None:
    types, cells = numpy_to_vtk(shape.cell_types, deep=True), _cell_array(*shape.cells["Cells"])
    if shape.polyhedra is None:
        grid.SetCells(types, cells)
        return
    cell_starts, face_starts, nodes = shape.polyhedra
    if hasattr(grid, "SetPolyhedralCells"):
        faces_of_cells = _cell_array(cell_starts, np.arange(cell_starts[-1]))
        grid.SetPolyhedralCells(types, cells, faces_of_cells, _cell_array(face_starts, nodes))
        return
    # Before 9.4, VTK takes one list: for each polyhedron its number of faces, and each face after its size.
    counts = np.diff(cell_starts)
    sized_faces = np.insert(nodes, face_starts[:-1], np.diff(face_starts))
    first_faces = cell_starts[:-1][counts > 0]
    places = face_starts[first_faces] + first_faces
    locations = np.full(len(counts), -1)
    locations[counts > 0] = places + np.arange(len(places))
    grid.SetCells(types, cells, _ids(locations), _ids(np.insert(sized_faces, places, counts[counts > 0])))


def build(shape: Shape) -> Any:
    """A dataset with no arrays."""
    dataset = getattr(model, f"vtk{shape.kind}")()
    if shape.extent:
        dataset.SetExtent(shape.extent)
    if shape.placement is not None:
        origin, spacing, direction = shape.placement
        dataset.SetOrigin(origin)
        dataset.SetSpacing(spacing)
        dataset.SetDirectionMatrix(direction)
    elif shape.kind == "RectilinearGrid":
        for axis, values in zip("XYZ", shape.coordinates, strict=True):
            getattr(dataset, f"Set{axis}Coordinates")(_numbers(values))
    else:
        points = vtkPoints()
        points.SetData(_numbers(shape.coordinates[0]))
        dataset.SetPoints(points)
    if shape.kind == "UnstructuredGrid":
        _set_cells(dataset, shape)
    elif shape.kind == "PolyData":
        for group, lists in shape.cells.items():
            getattr(dataset, f"Set{group}")(_cell_array(*lists))
    return dataset
