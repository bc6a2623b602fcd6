"""Files at `http://` and `https://` addresses."""

import gzip
import io
import re
from collections.abc import Buffer, Iterator
from http import HTTPStatus
from http.client import HTTPResponse
from typing import BinaryIO, cast

from ...errors import StorageError
from ..base import File
from .base import Info, Remote, check_unchanged, stamp_of
from .errors import naming_url, redact
from .http import TRANSIENT_ERRORS, get
lazy from ..._kernels.aliases import Data

CONTENT_RANGE = re.compile(r"bytes (?P<start>\d+)-\d+/(?P<size>\d+)")
SUFFIXES_OF_ENCODING = {"gzip": (".gz", ".tgz"), "x-gzip": (".gz", ".tgz"), "zstd": (".zst",)}


class Web(Remote):
    """An address is one file: a page is not a folder, and a query is not a glob."""

    SCHEMES = ("http", "https")

    def info(self, url: str) -> Info:
        """Ask for the first byte, since a signed URL is often not valid for HEAD."""
        with naming_url(url), get(url, range(1)) as response:
            return _info_in(response, url)

    def is_folder(self, path: str) -> bool:
        return False

    def find(self, pattern: str, skipped: list[str]) -> list[File]:
        return list(self.files_at(pattern, skipped))

    def files_at(self, path: str, skipped: list[str]) -> Iterator[File]:
        info = self.info(path)
        yield File(redact(path), path, info["size"], stamp_of(info))

    def read(self, file: File, start: int, end: int, step: int, mapped: bool) -> Iterator[Data]:
        """Yield the bytes, and ask for the rest whenever a connection drops after giving some."""
        with naming_url(file.path):
            while start < end:
                asked = range(start, end)
                with get(file.path, asked) as response:
                    check_unchanged(file, info := _info_in(response, file.path))
                    if info["start"] != start:
                        raise StorageError(f"{file.name}: the server sent the wrong bytes")
                    try:
                        while start < end:
                            chunk = _read_some(response, min(step, end - start))
                            start += len(chunk)
                            yield chunk
                    except TRANSIENT_ERRORS:
                        if start == asked.start:
                            raise

    def open(self, file: File) -> BinaryIO:
        if file.size >= 0:
            return super().open(file)
        with naming_url(file.path):
            return cast(BinaryIO, _Download(get(file.path), file.path))


def _read_some(response: HTTPResponse, max_bytes: int) -> bytes:
    """Return at least a byte. `read1` loses nothing that arrived before a connection failed."""
    chunks: list[bytes] = []
    try:
        while max_bytes and (chunk := response.read1(max_bytes)):
            chunks.append(chunk)
            max_bytes -= len(chunk)
    except TRANSIENT_ERRORS:
        if not chunks:
            raise
    if not chunks:
        raise ConnectionError("the connection ended before the file did")
    return b"".join(chunks)


def _info_in(response: HTTPResponse, url: str) -> Info:
    """Describe a file by the reply to a ranged request. Its size is -1 if ranges are of no use."""
    info: Info = {name: response.headers[name] for name in ("ETag", "Last-Modified")}
    span = CONTENT_RANGE.match(response.headers.get("Content-Range", ""))
    if response.status == HTTPStatus.PARTIAL_CONTENT and span and not _is_encoded(response, url):
        return {**info, "type": "file", "size": int(span["size"]), "start": int(span["start"])}
    return {**info, "type": "file", "size": -1}


def _is_encoded(response: HTTPResponse, url: str) -> bool:
    """Return whether the body is the file in gzip. A `.gz` is often labelled so as it stands."""
    encoding = response.headers.get("Content-Encoding", "").lower()
    is_in_name = redact(url).lower().endswith(SUFFIXES_OF_ENCODING.get(encoding, ()))
    if encoding in ("", "identity") or is_in_name:
        return False
    if encoding not in ("gzip", "x-gzip"):
        raise StorageError(f"{redact(url)}: the server sent it in the encoding {encoding!r}")
    return True


class _Download(io.RawIOBase):
    """The body of one reply, for a file that can be read only in order."""

    def __init__(self, response: HTTPResponse, url: str) -> None:
        self._response, self._url = response, url
        self._body = gzip.GzipFile(fileobj=response) if _is_encoded(response, url) else response

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Buffer) -> int:
        with naming_url(self._url):
            n_read = self._body.readinto(buffer)
            if not n_read and self._response.length:  # http.client does not check this
                raise ConnectionError("the connection ended before the file did")
        return n_read

    def close(self) -> None:
        self._response.close()
        super().close()
