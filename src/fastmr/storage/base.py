"""What a store of files can do, and the rules for finding input that all stores share."""

from __future__ import annotations

import errno
import os
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

if TYPE_CHECKING:
    from .._kernels.core.memory import Data

UNFINISHED = ".fastmr-unfinished"  # ends the name of a file that is still being written


class File(NamedTuple):
    """An input as it was when the job began."""

    name: str  # for people
    path: str  # for opening, from any working folder
    size: int  # -1 for a pipe or the like, which can be read only once and in order
    stamp: tuple[int | str, ...]  # tells this file from one that takes its place


def is_hidden(name: str) -> bool:
    return name.startswith((".", "_"))


def is_hadoop_marker(name: str) -> bool:
    return name in ("_SUCCESS", "_temporary", "_logs") or (name[0] == "." and name.endswith(".crc"))


def _first_hidden(path: str, pattern: str) -> str | None:
    """The first hidden name in a glob's match that the glob did not ask for by its first mark."""
    from fnmatch import fnmatchcase

    asked = list(filter(is_hidden, pattern.replace(os.sep, "/").split("/")))
    hidden = filter(is_hidden, path.replace(os.sep, "/").split("/"))
    return next((name for name in hidden if not any(fnmatchcase(name, a) for a in asked)), None)


def not_found(name: str, cause: str = os.strerror(errno.ENOENT)) -> FileNotFoundError:
    return FileNotFoundError(errno.ENOENT, cause, name)


class Store(ABC):
    def find(self, pattern: str, skipped: list[str]) -> list[File]:
        """The files that a path, a folder or a glob stands for. Adds hidden names to `skipped`."""
        if self.exists(pattern):
            files = list(self.files_at(pattern, skipped))
            cause = "the folder has no file to read"
        elif any(wildcard in pattern for wildcard in "*?["):
            files = []
            for path in sorted(self.glob(pattern)):
                if hidden := _first_hidden(path, pattern):
                    skipped += [hidden] * path.rstrip("/").endswith(hidden)
                else:
                    files += self.files_at(path, skipped)
            cause = "no file matches this pattern"
        else:
            raise not_found(pattern)
        if not files:
            raise not_found(pattern, cause)
        return list(dict.fromkeys(files)) if "**" in pattern else files

    @abstractmethod
    def exists(self, path: str) -> bool: ...

    @abstractmethod
    def is_folder(self, path: str) -> bool: ...

    @abstractmethod
    def glob(self, pattern: str) -> list[str]: ...

    @abstractmethod
    def files_at(self, path: str, skipped: list[str]) -> Iterator[File]:
        """A file itself, or all that are in and under a folder, in name order."""

    @abstractmethod
    def read(self, file: File, start: int, end: int, step: int, mapped: bool) -> Iterator[Data]:
        """Exactly these bytes, about `step` at a time, or an error if the file has changed."""

    @abstractmethod
    def open(self, file: File) -> BinaryIO:
        """For libraries that seek."""

    @abstractmethod
    def is_same(self, path: str, file: File) -> bool: ...

    @abstractmethod
    def locate(self, path: str) -> str:
        """A form of the path that means the same in any process."""

    @abstractmethod
    def writing(self, path: str) -> AbstractContextManager[BinaryIO]:
        """A file that appears, or replaces the one there, only if the block ends well."""

    @abstractmethod
    def make_folder(self, path: str) -> None:
        """Raises FileExistsError if there is one."""

    @abstractmethod
    def remove_unfinished(self, folder: str) -> None:
        """Clear up after writers that were killed."""

    @abstractmethod
    def remove_folder(self, path: str) -> None: ...
