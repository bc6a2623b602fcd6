"""One mapper, shuffle and reducer of the user's, and what a task does with them."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from ..._kernels.objects import named
from ..._kernels.objects.gather import Gather
from ..._kernels.objects.pairs import PairWriter
from ..._kernels.objects.reducing import reduce
from ...contexts import Context, Setup
from ...engine.base import Batch
from ...engine.runs import KeyRange, StoredRun
from ...engine.workspace import Workspace
from ...errors import KeyFailed, OptionError
from ...inputs.options import InputFormat
from ...inputs.reader import Split
from ..base import Outcome
from . import functions
from .records import MapperInput
lazy from ..._kernels.aliases import Spill

NAMED_COMBINERS = ("sum", "min", "max")


class Step:
    """Holds the user's side of a job, checked. Each worker gets one copy."""

    def __init__(
        self,
        mapper: Any,
        reducer: Any = None,
        *,
        combiner: Any = None,
        sort_values: bool = False,
        setup: Any = None,
        params: Mapping[str, Any] | None = None,
    ) -> None:
        functions.check("mapper", mapper)
        if reducer is not None:
            functions.check("reducer", reducer, named.REDUCERS)
        if combiner is not None:
            functions.check("combiner", combiner, NAMED_COMBINERS)
        if reducer is None and (combiner or sort_values):
            raise OptionError(f"`{'combiner' if combiner else 'sort_values'}` needs a `reducer`")
        self.mapper, self.reducer, self.combiner = mapper, reducer, combiner
        self.setup = Setup(setup, params=params)
        self.is_named = isinstance(reducer, str)
        self.sorts = bool(sort_values) and (reducer == "list" or not self.is_named)
        self.has_one_reducer = functions.class_of(reducer) is not None

    def map(self, input_format: InputFormat, workspace: Workspace, splits: Batch[Split]) -> Outcome:
        runs: list[StoredRun] = []
        sink: PairWriter | Gather
        if self.reducer is None:
            sink = _output(workspace, runs)
        else:
            sink = self._gather(
                workspace.budget, lambda fill: runs.append(workspace.write_run(fill))
            )
        with self.running(workspace, splits) as context:
            with functions.in_task("mapper", self.mapper, sink, context) as mapper:
                source = MapperInput(
                    mapper, sink, input_format=input_format, workspace=workspace, context=context
                )
                source.feed(splits)
            sink.flush()
        counters = source.counters | {"map_output_records": sink.n_pairs} | context.counters
        return Outcome(runs, counters, source.findings)

    def reduce(self, workspace: Workspace, key_ranges: Batch[KeyRange]) -> Outcome:
        runs: list[StoredRun] = []
        sink, n_groups = _output(workspace, runs), 0
        given = named.REDUCERS[self.reducer].reduce if self.is_named else self.reducer
        with self.running(workspace, key_ranges) as context:
            with functions.in_task("reducer", given, sink, context) as reducer:
                for merger in map(KeyRange.merger, key_ranges):
                    reduce(
                        merger, reducer, sink, workspace.advance,
                        named=self.is_named, sort_values=self.sorts,
                    )  # fmt: skip
                    n_groups += merger.n_groups
            sink.flush()
        counters = {"reduce_input_groups": n_groups, "reduce_output_records": sink.n_pairs}
        return Outcome(runs, counters | context.counters)

    @contextmanager
    def running(self, workspace: Workspace, work: Batch[Any]) -> Iterator[Context]:
        """Ready the worker, and turn a failure on a key into the error that the user sees."""
        try:
            with self.setup.running() as context:
                yield context
        except KeyFailed as failure:
            raise failure.placed() from failure.__cause__

    def _gather(self, budget: int, spill: Spill) -> Gather:
        """Make the sink that takes a mapper's pairs to the shuffle. It may run no combiner."""
        if self.sorts:
            return Gather(budget, spill, values="sort")
        name = self.reducer if self.is_named else self.combiner
        if not isinstance(name, str):
            return Gather(budget, spill, values="keep", combiner=self.combiner)
        values, combine, _ = named.REDUCERS[name]
        return Gather(budget, spill, values=values, combiner=combine, stage=f"reducer {name!r}")


def unchanged(pair: tuple[Any, Any]) -> tuple[tuple[Any, Any]]:
    """Pass a pair on. It is the mapper of a step that only regroups the result before it."""
    return (pair,)


def _output(workspace: Workspace, runs: list[StoredRun]) -> PairWriter:
    run_size = min(workspace.budget // 8, 8 << 20)
    return PairWriter(run_size, lambda run: runs.append(workspace.keep_run(run)))
