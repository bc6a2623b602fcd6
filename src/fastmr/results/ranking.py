"""Counts in the order of commonest first, and their sum."""

from __future__ import annotations

from functools import partial
from itertools import accumulate
from typing import NamedTuple

from .._kernels.runs.rank import rank, unrank
from ..engine import Engine
from ..engine.runs import KeyRange, StoredRun, Stretch
from ..engine.shuffle import MERGE_COST, shuffle
from ..engine.workspace import Workspace

RANK_COST = 4


def commonest(engine: Engine, key_ranges: list[KeyRange], limit: int | None) -> list[KeyRange]:
    """The `limit` commonest keys, or all of them, with ties in key order."""
    numbered = [Stretch(number, [key_range]) for number, key_range in enumerate(key_ranges)]
    cost = RANK_COST if limit is None else MERGE_COST
    runs = list(engine.run(partial(_rank, limit), numbered, cost))
    n_keys = sum(run.total for run in runs)
    in_order = shuffle(engine, runs)
    if limit is None or limit >= n_keys:
        shares = [_Share(key_range, n_keys) for key_range in in_order]
    else:
        sizes = [0] if len(in_order) == 1 else list(engine.run(_total, in_order, MERGE_COST))
        befores = accumulate(sizes, initial=0)
        shares = [
            _Share(key_range, limit - before)
            for key_range, before in zip(in_order, befores, strict=False)
            if before < limit
        ]
    return [run.key_range() for run in engine.run(_unrank, shares, MERGE_COST)]


def total(engine: Engine, key_ranges: list[KeyRange]) -> int:
    return sum(engine.run(_total, key_ranges, MERGE_COST))


class _Share(NamedTuple):
    key_range: KeyRange
    n_keys: int  # to take from it

    @property
    def size(self) -> int:
        return self.key_range.size


def _rank(limit: int | None, workspace: Workspace, stretch: Stretch) -> StoredRun:
    (key_range,) = stretch.key_ranges
    return workspace.write_run(partial(rank, key_range.read(), stretch.number, limit))


def _unrank(workspace: Workspace, share: _Share) -> StoredRun:
    return workspace.write_run(partial(unrank, share.key_range.read(), share.n_keys))


def _total(_: Workspace, key_range: KeyRange) -> int:
    return key_range.read().total
