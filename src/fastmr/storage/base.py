"""What a store of files can do, and the rules for finding input that all stores share."""

import errno
import os
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import BinaryIO, NamedTuple

lazy from .._kernels.aliases import Data

UNFINISHED = ".fastmr-unfinished"  # ends the name of a file that is still being written


class File(NamedTuple):
    """Describes an input as it was when the job began."""

    name: str  # for people
    path: str  # for opening, from any working folder
    size: int  # -1 for a pipe or the like, which can be read only once and in order
    stamp: tuple[int | str, ...]  # tells this file from one that takes its place


def is_hidden(name: str) -> bool:
    return name.startswith((".", "_"))


def has_wildcard(pattern: str) -> bool:
    return any(wildcard in pattern for wildcard in "*?[")


def is_hadoop_marker(name: str) -> bool:
    """Say whether a hidden name is Hadoop's own, so that skipping it needs no mention."""
    return name in ("_SUCCESS", "_temporary", "_logs") or (name[0] == "." and name.endswith(".crc"))


def not_found(name: str, cause: str = os.strerror(errno.ENOENT)) -> FileNotFoundError:
    return FileNotFoundError(errno.ENOENT, cause, name)


class Store(ABC):
    """Finds, reads and writes the files of one file system."""

    def find(self, pattern: str, skipped: list[str]) -> list[File]:
        """Return the files that a path, a folder or a glob stands for.

        The hidden names that were passed over are added to `skipped`.
        """
        if self.exists(pattern):
            files = list(self.files_at(pattern, skipped))
            cause = "the folder has no file to read"
        elif has_wildcard(pattern):
            files = self.files_matching(pattern, skipped)
            cause = "no file matches this pattern"
        else:
            raise not_found(pattern)
        if not files:
            raise not_found(pattern, cause)
        return files

    def files_matching(self, pattern: str, skipped: list[str]) -> list[File]:
        """Return the files that a glob matches, and those under the folders that it matches."""
        return []  # in a store that cannot list its files

    @abstractmethod
    def exists(self, path: str) -> bool: ...

    @abstractmethod
    def is_folder(self, path: str) -> bool: ...

    @abstractmethod
    def files_at(self, path: str, skipped: list[str]) -> Iterator[File]:
        """Yield a file itself, or all that are in and under a folder, in name order."""

    @abstractmethod
    def read(self, file: File, start: int, end: int, step: int, mapped: bool) -> Iterator[Data]:
        """Yield exactly these bytes, about `step` at a time, or raise if the file has changed."""

    @abstractmethod
    def open(self, file: File) -> BinaryIO:
        """Open a file, for reading it as a stream or for a library that seeks."""

    @abstractmethod
    def is_same(self, path: str, file: File) -> bool:
        """Say whether writing to `path` would replace this input."""

    @abstractmethod
    def locate(self, path: str) -> str:
        """Spell a path so that it means the same in any process."""

    @abstractmethod
    def writing(self, path: str) -> AbstractContextManager[BinaryIO]:
        """Open a file that appears, or replaces the one there, only if the `with` ends well."""

    @abstractmethod
    def make_folder(self, path: str) -> None:
        """Make a new folder, or raise FileExistsError if there is one."""

    @abstractmethod
    def remove_unfinished(self, folder: str) -> None:
        """Remove the files that killed writers have left in a folder."""

    @abstractmethod
    def remove_folder(self, path: str) -> None: ...
