"""A job's result before its last reduce, which is left to the tasks that use it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple, TypeAlias, TypeVar

from .._kernels.runs.run import Run, RunWriter
from ..engine import Engine, costs
from ..engine.runs import KeyRange, Reduced, StoredRun
from ..engine.shuffle import store
from ..engine.workspace import Workspace
from .formats.text import RecordType

R = TypeVar("R")
Use: TypeAlias = Callable[[Workspace, int, Run], R]  # takes a key range's number and its records


class Output:
    """Key ranges that follow one another. Reducing them fills in the job's `counters`."""

    def __init__(
        self,
        engine: Engine,
        key_ranges: list[KeyRange],
        record_type: RecordType,
        counters: dict[str, int],
    ) -> None:
        self.engine, self.key_ranges = engine, key_ranges
        self.record_type, self.counters = record_type, counters

    @staticmethod
    def of_runs(engine: Engine, runs: list[StoredRun], record_type: RecordType) -> Output:
        """Return an output that has been reduced already."""
        return _StoredOutput(engine, runs, record_type)

    def map(self, use: Use[R], cost: float) -> Iterator[R]:
        """Reduce each key range and use its records, in one task."""
        return self._run(partial(_reduce_and_use, use), cost)

    def store(self) -> list[StoredRun]:
        """Reduce each key range to a run."""
        return list(self._run(_store, costs.MERGE))

    def _run(
        self, task: Callable[[Workspace, _Numbered], tuple[R, Reduced | None]], cost: float
    ) -> Iterator[R]:
        if any(key_range.holds_buckets for key_range in self.key_ranges):
            cost += costs.TOTAL_BUCKETS
        numbered = [_Numbered(*pair) for pair in enumerate(self.key_ranges)]
        n_groups = n_kept = 0
        for work, (result, reduced) in self.engine.run_each(task, numbered, cost):
            if reduced:
                self.engine.progress.advance(work.size)
                n_groups, n_kept = n_groups + reduced.n_groups, n_kept + reduced.n_kept
                self.counters.update(reduce_input_groups=n_groups, reduce_output_records=n_kept)
            yield result


class _StoredOutput(Output):
    def __init__(self, engine: Engine, runs: list[StoredRun], record_type: RecordType) -> None:
        super().__init__(engine, [run.key_range() for run in runs], record_type, counters={})
        self._runs = runs

    def store(self) -> list[StoredRun]:
        return self._runs


class _Numbered(NamedTuple):
    number: int
    key_range: KeyRange

    @property
    def size(self) -> int:
        return self.key_range.size

    def __str__(self) -> str:
        return str(self.key_range)


def _reduce_and_use(use: Use[R], workspace: Workspace, work: _Numbered) -> tuple[R, Reduced | None]:
    if work.key_range.is_reduced:
        return use(workspace, work.number, work.key_range.read()), None
    reduced = work.key_range.reduce_to(out := RunWriter())
    return use(workspace, work.number, Run(out.finish())), reduced


def _store(workspace: Workspace, work: _Numbered) -> tuple[StoredRun, Reduced]:
    return store(workspace, work.key_range)
