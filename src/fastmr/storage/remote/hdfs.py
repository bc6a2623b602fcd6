"""Files in HDFS, through hdfs-native."""

import io
import os
import posixpath
from contextlib import suppress
from functools import cache
from typing import Any
from urllib.parse import urlsplit

lazy from hdfs_native.fsspec import BaseFileSystem

from ..base import UNFINISHED
from .writable import Upload, WritableFileSystem

MAX_UNREPORTED_BLOCKS = 2  # the name node refuses a further block until the first is reported


class Hdfs(WritableFileSystem):
    """A rename replaces a file in one step."""

    SCHEMES = ("hdfs", "viewfs")

    def _connect(self, url: str) -> Any:
        address = urlsplit(url)
        return _file_system_class(address.scheme)(address.hostname, address.port)

    def _path_of(self, url: str) -> str:
        """Return the path without doubled slashes and dots, as Hadoop does."""
        return posixpath.normpath(f"/{super()._path_of(url).lstrip('/')}")

    def _may_be_alias(self, url: str, other: str) -> bool:
        """Compare only the last names, since a mount table can put a folder anywhere."""
        return posixpath.basename(self._path_of(url)) == posixpath.basename(self._path_of(other))

    def _start_upload(self, path: str) -> Upload:
        return _HdfsUpload(self.fs.client, path)

    def remove_folder(self, path: str) -> None:
        with suppress(Exception):
            self.fs.rm(self._path_of(path), recursive=True)


@cache
def _file_system_class(scheme: str) -> Any:
    """Return hdfs-native's file system, changed to take a path as it is.

    Its own parses each path as a URL, which cuts it at `;`, `?` or `#` and drops its tabs.
    """

    class VerbatimFileSystem(BaseFileSystem):
        protocol = scheme

        @classmethod
        def _strip_protocol(cls, path: str) -> str:
            return (
                path if path.startswith("/") else f"/{path.partition('://')[2].partition('/')[2]}"
            )

    return VerbatimFileSystem


class _HdfsUpload:
    """Writes a hidden file, and renames it when it is committed.

    hdfs-native does not ask again for a block that the name node refuses, but closing a file waits
    for its blocks to be reported. So the file is closed and reopened before a refusal is possible.
    """

    def __init__(self, client: Any, path: str) -> None:
        self._client, self._path = client, path
        name = f".{os.urandom(8).hex()}{UNFINISHED}"
        self._unfinished = posixpath.join(posixpath.dirname(path), name)
        self._file = client.create(self._unfinished)
        block_size = client.get_file_info(self._unfinished).blocksize
        self._bytes_left = self._bytes_per_opening = MAX_UNREPORTED_BLOCKS * block_size

    def write(self, data: bytes) -> None:
        rest = memoryview(data)
        while rest:
            if not self._bytes_left:
                self.close()
                self._file = self._client.append(self._unfinished)
                self._bytes_left = self._bytes_per_opening
            chunk, rest = rest[: self._bytes_left], rest[self._bytes_left :]
            self._file.write(bytes(chunk))
            self._bytes_left -= len(chunk)

    def close(self) -> None:
        io.RawIOBase.close(self._file)  # or its finalizer would try again, and print its failure
        self._file.close()

    def commit(self) -> None:
        self._client.rename(self._unfinished, self._path, overwrite=True)

    def discard(self) -> None:
        self._client.delete(self._unfinished)
