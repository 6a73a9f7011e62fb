"""formulas.md: the values on a volume's boundary, which a term's further inputs give."""

from .body import Body, FaceKey, key_of
from .cells import Face
from .rows import MAIN, Source


class Skin:
    def __init__(self) -> None:
        self.patch_faces: list[tuple[Source, Face]] = []
        self.first_with: dict[FaceKey, Source] = {}
        self.point_input: int | None = None

    def add_patch(self, number: int, patch: Body, volume: Body) -> None:
        for cell, face in enumerate(patch.cells_in(volume)):
            if face is not None:
                self.patch_faces.append(((number, cell), face))
                self.first_with.setdefault(key_of(face), (number, cell))

    def value(self, face: Face, cell: int) -> list[tuple[Source, float]]:
        if source := self.first_with.get(key_of(face)):
            return [(source, 1.0)]
        if self.point_input is not None:
            return [((self.point_input, point), 1 / len(face)) for point in face]
        return [((MAIN, cell), 1.0)]
