"""`map_reduce`: the user's own functions, on the same shuffle as counting."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, Literal, overload
lazy from typing import Unpack

from ..._kernels.scan.scanners import LINE_CUTS
from ...engine import Engine, costs
from ...engine.base import Batch
from ...engine.runs import KeyRange, StoredRun
from ...engine.shuffle import shuffle
from ...engine.workspace import Workspace
from ...inputs.options import InputFormat
from ...inputs.plan import SplitPolicy
from ...inputs.reader import Split
from ...results.formats.text import RecordType
from ...results.output import Output
from ...results.result import Result
from ...results.stored import Contents, ResultSplit
from ...shipping import Shipment
from ..base import Options, Outcome, ResultJob
from .step import Step
lazy from ...inputs.sources import Source

type Pairs[K, V] = Iterable[tuple[K, V]] | None
type MapFunction[K, V] = Callable[[Any], Pairs[K, V]]
type ReduceFunction[K, V] = Callable[[Any, Iterator[Any]], Pairs[K, V]]
type Mapper[K, V] = MapFunction[K, V] | Callable[[], MapFunction[K, V]]  # the second is a class
type Reducer[K, V] = ReduceFunction[K, V] | Callable[[], ReduceFunction[K, V]]
type ReducerName = Literal["sum", "count", "min", "max", "mean", "list"]
type Combiner = ReduceFunction[Any, Any] | Literal["sum", "min", "max"]

MIN_TASK_BYTES = 1 << 10
MAX_TASK_BYTES = 256 << 20
MAX_BRIEF_BYTES = 64 << 10
TASKS_PER_WORKER = 2  # more would even out the work, but each pays for a table and a sort


class _Keywords(Options, total=False):
    combiner: Combiner | None
    sort_values: bool
    setup: Callable[[], object] | None
    params: Mapping[str, Any] | None


@overload
def map_reduce[K, V](
    source: Source, mapper: Mapper[K, V], reducer: None = None, **options: Unpack[_Keywords]
) -> Result[K, V]: ...
@overload
def map_reduce[K](
    source: Source, mapper: Mapper[K, Any], reducer: ReducerName, **options: Unpack[_Keywords]
) -> Result[K, Any]: ...
@overload
def map_reduce[K, V](
    source: Source, mapper: Mapper[Any, Any], reducer: Reducer[K, V], **options: Unpack[_Keywords]
) -> Result[K, V]: ...
def map_reduce(
    source: Source,
    mapper: Mapper[Any, Any],
    reducer: Reducer[Any, Any] | ReducerName | None = None,
    *,
    combiner: Combiner | None = None,
    sort_values: bool = False,
    setup: Callable[[], object] | None = None,
    params: Mapping[str, Any] | None = None,
    **options: Unpack[Options],
) -> Result[Any, Any]:
    """Run `mapper(record)` on each record, and `reducer(key, values)` on each key that it emits.

    Both yield or return `(key, value)` pairs, and either may be a class with `__call__` and
    `finish`. `reducer` may be "sum", "count", "min", "max", "mean" or "list", or None for map only.
    A `combiner` is a reducer that may run on parts of a group, and keeps its key. Values come in
    input order, or ascending under `sort_values`. `setup()` runs once in each worker, and `params`
    is `context().params`. If the source is an earlier result, its pairs are the records. The
    options for input and resources are as for `word_count`.

    >>> def mapper(line):
    ...     for word in line.split():
    ...         yield word[0], len(word)
    >>> dict(fastmr.map_reduce(fastmr.texts(["an apple", "a pear"]), mapper, "max"))
    {'a': 5, 'p': 4}
    """
    step = Step(
        mapper, reducer, combiner=combiner, sort_values=sort_values, setup=setup, params=params
    )
    return Result(MapReduceJob(source, step, **options).finish())


class MapReduceJob(ResultJob):
    """Runs one step on its sources."""

    has_user_code, consumer = True, "mapper"

    def __init__(self, source: Source, step: Step, **options: Any) -> None:
        super().__init__(source, **options)
        self.step = step
        self.shipment = Shipment(step, classes=self._classes_in_sources())

    def run(self, engine: Engine) -> Output:
        runs = self._run_mappers(engine)
        if self.step.reducer is not None:
            runs = self._run_reducers(engine, runs)
        record_type = RecordType(is_counts=False, classes=self.shipment.classes_alone())
        return Output.of_runs(engine, runs, record_type)

    def _run_mappers(self, engine: Engine) -> list[StoredRun]:
        task = partial(_map, self.shipment, self.input_format)
        max_bytes = min(MAX_TASK_BYTES, engine.max_task_bytes)
        is_brief = _is_brief(engine, self.sources.n_bytes or 0)
        policy = SplitPolicy(
            min_task_bytes=MIN_TASK_BYTES,
            max_task_bytes=max_bytes,
            max_split_bytes=max_bytes // 16,
            tasks_per_worker=1 if is_brief else TASKS_PER_WORKER,
            is_ordered=True,
        )
        runs = self.map(engine, task, policy, LINE_CUTS, costs.USER_CODE)
        if not self.n_tasks_done:  # even with no input, a mapper that is a class finishes
            runs = self.await_maps(engine, engine.run_each(task, [Batch[Split]()]))
        return runs

    def _run_reducers(self, engine: Engine, mapped: list[StoredRun]) -> list[StoredRun]:
        self.counters |= {"reduce_input_groups": 0, "reduce_output_records": 0}
        cost = costs.PYTHON_OBJECTS if self.step.is_named else costs.USER_CODE
        key_ranges = shuffle(engine, mapped, cost=cost)
        n_tasks = n = len(key_ranges)
        if self.step.has_one_reducer:
            n_tasks = 1
        elif _is_brief(engine, sum(run.size for run in mapped)):
            n_tasks = min(n, engine.n_workers)
        shares = [key_ranges[n * i // n_tasks : n * (i + 1) // n_tasks] for i in range(n_tasks)]
        finished = engine.run_each(partial(_reduce, self.shipment), map(Batch, shares), cost)
        reduced = [run for _, outcome in finished for run in self.take(outcome)]
        for run in mapped:
            run.holder.discard()
        return reduced

    def _classes_in_sources(self) -> list[type]:
        """Return the user's classes that earlier results may hold, and so this one too."""
        results = [split.record_type for split in self.splits if isinstance(split, ResultSplit)]
        return [each for result in results if result.classes for each in result.classes.contents]


class ChainJob(MapReduceJob):
    """Runs several steps on one engine. Each reads the result of the one before."""

    def __init__(self, source: Source, steps: Sequence[Step], **options: Any) -> None:
        super().__init__(source, steps[0], **options)
        self._later_steps = steps[1:]

    def run(self, engine: Engine) -> Output:
        n_steps = 1 + len(self._later_steps)
        engine.progress.enter_step(1, n_steps)
        output = super().run(engine)
        for number, step in enumerate(self._later_steps, start=2):
            engine.progress.enter_step(number, n_steps)
            runs = output.store()
            earlier = Result[Any, Any](Contents.in_memory(runs, output.record_type, counters={}))
            job = MapReduceJob(earlier, step, chunk_size=self.resources.chunk_size)
            output = job.run(engine)
            self.take(Outcome([], job.counters))
            for run in runs:
                run.holder.discard()
        return output


def _is_brief(engine: Engine, n_bytes: int) -> bool:
    """Say whether handing out tasks may be most of a phase's time, so that few are best."""
    return engine.is_in_pool and n_bytes <= MAX_BRIEF_BYTES


def _map(
    shipment: Shipment[Step],
    input_format: InputFormat,
    workspace: Workspace,
    splits: Any,  # a Batch, since an ordered job never folds
) -> Outcome:
    return shipment.contents.map(input_format, workspace, splits)


def _reduce(shipment: Shipment[Step], workspace: Workspace, key_ranges: Batch[KeyRange]) -> Outcome:
    return shipment.contents.reduce(workspace, key_ranges)
