"""The commands as Python functions, and the wheel's own `nrf`."""

import json
import os
import shutil
import signal
import subprocess
import sys
import threading
from importlib.metadata import version
from pathlib import Path

import nrf
import numpy as np
import pytest
import pyvista as pv
from conftest import STENOSIS
from foam_cases import TIMES, Style, write_case
from native import files_in

RESULTS = STENOSIS / "all_results.vtu"


def test_steps_go_by_position_by_number_or_by_time(waves):
    with nrf.open(waves) as archive:
        field = archive["p"]
        assert archive.position(solver_step=30) == archive.position(time=0.34) == 3
        assert (field.at(solver_step=30) == field[3]).all() and (field.at(time=0.3) == field[3]).all()
        assert (archive.to_pyvista(time=0.3)["p"] == pv.read(waves, solver_step=30)["p"]).all()
        with pytest.raises(ValueError, match="no solver step 3"):
            field.at(solver_step=3)
        with pytest.raises(ValueError, match="no step near"):
            field.at(time=10)
        with pytest.raises(TypeError, match="give one of"):
            archive.to_vtk(1, solver_step=30)
    with pytest.raises(ValueError, match="closed"):
        field[0]


def test_parts_are_merged_verified_and_restored_as_the_command_does(command, tmp_path):
    parts = [tmp_path / "early.nrf", tmp_path / "late.nrf"]
    for part, steps in zip(parts, [":299", "300:"], strict=True):
        nrf.compress(part, RESULTS, solver_steps=steps, effort="fast", threads=1, memory_megabytes=8)
    with pytest.raises(nrf.VerificationError, match="all_results.vtu") as failure:
        nrf.verify(parts[0], RESULTS)
    assert not failure.value.result["ok"]

    merged = tmp_path / "all.nrf"
    assert nrf.merge(merged, parts) == nrf.info(merged)
    assert nrf.verify(merged, RESULTS) == json.loads(command("verify", merged, "--against", RESULTS, "--json"))
    written = nrf.decompress(merged, tmp_path / "ours", solver_steps="300:", fields="pressure", layout="series")
    command("decompress", merged, "-o", tmp_path / "its", "--steps=300:", "--fields=pressure", "--layout=series")
    assert sorted(path.name for path in written) == files_in(tmp_path / "its")
    assert all(path.read_bytes() == (tmp_path / "its" / path.name).read_bytes() for path in written)


def test_estimates_and_reports_are_the_commands(command, stenosis, tmp_path):
    ours = nrf.estimate(RESULTS, bounds={"velocity": [1, "1%"], None: "2%"})
    its = json.loads(command("estimate", RESULTS, "--bound=velocity=1", "--bound=velocity=1%", "--bound=2%", "--json"))
    assert [row["bytes"] for row in ours["rows"]] == [row["bytes"] for row in its["rows"]]
    report = nrf.report(stenosis, tmp_path / "a.html", csv=tmp_path, units="cgs", viscosity=0.04)
    assert report == json.loads(command("report", stenosis, "--units=cgs", "--viscosity=0.04", "--json"))
    assert files_in(tmp_path) == ["a.html", "flow.csv", "pressure.csv"]


def test_every_option_of_compress_is_the_commands(command, tmp_path):
    (tmp_path / "notes.txt").write_text("a note")
    network = {"width": 8, "iterations": 5, "learning_rate": 0.01}
    options = {"model": "siren", "network": network, "attach": tmp_path / "notes.txt", "device": "cpu"}
    nrf.compress(tmp_path / "ours.nrf", RESULTS, solver_steps=":299", disable=["context", "guides"], **options)
    words = ["--model=siren", "--width=8", "--iterations=5", "--learning-rate=0.01", "--device=cpu", "--steps=:299"]
    words += ["--disable=context,guides", "--attach", tmp_path / "notes.txt"]
    command("compress", RESULTS, "-o", tmp_path / "its.nrf", *words)
    assert (tmp_path / "ours.nrf").read_bytes() == (tmp_path / "its.nrf").read_bytes()
    with pytest.raises(ValueError, match="'depth' is not one of"):
        nrf.compress(tmp_path / "x.nrf", RESULTS, network={"depth": 1})


def test_progress_rises_to_one_on_the_calling_thread(tmp_path):
    shares, threads = [], set()

    def steps():
        for step in range(40):
            threads.add(threading.current_thread())
            yield np.sin(points.sum(axis=1) * 30 + step)

    def progress(share):
        shares.append(share)
        threads.add(threading.current_thread())

    points = np.random.default_rng(0).random((2000, 3))
    nrf.compress(tmp_path / "a.nrf", points=points, fields={"p": steps()}, steps=range(40), progress=progress)
    assert len(shares) > 2 and shares == sorted(set(shares)) and shares[-1] == 1
    assert threads == {threading.current_thread()}


def test_ctrl_c_stops_the_work_and_leaves_nothing(tmp_path):
    timer = threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT])
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        nrf.compress(tmp_path / "a.nrf", RESULTS, model="siren", network={"iterations": 10**7}, device="cpu")
    assert files_in(tmp_path) == []


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("is_counted", [False, True])
@pytest.mark.parametrize("style", [Style(), Style(is_binary=True, ranks=2, moves=True)])
def test_an_openfoam_case_is_emptied_as_it_runs_and_then_shrunk(tmp_path, style, is_counted):
    whole = write_case(tmp_path / "whole", style)
    if is_counted:
        for folder in list(whole.glob("**/uniform")):
            shutil.rmtree(folder)
    running, archive = tmp_path / "running", tmp_path / "a.nrf"
    (running / "constant").mkdir(parents=True)
    for count in range(len(TIMES) + 1):
        for name in files_in(whole):
            time = next((own for own in TIMES if f"/{own}/" in f"/{name}"), None)
            if time == (TIMES[count - 1] if count else None):
                (running / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(whole / name, running / name)
                os.utime(running / name, (0, 0))
        for path in nrf.compress(archive, running, append=True, effort="fast")["append"]["deletable"]:
            assert "polyMesh" not in path
            os.remove(path)
    assert {name.split("/")[-2] for name in files_in(running) if name.endswith("/p")} == {TIMES[-1]}
    volume = nrf.open(archive, track="internalMesh" if style.ranks == 1 else "decomposed/internalMesh")
    assert volume.times.tolist() == list(map(float, TIMES))

    nrf.compress(tmp_path / "b.nrf", archive, bounds="2%", effort="fast")
    for name in ("a", "b"):
        nrf.verify(tmp_path / f"{name}.nrf", whole)
        nrf.decompress(tmp_path / f"{name}.nrf", tmp_path / name)
        assert files_in(tmp_path / name) == files_in(whole)


def test_the_wheel_has_the_command_and_the_plugin(stenosis):
    def run(*words):
        return subprocess.run([Path(sys.executable).with_name("nrf"), *words], capture_output=True, text=True)

    assert run("--version").stdout.split() == ["nrf", nrf.__version__] and nrf.__version__ == version("nrf")
    assert json.loads(run("info", stenosis, "--json").stdout) == nrf.info(stenosis)
    assert [run("verify", "missing.nrf").returncode, run("verify").returncode] == [1, 2]
    assert "class NrfReader" in Path(run("paraview-plugin").stdout.strip()).read_text()
