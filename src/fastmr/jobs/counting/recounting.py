"""The second count, of the keys that a counting job dealt into buckets rather than sorted."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from ..._kernels.count.recount import Recounter
from ..._kernels.runs.sort import write_counts
from ...engine import Engine
from ...engine.runs import StoredRun, Stretch
from ...engine.scratch import discard_meanwhile
from ...engine.shuffle import shuffle
from ...engine.workspace import Workspace
from ..base import Outcome

if TYPE_CHECKING:
    from ..._kernels.core.table import Entries

RECOUNT_COST = 3
SLOW_TO_FREE = 1 << 30  # bytes of disk; less can wait for the end of the job


def recount(engine: Engine, buckets: list[StoredRun], least: int, top: int) -> list[Outcome]:
    """Sorted runs in place of the buckets, which are used up. `Recounter` explains the rest.

    The counters are of the keys that were dropped.
    """
    key_ranges = shuffle(engine, buckets)
    total = sum(key_range.size for key_range in key_ranges)
    n_tasks = engine.n_workers * (total // (engine.n_workers * engine.max_task_bytes) + 1)
    n = len(key_ranges) // n_tasks + 1  # neighbours, so that each file is read in order
    stretches = [Stretch(i, key_ranges[i : i + n]) for i in range(0, len(key_ranges), n)]
    outcomes = list(engine.run(partial(_recount, least, top), stretches, RECOUNT_COST))
    if total > SLOW_TO_FREE:
        discard_meanwhile(run for key_range in key_ranges for run in key_range.runs)
    return outcomes


def _recount(least: int, top: int, workspace: Workspace, stretch: Stretch) -> Outcome:
    runs: list[StoredRun] = []

    def spill(entries: Entries) -> None:
        runs.append(workspace.write_run(partial(write_counts, entries)))

    recounter = Recounter(workspace.budget, spill, least, top)
    for key_range in stretch.key_ranges:
        recounter.feed(key_range.merger())
        workspace.advance(0)
    recounter.flush()
    dropped = {
        "map_output_records": recounter.total_dropped,
        "reduce_input_groups": recounter.n_dropped,
    }
    return Outcome(runs, dropped)
