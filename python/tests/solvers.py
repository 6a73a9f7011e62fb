"""The fields that solvers derive, worked out with NumPy and VTK's shape functions."""

from collections import defaultdict
from itertools import product

import numpy as np
import pyvista as pv

LINE = (1 + np.array([-1, 1]) / np.sqrt(3)) / 2
GAUSS_POINTS = {
    pv.CellType.TETRA: ((5 - np.sqrt(5)) / 20 + np.eye(4) / np.sqrt(5))[:, 1:],
    pv.CellType.WEDGE: [(r / 6, s / 6, t) for r, s in [(1, 1), (4, 1), (1, 4)] for t in LINE],
    pv.CellType.HEXAHEDRON: list(product(LINE, repeat=3)),
    pv.CellType.PYRAMID: list(product(LINE, repeat=3)),
}


def curl(gradient):
    """In all gradients here, `[..., i, j]` is the derivative of component `i` along axis `j`."""
    return (gradient - gradient.swapaxes(-1, -2))[..., [2, 0, 1], [1, 2, 0]]


def divergence(gradient):
    return np.trace(gradient, axis1=-2, axis2=-1)


def unit(vectors):
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-300)


def weighted_means(count, rows, weights, values):
    """`rows` says which of `count` means each of the `values` belongs to. One that has none is zero."""
    sums = np.zeros((count, *values.shape[1:]))
    np.add.at(sums, rows, (values.T * weights).T)
    return (sums.T / np.maximum(np.bincount(rows, weights, count), 1e-300)).T


def measure_polygon(corners):
    """Its centroid and area vector."""
    following, middle = np.roll(corners, -1, axis=0), corners.mean(axis=0)
    areas = np.cross(corners - middle, following - middle) / 2
    centroids = (corners + following + middle) / 3
    return np.average(centroids, axis=0, weights=np.linalg.norm(areas, axis=1)), areas.sum(axis=0)


class Faces:
    """Each face of a mesh once, facing away from its `owner`. On the boundary its `neighbour` is -1."""

    def __init__(self, mesh):
        sides = defaultdict(list)
        for number in range(mesh.n_cells):
            cell = mesh.GetCell(number)
            for index in range(cell.GetNumberOfFaces()):
                face = cell.GetFace(index)
                points = [face.GetPointId(corner) for corner in range(face.GetNumberOfPoints())]
                sides[frozenset(points)].append((number, points))
        self.points = [own[0][1] for own in sides.values()]
        self.owner = np.array([own[0][0] for own in sides.values()])
        self.neighbour = np.array([own[1][0] if own[1:] else -1 for own in sides.values()])
        self.outer, self.inner = np.flatnonzero(self.neighbour < 0), np.flatnonzero(self.neighbour >= 0)
        positions = np.asarray(mesh.points)
        self.centres, areas = np.array([measure_polygon(positions[own]) for own in self.points]).swapaxes(0, 1)
        outwards = self.centres - mesh.cell_centers().points[self.owner]
        self.areas = areas * np.sign(np.vecdot(areas, outwards))[:, None]

    def corners(self, faces):
        """The points of one of the `faces` after another, and for each the place of its face."""
        own = [self.points[face] for face in faces]
        return np.concatenate(own), np.repeat(np.arange(len(own)), [len(points) for points in own])


class FiniteElements:
    """Lumped projections as in svMultiPhysics, on a mesh with one kind of cell."""

    def __init__(self, mesh):
        self.count = mesh.n_points
        self.cells = mesh.cell_connectivity.reshape(mesh.n_cells, -1)
        cell, stations = mesh.GetCell(0), GAUSS_POINTS[mesh.celltypes[0]]
        self.shapes = np.zeros((len(stations), self.cells.shape[1]))
        slopes = np.zeros((len(stations), 3, self.cells.shape[1]))
        for station, shape, slope in zip(stations, self.shapes, slopes, strict=True):
            cell.InterpolateFunctions(station, shape)
            cell.InterpolateDerivs(station, slope.reshape(-1))
        jacobians = slopes @ np.asarray(mesh.points)[self.cells][:, None]
        self.sizes = np.abs(np.linalg.det(jacobians))
        self.slopes = np.linalg.solve(jacobians, slopes)
        self.faces = Faces(mesh)

    def gradients(self, u):
        """By cell and station."""
        return np.einsum("csjk,cki->csij", self.slopes, u[self.cells])

    def project(self, values, cells=slice(None)):
        """To the points, from `values` at the stations of some cells."""
        masses = self.sizes[cells][..., None] * self.shapes
        points = np.broadcast_to(self.cells[cells][:, None], masses.shape)
        values = np.repeat(values.reshape(-1, *values.shape[2:]), masses.shape[-1], axis=0)
        return weighted_means(self.count, points.ravel(), masses.ravel(), values)

    def wall_stresses(self, u, p, viscosity):
        """The shear stress and the traction, which are zero inside."""
        points, places = self.faces.corners(self.faces.outer)
        sizes = np.bincount(places)
        normals = np.zeros((self.count, 3))
        np.add.at(normals, points, (self.faces.areas[self.faces.outer] / sizes[:, None])[places])
        behind = self.faces.owner[self.faces.outer]
        at_corners = unit(normals)[self.cells[behind]]
        inside = at_corners.sum(axis=1, keepdims=True) / sizes[:, None, None]
        n = self.shapes @ np.where(at_corners.any(axis=2, keepdims=True), at_corners, inside)

        gradients = self.gradients(u)[behind]
        stress = viscosity * np.vecdot(gradients + gradients.swapaxes(2, 3), n[:, :, None])
        shear = np.vecdot(stress, n)[..., None] * n - stress
        traction = (p[self.cells[behind]] @ self.shapes.T)[..., None] * n - stress
        is_outer = normals.any(axis=1, keepdims=True)
        return [np.where(is_outer, self.project(values, behind), 0) for values in (shear, traction)]


class FiniteVolumes:
    """OpenFOAM's formulas. A `boundary` has a value for each of `faces.outer`."""

    def __init__(self, mesh):
        self.mesh = mesh
        self.faces = faces = Faces(mesh)
        # Each face is the base of a pyramid in each of its cells.
        bases = np.concatenate([np.arange(len(faces.owner)), faces.inner])
        cells = np.concatenate([faces.owner, faces.neighbour[faces.inner]])
        apexes = weighted_means(mesh.n_cells, cells, np.ones(len(cells)), faces.centres[bases])[cells]
        volumes = np.abs(np.vecdot(faces.areas[bases], faces.centres[bases] - apexes)) / 3
        self.volumes = np.bincount(cells, volumes)
        self.centres = weighted_means(mesh.n_cells, cells, volumes, 0.75 * faces.centres[bases] + 0.25 * apexes)
        self.behind = faces.owner[faces.outer]
        self.normals = unit(faces.areas[faces.outer])
        self.corners = np.asarray(mesh.cell_connectivity)
        self.cell_of_corner = np.repeat(np.arange(mesh.n_cells), [cell.n_points for cell in mesh.cell])

    def gradient(self, u, boundary):
        faces = self.faces
        near, far = (
            np.abs(np.vecdot(faces.areas, faces.centres - self.centres[cells]))[:, None]
            for cells in (faces.owner, faces.neighbour)
        )
        on_faces = (far * u[faces.owner] + near * u[faces.neighbour]) / (near + far)
        on_faces[faces.outer] = boundary
        fluxes = on_faces[:, :, None] * faces.areas[:, None]
        sums = np.zeros((len(u), *fluxes.shape[1:]))
        np.add.at(sums, faces.owner, fluxes)
        np.subtract.at(sums, faces.neighbour[faces.inner], fluxes[faces.inner])
        return sums / self.volumes[:, None, None]

    def boundary_gradient(self, u, boundary):
        gradient, n = self.gradient(u, boundary)[self.behind], self.normals
        distances = np.vecdot(n, self.faces.centres[self.faces.outer] - self.centres[self.behind])
        slopes = (boundary - u[self.behind]) / distances[:, None]
        return gradient + (slopes - np.vecdot(gradient, n[:, None]))[:, :, None] * n[:, None]

    def wall_shear_stress(self, u, boundary, viscosity):
        gradient = self.boundary_gradient(u, boundary)
        strain = gradient + gradient.swapaxes(1, 2)
        deviator = strain - divergence(strain)[:, None, None] * np.eye(3) / 3
        return -viscosity * np.vecdot(deviator, self.normals[:, None])

    def by_size(self, u):
        cells = self.cell_of_corner
        return weighted_means(self.mesh.n_points, self.corners, self.volumes[cells], u[cells])

    def by_nearness(self, u, boundary):
        """The point values that foamToVTK writes."""

        def means(points, centres, values):
            nearness = 1 / np.linalg.norm(self.mesh.points[points] - centres, axis=1)
            return weighted_means(self.mesh.n_points, points, nearness, values)

        result = means(self.corners, self.centres[self.cell_of_corner], u[self.cell_of_corner])
        points, places = self.faces.corners(self.faces.outer)
        result[points] = means(points, self.faces.centres[self.faces.outer][places], boundary[places])[points]
        return result

    def patch(self, places):
        """A surface of some of the outer faces, and the number of each of its points in the volume."""
        corners, faces = self.faces.corners(self.faces.outer[places])
        points, corners = np.unique(corners, return_inverse=True)
        polygons = np.split(corners, np.flatnonzero(np.diff(faces)) + 1)
        return pv.PolyData.from_irregular_faces(self.mesh.points[points], polygons), points
