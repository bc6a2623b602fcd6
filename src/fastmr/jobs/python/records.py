"""Gives a mapper its records, and tells `context()` where each is from."""

from collections.abc import Callable, Iterable
from typing import Any
lazy from copy import deepcopy

from ..._kernels.objects.drivers import Mapper
from ..._kernels.objects.pairs import Sink
from ..._kernels.records.cells import Cells
from ..._kernels.scan.cuts import count_line_ends
from ..._kernels.scan.scanners import LINE_CUTS
from ...contexts import Context
from ...engine.workspace import Workspace
from ...errors import OWN_FAILURES, LineFault, RecordFailed, brief
from ...inputs.blocks import Block, stored_size
from ...inputs.findings import BadRecord, Findings
from ...inputs.options import InputFormat
from ...inputs.reader import Split
from ..base import SLOW_READ_SIZE, reader_in
lazy from ...inputs.records import Records

ROWS_READ_SIZE = 1 << 16  # a batch of rows has a cost of its own, which this spreads


class MapperInput:
    """Calls one task's mapper on each record, and gives its pairs to the sink."""

    def __init__(
        self,
        function: Callable[[Any], Any],
        sink: Sink,
        *,
        input_format: InputFormat,
        workspace: Workspace,
        context: Context,
    ) -> None:
        self.function, self.context, self.findings = function, context, Findings()
        step = ROWS_READ_SIZE if input_format.reads_tables else SLOW_READ_SIZE
        self.reader = reader_in(workspace, input_format, LINE_CUTS, step=step)
        called = self._try if input_format.max_bad_records else function
        self.driver = Mapper(called, sink, input_format.decoding.errors)
        self.records: Records | None = None  # the batch that is being mapped
        self.n_failed = 0

    @property
    def counters(self) -> dict[str, int]:
        return {"map_input_records": self.driver.n_records - self.n_failed}

    def feed(self, splits: Iterable[Split]) -> None:
        for split in splits:
            if split.is_lines(self.reader.input_format):
                self.reader.read([split], self._feed_lines)
            else:
                for records in self.findings.read(split, self.reader):
                    self._feed_records(records)

    def _feed_lines(self, split: Split, block: Block) -> int:
        driver, context, before = self.driver, self.context, self.driver.n_records
        context.path, context.source_index = split.name, split.source_index
        context.find_offset = _offsets(block, driver)
        try:
            driver.feed(block.data)
        except UnicodeDecodeError:
            line = count_line_ends(block.data[: driver.position])
            raise LineFault(self.reader.input_format.decoding.cause, line) from None
        except RecordFailed as fault:
            fault.line = count_line_ends(block.data[: driver.position])
            raise
        return driver.n_records - before

    def _feed_records(self, records: Records) -> None:
        driver, context, values = self.driver, self.context, records.values
        context.path, context.source_index = records.origin.start.name, records.source_index
        context.find_offset = lambda: records.origin.offset(records.rows[driver.position])
        self.records = records
        try:
            driver.feed_records(values.strings() if isinstance(values, Cells) else values)
        except RecordFailed as fault:
            place = self.reader.describe(records.place(driver.position))
            raise fault.placed(place) from fault.__cause__

    def _try(self, record: Any) -> Any:
        """Return all the pairs of a record or, if the mapper raises, skip it and its counts."""
        counters = self.context.counters
        before = counters.copy()
        try:
            pairs = self.function(record)
            return list(map(_as_it_is_now, pairs)) if hasattr(pairs, "__next__") else pairs
        except OWN_FAILURES:
            raise
        except Exception as error:
            assert self.records
            counters.clear()
            counters.update(before)
            place, index = self.records.place(self.driver.position), self.records.source_index
            cause = f"the mapper raised {brief(error, 100)} on {brief(record, 60)}"
            self.findings.skip(BadRecord(index, place, cause, is_mappers=True))
            self.n_failed += 1
            return None


def _as_it_is_now(pair: Any) -> Any:
    """Copy a pair whose value the mapper could change before it yields the next."""
    if type(pair) is tuple and pair and isinstance(pair[-1], (int, float, str, bytes, type(None))):
        return pair
    return deepcopy(pair)


def _offsets(block: Block, driver: Mapper) -> Callable[[], int]:
    """Make a function that finds the current line in its file. As in Hadoop, the first is at 0."""
    position, offset = 0, block.offset

    def find_offset() -> int:
        nonlocal position, offset
        offset += stored_size(block.data[position : driver.position], block.encoding)
        position = driver.position
        return offset if position or not block.follows_bom else 0

    return find_offset
