"""Small uneven meshes of each kind of cell, and fields on them."""

import numpy as np
import pyvista as pv

SIDE = 7
# The cells that fill a hexahedron, by its corners. Corner 8 is its centre.
SPLITS = {
    "hexahedra": (pv.CellType.HEXAHEDRON, [range(8)]),
    "wedges": (pv.CellType.WEDGE, [[0, 1, 2, 4, 5, 6], [0, 2, 3, 4, 6, 7]]),
    "tetrahedra": (pv.CellType.TETRA, [[0, a, b, 6] for a, b in [(1, 2), (2, 3), (3, 7), (7, 4), (4, 5), (5, 1)]]),
    "pyramids": (
        pv.CellType.PYRAMID,
        [[0, 1, 2, 3, 8], [4, 7, 6, 5, 8], [0, 4, 5, 1, 8], [1, 5, 6, 2, 8], [2, 6, 7, 3, 8], [3, 7, 4, 0, 8]],
    ),
}
POLYHEDRON = [[0, 2, 1], [0, 3, 2], [4, 5, 6], [4, 6, 7], [0, 1, 5, 4], [1, 2, 6, 5], [2, 3, 7, 6], [3, 0, 4, 7]]
ELEMENTS = list(SPLITS)
SOLIDS = [*ELEMENTS, "polyhedra"]


def lattice(kind, side=SIDE):
    """About the unit cube, with `side` points along an edge."""
    if kind in ("tetrahedra", "pyramids"):
        side -= 1
    grid = pv.ImageData(dimensions=(side,) * 3).cast_to_unstructured_grid()
    points = (grid.points + np.random.default_rng(0).uniform(-0.2, 0.2, grid.points.shape)) / (side - 1)
    corners = grid.cell_connectivity.reshape(-1, 8)[:, [0, 1, 3, 2, 4, 5, 7, 6]]
    if kind == "polyhedra":
        streams = [[len(POLYHEDRON), *(n for face in POLYHEDRON for n in [len(face), *own[face]])] for own in corners]
        cells = [n for stream in streams for n in [len(stream), *stream]]
        return pv.UnstructuredGrid(cells, [pv.CellType.POLYHEDRON] * len(corners), points)
    if kind == "pyramids":
        centres = points[corners].mean(axis=1)
        corners = np.column_stack([corners, len(points) + np.arange(len(centres))])
        points = np.concatenate([points, centres])
    cell_type, split = SPLITS[kind]
    return pv.UnstructuredGrid({cell_type: corners[:, split].reshape(-1, len(split[0]))}, points)


def waves(positions, seed, components=1, phase=0.0):
    """A field that no other seed's is like, with a period of 1 in `phase`."""
    rng = np.random.default_rng(seed)
    angles = positions @ rng.normal(0, 4, (3, 3 * components)) + rng.uniform(0, 2 * np.pi, 3 * components)
    values = np.sin(angles + 2 * np.pi * phase).reshape(-1, components, 3).sum(axis=2)
    return values.squeeze()


def with_arrays(mesh, points=None, cells=None):
    mesh = mesh.copy()
    mesh.point_data.update(points or {})
    mesh.cell_data.update(cells or {})
    return mesh
