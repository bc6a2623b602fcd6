"""Where bytes are kept: local files, and whatever fsspec can reach."""

from __future__ import annotations

from .base import File, Store
from .local import LOCAL

__all__ = ["LOCAL", "File", "Store", "is_url", "store_for"]


def is_url(path: str) -> bool:
    scheme, found, _ = path.partition("://")
    return bool(found) and len(scheme) > 1 and scheme.replace("+", "").isalnum()


def store_for(path: str) -> Store:
    if "://" not in path or not is_url(path):
        return LOCAL
    from .remote import Remote

    return Remote(path)
