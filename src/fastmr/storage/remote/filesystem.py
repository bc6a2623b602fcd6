"""Finds and reads files through any of fsspec's file systems."""

from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from functools import cache
from typing import Any

from ... import extras
from ...errors import StorageError
from ..base import File, has_wildcard, is_hidden
from .base import REQUEST_SIZE, Info, Remote, check_unchanged, stamp_of
from .errors import naming_url, redact
lazy from ..._kernels.aliases import Data


class FileSystem(Remote):
    """Lists folders itself, since fsspec's `walk`, `find` and `glob` skip those that fail."""

    def __init__(self, url: str) -> None:
        super().__init__(url)
        scheme, _, rest = url.partition("://")
        with naming_url(url):
            try:
                self.fs = self._connect(f"{scheme.lower()}://{rest}")
            except ImportError as error:
                raise extras.missing(f"a client for {scheme}://", "remote") from error
            # A path either follows a server's address, or else starts with a bucket.
            self._has_address = self.fs._strip_protocol(url).startswith("/")
        self._root = f"{scheme}://{rest.partition('/')[0] if self._has_address else ''}"

    def _connect(self, url: str) -> Any:
        """Return the file system, with no cache of listings, since others write there too."""
        return extras.need("fsspec.core").url_to_fs(url, use_listings_cache=False)[0]

    def _path_of(self, url: str) -> str:
        """Return the file system's own name for a URL."""
        rest = url.partition("://")[2]
        return f"/{rest.partition('/')[2].rstrip('/')}" if self._has_address else rest.strip("/")

    def info(self, url: str) -> Info:
        with naming_url(url):
            return dict(self.fs.info(self._path_of(url)))

    def _children(self, folder: str) -> dict[str, Info]:
        """Return what is in a folder, by URL."""
        path = self._path_of(folder)
        with naming_url(folder):
            listing = self.fs.ls(path, detail=True)
        return {
            f"{folder.rstrip('/')}/{_base_name(info['name'])}": info
            for info in listing
            if info["name"].strip("/") != path.strip("/")  # an object can stand for its folder
        }

    def _files_under(self, folder: str, skipped: list[str]) -> dict[str, Info]:
        """Return the files in and under a folder that are not hidden, by URL."""
        files, folders = {}, [folder]
        while folders:
            for url, info in self._children(folders.pop()).items():
                if is_hidden(_base_name(url)):
                    skipped.append(_base_name(url))
                elif info["type"] == "directory":
                    folders.append(url)
                else:
                    files[url] = info
        return files

    def files_at(self, path: str, skipped: list[str]) -> Iterator[File]:
        info = self.info(path)
        files = self._files_under(path, skipped) if info["type"] == "directory" else {path: info}
        for url in sorted(files, key=lambda url: url.split("/")):
            yield File(redact(url), url, files[url]["size"], stamp_of(files[url]))

    def files_matching(self, pattern: str, skipped: list[str]) -> list[File]:
        files: dict[str, File] = {}  # by path, since a stamp may differ if found by its folder
        for path in sorted(self._glob(pattern)):
            if not (hidden := _first_hidden(path, pattern)):
                files |= {file.path: file for file in self.files_at(path, skipped)}
            elif path.rstrip("/").endswith(hidden):
                skipped.append(hidden)
        return list(files.values())

    def _glob(self, pattern: str) -> list[str]:
        parts = self._path_of(pattern).split("/")
        n_plain = next((n for n, part in enumerate(parts) if has_wildcard(part)), len(parts))
        top = self._root + "/".join(parts[:n_plain])
        folders = [top] if n_plain < len(parts) and self.is_folder(top) else []
        children = cache(self._children)
        for part in parts[n_plain:-1]:
            folders = _subfolders(folders, part, children)
        if parts[-1] == "**":
            return folders
        return [
            url
            for folder in folders
            for url, info in children(folder).items()
            if fnmatchcase(_base_name(url), parts[-1])
            and (info["type"] == "directory" or not pattern.endswith("/"))
        ]

    def read(self, file: File, start: int, end: int, step: int, mapped: bool) -> Iterator[Data]:
        while start < end:
            size = min(end - start, REQUEST_SIZE)
            try:
                with naming_url(file.path):
                    data = self.fs.cat_file(self._path_of(file.path), start=start, end=start + size)
            finally:  # a change also explains a read that failed
                check_unchanged(file, self.info(file.path))
            if len(data) != size:
                raise StorageError(f"{file.name}: asked for {size} bytes and got {len(data)}")
            start += size
            for at in range(0, size, step):
                yield memoryview(data)[at : at + step]


def _base_name(url: str) -> str:
    return url.rstrip("/").rpartition("/")[2]


def _first_hidden(path: str, pattern: str) -> str | None:
    """Return the first hidden name in a match that the glob did not ask for by its first mark."""
    asked = list(filter(is_hidden, pattern.split("/")))
    hidden = filter(is_hidden, path.split("/"))
    return next((name for name in hidden if not any(fnmatchcase(name, a) for a in asked)), None)


def _subfolders(
    folders: list[str], pattern: str, children: Callable[[str], dict[str, Info]]
) -> list[str]:
    """Return the folders that one part of a glob leads to. Hidden ones have to be asked for."""
    found = list(folders) if pattern == "**" else []
    for folder in found or folders:  # for `**`, this goes on into the folders that it adds
        found += [
            url
            for url, info in children(folder).items()
            if info["type"] == "directory"
            and fnmatchcase(_base_name(url), pattern)
            and (is_hidden(pattern) or not is_hidden(_base_name(url)))
        ]
    return found
