"""A plain decoder for `.nrf` files, written from the pages in this folder alone.

    python decode.py ARCHIVE...

It decodes everything, checks every checksum and hash, and prints the hash of each archive of results
that README.md describes. It needs numpy 2, zstandard and xxhash. It mends no damage, and follows a
mesh reference only to another archive.
"""

import argparse
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import zstandard
from plain.arithmetic import Array, F64s, Refused, require
from plain.container import (
    Archive,
    Bounded,
    Embedded,
    Exact,
    Field,
    Key,
    Kind,
    Manifest,
    Mesh,
    Place,
    Run,
    check_layouts,
    check_sources,
    check_tree,
    read_any_record,
    read_record,
    unpack,
)
from plain.exact import Chunk, Points, Topology, cell_positions, cells_hash, decode_cells, decode_chunk, decode_points
from plain.field import CoordinateNetwork, Segment, Unit
from plain.networks import Anatomy, Ffr, check_anatomy, load_ffr
from plain.segment import read_header
from xxhash import xxh3_64, xxh3_64_intdigest


@dataclass
class Geometry:
    points: Points
    topology: Topology

    def positions(self, place: Place) -> F64s:
        positions = self.points.positions()
        return cell_positions(self.topology, positions) if place is Place.Cell else positions


def read_contents(archive: Archive) -> Manifest | Anatomy | Ffr:
    contents: Manifest | Anatomy | Ffr = read_any_record(Manifest | Anatomy | Ffr, archive.contents, archive.version)
    if isinstance(contents, Manifest):
        check_layouts(contents)
        check_sources(contents)
        check_tree(contents)
    return contents


def load_mesh(archive: Archive, mesh: Mesh, referrers: tuple[Path, ...] = ()) -> Geometry:
    if isinstance(mesh.storage, Embedded):
        points = decode_points(archive.payload(mesh.storage.points, Kind.Points))
        geometry = Geometry(points, decode_cells(archive.payload(mesh.storage.cells, Kind.Cells), points.positions()))
    else:
        path = (archive.path.parent / mesh.storage.path).resolve()
        require(path not in referrers, "mesh references form a loop")
        geometry = load_referenced_mesh(path, mesh, (*referrers, path))
    require(geometry.points.hash() == mesh.points_hash, "a mesh's points fail their hash")
    require(cells_hash(geometry.topology) == mesh.cells_hash, "a mesh's cells fail their hash")
    return geometry


def load_referenced_mesh(path: Path, mesh: Mesh, referrers: tuple[Path, ...]) -> Geometry:
    """The hashes take points as `f64`, so a mesh that matches needs no cast to give its positions."""
    try:
        archive = Archive(path)
        contents = read_contents(archive)
        for other in contents.meshes if isinstance(contents, Manifest) else []:
            if (other.points_hash, other.cells_hash) == (mesh.points_hash, mesh.cells_hash):
                return load_mesh(archive, other, referrers)
        raise Refused("it has no mesh with the right hashes")
    except Refused as refusal:
        raise Refused(f"the reference {path.name}: {refusal}") from refusal


def exact_arrays(archive: Archive, run: Run, coding: Exact) -> Iterator[Array]:
    require(len(run.windows) == len(run.units) == len(coding.hashes), "a run has the wrong number of units")
    for i, blob in enumerate(run.units):
        arrays = decode_chunk(read_record(Chunk, archive.payload(blob, Kind.Exact)))
        require(len(arrays) == run.windows[i], f"window {i} has the wrong number of arrays")
        window_hash = xxh3_64_intdigest(b"".join(array.tobytes() for array in arrays))
        require(window_hash == coding.hashes[i], f"window {i} fails its hash")
        yield from arrays


def bounded_arrays(archive: Archive, key: Key, run: Run, coding: Bounded, meshes: list[Geometry]) -> list[Array]:
    header, ending = read_header(unpack(archive.payload(coding.header, Kind.Segment)))
    agrees = (header.scalar, header.components, header.windows) == (key.scalar, key.components, run.windows)
    require(agrees, "a segment disagrees with the manifest")
    share = coding.guide.share if coding.guide else None
    guide = CoordinateNetwork(share, archive.payload(share.network, Kind.Network)) if share else None
    units = [read_record(Unit, archive.payload(blob, Kind.Unit)) for blob in run.units]
    return Segment(header, ending, meshes[coding.mesh].positions(key.place), guide).decode(units)


def decode_field(archive: Archive, field: Field, meshes: list[Geometry]) -> dict[int, Array]:
    """The field's array at each step where it exists."""
    by_step: dict[int, Array] = {}
    for run in field.runs:
        if isinstance(run.coding, Exact):
            arrays = list(exact_arrays(archive, run, run.coding))
        else:
            arrays = bounded_arrays(archive, field.key, run, run.coding, meshes)
        require(run.repeats.count(False) == len(arrays) and run.repeats[:1] != [True], "a run's steps do not fit it")
        latest = -1
        for step, repeats in zip(run.steps, run.repeats, strict=True):
            latest += not repeats
            by_step[step] = arrays[latest]
    return by_step


def hash_results(archive: Archive, manifest: Manifest) -> str:
    meshes = [load_mesh(archive, mesh) for mesh in manifest.meshes]
    archive.attachments(manifest)
    hasher = xxh3_64()
    for track in manifest.tracks:
        for field in track.fields:
            try:
                by_step = decode_field(archive, field, meshes)
            except Refused as refusal:
                raise Refused(f"the field {field.key.name!r}: {refusal}") from refusal
            for step in sorted(by_step):
                hasher.update(by_step[step].tobytes())
    return hasher.hexdigest()


def decode(path: Path) -> None:
    archive = Archive(path)
    match read_contents(archive):
        case Manifest() as manifest:
            print(f"{hash_results(archive, manifest)}  {path.name}", flush=True)
        case Anatomy() as anatomy:
            check_anatomy(anatomy)
        case Ffr() as ffr:
            load_ffr(ffr)


def main() -> None:
    parser = argparse.ArgumentParser(description="Decodes .nrf archives, and prints the hashes of their arrays.")
    parser.add_argument("archives", metavar="ARCHIVE", nargs="+", type=Path)
    np.seterr(all="ignore")  # infinities and NaN have their place in the format's arithmetic
    for path in parser.parse_args().archives:
        try:
            decode(path)
        except (Refused, OSError) as error:
            sys.exit(f"{path}: {error}")
        except (IndexError, ValueError, OverflowError, zstandard.ZstdError) as error:
            sys.exit(f"{path}: malformed: {error}")


if __name__ == "__main__":
    main()
