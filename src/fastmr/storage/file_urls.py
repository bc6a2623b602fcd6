"""Local files that are named by `file://` or `local://` URLs."""

import os
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import BinaryIO

from .base import File, Store
from .local import LOCAL
lazy from .._kernels.aliases import Data


def _path_of(url: str) -> str:
    """Return the path in a URL, which may be relative or start with `~`, as in fsspec."""
    path = re.sub(r"^\w+://(localhost(?=/))?", "", url)  # what `locate` returned has no scheme
    if os.name == "nt":
        path = re.sub("^/(?=[A-Za-z]:)", "", path)
    return os.path.expanduser(path)


class FileUrls(Store):
    """Passes each call to the local store, so that a file is the same one under any spelling."""

    def find(self, pattern: str, skipped: list[str]) -> list[File]:
        return LOCAL.find(_path_of(pattern), skipped)

    def exists(self, path: str) -> bool:
        return LOCAL.exists(_path_of(path))

    def is_folder(self, path: str) -> bool:
        return LOCAL.is_folder(_path_of(path))

    def files_at(self, path: str, skipped: list[str]) -> Iterator[File]:
        return LOCAL.files_at(_path_of(path), skipped)

    def read(self, file: File, start: int, end: int, step: int, mapped: bool) -> Iterator[Data]:
        return LOCAL.read(file, start, end, step, mapped)

    def open(self, file: File) -> BinaryIO:
        return LOCAL.open(file)

    def is_same(self, path: str, file: File) -> bool:
        return LOCAL.is_same(_path_of(path), file)

    def locate(self, path: str) -> str:
        return LOCAL.locate(_path_of(path))

    def writing(self, path: str) -> AbstractContextManager[BinaryIO]:
        return LOCAL.writing(_path_of(path))

    def make_folder(self, path: str) -> None:
        LOCAL.make_folder(_path_of(path))

    def remove_unfinished(self, folder: str) -> None:
        LOCAL.remove_unfinished(_path_of(folder))

    def remove_folder(self, path: str) -> None:
        LOCAL.remove_folder(_path_of(path))
