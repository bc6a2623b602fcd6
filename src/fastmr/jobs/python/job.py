"""`map_reduce`: the user's own functions, on the same shuffle as counting."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

from ..._kernels.objects import named
from ..._kernels.objects.drivers import reduce
from ..._kernels.objects.gather import Gather
from ..._kernels.objects.pairs import PairWriter
from ..._kernels.scan.scanners import LINE_CUTS
from ...contexts import Context, Setup
from ...engine import Engine, costs
from ...engine.runs import KeyRange, StoredRun
from ...engine.shuffle import shuffle
from ...engine.workspace import Workspace
from ...errors import KeyFailed, OptionError, brief
from ...inputs.plan import SplitPolicy
from ...inputs.reader import InputFormat, Split
from ...results.formats.text import RecordType
from ...results.output import Output
from ...results.result import Result
from ...results.stored import ResultSplit
from ...shipping import Shipment
from ..base import Options, Outcome, ResultJob
from .records import map_records

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ..._kernels.runs.run import Spill
    from ...inputs.sources import Source

Pairs = Iterable[tuple[Any, Any]] | None
Reducer = Callable[[Any, Iterator[Any]], Pairs]

MIN_TASK_BYTES = 1 << 10
MAX_TASK_BYTES = 256 << 20
TASKS_PER_WORKER = 2  # more would even out the work, but each pays for a table and a sort
NAMED_COMBINERS = ("sum", "min", "max")


def map_reduce(
    source: Source,
    mapper: Callable[[Any], Pairs],
    reducer: Reducer | str | None = None,
    *,
    combiner: Reducer | str | None = None,
    sort_values: bool = False,
    setup: Callable[[], object] | None = None,
    **options: Unpack[Options],
) -> Result:
    """Run `mapper(record)` on each line, and `reducer(key, values)` on each key that it emits.

    Both yield or return `(key, value)` pairs. `reducer` may be "sum", "count", "min", "max",
    "mean" or "list", or None for map only. A `combiner` is a reducer that may run on parts of a
    group, and keeps its key. Values come in input order, or ascending under `sort_values`.
    `setup()` runs once in each worker. If the source is an earlier result, its pairs are the
    records. The options for input and resources are as for `word_count`.

    >>> def mapper(line):
    ...     for word in line.split():
    ...         yield word[0], len(word)
    >>> dict(fastmr.map_reduce(fastmr.texts(["an apple", "a pear"]), mapper, "max"))
    {'a': 5, 'p': 4}
    """
    job = MapReduceJob(
        source, mapper, reducer, combiner=combiner, sort_values=sort_values, setup=setup, **options
    )
    return Result(job.finish())


class Functions:
    """Holds the user's side of a job, checked. Each worker gets one copy."""

    def __init__(
        self, mapper: Any, reducer: Any, *, combiner: Any, sort_values: bool, setup: Any
    ) -> None:
        for option, value, names in (
            ("mapper", mapper, ()),
            ("reducer", reducer, (*named.REDUCERS, None)),
            ("combiner", combiner, (*NAMED_COMBINERS, None)),
        ):
            if not callable(value) and value not in names:
                choices = "".join(f" or {name!r}" for name in names if name)
                raise OptionError(f"`{option}` must be a function{choices}, not {brief(value)}")
        if reducer is None and (combiner or sort_values):
            raise OptionError(f"`{'combiner' if combiner else 'sort_values'}` needs a `reducer`")
        self.mapper, self.reducer, self.combiner = mapper, reducer, combiner
        self.setup = Setup(setup)
        self.is_named = isinstance(reducer, str)
        self.sorts = bool(sort_values) and (reducer == "list" or not self.is_named)

    def gather(self, budget: int, spill: Spill) -> Gather:
        """Make the sink that takes a mapper's pairs to the shuffle. It may run no combiner."""
        if self.sorts:
            return Gather(budget, spill, values="sort")
        name = self.reducer if self.is_named else self.combiner
        if not isinstance(name, str):
            return Gather(budget, spill, values="keep", combiner=self.combiner)
        values, combine, _ = named.REDUCERS[name]
        return Gather(budget, spill, values=values, combiner=combine, stage=f"reducer {name!r}")

    @contextmanager
    def running(self) -> Iterator[Context]:
        """Ready the worker, and turn a failure on a key into the error that the user sees."""
        try:
            with self.setup.running() as context:
                yield context
        except KeyFailed as failure:
            raise failure.placed() from failure.__cause__


class MapReduceJob(ResultJob):
    has_user_code = needs_offsets = True

    def __init__(
        self, source: Source, mapper: Any, reducer: Any = None, *, combiner: Any = None,
        sort_values: bool = False, setup: Any = None, **options: Any,
    ) -> None:  # fmt: skip
        self.shipment = Shipment(
            Functions(mapper, reducer, combiner=combiner, sort_values=sort_values, setup=setup)
        )
        super().__init__(source, **options)

    def run(self, engine: Engine) -> Output:
        functions = self.shipment.contents
        max_bytes = min(MAX_TASK_BYTES, engine.max_task_bytes)
        policy = SplitPolicy(
            min_task_bytes=MIN_TASK_BYTES,
            max_task_bytes=max_bytes,
            max_split_bytes=max_bytes // 16,
            tasks_per_worker=TASKS_PER_WORKER,
            is_ordered=True,
        )
        task = partial(_map, self.shipment, self.input_format)
        runs = self.map(engine, task, policy, LINE_CUTS, costs.USER_CODE)
        if functions.reducer is not None:
            self.counters |= {"reduce_input_groups": 0, "reduce_output_records": 0}
            cost = costs.PYTHON_OBJECTS if functions.is_named else costs.USER_CODE
            key_ranges = shuffle(engine, runs, cost=cost)
            outcomes = engine.run(partial(_reduce, self.shipment), key_ranges, cost)
            runs = [run for outcome in outcomes for run in self.take(outcome)]
        return Output.of_runs(engine, runs, RecordType(is_counts=False, classes=self._classes()))

    def _classes(self) -> Shipment[list[type]] | None:
        """Return the user's classes that the result may hold: this job's, and its sources'."""
        classes = list(self.shipment.classes.values())
        for split in self.splits:
            if isinstance(split, ResultSplit) and split.record_type.classes:
                classes += split.record_type.classes.contents
        return Shipment(list(dict.fromkeys(classes))) if classes else None


def _output(workspace: Workspace, runs: list[StoredRun]) -> PairWriter:
    run_size = min(workspace.budget // 8, 8 << 20)
    return PairWriter(run_size, lambda run: runs.append(workspace.keep_run(run)))


def _map(
    shipment: Shipment[Functions],
    input_format: InputFormat,
    workspace: Workspace,
    splits: Iterable[Split],
) -> Outcome:
    functions = shipment.contents
    runs: list[StoredRun] = []
    sink: PairWriter | Gather
    if functions.reducer is None:
        sink = _output(workspace, runs)
    else:
        sink = functions.gather(
            workspace.budget, lambda fill: runs.append(workspace.write_run(fill))
        )
    with functions.running() as context:
        counters = map_records(
            functions.mapper,
            sink,
            splits,
            input_format=input_format,
            workspace=workspace,
            context=context,
        )
        sink.flush()
    return Outcome(runs, counters | {"map_output_records": sink.n_pairs} | context.counters)


def _reduce(shipment: Shipment[Functions], workspace: Workspace, key_range: KeyRange) -> Outcome:
    functions = shipment.contents
    runs: list[StoredRun] = []
    merger, sink = key_range.merger(), _output(workspace, runs)
    reducer = named.REDUCERS[functions.reducer].reduce if functions.is_named else functions.reducer
    with functions.running() as context:
        reduce(merger, reducer, sink, named=functions.is_named, sort_values=functions.sorts)
        sink.flush()
    counters = {"reduce_input_groups": merger.n_groups, "reduce_output_records": sink.n_pairs}
    return Outcome(runs, counters | context.counters)
