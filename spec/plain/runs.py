"""container.md: runs, each decoded after its sources."""

from collections.abc import Iterator
from itertools import islice

from xxhash import xxh3_64_intdigest

from .arithmetic import Array, Refused, require
from .body import Body
from .container import (
    Archive,
    Bounded,
    Exact,
    Field,
    Formula,
    Input,
    Key,
    Kind,
    Manifest,
    Place,
    Run,
    RunId,
    in_order_of_sources,
    read_record,
    unpack,
)
from .exact import Chunk, cell_positions, decode_chunk
from .field import CoordinateNetwork, Segment, Unit
from .formula import FormulaGuide, Offer
from .operators import Site
from .segment import read_header

ByStep = dict[int, Array]


def check_formula(formula: Formula, run: Run) -> None:
    require(len(formula.trusts) == len(run.windows), "a formula has the wrong number of trusts")
    are_small = all(len(term.inputs) <= 64 and len(term.reductions) <= 4 for term in formula.terms)
    require(len(formula.terms) <= 8 and are_small, "a formula is too large")


class Results:
    """Every array of an archive."""

    def __init__(self, archive: Archive, manifest: Manifest, meshes: list[Body]) -> None:
        self.archive, self.manifest, self.meshes = archive, manifest, meshes
        self.decoded: dict[RunId, ByStep] = {}
        for name in in_order_of_sources(manifest):
            field = self.field_of(name)
            try:
                self.decoded[name] = self.decode_run(field.key, field.runs[name.run])
            except Refused as refusal:
                raise Refused(f"the field {field.key.name!r}: {refusal}") from refusal

    def field_of(self, name: RunId) -> Field:
        return self.manifest.tracks[name.track].fields[name.field]

    def of_runs(self, names: list[RunId]) -> ByStep:
        return {step: array for name in names for step, array in self.decoded[name].items()}

    def of_field(self, track: int, field: int) -> ByStep:
        runs = self.manifest.tracks[track].fields[field].runs
        return self.of_runs([RunId(track, field, run) for run in range(len(runs))])

    def decode_run(self, key: Key, run: Run) -> ByStep:
        require(run.repeats.count(False) == sum(run.windows) and run.repeats[:1] == [False], "a run's steps do not fit")
        if isinstance(run.coding, Exact):
            arrays = list(self.exact_arrays(run, run.coding))
        else:
            arrays = self.bounded_arrays(key, run, run.coding)
        by_step: ByStep = {}
        latest = -1
        for step, repeats in zip(run.steps, run.repeats, strict=True):
            latest += not repeats
            by_step[step] = arrays[latest]
        return by_step

    def exact_arrays(self, run: Run, coding: Exact) -> Iterator[Array]:
        require(len(run.windows) == len(run.units) == len(coding.hashes), "a run has the wrong number of units")
        for i, blob in enumerate(run.units):
            arrays = decode_chunk(read_record(Chunk, self.archive.payload(blob, Kind.Exact)))
            require(len(arrays) == run.windows[i], f"window {i} has the wrong number of arrays")
            window_hash = xxh3_64_intdigest(b"".join(array.tobytes() for array in arrays))
            require(window_hash == coding.hashes[i], f"window {i} fails its hash")
            yield from arrays

    def bounded_arrays(self, key: Key, run: Run, coding: Bounded) -> list[Array]:
        header, ending = read_header(unpack(self.archive.payload(coding.header, Kind.Segment)))
        agrees = (header.scalar, header.components, header.windows) == (key.scalar, key.components, run.windows)
        require(agrees, "a segment disagrees with the manifest")
        body = self.meshes[coding.mesh]
        positions = cell_positions(body.topology, body.positions) if key.place is Place.Cell else body.positions
        units = [read_record(Unit, self.archive.payload(blob, Kind.Unit)) for blob in run.units]
        return Segment(header, ending, positions, self.guide(key, run, coding)).decode(units)

    def guide(self, key: Key, run: Run, coding: Bounded) -> CoordinateNetwork | FormulaGuide | None:
        if coding.guide is None:
            return None
        kind = coding.guide.kind
        if not isinstance(kind, Formula):
            return CoordinateNetwork(kind, self.archive.payload(kind.network, Kind.Network))
        check_formula(kind, run)
        sources = iter(coding.guide.sources)
        offers = [self.offer(own, list(islice(sources, own.runs))) for term in kind.terms for own in term.inputs]
        numbers: list[int] = [step for step, repeats in zip(run.steps, run.repeats, strict=True) if not repeats]
        return FormulaGuide(kind, Site(self.meshes[coding.mesh], key.place), numbers, offers)

    def offer(self, own: Input, names: list[RunId]) -> Offer:
        is_one_field = len({(name.track, name.field) for name in names}) == 1
        require(is_one_field and len(names) == own.runs, "an input does not have runs of one field")
        field = self.field_of(names[0])
        mesh_at = {step.number: step.mesh for step in self.manifest.tracks[names[0].track].steps}
        mesh = mesh_at.get(field.runs[names[0].run].steps[0], len(self.meshes))
        arrays = {step: array for step, array in self.of_runs(names).items() if step <= own.last_step}
        return Offer(Site(self.meshes[mesh], field.key.place), field.key.components, arrays)
