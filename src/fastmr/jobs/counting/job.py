"""The counting job, whatever its keys are."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import AbstractContextManager
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, cast

from ..._kernels.count.counter import Counter
from ...engine import Engine, costs
from ...engine.runs import StoredRun
from ...engine.shuffle import shuffle
from ...engine.workspace import Workspace
from ...errors import LineFault, RecordFailed, whole_number
from ...filters import FilterOptions, Filters
from ...inputs.blocks import Block
from ...inputs.findings import Findings
from ...inputs.options import InputFormat
from ...inputs.plan import SplitPolicy
from ...inputs.reader import Reader, Split
from ...results.formats.text import COUNTS
from ...results.output import Output
from ..base import SLOW_READ_SIZE, Options, Outcome, ResultJob, reader_in

if TYPE_CHECKING:
    from ..._kernels.records.cells import Cells
    from ..._kernels.scan.cuts import Cuts
    from ..._kernels.scan.filters import KeyFilter
    from ..._kernels.scan.scanners import Scanner
    from ...inputs.records import Records
    from ...inputs.sources import Source

MAX_SPLIT_BYTES = 16 << 20  # a task takes such splits from all over, which evens out the work


class CountOptions(Options, FilterOptions, total=False):
    """The keywords that both counting jobs take."""


class Keys(Protocol):
    """How text becomes keys. It travels to the workers, which make the kernels."""

    @property
    def cost(self) -> float:
        """What a byte of text takes, as in costs.py."""

    @property
    def cuts(self) -> Cuts: ...

    def kernels(self, filters: Filters) -> tuple[Scanner, KeyFilter | None]: ...

    def running(self) -> AbstractContextManager[dict[str, int]]: ...

    def counters(self, scanner: Any) -> dict[str, int]: ...


class CountingJob(ResultJob):
    def __init__(self, source: Source, keys: Keys, *, min_count: int = 1, **options: Any) -> None:
        filters = {
            name: options.pop(name) for name in FilterOptions.__annotations__ & options.keys()
        }
        self.keys, self.filters = keys, Filters.of(**filters)
        self.min_count = whole_number("min_count", min_count, least=0)
        super().__init__(source, **options)

    def run(self, engine: Engine, top: int = 0) -> Output:
        """Count. Unless `top` is 0, the output may lack all but that many of the commonest keys."""
        runs = self.count(engine)
        self.counters["map_output_records"] = sum(run.total for run in runs)
        key_ranges = [
            key_range._replace(min_count=self.min_count, top=top)
            for key_range in shuffle(engine, runs)
        ]
        return Output(engine, key_ranges, COUNTS, self.counters)

    def count(self, engine: Engine) -> list[StoredRun]:
        """Run the map phase. Each task pays for a table, so there are as few as keep all busy."""
        is_plain = not self.input_format.reads_tables and self.input_format.decoding.is_utf8
        cost = self.keys.cost * (1 if is_plain else costs.DECODING)
        policy = SplitPolicy(
            min_task_bytes=int(engine.min_task_bytes / cost),
            max_task_bytes=engine.max_task_bytes,
            max_split_bytes=MAX_SPLIT_BYTES,
            tasks_per_worker=1 if cost < 10 else 4,  # beside slow work, a table costs little
            is_ordered=False,
        )
        step = SLOW_READ_SIZE if self.has_user_code else None
        task = CountingTask(self.keys, self.filters, self.input_format, step)
        return self.map(engine, task.run, policy, self.keys.cuts, cost)


class CountingTask(NamedTuple):
    """The map task, which makes runs of buckets."""

    keys: Keys
    filters: Filters
    input_format: InputFormat
    step: int | None  # as for `reader_in`

    def run(self, workspace: Workspace, splits: Iterable[Split]) -> Outcome:
        scanner, key_filter = self.keys.kernels(self.filters)
        runs: list[StoredRun] = []
        counter = Counter(
            scanner,
            key_filter,
            workspace.budget,
            spill=lambda fill: runs.append(workspace.write_run(fill)),
        )
        reader = reader_in(workspace, self.input_format, self.keys.cuts, step=self.step)
        findings = Findings()
        with self.keys.running() as counters:
            for split in splits:
                if split.is_lines(self.input_format):
                    reader.read([split], partial(self._feed_lines, counter))
                else:
                    for records in findings.read(split, reader):
                        self._feed_records(counter, records, reader)
        counter.finish()
        counters |= {"map_input_records": counter.n_records, **self.keys.counters(scanner)}
        return Outcome(runs, counters, findings)

    def _feed_records(self, counter: Counter, records: Records, reader: Reader) -> None:
        if not records.rows:
            return
        cells = cast("Cells", records.values)
        try:
            counter.feed_cells(cells, by_item=self.input_format.consumer == "fields")
        except LineFault as fault:
            place = reader.describe(records.place(fault.line or 0))
            raise fault.placed(place) from fault.__cause__

    def _feed_lines(self, counter: Counter, _: Split, block: Block) -> int:
        before, data = counter.n_records, block.data
        try:
            while not counter.feed(data):
                data = self.input_format.decoding.checked(data[counter.position :])
        except LineFault as fault:
            if isinstance(fault, RecordFailed):
                rest = bytes(data[counter.position :])
                fault.line = rest.splitlines().index(fault.record.encode())
            fault.line = (fault.line or 0) + counter.n_records - before
            raise
        return counter.n_records - before
