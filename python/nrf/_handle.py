"""Gives each process a native archive of its own."""

import copy
import os
from typing import Any

from . import _nrf
from ._source import SharedFile, Source

# What a forked child had from its parent. Another thread may have been changing it, so it is never freed.
_inherited: list[_nrf.Archive] = []


class Handle:
    def __init__(self, source: Source, track: str | None) -> None:
        self.source = source
        self._native: _nrf.Archive | None = _nrf.Archive(source.native(), track)
        self._process = os.getpid()
        self.track = self._native.track_name()
        self.identity = self._native.identity()

    def __reduce__(self) -> tuple[Any, ...]:
        return _open_again, (self.source, self.track, self.identity)

    def close(self) -> None:
        if self._native is not None and self._process != os.getpid():
            _inherited.append(self._native)
        self._native = None

    @property
    def native(self) -> _nrf.Archive:
        if self._native is None:
            raise ValueError("the archive is closed")
        if self._process != os.getpid():
            _inherited.append(self._native)
            if isinstance(self.source.place, SharedFile):
                self.source = copy.deepcopy(self.source)
            self._native = self._reopened(self._native, self.source)
            self._process = os.getpid()
        return self._native

    def _reopened(self, native: _nrf.Archive, source: Source) -> _nrf.Archive:
        if isinstance(source.place, SharedFile):
            return _open_again(source, self.track, self.identity).native
        return native.reopen(source.native())

    def with_memory(self, cache_bytes: int) -> _nrf.Archive:
        """The same archive with another budget. Its memory goes with it."""
        native = self.native
        source = copy.copy(self.source)
        source.cache_bytes = cache_bytes
        return self._reopened(native, source)


def _open_again(source: Source, track: str, identity: int) -> Handle:
    handle = Handle(source, track)
    if handle.identity != identity:
        name = "the archive" if isinstance(source.place, SharedFile) else source.place
        raise _nrf.ArchiveError(f"{name}: it has changed since it was opened; open it again")
    return handle
