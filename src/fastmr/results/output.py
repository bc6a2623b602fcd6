"""A job's result before its last reduce, which is left to the tasks that use it."""

from collections.abc import Callable, Iterator
from functools import partial

from .._kernels.runs.run import Run, RunWriter
from ..engine import Engine, costs
from ..engine.base import Tagged
from ..engine.runs import KeyRange, Reduced, StoredRun
from ..engine.shuffle import store
from ..engine.workspace import Workspace
from .formats.text import RecordType

type Use[R] = Callable[[Workspace, int, Run], R]  # takes a key range's number and its records
type _Numbered = Tagged[KeyRange, int]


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

    def map[R](self, use: Use[R], cost: float) -> Iterator[R]:
        """Reduce each key range and use its records, in one task."""
        return self._run(partial(_reduce_and_use, use), cost)

    def store(self) -> list[StoredRun]:
        """Reduce each key range to a run."""
        return list(self._run(_store, costs.MERGE))

    def _run[R](
        self, task: Callable[[Workspace, _Numbered], tuple[R, Reduced | None]], cost: float
    ) -> Iterator[R]:
        if any(key_range.holds_buckets for key_range in self.key_ranges):
            cost += costs.TOTAL_BUCKETS
        numbered = [Tagged(key_range, number) for number, key_range in enumerate(self.key_ranges)]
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


def _reduce_and_use[R](
    use: Use[R], workspace: Workspace, keys: _Numbered
) -> tuple[R, Reduced | None]:
    key_range, number = keys.work, keys.tag
    if key_range.is_reduced:
        return use(workspace, number, key_range.read()), None
    reduced = key_range.reduce_to(out := RunWriter())
    return use(workspace, number, Run(out.finish())), reduced


def _store(workspace: Workspace, numbered: _Numbered) -> tuple[StoredRun, Reduced]:
    return store(workspace, numbered.work)
