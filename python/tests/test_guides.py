"""Fields that VTK or NumPy derived are found to follow from their sources, and the plain decoder agrees.

The sources are exact, so a formula that is not the solver's own cannot hide behind their errors.
"""

import numpy as np
import pytest
import pyvista as pv
import vtk
from guided import TIGHT, Guided, save_series
from lattices import ELEMENTS, SOLIDS, lattice, waves, with_arrays
from solvers import FiniteElements, FiniteVolumes, curl, divergence

# A field with fewer values is not searched.
LEAST_VALUES = 2048
VISCOSITY = 0.04


def phases(*counts):
    """Enough for a scalar at so many nodes, and under one beat."""
    return np.linspace(0, 0.7, LEAST_VALUES // min(counts) + 1)


def compress(command, tmp_path, meshes, exact):
    save_series(tmp_path / "case", "volume", meshes)
    return Guided(command, tmp_path / "case", TIGHT, *(f"{name}=0" for name in exact))


def test_copies_components_and_magnitudes(command, tmp_path):
    mesh = lattice("hexahedra")

    def step(phase):
        u, v, p = waves(mesh.points, 1, 3, phase), waves(mesh.points, 2, 3, phase), waves(mesh.points, 3, 1, phase)
        derived = {"speed": np.linalg.norm(u, axis=1), "across": v[:, 1], "mmHg": p / 1.3332 + 80}
        return with_arrays(mesh, {"u": u, "v": v, "p": p, **derived})

    guided = compress(command, tmp_path, map(step, phases(mesh.n_points)), "uvp")
    guided.check("speed", "magnitude of u", "Same Magnitude")
    guided.check("across", "component of v", "Same Component")
    guided.check("mmHg", "copy of p", "Same + One")
    assert guided.codings("speed") == {"corrections"}


@pytest.mark.parametrize("kind", SOLIDS)
def test_means_between_points_and_cells(command, tmp_path, kind):
    mesh = lattice(kind)
    volumes = FiniteVolumes(mesh)

    def step(phase):
        p = waves(mesh.points, 1, 1, phase)
        k, e = (waves(volumes.centres, seed, 1, phase) for seed in (2, 3))
        at_points = {"p": p, "plain": with_arrays(mesh, cells={"k": k}).ctp()["k"], "by_size": volumes.by_size(e)}
        return with_arrays(mesh, at_points, {"k": k, "e": e, "in_cells": with_arrays(mesh, {"p": p}).ptc()["p"]})

    guided = compress(command, tmp_path, map(step, phases(mesh.n_points, mesh.n_cells)), "pke")
    guided.check("in_cells", "mean of p", "PointsToCells")
    guided.check("plain", "mean of k", "CellsToPoints")
    guided.check("by_size", "mean of e", "CellsToPointsBySize")


@pytest.mark.parametrize("kind", ELEMENTS)
def test_the_gradient_filter(command, tmp_path, kind):
    mesh = lattice(kind)

    def step(phase):
        own = with_arrays(mesh, {"u": waves(mesh.points, 1, 3, phase), "p": waves(mesh.points, 2, 1, phase)})
        own = own.compute_derivative("u", gradient=False, vorticity=True, divergence=True, qcriterion=True)
        return own.compute_derivative("p")

    guided = compress(command, tmp_path, map(step, phases(mesh.n_points)), "up")
    guided.check("gradient", "gradient of p", "CornerGradient")
    guided.check("vorticity", "curl of u", "CornerGradient Curl")
    guided.check("divergence", "divergence of u", "CornerGradient Divergence")
    guided.check("qcriterion", "Q of u", "CornerGradient Q")


@pytest.mark.parametrize("kind", ["hexahedra", "wedges", "tetrahedra", "pyramids"])
def test_cell_derivatives(command, tmp_path, kind):
    mesh = lattice(kind)

    def step(phase):
        own = with_arrays(mesh, {"u": waves(mesh.points, 1, 3, phase)})
        own.point_data.active_vectors_name = "u"
        derivatives = vtk.vtkCellDerivatives()
        derivatives.SetInputData(own)
        derivatives.Update()
        return with_arrays(own, cells={"gradient": pv.wrap(derivatives.GetOutput())["VectorGradient"]})

    guided = compress(command, tmp_path, map(step, [0, 0.3]), "u")
    guided.check("gradient", "gradient of u", "CentreGradient")


@pytest.mark.parametrize("kind", ELEMENTS)
def test_a_finite_element_solver(command, tmp_path, kind):
    mesh = lattice(kind)
    elements = FiniteElements(mesh)

    def step(phase):
        u, p = waves(mesh.points, 1, 3, phase), waves(mesh.points, 2, 1, phase)
        shear, traction = elements.wall_stresses(u, p, VISCOSITY)
        vorticity = elements.project(curl(elements.gradients(u)))
        return with_arrays(mesh, {"u": u, "p": p, "WSS": shear, "Traction": traction, "Vorticity": vorticity})

    guided = compress(command, tmp_path, map(step, phases(3 * mesh.n_points)), "up")
    guided.check("Vorticity", "curl of u", "LumpedGradient Curl")
    guided.check("WSS", "wall shear of u", "WallShear")
    guided.check("Traction", "wall force of p, wall stress of u", "WallPressure + WallStress")


@pytest.mark.parametrize("kind", ["hexahedra", "wedges", "polyhedra"])
def test_a_finite_volume_solver_with_patches(command, tmp_path, kind):
    mesh = lattice(kind)
    volumes = FiniteVolumes(mesh)
    outer = volumes.faces.centres[volumes.faces.outer]
    is_inlet = volumes.normals[:, 0] < -0.7
    (inlet, _), (wall, wall_points) = volumes.patch(is_inlet), volumes.patch(~is_inlet)

    def step(phase):
        u, boundary = waves(volumes.centres, 1, 3, phase), waves(outer, 1, 3, phase)
        p, k = waves(volumes.centres, 2, 1, phase), waves(mesh.points, 3, 3, phase)
        t, t_boundary = waves(volumes.centres, 4, 1, phase), waves(outer, 4, 1, phase)
        gradient = volumes.gradient(u, boundary)
        q = (divergence(gradient) ** 2 - divergence(gradient @ gradient)) / 2
        in_cells = {"U": u, "T": t, "p": p, "Q": q, "vorticity": curl(gradient)}
        on_faces = {
            "U": boundary,
            "T": t_boundary,
            "beside": p[volumes.behind],
            "gradT": volumes.boundary_gradient(t[:, None], t_boundary[:, None])[:, 0],
            "wallShearStress": volumes.wall_shear_stress(u, boundary, VISCOSITY),
        }
        return (
            with_arrays(mesh, {"k": k, "smooth": volumes.by_nearness(u, boundary)}, in_cells),
            with_arrays(inlet, cells={name: on_faces[name][is_inlet] for name in "UT"}),
            with_arrays(wall, {"copy": k[wall_points]}, {name: own[~is_inlet] for name, own in on_faces.items()}),
        )

    insides, inlets, walls = zip(*map(step, phases(mesh.n_cells, wall.n_cells)), strict=True)
    save_series(tmp_path / "case" / "boundary", "inlet", inlets)
    save_series(tmp_path / "case" / "boundary", "wall", walls)
    guided = compress(command, tmp_path, insides, "UTpk")
    guided.check("vorticity", "curl of U", "GaussGradient Curl")
    guided.check("Q", "Q of U", "GaussGradient SecondInvariant")
    guided.check("smooth", "mean of U", "CellsToPointsByNearness")
    guided.check("wallShearStress", "wall stress of U", "FaceStress", "wall")
    guided.check("gradT", "gradient of T", "FaceGradient", "wall")
    guided.check("beside", "copy of p", "CellBehind", "wall")
    guided.check("copy", "copy of k", "AtPositions", "wall")


@pytest.mark.parametrize("kind", ["tetrahedra", "pyramids"])
def test_gauss_gradients_without_patches(command, tmp_path, kind):
    mesh = lattice(kind)
    volumes = FiniteVolumes(mesh)
    points, faces = volumes.faces.corners(volumes.faces.outer)

    def step(phase):
        u, v = waves(volumes.centres, 1, 3, phase), waves(volumes.centres, 2, 3, phase)
        at_points = waves(mesh.points, 1, 3, phase)
        boundary = np.column_stack([np.bincount(faces, own[points]) / np.bincount(faces) for own in at_points.T])
        # OpenFOAM's tensors go by axis first.
        gradient = volumes.gradient(u, boundary).swapaxes(1, 2).reshape(-1, 9)
        swirl = np.linalg.norm(curl(volumes.gradient(v, v[volumes.behind])), axis=1)
        return with_arrays(mesh, {"U": at_points}, {"U": u, "V": v, "gradU": gradient, "swirl": swirl})

    guided = compress(command, tmp_path, map(step, phases(mesh.n_cells)), "UV")
    guided.check("gradU", "gradient of cell:U", "GaussGradient Transposed")
    guided.check("swirl", "size of the curl of V", "GaussGradient Curl Magnitude")
