"""The reduced-order model against svZeroDSolver."""

import numpy as np
import pytest
import pyvista as pv
import svzerod
from conftest import ROOT

AORTIC = 90 * 1333.22

# Per branch: its parent, length, radius, and the radius at a throat if it has one.
TREES = [
    [(None, 5.0, 0.18, 0.07)],
    [(None, 2.0, 0.2, None), (0, 3.0, 0.17, 0.06), (0, 2.5, 0.13, None)],
    [(None, 2.0, 0.22, 0.1), (0, 2.0, 0.18, None), (0, 3.0, 0.14, 0.07), (1, 2.0, 0.15, 0.05), (1, 3.0, 0.11, None)],
]
POINTS = 50


def children(tree, index):
    return [child for child, (parent, *_) in enumerate(tree) if parent == index]


def centrelines(tree):
    lines, ends = [], []
    for index, (parent, length, radius, throat) in enumerate(tree):
        start = np.zeros(3) if parent is None else ends[parent]
        angle = 0 if parent is None else (-1) ** index * (1.2 - 0.1 * index)
        ends.append(start + length * np.array([np.cos(angle), np.sin(angle), 0]))
        lines.append(np.c_[np.linspace(start, ends[-1], POINTS + 1), np.full(POINTS + 1, radius)])
        lines[-1][POINTS // 2, 3] = throat or radius
    table = np.vstack(lines)
    cells = np.c_[np.full(len(tree), POINTS + 1), np.arange(len(table)).reshape(len(tree), -1)]
    surface = pv.PolyData(table[:, :3], lines=cells)
    surface["MaximumInscribedSphereRadius"] = table[:, 3]
    return surface


def zero_d_ratios(tree):
    inlet = {"bc_name": "in", "bc_type": "PRESSURE", "bc_values": {"P": [AORTIC] * 2, "t": [0, 1]}}
    model = {"boundary_conditions": [inlet], "vessels": [], "junctions": []}
    for index, (parent, length, radius, throat) in enumerate(tree):
        narrow = throat or radius
        values = {
            "R_poiseuille": 8 * 0.04 / np.pi * length / POINTS * ((POINTS - 1) / radius**4 + 1 / narrow**4),
            "stenosis_coefficient": 1.52 * 1.06 / (2 * (np.pi * radius**2) ** 2) * ((radius / narrow) ** 2 - 1) ** 2,
        }
        ends = {"inlet": "in"} if parent is None else {}
        if children(tree, index):
            junction = {"inlet_vessels": [index], "outlet_vessels": children(tree, index)}
            model["junctions"].append({"junction_name": f"j{index}", "junction_type": "NORMAL_JUNCTION", **junction})
        else:
            ends["outlet"] = f"out{index}"
            bed = {"R": AORTIC / (700 * radius**3), "Pd": 0}
            model["boundary_conditions"].append({"bc_name": f"out{index}", "bc_type": "RESISTANCE", "bc_values": bed})
        vessel = {"vessel_id": index, "vessel_name": f"v{index}", "vessel_length": length}
        element = {"zero_d_element_type": "BloodVessel", "zero_d_element_values": values}
        model["vessels"].append({**vessel, **element, "boundary_conditions": ends})
    model["simulation_parameters"] = {"number_of_cardiac_cycles": 3, "number_of_time_pts_per_cardiac_cycle": 20}
    solver = svzerod.Solver(model)
    solver.run()
    names = [f"pressure:v{i}:{'j' if children(tree, i) else 'out'}{i}" for i in range(len(tree))]
    return [solver.get_single_result(name)[-1] / AORTIC for name in names]


@pytest.mark.parametrize("tree", TREES)
def test_pressure_ratios_match(tmp_path, command, tree):
    centrelines(tree).save(tmp_path / "tree.vtp")
    model, out = ROOT / "fixtures" / "golden" / "ffr.nrf", tmp_path / "out.vtp"
    command("ffr", "predict", tmp_path / "tree.vtp", "--model", model, "--units", "cm", "--physics", "-o", out)
    ours = pv.read(out)["FFR_physics"][POINTS :: POINTS + 1]
    assert ours.min() < 0.8
    np.testing.assert_allclose(ours, zero_d_ratios(tree), atol=1e-3)
