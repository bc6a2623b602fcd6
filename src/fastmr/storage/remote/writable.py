"""What the remote stores that take outputs share."""

import errno
import io
import os
from abc import abstractmethod
from collections.abc import Buffer, Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO, Protocol, cast

from ..base import UNFINISHED, File
from .base import stamp_of
from .errors import naming_url, redact
from .filesystem import FileSystem


class Upload(Protocol):
    """A file being written, which nobody sees under its name until it is committed."""

    def write(self, data: bytes, /) -> object: ...
    def close(self) -> None: ...
    def commit(self) -> None: ...
    def discard(self) -> None: ...


class WritableFileSystem(FileSystem):
    """A file system that is known to replace a file in one step."""

    @abstractmethod
    def _start_upload(self, path: str) -> Upload: ...

    @abstractmethod
    def _may_be_alias(self, url: str, other: str) -> bool:
        """Return whether the spelling of two URLs allows that they name one file."""

    @classmethod
    def check_writable(cls, url: str) -> None:
        """Accept any output."""

    def is_same(self, path: str, file: File) -> bool:
        """Return whether an output is an input. A server has many names, so versions decide."""
        if "://" not in file.path or not self._may_be_alias(path, file.path):
            return False
        info = self.info(path)
        if file.stamp and file.stamp[1:] == stamp_of(info)[1:]:
            return True
        if file.path.partition("://")[0].lower() in self.SCHEMES:  # it may have changed since
            with suppress(FileNotFoundError):
                other = type(self)(file.path).info(file.path)
                return (info["size"], stamp_of(info)) == (other["size"], stamp_of(other))
        return False

    @contextmanager
    def writing(self, path: str) -> Iterator[BinaryIO]:
        with naming_url(path):
            upload = self._start_upload(self._path_of(path))
        try:
            yield cast(BinaryIO, _UploadFile(upload, path))
            with naming_url(path):
                upload.close()
                upload.commit()
        except BaseException:
            with suppress(Exception):
                upload.close()
            with suppress(Exception):
                upload.discard()
            raise

    def make_folder(self, path: str) -> None:
        """Claim a folder with a marker inside it, since making a folder twice is no error here."""
        if self.exists(path):
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), redact(path))
        with naming_url(path):
            self.fs.pipe_file(f"{self._path_of(path)}/{UNFINISHED}", b"", mode="create")

    def remove_unfinished(self, folder: str) -> None:
        for url in self._children(folder):
            if url.endswith(UNFINISHED):
                with naming_url(url):
                    self.fs.rm_file(self._path_of(url))

    def remove_folder(self, path: str) -> None:
        with suppress(Exception):
            for url in self._children(path):
                self.fs.rm_file(self._path_of(url))


class _UploadFile(io.RawIOBase):
    """An upload as a file whose failures name its URL. Closing it commits nothing."""

    def __init__(self, upload: Upload, url: str) -> None:
        self._upload, self._url, self._n_written = upload, url, 0

    def writable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._n_written

    def write(self, data: Buffer) -> int:
        with naming_url(self._url):
            self._upload.write(chunk := bytes(data))
        self._n_written += len(chunk)
        return len(chunk)
