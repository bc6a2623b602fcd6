"""Runs tasks, in the caller, in worker processes or on a cluster, and shuffles their runs."""

from .base import Engine
from .local import LocalEngine
from .resources import Resources
lazy from .cluster.client import ClusterEngine

__all__ = ["Engine", "Resources", "open_engine"]


def open_engine(
    resources: Resources, *, needs_workers: bool = False, has_user_code: bool = False
) -> Engine:
    """With `needs_workers`, even work that would be quicker in the caller is shared out."""
    if resources.cluster is None:
        return LocalEngine(resources, needs_workers=needs_workers, has_user_code=has_user_code)
    return ClusterEngine(resources, needs_workers=needs_workers)
