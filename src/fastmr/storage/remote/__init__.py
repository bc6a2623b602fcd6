"""Files on servers. S3 and HDFS are read and written; the web and fsspec's others are only read."""

from .base import Remote
from .filesystem import FileSystem
from .hdfs import Hdfs
from .s3 import S3
from .web import Web


def store_class(url: str) -> type[Remote]:
    scheme = url.partition("://")[0].lower()
    return next((store for store in (Hdfs, S3, Web) if scheme in store.SCHEMES), FileSystem)
