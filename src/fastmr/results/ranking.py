"""Puts a result in the order of its counts or values, and adds up counts."""

import sys
from collections.abc import Iterable
from functools import partial
from heapq import nlargest
from typing import Any

from .._kernels.runs import grouped
from .._kernels.runs.rank import rank, unrank
from .._kernels.runs.run import Run
from ..engine import costs
from ..engine.runs import StoredRun
from ..engine.shuffle import shuffle
from ..engine.workspace import Workspace
from ..errors import OutputError
from .formats.text import COUNTS, RecordType
from .output import Output
from .stored import runs_of_pairs
from .stretches import carried


def commonest(output: Output, limit: int | None) -> Output:
    """Return the `limit` highest counts of each group, or largest values. Ties keep their order."""
    rank_records = _rank_counts if output.record_type.is_counts else _rank_pairs
    runs = rank_records(output, sys.maxsize if limit is None else limit)
    return Output.of_runs(output.engine, runs, output.record_type)


def _rank_counts(counts: Output, limit: int) -> list[StoredRun]:
    engine, is_grouped = counts.engine, counts.record_type.is_grouped
    keeps_all = limit == sys.maxsize
    cost = costs.RANK if keeps_all or is_grouped else costs.MERGE
    runs = counts.map(partial(_rank, limit, is_grouped), cost)
    ranked = Output(engine, shuffle(engine, runs), counts.record_type, counters={})
    if keeps_all or len(ranked.key_ranges) == 1:
        n_carried = [0] * len(ranked.key_ranges)
    else:
        n_carried = [stretch.total for stretch in carried(ranked, by_group=True)]
    return list(ranked.map(partial(_unrank, limit, is_grouped, n_carried), costs.MERGE))


def _rank(limit: int, is_grouped: bool, workspace: Workspace, number: int, run: Run) -> StoredRun:
    return workspace.write_run(
        partial(rank, run, number=number, limit=limit, is_grouped=is_grouped)
    )


def _unrank(
    limit: int, is_grouped: bool, n_carried: list[int], workspace: Workspace, number: int, run: Run
) -> StoredRun:
    return workspace.write_run(
        partial(unrank, run, limit=limit, n_carried=n_carried[number], is_grouped=is_grouped)
    )


def _rank_pairs(pairs: Output, limit: int) -> list[StoredRun]:
    record_type = pairs.record_type
    shortlists = pairs.map(partial(_shortlist, record_type, limit), costs.PYTHON_OBJECTS)
    runs = (run.holder.open() for shortlist in shortlists for run in shortlist)
    return runs_of_pairs(largest((pair for run in runs for pair in record_type.items(run)), limit))


def _shortlist(
    record_type: RecordType, limit: int, workspace: Workspace, _: int, run: Run
) -> list[StoredRun]:
    return runs_of_pairs(largest(record_type.items(run), limit), keep=workspace.keep_run)


def largest(pairs: Iterable[tuple[Any, Any]], limit: int) -> list[tuple[Any, Any]]:
    """Return the pairs with the largest values. NaN, which has no order, comes after all others."""
    try:
        return nlargest(limit, pairs, lambda pair: (pair[1],) if pair[1] == pair[1] else ())
    except (TypeError, ValueError) as error:
        raise OutputError(f"the values cannot be put in order: {error}") from None


def total(counts: Output, *, counts_keys: bool) -> int:
    """Return the sum of a job's counts. It needs a reduce only to count keys, or drop rare ones."""
    if counts_keys or any(key_range.min_count > 1 for key_range in counts.key_ranges):
        return sum(counts.map(_total, costs.MERGE))
    return counts.counters["map_output_records"]


def _total(_: Workspace, __: int, run: Run) -> int:
    return run.total


def group_totals(groups: Output) -> Output:
    """Return counts that have each group's text as a key, with the sum of its counts."""
    runs = groups.map(_group_totals, costs.MERGE)
    return Output(groups.engine, shuffle(groups.engine, runs), COUNTS, counters={})


def _group_totals(workspace: Workspace, _: int, run: Run) -> StoredRun:
    return workspace.write_run(partial(grouped.write_totals, run))
