"""Follows a group, or a key with many pairs, across the edges of key ranges."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from .._kernels.runs.grouped import edges
from .._kernels.runs.run import Run
from ..engine import costs
from ..engine.workspace import Workspace
from .output import Output


class Stretch(NamedTuple):
    """Neighbouring records that have one group, or one key."""

    n_records: int = 0
    total: int = 0  # of their counts


def carried(output: Output, *, by_group: bool) -> Iterator[Stretch]:
    """Yield, for each key range, the part of its first stretch that lies in earlier ranges."""
    open_name, opened = None, Stretch()
    for found in output.map(partial(_edges, by_group), costs.MERGE):
        if found is None:
            yield Stretch()
            continue
        first, last, n_records, total = found
        yield opened if first == open_name else Stretch()
        if first != open_name or last != open_name:
            opened = Stretch()
        open_name, opened = last, Stretch(opened.n_records + n_records, opened.total + total)


def _edges(by_group: bool, _: Workspace, __: int, run: Run) -> tuple[bytes, bytes, int, int] | None:
    return edges(run, by_group=by_group)
