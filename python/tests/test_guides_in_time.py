"""Guides that read other steps, guides that leave something to code, and points that move."""

import numpy as np
import pytest
from guided import Guided, save_series
from lattices import lattice, waves, with_arrays

MESH = lattice("hexahedra")


def rough(seed, phase, components=1):
    """Smooth in time only, so that no neighbour predicts it."""
    return waves(100 * MESH.points, seed, components, phase)


def compress(command, tmp_path, steps, *bounds, stride=1, **options):
    save_series(tmp_path / "case", "volume", [with_arrays(MESH, arrays) for arrays in steps], stride)
    return Guided(command, tmp_path / "case", *bounds, **options)


@pytest.mark.parametrize("period", [12, 12.4])
def test_earlier_beats(command, tmp_path, period):
    steps = [{"p": rough(1, step / period) + rough(2, 2 * step / period)} for step in range(38)]
    guided = compress(command, tmp_path, steps, stride=5)
    guided.check("p", "earlier beat of p", "Same", share=0.8)
    beats = np.array([lag for term in guided.terms("p") for lag in term.lags]) / (5 * period)
    assert beats == pytest.approx(np.rint(beats), abs=0.01)


def compress_with_the_step_before(command, tmp_path):
    steps = [{"u": rough(1, step / 200), "u_0": rough(1, (step - 1) / 200)} for step in range(0, 100, 10)]
    return compress(command, tmp_path, steps, "u=0", stride=10)


def test_the_solver_step_before(command, tmp_path):
    field, unguided = compress_with_the_step_before(command, tmp_path).summaries("u_0")
    assert {"how": "nearby steps", "field": "u", "track": None} in field["predicted_from"]
    assert field["bytes"] < unguided["bytes"] / 4


def test_the_solver_step_before_is_one_term(command, tmp_path):
    compress_with_the_step_before(command, tmp_path).check("u_0", "nearby steps of u", "Same")


@pytest.mark.parametrize("how", ["component", "magnitude"])
def test_a_pointwise_bound(command, tmp_path, how):
    def step(phase):
        u = rough(1, phase, 3) * 10 ** rough(2, phase)[:, None]
        return {"u": u, "k": np.linalg.norm(u, axis=1) if how == "magnitude" else u[:, 1]}

    guided = compress(command, tmp_path, map(step, np.linspace(0, 0.7, 7)), "u=0", "pointwise:0.01%")
    guided.check("k", f"{how} of u", f"Same {how.title()}")


@pytest.mark.parametrize("effort", ["fast", "default"])
def test_a_walk_codes_what_a_guide_leaves(command, tmp_path, effort):
    def step(phase):
        u = rough(1, phase, 3)
        return {"u": u, "q": 2 * np.linalg.norm(u, axis=1) + 0.1 * waves(MESH.points / 4, 2, 1, phase)}

    guided = compress(command, tmp_path, map(step, np.linspace(0, 0.7, 8)), "u=0", "0.1%", effort=effort)
    guided.check("q", "magnitude of u", "Same Magnitude")
    assert guided.codings("q") == {"walk"}


def test_a_guide_may_read_bounded_values(command, tmp_path):
    def step(phase):
        u = waves(MESH.points, 1, 3, phase)
        return {"u": u, "vorticity": with_arrays(MESH, {"u": u}).compute_derivative("u", vorticity=True)["vorticity"]}

    guided = compress(command, tmp_path, map(step, [0, 0.2, 0.4]), "u=0.01%", "0.1%")
    guided.check("vorticity", "curl of u", "CornerGradient Curl")


@pytest.mark.parametrize("components", [1, 3])
def test_a_guide_that_is_noisy_in_part_of_the_mesh_is_a_hint(command, tmp_path, components):
    rng = np.random.default_rng(0)
    is_noisy = MESH.points[:, [0]] > 0.4
    smooth = 4 * MESH.points[:, -components:]
    details = rng.normal(0, 0.05, (32, *smooth.shape))
    steps = [{"p": smooth + detail, "q": smooth + detail * ~is_noisy} for detail in details]
    guided = compress(command, tmp_path, steps, "p=0")
    guided.check("q", "copy of p", "Same", share=0.9)
    assert guided.codings("q") == {"hinted walk"}


def test_corrections_mend_a_guide_that_seldom_misses(command, tmp_path):
    def step(phase):
        u = rough(1, phase, 3)
        v = u.copy()
        v[5] += [0.5, -0.01, 0]
        v[100] += 0.2 * np.sin(9 * phase)
        return {"u": u, "v": v}

    guided = compress(command, tmp_path, map(step, np.linspace(0, 0.7, 8)), "u=0")
    guided.check("v", "copy of u", "Same")
    assert guided.codings("v") == {"corrections"}


def save_moving(folder):
    def step(phase):
        displacement = 0.005 * (rough(1, phase, 3) - rough(1, 0, 3))
        mesh = with_arrays(MESH, {"displacement": displacement})
        mesh.points = MESH.points + displacement
        return mesh

    save_series(folder, "volume", map(step, np.linspace(0, 0.7, 8)))


def test_exact_moving_points_recur(command, tmp_path):
    save_moving(tmp_path / "case")
    assert "Recurrent" in Guided(command, tmp_path / "case").exact_methods("Points")


def test_bounded_moving_points(command, tmp_path):
    save_moving(tmp_path / "case")
    guided = Guided(command, tmp_path / "case", "Points=1e-5")
    assert 0 < guided.summaries("Points")[0]["worst_error"] <= 1e-5


@pytest.mark.parametrize(
    ("name", "source", "bounds"),
    [("displacement", "Points", []), ("Points", "displacement", ["Points=1e-5", "displacement=0"])],
)
def test_moving_points_and_their_displacement_give_each_other(command, tmp_path, name, source, bounds):
    save_moving(tmp_path / "case")
    Guided(command, tmp_path / "case", *bounds).check(name, f"copy of {source}", "Same")
