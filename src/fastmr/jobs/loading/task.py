"""Parses saved counts into sorted runs."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import islice
from typing import NamedTuple, cast

from ..._kernels.formats.parse import CountsParser
from ..._kernels.runs.sort import write_counts
from ..._kernels.scan.cuts import count_line_ends
from ..._kernels.scan.scanners import LINE_CUTS
from ...engine.runs import StoredRun
from ...engine.workspace import Workspace
from ...errors import InputError, LineFault, RowFault, brief
from ...inputs.blocks import BOM, Block
from ...inputs.options import InputFormat
from ...inputs.reader import Reader, Split
from ...results.formats.bom import is_in_first_key
from ..base import READ_SIZE, Outcome, reader_in
from .columns import NOT_A_COUNT
lazy from ..._kernels.records.cells import Cells


class LoadTask(NamedTuple):
    input_format: InputFormat
    tsv_files: dict[str, Split]  # by name, for a second look at one that starts with U+FEFF
    max_held_bytes: int

    def run(self, workspace: Workspace, splits: Iterable[Split]) -> Outcome:
        parser = CountsParser()
        reader = reader_in(workspace, self.input_format, LINE_CUTS, step=READ_SIZE)
        runs: list[StoredRun] = []

        def spill(past: int = self.max_held_bytes) -> None:
            if parser.entries.footprint > past:
                runs.append(workspace.write_run(partial(write_counts, parser.entries)).bounded())

        read = self._read_table if self.input_format.reads_tables else self._read_tsv
        for split in splits:
            read(split, reader, parser, spill)
        spill(past=0)
        return Outcome(runs, {})

    def _read_table(
        self, split: Split, reader: Reader, parser: CountsParser, spill: Callable[[], None]
    ) -> None:
        for records in split.records(reader):
            if not records.rows:
                continue
            keys, is_csv = cast("Cells", records.values), self.input_format.format == "csv"
            row = parser.feed_cells(keys, *records.further_columns, is_csv=is_csv)
            faults = ({} if row is None else {row: RowFault(NOT_A_COUNT)}) | records.faults
            if faults:
                row = min(faults)
                raise InputError(f"{reader.describe(records.place(row))}: {faults[row].cause}")
            spill()

    def _read_tsv(
        self, split: Split, reader: Reader, parser: CountsParser, spill: Callable[[], None]
    ) -> None:
        def consume(_: Split, block: Block) -> int:
            data = memoryview(self.input_format.decoding.checked(block.data))
            if block.follows_bom and self._starts_with_bom_key(split.name, reader):
                data = memoryview(BOM + data)
            if (position := parser.feed_tsv(data)) is not None:
                line = bytes(data[position : position + 200]).splitlines()[0]
                cause = f"{NOT_A_COUNT}: {brief(line.decode(errors='replace'), 60)}"
                if line in (b"key\tcount", b"key\tvalue"):
                    cause = "counts in TSV have no header, and no quotes"
                raise LineFault(cause, count_line_ends(data[:position]))
            spill()
            return count_line_ends(data)

        reader.read([split], consume)

    def _starts_with_bom_key(self, name: str, reader: Reader) -> bool:
        """Say whether the U+FEFF at the start of a file belongs to its first key."""
        if name not in self.tsv_files:
            return False
        blocks = reader.silent().blocks(self.tsv_files[name])
        return is_in_first_key(b"".join(block.data for block in islice(blocks, 3)), name)
