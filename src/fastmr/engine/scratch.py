"""A job's temporary folder."""

from __future__ import annotations

import os
from collections.abc import Collection
from contextlib import suppress

from ..storage import LOCAL
from ..storage.local import discard, naming_folder
from . import machine


class Scratch:
    """Made when it is first needed, for its owner's eyes only, and removed with this object."""

    def __init__(self, parent: str | None) -> None:
        self._parent = parent
        self._folder: str | None = None

    def folder(self) -> str:
        if self._folder is None:
            import tempfile
            import weakref

            with naming_folder(parent := self._parent or machine.temp_dir()):
                self._folder = tempfile.mkdtemp(prefix="fastmr-", dir=parent)
            self._finalizer = weakref.finalize(self, _remove, self._folder, os.getpid())
        return self._folder

    def new_path(self) -> str:
        return new_path(self.folder())

    def keep_only(self, paths: Collection[str]) -> None:
        """Remove every other file, and the folder itself if none of these is in it."""
        if not self._folder:
            return
        with suppress(FileNotFoundError):
            for entry in list(os.scandir(self._folder)):
                if entry.path not in paths:
                    discard(entry.path)
        if not any(path.startswith(self._folder) for path in paths):
            self._finalizer()
            self._folder = None


def new_path(folder: str) -> str:
    return os.path.join(folder, os.urandom(8).hex())


def _remove(folder: str, owner: int) -> None:
    if os.getpid() == owner:  # and not a forked child of it
        LOCAL.remove_folder(folder)
