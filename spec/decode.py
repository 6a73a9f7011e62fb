"""A plain decoder for `.nrf` files, written from the pages in this folder alone.

    python decode.py ARCHIVE...

It decodes everything, checks every checksum and hash, and prints the hash of each archive of results
that README.md describes. It needs numpy 2, zstandard and xxhash. It mends no damage, and follows a
mesh reference only to another archive.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
import zstandard
from plain.arithmetic import Refused, require
from plain.body import Body
from plain.container import Archive, Embedded, Kind, Manifest, Mesh, check_tree, read_any_record
from plain.exact import cells_hash, decode_cells, decode_points
from plain.layouts import check_layouts
from plain.networks import Anatomy, Ffr, check_anatomy, load_ffr
from plain.runs import Results
from xxhash import xxh3_64


def read_contents(archive: Archive) -> Manifest | Anatomy | Ffr:
    contents: Manifest | Anatomy | Ffr = read_any_record(Manifest | Anatomy | Ffr, archive.contents, archive.version)
    if isinstance(contents, Manifest):
        check_layouts(contents)
        check_tree(contents)
    return contents


def load_mesh(archive: Archive, mesh: Mesh, referrers: tuple[Path, ...] = ()) -> Body:
    if not isinstance(mesh.storage, Embedded):
        path = (archive.path.parent / mesh.storage.path).resolve()
        require(path not in referrers, "mesh references form a loop")
        return load_referenced_mesh(path, mesh, (*referrers, path))
    points = decode_points(archive.payload(mesh.storage.points, Kind.Points))
    topology = decode_cells(archive.payload(mesh.storage.cells, Kind.Cells), points.positions())
    require(points.hash() == mesh.points_hash, "a mesh's points fail their hash")
    require(cells_hash(topology) == mesh.cells_hash, "a mesh's cells fail their hash")
    return Body(points.positions(), topology)


def load_referenced_mesh(path: Path, mesh: Mesh, referrers: tuple[Path, ...]) -> Body:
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


def hash_results(archive: Archive, manifest: Manifest) -> str:
    meshes = [load_mesh(archive, mesh) for mesh in manifest.meshes]
    archive.attachments(manifest)
    results = Results(archive, manifest, meshes)
    hasher = xxh3_64()
    for t, track in enumerate(manifest.tracks):
        for f in range(len(track.fields)):
            by_step = results.of_field(t, f)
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
