"""The map task of a counting job."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import Any, NamedTuple, Protocol, cast

from ..._kernels.count.counter import Counter
from ..._kernels.scan.scanners import LINE_CUTS
from ...errors import LineFault, RecordFailed
from ...inputs.findings import Findings
from ..base import LARGE_READ_SIZE, Outcome, reader_in
lazy from ..._kernels.count.batcher import Batcher
lazy from ..._kernels.records.cells import Cells
lazy from ..._kernels.scan.cuts import Cuts
lazy from ..._kernels.scan.fields import Fields
lazy from ..._kernels.scan.filters import KeyFilter
lazy from ..._kernels.scan.scanners import Scanner
lazy from ...engine.runs import StoredRun
lazy from ...engine.workspace import Workspace
lazy from ...filters import Filters
lazy from ...inputs.blocks import Block
lazy from ...inputs.options import InputFormat
lazy from ...inputs.reader import Reader, Split
lazy from ...inputs.records import Records
lazy from .labels import Labelling


class Keys(Protocol):
    """How text becomes keys. It travels to the workers, which make the kernels."""

    @property
    def cost(self) -> float:
        """What a byte of text takes, as in costs.py."""

    @property
    def cuts(self) -> Cuts: ...

    def kernels(
        self, filters: Filters, *, folds_first: bool = False
    ) -> tuple[Scanner, KeyFilter | None]:
        """Return the scanner, and what is left to do to each distinct key that it finds.

        With `folds_first` the filter only drops keys, so two are equal as soon as they are found.
        """

    def columns(self, labelling: Labelling, *, has_column: bool) -> tuple[str, ...]:
        """Check the labels' names, and return them if they are those of columns."""

    def label_scanners(self, labelling: Labelling) -> list[Fields]:
        """Return a scanner for each of the labels' names, which are not those of columns."""

    def running(self) -> AbstractContextManager[dict[str, int]]: ...

    def counters(self, scanner: Any, label_scanners: list[Fields]) -> dict[str, int]: ...


@contextmanager
def placing_faults(records: Records, reader: Reader) -> Iterator[None]:
    """Make an error of a kernel's fault, whose line is the number of one of the records."""
    try:
        yield
    except LineFault as fault:
        place = reader.describe(records.place(fault.line or 0))
        raise fault.placed(place) from fault.__cause__


class CountingTask(NamedTuple):
    """Makes runs of buckets."""

    keys: Keys
    filters: Filters
    labelling: Labelling
    input_format: InputFormat
    step: int | None  # as for `reader_in`

    @property
    def cuts(self) -> Cuts:
        return LINE_CUTS if self.labelling.needs_records else self.keys.cuts

    def run(self, workspace: Workspace, splits: Iterable[Split]) -> Outcome:
        keys, labelling = self.keys, self.labelling
        scanner, key_filter = keys.kernels(self.filters, folds_first=labelling.once_per_record)
        label_scanners = [] if self.input_format.columns else keys.label_scanners(labelling)
        runs: list[StoredRun] = []
        counter = Counter(
            scanner,
            key_filter,
            workspace.budget,
            spill=lambda fill: runs.append(workspace.write_run(fill)),
            batcher=(batcher := labelling.batcher()),
        )
        reader = reader_in(workspace, self.input_format, self.cuts, step=self.step)
        if label_scanners or reader.may_map:  # a mapped file's step is its batch of records
            reader = reader._replace(step=LARGE_READ_SIZE)
        findings, choose = Findings(), partial(self._chosen, label_scanners, reader)
        with keys.running() as counters:
            for split in splits:
                if split.is_lines(self.input_format) and not labelling.needs_records:
                    self._enter_file(batcher, split.name)
                    reader.read([split], partial(self._feed_lines, counter))
                    continue
                for records in findings.read(split, reader, choose):
                    self._enter_file(batcher, records.origin.start.name)
                    if records.rows:
                        with placing_faults(records, reader):
                            self._feed_records(counter, scanner, records)
        counter.finish()
        counters["map_input_records"] = counter.n_records
        if batcher:
            counters["total weight"] = batcher.total_weight
        return Outcome(runs, counters | keys.counters(scanner, label_scanners), findings)

    def _enter_file(self, batcher: Batcher | None, name: str) -> None:
        if batcher and self.labelling.by_file:
            batcher.enter_group(name.encode(errors="backslashreplace"))

    def _chosen(self, label_scanners: list[Fields], reader: Reader, records: Records) -> Records:
        if label_scanners and records.rows:
            with placing_faults(records, reader):
                columns = [each.keys_of(cast("Cells", records.values)) for each in label_scanners]
            records = records._replace(further_columns=columns)
        return self.labelling.chosen(records, in_place=self.input_format.consumer == "fields")

    def _feed_records(self, counter: Counter, scanner: Any, records: Records) -> None:
        labelling, cells = self.labelling, cast("Cells", records.values)
        groups, weights = (
            None if name is None else labelling.labels(records, name)
            for name in (labelling.by, labelling.weight)
        )
        if self.input_format.consumer == "fields":
            counter.feed_keys(cells, scanner.keys_of(cells), groups, weights)
        else:
            counter.feed_cells(cells, groups, weights)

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
