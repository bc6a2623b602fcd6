"""What all remote stores share: noticing that a file changed, and seeking by ranged reads."""

import io
from abc import abstractmethod
from collections.abc import Buffer
from contextlib import AbstractContextManager
from typing import Any, BinaryIO, NoReturn

from ... import extras
from ...errors import InputError, OptionError
from ..base import File, Store
from .errors import redact

REQUEST_SIZE = 1 << 23
READ_AHEAD = 1 << 18  # bytes, for libraries that make many small reads
# What servers and their clients call the value that changes whenever a file does.
VERSION_FIELDS = ("ETag", "etag", "Last-Modified", "modification_time", "modificationTime", "mtime")

type Info = dict[str, Any]  # as in fsspec: a file's "name", "type", "size" and perhaps its version


def stamp_of(info: Info) -> tuple[str, ...]:
    """Return the name and the value of a file's version, or nothing if the server gave none."""
    versions = ((name, str(info[name]).strip('"')) for name in VERSION_FIELDS if info.get(name))
    return next(versions, ())


def check_unchanged(file: File, info: Info) -> None:
    """Fail if a file is not as it was. Some servers leave the version out of their listings."""
    stamp = stamp_of(info)
    if stamp and stamp[:1] == file.stamp[:1]:
        is_unchanged = stamp == file.stamp and info["size"] >= file.size  # HDFS files may be open
    else:
        is_unchanged = info["size"] == file.size
    if not is_unchanged:
        raise InputError(f"{file.name}: the file changed while the job ran")


class Remote(Store):
    """A store on a server. It refuses outputs, unless a subclass writes whole or not at all."""

    SCHEMES: tuple[str, ...] = ()

    def __init__(self, url: str) -> None:
        extras.check("fsspec")

    @abstractmethod
    def info(self, url: str) -> Info:
        """Ask the server about a file or a folder."""

    def exists(self, path: str) -> bool:
        return self._type_of(path) is not None

    def is_folder(self, path: str) -> bool:
        return self._type_of(path) == "directory"

    def _type_of(self, url: str) -> str | None:
        try:
            return str(self.info(url)["type"])
        except FileNotFoundError:
            return None

    def locate(self, path: str) -> str:
        return path

    def open(self, file: File) -> BinaryIO:
        return io.BufferedReader(_RangedFile(self, file), READ_AHEAD)

    def is_same(self, path: str, file: File) -> bool:
        return path == file.path

    @classmethod
    def check_writable(cls, url: str) -> None:
        _refuse_output(url)

    def writing(self, path: str) -> AbstractContextManager[BinaryIO]:
        _refuse_output(path)

    def make_folder(self, path: str) -> None:
        _refuse_output(path)

    def remove_unfinished(self, folder: str) -> None:
        _refuse_output(folder)

    def remove_folder(self, path: str) -> None:
        _refuse_output(path)


def _refuse_output(url: str) -> NoReturn:
    raise OptionError(
        f"{redact(url)}: this can be a source, but not an output; only local files, S3 and HDFS "
        f"are known to be written whole or not at all"
    )


class _RangedFile(io.RawIOBase):
    """A seekable file over `Store.read`, so that every read is checked for a change."""

    def __init__(self, store: Store, file: File) -> None:
        self._store, self._file, self._position = store, file, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        origins = {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self._file.size}
        self._position = origins[whence] + offset
        return self._position

    def readinto(self, buffer: Buffer) -> int:
        view, start = memoryview(buffer), self._position
        end = min(start + len(view), self._file.size)
        for chunk in self._store.read(self._file, start, end, REQUEST_SIZE, mapped=False):
            view[self._position - start :][: len(chunk)] = chunk
            self._position += len(chunk)
        return self._position - start
