"""Writes small OpenFOAM cases: a channel of hexahedra and wedges, on any number of ranks."""

import gzip
import itertools
from dataclasses import dataclass

import numpy as np
from native import flow, pressure

SIZE = (8, 5, 4)
TIMES = ["2e-07", "0.1", "0.2", "0.3", "1", "10"]
HEXAHEDRON = [(0, 4, 6, 2), (1, 3, 7, 5), (0, 1, 5, 4), (2, 6, 7, 3), (0, 2, 3, 1), (4, 5, 7, 6)]
WEDGE = [(0, 2, 1), (3, 4, 5), (0, 1, 4, 3), (1, 2, 5, 4), (2, 0, 3, 5)]
HALVES = [[0, 1, 3, 4, 5, 7], [0, 3, 2, 4, 7, 6]]
POINTS = np.array([index[::-1] for index in np.ndindex(*(count + 1 for count in SIZE[::-1]))]) / 8
PATCHES = {"inlet": "patch", "outlet": "patch", "wall": "wall"}


def cells():
    """The faces of each, wound outwards. One column is cut into wedges."""
    strides = np.array([1, SIZE[0] + 1, (SIZE[0] + 1) * (SIZE[1] + 1)])
    for z, y, x in np.ndindex(*SIZE[::-1]):
        corners = np.array([(np.array([x, y, z]) + step[::-1]) @ strides for step in np.ndindex(2, 2, 2)])
        if (x, y) == (2, 2):
            yield from ([tuple(corners[half][list(face)]) for face in WEDGE] for half in HALVES)
        else:
            yield [tuple(corners[list(face)]) for face in HEXAHEDRON]


CELLS = list(cells())
CENTRES = np.array([POINTS[list(set(itertools.chain(*faces)))].mean(axis=0) for faces in CELLS])


def area_of(face):
    corners = POINTS[list(face)]
    return 0.5 * np.cross(corners, np.roll(corners, -1, axis=0)).sum(axis=0)


@dataclass
class Face:
    points: tuple
    owner: int
    beyond: int | None = None

    @property
    def centre(self):
        return POINTS[list(self.points)].mean(axis=0)


def all_faces():
    faces = {}
    for cell, own in enumerate(CELLS):
        for points in own:
            face = faces.setdefault(frozenset(points), Face(points, cell))
            face.beyond = None if face.owner == cell else cell
    return sorted(faces.values(), key=lambda face: (face.owner, face.beyond or 0))


class Rank:
    """The cells that `rank_of` gives it. Its faces go by the numbers of the whole mesh."""

    def __init__(self, rank, rank_of):
        self.rank = rank
        self.cells = np.flatnonzero(rank_of == rank)
        self.inner, self.patches = [], {name: [] for name in PATCHES}
        for face in all_faces():
            here, there = rank_of[face.owner], None if face.beyond is None else rank_of[face.beyond]
            if here == rank and there is None:
                self.patches[{0: "inlet", 1: "outlet"}.get(face.centre[0], "wall")].append(face)
            elif here == there == rank:
                self.inner.append(face)
            elif here == rank:
                self.patches.setdefault(f"procBoundary{rank}to{there}", []).append(face)
            elif there == rank:
                turned = Face((face.points[0], *face.points[:0:-1]), face.beyond, face.owner)
                self.patches.setdefault(f"procBoundary{rank}to{here}", []).append(turned)
        self.faces = self.inner + list(itertools.chain(*self.patches.values()))
        self.points = np.unique(list(itertools.chain(*(face.points for face in self.faces))))


@dataclass
class Style:
    is_binary: bool = False
    is_gzipped: bool = False
    is_collated: bool = False
    ranks: int = 1
    moves: bool = False
    label: str = "<i4"
    scalar: str = "<f8"
    newline: bytes = b"\n"

    def header(self, kind, name, is_binary):
        order = "MSB" if ">" in self.scalar else "LSB"
        arch = f"{order};label={8 * int(self.label[-1])};scalar={8 * int(self.scalar[-1])}"
        form = "binary" if is_binary else "ascii"
        entries = f'version 2.0;\nformat {form};\narch "{arch}";\nclass {kind};\nobject {name};\n'
        return f"/* a {{ comment */\nFoamFile\n{{\n{entries}}}\n// ( another\n".encode()

    def listed(self, values, dtype=None):
        values = np.asarray(values)
        if self.is_binary:
            return f"\n{len(values)}\n".encode() + (b"(%b)" % values.astype(dtype or self.scalar).tobytes()) * bool(
                len(values)
            )
        rows = [f"({' '.join(f'{x:g}' for x in row)})" if values.ndim > 1 else f"{row:g}" for row in values]
        return self.newline.join([b"", b"%d" % len(rows), b"(", *map(str.encode, rows), b")", b""])

    def field(self, values):
        return b"nonuniform List<%b> %b;\n" % (b"vector" if np.ndim(values) > 1 else b"scalar", self.listed(values))

    def write(self, case, name, kind, bodies):
        header = self.header(kind, name.split("/")[-1], self.is_binary)
        if self.is_collated:
            blocks = [header + bodies[0], *bodies[1:]]
            joined = b"".join(b"\n// Processor\n%d\n(%b)" % (len(block), block) for block in blocks)
            files = {f"processors{self.ranks}/{name}": self.header("decomposedBlockData", name, True) + joined}
        else:
            homes = [f"processor{rank}/" for rank in range(self.ranks)] if self.ranks > 1 else [""]
            files = {home + name: header + body for home, body in zip(homes, bodies, strict=True)}
        for path, content in files.items():
            (case / path).parent.mkdir(parents=True, exist_ok=True)
            (case / (path + ".gz" * self.is_gzipped)).write_bytes(
                gzip.compress(content) if self.is_gzipped else content
            )


def points_at(step):
    return POINTS * (1 + step / 16)


def flux(faces, step):
    velocity = flow(CENTRES, step)
    return [area_of(face.points) @ (velocity[face.owner] + velocity[face.beyond]) / 2 + 0.0 for face in faces]


def write_mesh(case, style, ranks):
    def boundary(rank):
        entries, start = [], len(rank.inner)
        for name, faces in rank.patches.items():
            kind = PATCHES.get(name) or f"processor; myProcNo {rank.rank}; neighbProcNo {name.split('to')[1]}"
            entries.append(f"{name} {{ type {kind}; inGroups 1(a); nFaces {len(faces)}; startFace {start}; }}\n")
            start += len(faces)
        return f"{len(entries)}\n(\n{''.join(entries)})\n".encode()

    def faces(rank):
        own = [np.searchsorted(rank.points, face.points) for face in rank.faces]
        if style.is_binary:
            return style.listed(np.cumsum([0, *map(len, own)]), style.label) + style.listed(np.hstack(own), style.label)
        rows = "".join(f"{len(face)}({' '.join(map(str, face))})\n" for face in own)
        return f"{len(own)}\n(\n{rows})\n".encode()

    def labels(rank, cells):
        return style.listed(np.searchsorted(rank.cells, cells), style.label)

    for name, kind, body in [
        ("points", "vectorField", lambda rank: style.listed(POINTS[rank.points])),
        ("faces", "faceCompactList" if style.is_binary else "faceList", faces),
        ("owner", "labelList", lambda rank: labels(rank, [face.owner for face in rank.faces])),
        ("neighbour", "labelList", lambda rank: labels(rank, [face.beyond for face in rank.inner])),
        ("boundary", "polyBoundaryMesh", boundary),
    ]:
        style.write(case, f"constant/polyMesh/{name}", kind, [body(rank) for rank in ranks])


def field_bodies(style, rank, step):
    def body(dimensions, inner, outer, between):
        patches = b""
        for name, faces in rank.patches.items():
            entries = outer[name] if name in PATCHES else b"type processor; value " + style.field(between(faces))
            patches += b"%b\n{\n%b}\n" % (name.encode(), entries)
        return b"dimensions [%b];\ninternalField %bboundaryField\n{\n%b}\n" % (dimensions, style.field(inner), patches)

    def beyond(values):
        return lambda faces: values[[face.beyond for face in faces]]

    velocities, pressures = flow(CENTRES, step), 1e5 + 300 * pressure(CENTRES, step)
    inflow = flow(np.array([face.centre for face in rank.patches["inlet"]]).reshape(-1, 3), step)
    coded = b'type fixedValue; code #{ if (a) { b; } #}; name "a;}"; value ' + style.field(inflow)
    open_end, zero = b"type zeroGradient;", b"type fixedValue; value uniform 0;"
    of_velocity = {"inlet": coded, "outlet": open_end, "wall": b"type noSlip;"}
    of_pressure = {"inlet": open_end, "outlet": zero, "wall": open_end}
    return {
        ("U", "volVectorField"): body(b"0 1 -1 0 0 0 0", velocities[rank.cells], of_velocity, beyond(velocities)),
        ("p", "volScalarField"): body(b"1 -1 -2 0 0 0 0", pressures[rank.cells], of_pressure, beyond(pressures)),
        ("phi", "surfaceScalarField"): body(
            b"0 3 -1 0 0 0 0", flux(rank.inner, step), dict.fromkeys(PATCHES, zero), lambda faces: flux(faces, step)
        ),
    }


def write_case(case, style):
    rank_of = np.minimum(CENTRES[:, 0] * style.ranks, style.ranks - 1).astype(int)
    ranks = [Rank(rank, rank_of) for rank in range(style.ranks)]
    write_mesh(case, style, ranks)
    for step, time in enumerate(TIMES):
        bodies = [field_bodies(style, rank, step) for rank in ranks]
        for name, kind in bodies[0]:
            style.write(case, f"{time}/{name}", kind, [own[name, kind] for own in bodies])
        style.write(case, f"{time}/uniform/time", "dictionary", [b"index %d;" % (10 * step + 10)] * style.ranks)
        if style.moves:
            moved = [style.listed(points_at(step)[rank.points]) for rank in ranks]
            style.write(case, f"{time}/polyMesh/points", "vectorField", moved)
    start = b'dimensions [0 1 -1 0 0 0 0]; internalField uniform (0 0 0); boundaryField { ".*" { type slip; } }'
    style.write(case, "0/U", "volVectorField", [start] * style.ranks)
    (case / "constant").mkdir(exist_ok=True)
    (case / "system").mkdir()
    (case / "system/controlDict").write_bytes(style.header("dictionary", "controlDict", False) + b"deltaT 0.01;\n")
    (case / "case.foam").touch()
    return case
