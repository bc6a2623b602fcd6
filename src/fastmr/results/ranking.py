"""Counts in the order of commonest first, and their sum."""

from __future__ import annotations

from functools import partial
from itertools import accumulate
from typing import NamedTuple

from .._kernels.runs.rank import rank, unrank
from ..engine import Engine
from ..engine.runs import Piece, Segment, Stretch
from ..engine.shuffle import MERGE_COST, shuffle
from ..engine.workspace import Workspace

RANK_COST = 4


def commonest(engine: Engine, segments: list[Segment], limit: int | None) -> list[Segment]:
    """The `limit` commonest keys, or all of them, with ties in key order."""
    numbered = [Stretch(number, [segment]) for number, segment in enumerate(segments)]
    cost = RANK_COST if limit is None else MERGE_COST
    runs = list(engine.run(partial(_rank, limit), numbered, cost))
    n_keys = sum(run.total for run in runs)
    in_order = shuffle(engine, runs)
    if limit is None or limit >= n_keys:
        shares = [_Share(segment, n_keys) for segment in in_order]
    else:
        sizes = [0] if len(in_order) == 1 else list(engine.run(_total, in_order, MERGE_COST))
        befores = accumulate(sizes, initial=0)
        shares = [
            _Share(segment, limit - before)
            for segment, before in zip(in_order, befores, strict=False)
            if before < limit
        ]
    return [piece.segment() for piece in engine.run(_unrank, shares, MERGE_COST)]


def total(engine: Engine, segments: list[Segment]) -> int:
    return sum(engine.run(_total, segments, MERGE_COST))


class _Share(NamedTuple):
    segment: Segment
    n_keys: int  # to take from it

    @property
    def size(self) -> int:
        return self.segment.size


def _rank(limit: int | None, workspace: Workspace, stretch: Stretch) -> Piece:
    (segment,) = stretch.segments
    return workspace.write_run(partial(rank, segment.read(), stretch.number, limit))


def _unrank(workspace: Workspace, share: _Share) -> Piece:
    return workspace.write_run(partial(unrank, share.segment.read(), share.n_keys))


def _total(_: Workspace, segment: Segment) -> int:
    return segment.read().total
