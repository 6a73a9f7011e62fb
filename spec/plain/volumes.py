"""formulas.md: gradients of cell values."""

from collections.abc import Callable, Iterator

import numpy as np

from .arithmetic import F64s
from .body import Body, key_of
from .cells import Face
from .rows import MAIN, Row, Source
from .skin import Skin
from .vectors import direction, inner, over
from .walls import strain


def gauss_parts(body: Body, skin: Skin, cell: int) -> Iterator[tuple[Source, F64s]]:
    own = body.bulks[cell]
    for points in body.cells[cell].faces:
        face = body.polygon(points).away_from(own.centre)
        flux = over(face.area, own.size)
        other = next((n for n in body.owners[key_of(points)] if n != cell), None)
        if other is None:
            yield from ((source, flux * weight) for source, weight in skin.value(points, cell))
            continue
        near = abs(inner(face.area, face.centre - own.centre))
        far = abs(inner(face.area, body.bulks[other].centre - face.centre))
        yield (MAIN, cell), over(flux * far, near + far)
        yield (MAIN, other), over(flux * near, near + far)


def gauss_gradient(body: Body, skin: Skin) -> list[Row]:
    rows = [Row() for _ in body.cells]
    for cell, row in enumerate(rows):
        for source, weight in gauss_parts(body, skin, cell):
            row.add(source, weight)
    return rows


def cell_behind(body: Body, face: Face | None) -> int | None:
    owners = body.owners.get(key_of(face)) if face else None
    return owners[0] if owners else None


def between_cells(body: Body, points: Face | None, is_flux: bool) -> Row:
    row = Row()
    owners = body.owners.get(key_of(points), [])[:2] if points else []
    if points is None or len(owners) < 2:
        return row
    face = body.polygon(points)
    near, far = (abs(inner(face.area, face.centre - body.bulks[cell].centre)) for cell in owners)
    if near + far > 0:
        for cell, distance in zip(owners, [far, near], strict=True):
            row.add((MAIN, cell), np.asarray((face.area if is_flux else 1.0) * (distance / (near + far))))
    return row


def face_gradient(n: F64s, g: F64s) -> F64s:
    return g


def face_stress(n: F64s, g: F64s) -> F64s:
    return np.asarray(strain(n, g) - np.outer(n * (2 / 3), g))


def on_face(body: Body, skin: Skin, points: Face | None, quantity: Callable[[F64s, F64s], F64s]) -> Row:
    row = Row()
    cell = cell_behind(body, points)
    if points is None or cell is None:
        return row
    centre = body.bulks[cell].centre
    face = body.polygon(points).away_from(centre)
    n = direction(face.area)
    slope = over(n, inner(n, face.centre - centre))
    for source, g in gauss_parts(body, skin, cell):
        row.add(source, quantity(n, g - n * inner(n, g)))
    for source, weight in skin.value(points, cell):
        row.add(source, quantity(n, slope * weight))
    row.add((MAIN, cell), quantity(n, -slope))
    return row
