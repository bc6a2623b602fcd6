"""Counts in the order of commonest first, and their sum."""

from __future__ import annotations

from functools import partial
from itertools import accumulate

from .._kernels.runs.rank import rank, unrank
from .._kernels.runs.run import Run
from ..engine import costs
from ..engine.runs import StoredRun
from ..engine.shuffle import shuffle
from ..engine.workspace import Workspace
from .output import Output


def commonest(counts: Output, limit: int | None) -> Output:
    """Return the `limit` commonest keys, or all of them, with ties in key order."""
    engine = counts.engine
    runs = list(counts.map(partial(_rank, limit), costs.RANK if limit is None else costs.MERGE))
    n_keys = sum(run.total for run in runs)
    key_ranges = shuffle(engine, runs)
    shares = [n_keys if limit is None else limit] * len(key_ranges)  # the most to take from each
    if len(key_ranges) > 1 and shares[0] < n_keys:
        sizes = Output(engine, key_ranges, counts.record_type, counters={}).map(_total, costs.MERGE)
        shares = [shares[0] - n for n in accumulate(sizes, initial=0) if n < shares[0]]
    ranked = Output(engine, key_ranges[: len(shares)], counts.record_type, counters={})
    runs = list(ranked.map(partial(_unrank, shares), costs.MERGE))
    return Output.of_runs(engine, runs, counts.record_type)


def total(counts: Output) -> int:
    """Return the sum of a counting job's counts, which needs a reduce only to drop rare keys."""
    if any(key_range.min_count > 1 for key_range in counts.key_ranges):
        return sum(counts.map(_total, costs.MERGE))
    return counts.counters["map_output_records"]


def _rank(limit: int | None, workspace: Workspace, number: int, run: Run) -> StoredRun:
    return workspace.write_run(partial(rank, run, number, limit))


def _unrank(shares: list[int], workspace: Workspace, number: int, run: Run) -> StoredRun:
    return workspace.write_run(partial(unrank, run, shares[number]))


def _total(_: Workspace, __: int, run: Run) -> int:
    return run.total
