"""Runs tasks, in the caller, in worker processes or on a cluster, and shuffles their runs."""

from __future__ import annotations

from .base import Engine
from .local import LocalEngine
from .resources import Resources

__all__ = ["Engine", "Resources", "open_engine"]


def open_engine(resources: Resources, *, user_code: bool = False) -> Engine:
    if resources.cluster is None:
        return LocalEngine(resources, user_code)
    from .cluster import ClusterEngine

    return ClusterEngine(resources)
