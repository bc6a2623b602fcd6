"""Finds the records in a file's text. Each way to lay them out has a class."""

from __future__ import annotations

from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

from .._kernels.records.cells import Cells
from .._kernels.scan.cuts import count_line_ends, count_valid_lines
from .._kernels.scan.scanners import LINE_CUTS
from ..errors import LineFault, RowFault
from .blocks import MAX_RECORD, Block, Place, padded
from .records import ColumnsSeen, InBlock, Records, numbers_in
lazy from .._kernels.aliases import Data
lazy from .._kernels.records.passages import Passages
lazy from .options import InputFormat

LAST_PART = 1 << 13  # of a large block is small: it has no padding, so its parser copies it


class Parsed(NamedTuple):
    """What a layout finds in a block."""

    columns: list[Cells]  # none, if it makes objects
    objects: list[Any]
    positions: Data  # of each row in the block
    faults: dict[int, RowFault]
    columns_seen: ColumnsSeen | None = None


class Layout(ABC):
    """Divides the lines of one file into records. It travels with each part of a stream."""

    n_header_lines = 0
    too_long = f"a record is longer than the limit of {MAX_RECORD >> 20} MiB"

    def __init__(self, input_format: InputFormat) -> None:
        self.input_format = input_format

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "kernel"}

    @abstractmethod
    def first_cut(self, lines: Data) -> int | None:
        """Return the first place between two records that these lines show by themselves."""

    @abstractmethod
    def last_cut(self, lines: Data, *, in_record: bool) -> int | None:
        """Return the last such place. With `in_record`, the lines go on with an unfinished one."""

    @abstractmethod
    def parse(self, lines: Data) -> Parsed: ...

    def whole_blocks(self, blocks: Iterator[Block]) -> Iterator[Block]:
        """Recut blocks of lines, so that each has whole records. Only an edge is copied."""
        unfinished, start = bytearray(), Block(b"", 0)
        for block in blocks:
            if unfinished:
                cut = self.first_cut(block.data)
                cut = self.last_cut(block.data, in_record=True) if cut is None else cut
                unfinished += block.data[:cut]
                if len(unfinished) > MAX_RECORD:
                    raise LineFault(self.too_long)
                if cut is None:
                    continue
                yield start._replace(data=padded(unfinished))
                block = block.after(cut)
            if cut := self.last_cut(block.data, in_record=False):
                yield block._replace(data=block.data[:cut])
            start = block.after(cut or 0)
            unfinished = bytearray(start.data)
        if unfinished:
            yield start._replace(data=padded(unfinished))

    def records(
        self, blocks: Iterator[Block], start: Place, source_index: int, step: int
    ) -> Iterator[Records]:
        """Parse blocks of lines, about `step` bytes at a time, so that they stay in the cache."""
        n_lines = 0
        parts = (part for whole in self.whole_blocks(blocks) for part in self._parts(whole, step))
        for block in parts:
            parsed = self.parse(block.data)
            n_valid_lines = count_valid_lines(block.data)
            origin = InBlock(
                start.moved(self.n_header_lines + n_lines), block, numbers_in(parsed.positions)
            )
            if n_valid_lines is None:
                parsed = self._repaired(parsed, origin)
            yield self._records(parsed, origin, source_index)
            n_lines += count_line_ends(block.data) if n_valid_lines is None else n_valid_lines

    def _records(self, parsed: Parsed, origin: InBlock, source_index: int) -> Records:
        input_format, columns = self.input_format, parsed.columns
        if columns and input_format.reads_tables:
            records = Records.of_columns(columns, input_format, origin, source_index, parsed.faults)
            return records._replace(columns_seen=parsed.columns_seen)
        values = columns[0] if columns else parsed.objects
        rows = range(len(values))
        return Records(values, rows, origin, source_index, parsed.faults, (), parsed.columns_seen)

    def _parts(self, block: Block, step: int) -> Iterator[Block]:
        is_large = len(block.data) > 2 * step
        while is_large and len(block.data) > 2 * LAST_PART:
            data, at = memoryview(block.data), min(step, len(block.data) - LAST_PART)
            line = LINE_CUTS.first(data[at:], data[at - 1])
            if line is None or (cut := self.first_cut(data[at + line :])) is None:
                break
            yield block._replace(data=data[: at + line + cut])
            block = block.after(at + line + cut)
        yield block

    def _repaired(self, parsed: Parsed, origin: InBlock) -> Parsed:
        """Replace bad bytes. Unless that was asked for, the first of them is also a fault."""
        decoding, data = self.input_format.decoding, memoryview(origin.block.data)
        if (position := decoding.first_refused(data)) is not None:
            row = bisect_right(origin.positions, position) - 1
            n_lines = count_line_ends(data[origin.positions[row] : position])
            parsed.faults[row] = RowFault(decoding.cause, may_skip=False, n_lines_down=n_lines)
        repairs = decoding.errors != "surrogateescape"
        columns = [cells.copy(0, len(cells), repairs=repairs) for cells in parsed.columns]
        return parsed._replace(columns=columns)


class Plain(Layout):
    """Has lines, paragraphs or other passages of plain text."""

    @cached_property
    def kernel(self) -> Passages:
        return self.input_format.passages()

    def first_cut(self, lines: Data) -> int | None:
        return self.kernel.first_cut(lines)

    def last_cut(self, lines: Data, *, in_record: bool) -> int | None:
        is_by_line = self.input_format.records in (None, "line")
        return len(lines) if is_by_line else self.kernel.last_cut(lines)

    def parse(self, lines: Data) -> Parsed:
        cells, positions = self.kernel.divide(lines)
        return Parsed([cells], [], positions, {})

    def whole_blocks(self, blocks: Iterator[Block]) -> Iterator[Block]:
        block = None
        for block in super().whole_blocks(blocks):
            yield block
        if block is None and self.input_format.records == "file":  # even an empty one is a record
            yield Block(b"", 0)
