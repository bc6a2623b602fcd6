"""A job's temporary folder."""

import os
from collections.abc import Collection
from contextlib import suppress
lazy import weakref

from ..storage import LOCAL
from ..storage.writing import discard, naming_folder
from . import machine


class Scratch:
    """Made when it is first needed, for its owner's eyes only, and removed with this object."""

    def __init__(self, parent: str | None) -> None:
        self._parent = parent
        self._path: str | None = None

    def path(self) -> str:
        """Return where the folder is, or will be once it is made."""
        if self._path is None:
            name = f"fastmr-{os.urandom(12).hex()}"
            self._path = os.path.join(self._parent or machine.temp_dir(), name)
            self._finalizer = weakref.finalize(self, _remove, self._path, os.getpid())
        return self._path

    def folder(self) -> str:
        return made(self.path())

    def new_path(self) -> str:
        return new_path(self.folder())

    def keep_only(self, paths: Collection[str]) -> None:
        """Remove every other file, and the folder itself if none of these is in it."""
        if not self._path:
            return
        with suppress(FileNotFoundError):
            for entry in list(os.scandir(self._path)):
                if entry.path not in paths:
                    discard(entry.path)
        if not any(path.startswith(self._path) for path in paths):
            self._finalizer()
            self._path = None


def made(folder: str) -> str:
    """Make a job's folder, unless another of its processes has. Nobody else can guess its name."""
    with naming_folder(os.path.dirname(folder)), suppress(FileExistsError):
        os.mkdir(folder, 0o700)
    return folder


def new_path(folder: str) -> str:
    return os.path.join(folder, os.urandom(8).hex())


def _remove(folder: str, owner: int) -> None:
    if os.getpid() == owner:  # and not a forked child of it
        LOCAL.remove_folder(folder)
