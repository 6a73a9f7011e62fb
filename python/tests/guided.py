"""Compresses a generated case, and checks its guides with both decoders."""

import importlib
import json
import sys

import numpy as np
import pyvista as pv
from conftest import ROOT

sys.path.append(str(ROOT / "spec"))
decode = importlib.import_module("decode")
container = importlib.import_module("plain.container")
exact = importlib.import_module("plain.exact")
segment = importlib.import_module("plain.segment")

# Decoded values then keep all the bits of a prediction, so the hashes catch a decoder that is off by one of them.
TIGHT = "0.0005%"


def save_series(folder, name, meshes, stride=1):
    folder.mkdir(parents=True, exist_ok=True)
    for step, mesh in enumerate(meshes):
        suffix = "vtp" if isinstance(mesh, pv.PolyData) else "vtu"
        mesh.save(folder / f"{name}_{step * stride:03}.{suffix}")


class Guided:
    """The archive of a folder. Making it checks every value against the files, and runs the plain decoder."""

    def __init__(self, command, folder, *bounds, effort="fast"):
        options = ["--effort", effort, "--device", "cpu", "--json", *(f"--bound={bound}" for bound in bounds)]
        path, unguided = folder.with_suffix(".nrf"), folder.with_suffix(".unguided.nrf")
        self.summary = json.loads(command("compress", folder, "-o", path, *options))
        self.unguided = json.loads(command("compress", folder, "-o", unguided, "--disable", "guides", *options))
        command("verify", path, "--against", folder)
        self.archive = container.Archive(path)
        self.manifest = decode.read_contents(self.archive)
        # It refuses values that do not match the hashes which nrf recorded.
        with np.errstate(all="ignore"):
            decode.hash_results(self.archive, self.manifest)

    def find(self, name, series):
        """The numbers of the track and the field."""
        for t, track in enumerate(self.manifest.tracks):
            for f, field in enumerate(track.fields):
                if series in track.series and field.key.name == name:
                    return t, f
        raise KeyError(name)

    def summaries(self, name, series="volume"):
        """What `--json` says of a field, with guides and without."""
        track, field = self.find(name, series)
        return [summary["tracks"][track]["fields"][field] for summary in (self.summary, self.unguided)]

    def runs(self, name, series="volume"):
        track, field = self.find(name, series)
        return self.manifest.tracks[track].fields[field].runs

    def guided_runs(self, name, series="volume"):
        return [run for run in self.runs(name, series) if getattr(run.coding, "guide", None)]

    def terms(self, name, series="volume"):
        return [term for run in self.guided_runs(name, series) for term in run.coding.guide.kind.terms]

    def codings(self, name, series="volume"):
        """How its guided runs code what their guides leave."""

        def coding(run):
            payload = self.archive.payload(run.coding.header, container.Kind.Segment)
            header, ending = segment.read_header(container.unpack(payload))
            return "hinted walk" if ending.is_hinted else "walk" if header.tuning else "corrections"

        return set(map(coding, self.guided_runs(name, series)))

    def exact_methods(self, name, series="volume"):
        units = [unit for run in self.runs(name, series) for unit in run.units]
        payloads = [self.archive.payload(unit, container.Kind.Exact) for unit in units]
        return {type(container.read_record(exact.Chunk, payload).method).__name__ for payload in payloads}

    def check(self, name, predicted_from, formula, series="volume", share=0.5):
        """The field takes under a `share` of its unguided bytes. `formula` names operators and reductions."""
        field, unguided = self.summaries(name, series)
        assert {f"{own['how']} of {own['field']}" for own in field["predicted_from"]} == set(predicted_from.split(", "))
        assert field["bytes"] < share * unguided["bytes"], name
        assert set(map(words, self.terms(name, series))) == set(formula.split(" + "))


def words(term):
    return " ".join([term.operator.name, *(type(reduction).__name__ for reduction in term.reductions)])
