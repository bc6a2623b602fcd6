"""CSV and TSV, as spreadsheets save them."""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from ..._kernels.records.cells import from_strings
from ..._kernels.records.delimited import DelimitedParser
from ..._kernels.scan.cuts import count_line_ends
from ...errors import LineFault, RowFault, brief
from ..blocks import MAX_RECORD, Block
from ..findings import no_such_column
from ..layouts import Layout, Parsed
from ..records import ColumnsSeen
lazy from ..._kernels.aliases import Data
lazy from ..options import InputFormat

HEADER_BYTES = 1 << 16  # of whole lines, in which the header is sought
MAX_TITLE_ROWS = 20
FIRST_ROW = re.compile(rb'((?:sep=.[\r\n])?(?:[ \t]*[\r\n])*)((?:"[^"]*"|[^\r\n])*)')


class Dialect(NamedTuple):
    delimiter: str
    has_quotes: bool

    def first_rows(self, lines: bytes, n: int) -> list[tuple[list[str], int]]:
        return DelimitedParser(self.delimiter, has_quotes=self.has_quotes).first_rows(lines, n)


DIALECTS = {
    "csv": [Dialect(delimiter, has_quotes=True) for delimiter in ",;\t"],
    "tsv": [Dialect("\t", has_quotes=False), Dialect("\t", has_quotes=True)],  # as its header is
}


class Header(NamedTuple):
    dialect: Dialect
    names: list[str]
    size: int  # in bytes, with whatever is above it


class Delimited(Layout):
    too_long = f"a quote is never closed, or a row is over the limit of {MAX_RECORD >> 20} MiB"

    def __init__(self, input_format: InputFormat, file_format: str) -> None:
        super().__init__(input_format)
        self.dialects = DIALECTS[file_format]
        self.header = Header(self.dialects[0], [], size=0)  # until the file's own has been read
        self.places: dict[str, int] = {}  # of the columns that the job wants and the file has

    @cached_property
    def kernel(self) -> DelimitedParser:
        delimiter, has_quotes = self.header.dialect
        is_unsure = not has_quotes and self.input_format.format is None
        return DelimitedParser(delimiter, has_quotes=has_quotes, refuses_quotes=is_unsure)

    def first_cut(self, lines: Data) -> None:
        """Find none, since any line may lie inside quotes."""

    def last_cut(self, lines: Data, *, in_record: bool) -> int | None:
        return self.kernel.last_cut(lines, in_quotes=in_record)

    def whole_blocks(self, blocks: Iterator[Block]) -> Iterator[Block]:
        if self.header.size:
            yield from super().whole_blocks(blocks)
        elif (start := _first_lines(blocks)) and (lines := bytes(start.data)).strip():
            self._read_header(lines)
            yield Block(b"", 0)  # even with no rows, it tells which columns there are
            yield from super().whole_blocks(chain([start.after(self.header.size)], blocks))

    def parse(self, lines: Data) -> Parsed:
        wanted, places, width = self.input_format.all_columns, self.places, len(self.header.names)
        names = [name for name in map(str.strip, self.header.names) if name]
        seen = ColumnsSeen(dict.fromkeys(places, 0), names) if wanted else None
        if self.input_format.records == "row":
            objects, positions, faults = self.kernel.rows(lines, places, width)
            if not wanted:
                faults = self._nameless_faults(lines) | faults
            return Parsed([], objects, positions, faults if places else {}, seen)
        found, positions, faults = self.kernel.columns(lines, places.values(), width)
        by_name, nulls = dict(zip(places, found, strict=True)), [None] * (len(positions) // 4)
        columns = [by_name.get(name) or from_strings(iter(nulls), 1 << 62) for name in wanted]
        return Parsed(columns, [], positions, faults if places else {}, seen)

    def _nameless_faults(self, lines: Data) -> dict[int, RowFault]:
        """Find the cells that a dict would lose, since it has only one key for a lack of name.

        Spreadsheets often save some empty columns at the end, and those do no harm.
        """
        if not (places := _exact_places(self.header.names, "")[1:]):
            return {}
        columns = self.kernel.columns(lines, places, len(self.header.names))[0]
        return {
            row: RowFault(f"column {place + 1} needs a name in the header", may_skip=False)
            for place, column in zip(places, columns, strict=True)
            for row, cell in enumerate(column.strings())
            if isinstance(cell, str)
        }

    def _read_header(self, lines: bytes) -> None:
        wanted, decoding = self.input_format.all_columns, self.input_format.decoding
        header = _header_with(wanted, lines, self.dialects) if wanted else self._first_row(lines)
        decoding.checked(lines[: header.size])
        self.header, self.n_header_lines = header, count_line_ends(lines[: header.size])
        for column in wanted or header.names:
            places = (
                _places(header.names, column) if wanted else _exact_places(header.names, column)
            )
            if len(places) > 1 and column:
                raise LineFault(f"more than one column is named {column!r}")
            if places:
                self.places[column] = places[0]
            elif self.input_format.has_one_file:
                raise no_such_column(column, filter(None, map(str.strip, header.names)))

    def _first_row(self, lines: bytes) -> Header:
        """Take the first row as the header, with the one delimiter that it has outside quotes."""
        match = FIRST_ROW.match(lines)
        assert match
        above, row = match.groups()
        unquoted = re.sub(rb'"[^"]*"', b"", row)
        if self.dialects is DIALECTS["tsv"]:
            dialects = [self.dialects[not unquoted.strip(b"\t")]]
        else:
            dialects = [each for each in self.dialects if each.delimiter.encode() in unquoted]
        if len(dialects) > 1:
            listed = " and ".join(repr(dialect.delimiter) for dialect in dialects)
            raise LineFault(f"the header has {listed}, so name a `column` to show the delimiter")
        dialect = (dialects or self.dialects)[0]
        for names, size in dialect.first_rows(lines[len(above) :], 1):
            return Header(dialect, names, len(above) + size)
        raise LineFault(
            f"a quote is never closed, in the header {brief(row.decode(errors='replace'), 60)}"
        )


def _first_lines(blocks: Iterator[Block]) -> Block | None:
    """Join the first blocks, until they are enough to hold a header."""
    if first := next(blocks, None):
        lines = bytearray(first.data)
        while len(lines) < HEADER_BYTES and (block := next(blocks, None)):
            lines += block.data
        return first._replace(data=memoryview(lines))
    return None


def _header_with(columns: tuple[str, ...], lines: bytes, dialects: list[Dialect]) -> Header:
    """Find the first row that names one of the columns, under any titles; or else the widest."""
    headers = [header for dialect in dialects for header in _possible_headers(lines, dialect)]
    for column in columns:
        lone = None  # a row with only the column's name: the header, unless a fuller row is
        for header in headers:
            if not (places := _places(header.names, column)):
                continue
            if lone and lone.size < header.size and lone.dialect == header.dialect:
                is_as_wide = len(lone.names) == len(header.names)
                if is_as_wide and _places(lone.names, column) == places:
                    raise LineFault(f"two of the first rows could each be the header of {column!r}")
            if _n_filled(header.names) > 1 or len(header.names) == 1:
                return header
            lone = lone or header
        if lone:
            return lone
    nothing = Header(dialects[0], [], len(lines))
    return max(headers, key=lambda header: _n_filled(header.names), default=nothing)


def _possible_headers(lines: bytes, dialect: Dialect) -> Iterator[Header]:
    """Yield the first row that has any text, and the first with several cells of it."""
    is_first = True
    for names, size in dialect.first_rows(lines, MAX_TITLE_ROWS):
        if (n_filled := _n_filled(names)) > 1:
            yield Header(dialect, names, size)
            return
        if is_first and n_filled and not "".join(names).lstrip().startswith("sep="):
            yield Header(dialect, names, size)
            is_first = False


def _n_filled(names: list[str]) -> int:
    return sum(bool(name.strip()) for name in names)


def _exact_places(names: list[str], column: str) -> list[int]:
    return [place for place, name in enumerate(names) if name == column]


def _places(names: list[str], column: str) -> list[int]:
    """Find a column, whatever spaces are around its name and, if need be, in any letter case."""
    stripped, column = [name.strip() for name in names], column.strip()
    lowered = [name.lower() for name in stripped]
    return _exact_places(stripped, column) or _exact_places(lowered, column.lower())
