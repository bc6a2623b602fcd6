"""A job's temporary folder."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable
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
            import weakref

            parent = self._parent or machine.temp_dir()
            folder = os.path.join(parent, f"fastmr-{os.urandom(8).hex()}")
            self._finalizer = weakref.finalize(self, _remove, folder, os.getpid())
            with naming_folder(parent):
                os.mkdir(folder, 0o700)
            self._folder = folder
        return self._folder

    def keep_only(self, paths: Collection[str]) -> None:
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


def discard_meanwhile(runs: Iterable[object]) -> None:
    """Remove those that are files, while the job goes on. Any that stay go with their folder."""
    from threading import Thread

    def discard_all() -> None:
        for path in {run for run in runs if isinstance(run, str)}:
            discard(path)

    with suppress(RuntimeError):  # Python is shutting down
        Thread(target=discard_all).start()


def _remove(folder: str, owner: int) -> None:
    if os.getpid() == owner:  # and not a forked child of it
        LOCAL.remove_folder(folder)
