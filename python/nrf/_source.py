"""Where an archive's bytes come from, and what it takes to read them."""

import os
import pickle
import threading
from typing import Any, Protocol, runtime_checkable

Path = str | os.PathLike[str]


@runtime_checkable
class Readable(Protocol):
    def read(self, count: int, /) -> bytes: ...
    def seek(self, offset: int, whence: int = 0, /) -> object: ...
    def tell(self) -> int: ...


class SharedFile:
    """A file object that any thread may read at any place."""

    def __init__(self, file: Readable) -> None:
        self._file = file
        self._lock = threading.Lock()
        file.seek(0, os.SEEK_END)
        self.length = file.tell()

    def fetch(self, offset: int, count: int) -> bytes:
        with self._lock:
            self._file.seek(offset)
            return self._file.read(count)

    def __reduce__(self) -> tuple[Any, ...]:
        return _load, (_dump(self._file),)


def _dump(file: Readable) -> bytes:
    try:
        return pickle.dumps(file)
    except TypeError as cause:
        raise TypeError("another process cannot use this file object; open the archive by its path") from cause


def _load(pickled: bytes) -> SharedFile:
    return SharedFile(pickle.loads(pickled))


def _anchored(path: Path | None) -> str | None:
    """The working directory may have changed by the time that it is used."""
    return None if path is None else os.path.join(os.getcwd(), path)


class Source:
    def __init__(self, place: Path | Readable, mesh: Path | None, megabytes: int, scratch: Path | None) -> None:
        if megabytes < 1:
            raise ValueError(f"reading takes a megabyte of memory at least, not {megabytes}")
        if not isinstance(place, str | os.PathLike | Readable):
            raise TypeError(f"an archive is a path, or a binary file that is open and can seek, not {place!r}")
        self.place = SharedFile(place) if isinstance(place, Readable) else _anchored(place)
        self.mesh = _anchored(mesh)
        self.cache_bytes = megabytes << 20
        self.scratch = _anchored(scratch)

    def native(self, *, salvage: bool = False) -> dict[str, Any]:
        place = (self.place.fetch, self.place.length) if isinstance(self.place, SharedFile) else self.place
        options = {"mesh": self.mesh, "cache_bytes": self.cache_bytes, "scratch": self.scratch}
        return {"place": place, "salvage": salvage, **options}
