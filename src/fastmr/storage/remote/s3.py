"""Objects in S3, through s3fs."""

import posixpath
from typing import Any
from urllib.parse import unquote, urlsplit

from ...errors import OptionError
from ..base import is_hidden
from .base import Info
from .errors import naming_url, redact
from .writable import Upload, WritableFileSystem


class S3(WritableFileSystem):
    """An upload becomes an object only when it is completed."""

    SCHEMES = ("s3", "s3a")

    def _connect(self, url: str) -> Any:
        return super()._connect("s3://")  # fsspec would take a `::` in a key for a chain of URLs

    def _path_of(self, url: str) -> str:
        if "?versionId=" in url:
            raise OptionError(f"{redact(url)}: the S3 client cuts a name short at ?versionId=")
        return url.partition("://")[2].strip("/")

    def _files_under(self, folder: str, skipped: list[str]) -> dict[str, Info]:
        """Return the files from one flat listing, which reports its failures."""
        path, files = self._path_of(folder), {}
        with naming_url(folder):
            listing = self.fs.find(path, detail=True)
        for name, info in listing.items():
            if hidden := next(filter(is_hidden, name[len(path) :].split("/")), None):
                skipped.append(hidden)
            elif not name.endswith("/"):  # else it is an object that stands for a folder
                files[self._root + name] = info
        return files

    def _may_be_alias(self, url: str, other: str) -> bool:
        """Compare the keys without doubled slashes and dots, which some servers ignore."""
        path = posixpath.normpath(self._path_of(url))
        if other.lower().startswith(("http://", "https://")):  # its host may name the bucket
            return unquote(urlsplit(other).path).endswith(f"/{path.partition('/')[2]}")
        return path == posixpath.normpath(other.partition("://")[2].strip("/"))

    def _start_upload(self, path: str) -> Upload:
        upload: Upload = self.fs.open(path, "wb", autocommit=False)
        return upload
