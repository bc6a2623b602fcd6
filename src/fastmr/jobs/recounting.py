"""The way round for keys that hardly repeat within a table: buckets, and a second count."""

from __future__ import annotations

from functools import partial
from threading import Thread

from .._kernels.buckets import Recounter
from .._kernels.sort import write_counts
from ..engine import Engine
from ..engine.pieces import Piece, Segment
from ..engine.scratch import discard
from ..engine.shuffle import shuffle
from ..engine.workspace import Workspace


class Stretch(list[Segment]):
    """The buckets of one task."""

    @property
    def size(self) -> int:
        return sum(segment.size for segment in self)

    def __str__(self) -> str:
        return "the second count of some keys"


def recount(engine: Engine, buckets: list[Piece]) -> list[Piece]:
    """Sorted runs of counts in place of runs of buckets, which are used up."""
    segments = shuffle(engine, buckets)
    total = sum(segment.size for segment in segments)
    n_tasks = engine.n_workers * (total // (engine.n_workers * engine.most_task) + 1)
    n = len(segments) // n_tasks + 1  # neighbours, so that each file is read in order
    stretches = [Stretch(segments[start : start + n]) for start in range(0, len(segments), n)]
    runs = [run for some in engine.run(_recount, stretches) for run in some]
    paths = {held for segment in segments for held in segment.runs if isinstance(held, str)}
    Thread(target=list, args=[map(discard, paths)]).start()  # a disk is slow to free so much
    return runs


def _recount(workspace: Workspace, stretch: Stretch) -> list[Piece]:
    runs: list[Piece] = []
    recounter = Recounter(
        workspace.budget,
        lambda entries: runs.append(workspace.write_run(partial(write_counts, entries))),
    )
    for segment in stretch:
        recounter.feed(segment.merger())
        workspace.advance(0)
    recounter.flush()
    return runs
