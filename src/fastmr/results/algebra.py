"""Makes counts from other counts, in tasks that each take a range of keys."""

from functools import partial

from .._kernels.runs import algebra
from .._kernels.runs.run import Run, RunWriter
from ..engine import Engine, costs
from ..engine.base import Tagged
from ..engine.runs import KeyRange, StoredRun
from ..engine.shuffle import cut, shuffle
from ..engine.workspace import Workspace
from ..filters import Filters
from .output import Output


def combined(
    engine: Engine, left: list[StoredRun], operator: str, right: list[StoredRun]
) -> list[StoredRun]:
    """Apply "+", "-", "&" or "|" to each key's two counts."""

    def side(runs: list[StoredRun], both: KeyRange) -> KeyRange:
        holders = [run.holder for run in runs if run.overlaps(both.low, both.high)]
        return both._replace(holders=holders)

    works = [Tagged(side(left, both), side(right, both)) for both in cut(engine, [left, right])]
    return list(engine.run(partial(_combine, operator), works, costs.MERGE))


def _combine(operator: str, workspace: Workspace, sides: Tagged[KeyRange, KeyRange]) -> StoredRun:
    left, right = sides.work, sides.tag  # each has the size of both
    fill = partial(algebra.combine, left.merger(), ord(operator), right.merger())
    return workspace.write_run(fill)._replace(low=left.low, high=left.high)


def filtered(counts: Output, filters: Filters, min_count: int) -> list[StoredRun]:
    """Keep the keys that pass the filters, and then have `min_count`."""
    if filters.lower:  # which changes the keys' order, and may join them
        runs = counts.map(partial(_refine, filters), costs.RANK)
        key_ranges = [keys._replace(min_count=min_count) for keys in shuffle(counts.engine, runs)]
        return Output(counts.engine, key_ranges, counts.record_type, counters={}).store()
    cost = costs.PYTHON_OBJECTS if filters.matching else costs.MERGE
    # Stopwords go as a sorted run, since a walk beside it is far quicker than asking Python's set.
    algebra.write_items(((word, 1) for word in filters.stopwords), stopwords := RunWriter())
    others = filters._replace(stopwords=frozenset())
    runs = counts.map(partial(_select, others, bytes(stopwords.finish()), min_count), cost)
    return [
        run._replace(low=keys.low, high=keys.high)
        for run, keys in zip(runs, counts.key_ranges, strict=True)
    ]


def _refine(filters: Filters, workspace: Workspace, _: int, run: Run) -> StoredRun:
    return workspace.write_run(partial(algebra.refine, run, filters.key_filter()))


def _select(
    filters: Filters, stopwords: bytes, min_count: int, workspace: Workspace, _: int, run: Run
) -> StoredRun:
    select = partial(algebra.select, key_filter=filters.key_filter(), stopwords=Run(stopwords))
    return workspace.write_run(partial(select, run, min_count=min_count))
