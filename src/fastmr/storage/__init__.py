"""Where bytes are kept: local files, and files at URLs."""

from .base import File, Store
from .local import LOCAL
lazy from .file_urls import FileUrls
lazy from .remote import store_class

__all__ = ["LOCAL", "File", "Store", "check_writable", "is_url", "store_for"]

LOCAL_SCHEMES = ("file", "local")


def is_url(path: str) -> bool:
    scheme, found, _ = path.partition("://")
    return bool(found) and len(scheme) > 1 and scheme.replace("+", "").isalnum()


def store_for(path: str) -> Store:
    """Return the store that has a path or URL. Its client is imported only now."""
    if "://" not in path or not is_url(path):
        return LOCAL
    if path.partition("://")[0].lower() in LOCAL_SCHEMES:
        return FileUrls()
    return store_class(path)(path)


def check_writable(path: str) -> None:
    """Refuse an output in a store that fastmr only reads, without contacting that store."""
    if is_url(path) and path.partition("://")[0].lower() not in LOCAL_SCHEMES:
        store_class(path).check_writable(path)
