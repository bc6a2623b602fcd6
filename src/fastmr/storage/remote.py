"""Files at URLs, through fsspec."""

from __future__ import annotations

import errno
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any, BinaryIO

from .. import extras
from ..errors import Error, InputError, OptionError, StorageError
from .base import UNFINISHED, File, Store, is_hidden, not_found

if TYPE_CHECKING:
    from .._kernels.core.memory import Data

REQUEST_SIZE = 1 << 23
CREDENTIALS = re.compile(r"(?<=://)[^/\s]*@")
QUERY = re.compile(r"(https?://[^\s?]*)\?[^\s'\"]*")
VERSION_FIELDS = ("ETag", "etag", "Last-Modified")


def redact(text: str) -> str:
    """Without the passwords and signatures that URLs can hold."""
    return QUERY.sub(r"\1", CREDENTIALS.sub("", text))


class Remote(Store):
    def __init__(self, url: str) -> None:
        scheme, _, rest = url.partition("://")
        self.is_web = scheme in ("http", "https")
        self.is_hdfs = scheme in ("hdfs", "viewfs")
        self.url = url
        self._check_name(url, "#")
        options = {} if self.is_hdfs else {"use_listings_cache": False}  # others write there too
        with self._errors(url):
            try:
                self.fs, path = extras.need("fsspec.core").url_to_fs(url, **options)
            except ImportError as error:
                raise extras.missing(f"a client for {scheme}://", "remote") from error
        # What turns one of the file system's own paths back into a URL.
        self.root = f"{scheme}://{rest.partition('/')[0]}" if path[:1] == "/" else f"{scheme}://"
        self.has_folders = path[:1] == "/"  # object stores do not

    def exists(self, path: str) -> bool:
        with self._errors(path):
            try:
                self.fs.info(self._inner(path))
            except FileNotFoundError:
                return False
        return True

    def find(self, pattern: str, skipped: list[str]) -> list[File]:
        if self.is_web:  # a page is not a folder, and a query is not a glob
            return list(self.files_at(pattern, skipped))
        return super().find(pattern, skipped)

    def is_folder(self, path: str) -> bool:
        with self._errors(path):
            return not self.is_web and bool(self.fs.isdir(self._inner(path)))

    def glob(self, pattern: str) -> list[str]:
        with self._errors(pattern):
            return [self.root + path for path in self.fs.glob(self._inner(pattern))]

    def locate(self, path: str) -> str:
        return path

    def files_at(self, path: str, skipped: list[str]) -> Iterator[File]:
        inner = self._inner(path)
        with self._errors(path):
            info = self.fs.info(inner)
            if info["type"] != "directory":
                yield self._describe(path, info)
                return
            found = self.fs.find(inner, detail=True)
        for parts, name in sorted(
            (name[len(inner) :].strip("/").split("/"), name) for name in found
        ):
            if hidden := [part for part in parts if part and is_hidden(part)]:
                skipped.append(hidden[0])
            elif not name.endswith("/"):  # else it is an object that stands for a folder
                yield self._describe(self.root + name, found[name])

    def _describe(self, url: str, info: dict[str, Any]) -> File:
        self._check_name(url, "#?")
        if self.is_web and not (info.get("size") and self._serves_ranges(url, info["size"])):
            return File(redact(url), url, -1, (info.get("size") or -1,))
        return File(redact(url), url, info["size"], _version(info))

    def _serves_ranges(self, url: str, size: int) -> bool:
        """A server that does not would send the whole file for each."""
        with suppress(ValueError), self.fs.open(url, cache_type="none") as file:
            file.seek(size - 1)
            return size > 1 and len(file.read(1)) == 1
        return False

    def read(self, file: File, start: int, end: int, step: int, mapped: bool) -> Iterator[Data]:
        inner = self._inner(file.path)
        while start < end:
            size = min(end - start, REQUEST_SIZE)
            with self._errors(file.name):
                data = self.fs.cat_file(inner, start=start, end=start + size)
                info = self.fs.info(inner)
            if info["size"] < file.size or len({*_version(info), *file.stamp}) > 1:
                raise InputError(f"{file.name}: the file changed while the job ran")
            if len(data) != size:
                raise StorageError(f"{file.name}: asked for {size} bytes and got {len(data)}")
            start += size
            for at in range(0, size, step):
                yield memoryview(data)[at : at + step]

    def open(self, file: File) -> BinaryIO:
        options = {"block_size": 0} if file.size < 0 else {}  # one request, read in order
        with self._errors(file.name):
            stream: BinaryIO = _Guarded(self.fs.open(self._inner(file.path), **options), self)  # type: ignore[assignment]
        return stream

    def is_same(self, path: str, file: File) -> bool:
        return path == file.path

    @contextmanager
    def writing(self, path: str) -> Iterator[BinaryIO]:
        self._check_writable(path)
        target = self._inner(path)
        unfinished = f"{target.rpartition('/')[0]}/.{os.urandom(8).hex()}{UNFINISHED}"
        with self._errors(path):
            if self.has_folders:
                file = self.fs.open(unfinished, "wb")
            else:  # an object appears only when it is committed
                file = self.fs.open(target, "wb", autocommit=False)
        try:
            yield _Guarded(file, self)  # type: ignore[misc]
            with self._errors(path):
                file.close()
                if self.has_folders:
                    self.fs.mv(unfinished, target, **({"overwrite": True} if self.is_hdfs else {}))
                else:
                    file.commit()
        except BaseException:
            with suppress(Exception):
                file.close()
                self.fs.rm(unfinished) if self.has_folders else file.discard()
            raise

    def make_folder(self, path: str) -> None:
        """Making a folder twice is no error here, so a marker inside it settles who was first."""
        self._check_writable(path)
        if self.exists(path):
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), redact(path))
        with self._errors(path):
            if self.has_folders:
                self.fs.makedirs(self._inner(path), exist_ok=True)
            self.fs.pipe_file(f"{self._inner(path)}/{UNFINISHED}", b"", mode="create")

    def remove_unfinished(self, folder: str) -> None:
        with self._errors(folder):
            for path in self.fs.find(self._inner(folder)):
                if path.endswith(UNFINISHED):
                    self.fs.rm_file(path)

    def remove_folder(self, path: str) -> None:
        with suppress(Exception):
            for name in self.fs.find(self._inner(path)):
                self.fs.rm_file(name)
            if self.has_folders:
                self.fs.rmdir(self._inner(path))

    def _inner(self, url: str) -> str:
        if self.is_web:
            return url
        rest = url.partition("://")[2]
        return (rest[rest.find("/") :] if self.has_folders else rest).rstrip("/") or "/"

    def _check_name(self, url: str, characters: str) -> None:
        if self.is_hdfs and any(character in url for character in characters):
            raise InputError(f"{redact(url)}: the HDFS client cuts a name short at # or ?")

    def _check_writable(self, url: str) -> None:
        self._check_name(url, "#?")
        if self.is_web:
            raise OptionError(f"{redact(url)}: a web address can be a source, but not an output")

    @contextmanager
    def _errors(self, url: str) -> Iterator[None]:
        """Each client has its own exceptions, and some of them quote credentials."""
        try:
            yield
        except Error:
            raise
        except FileExistsError:
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), redact(url)) from None
        except Exception as error:
            cause = error.__cause__ if self.is_web and error.__cause__ else error
            if isinstance(cause, FileNotFoundError) or getattr(cause, "status", 0) == 404:
                raise not_found(redact(url)) from None
            reason = str(cause).partition("\n")[0] or type(cause).__name__
            raise StorageError(redact(f"{url}: {reason}")) from None


class _Guarded:
    """An open file whose failures are reported as its store's are."""

    def __init__(self, file: Any, store: Remote) -> None:
        self._file, self._store = file, store

    def __enter__(self) -> _Guarded:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._file, name)

    def read(self, size: int = -1) -> Any:
        with self._store._errors(self._store.url):
            return self._file.read(size)

    def write(self, data: Data) -> Any:
        with self._store._errors(self._store.url):
            return self._file.write(bytes(data))


def _version(info: dict[str, Any]) -> tuple[str, ...]:
    """Where the server gives one; some leave it out of listings."""
    tags = (str(info.get(field) or "").strip('"') for field in VERSION_FIELDS)
    return tuple(filter(None, tags))[:1]
