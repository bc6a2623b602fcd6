"""The text of one column of a CSV or TSV file, as spreadsheets save them."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, NamedTuple

from ... import extras
from ..._kernels.formats.cells import whole_rows
from ...errors import LineFault, brief
from ..blocks import Text
from .columns import arrow_lines, checked_blocks, no_such_column

if TYPE_CHECKING:
    from ..._kernels.core.memory import Data
    from ..decoding import Decoding

BATCH_SIZE = 1 << 20
MAX_ROW = 64 << 20  # bytes, of one that spans lines
MAX_TITLE_ROWS = 20
CSV_DIALECTS = [(",", '"'), (";", '"'), ("\t", '"')]
TSV_DIALECTS = [("\t", None), ("\t", '"')]  # quotes count only if the header has them


class Header(NamedTuple):
    delimiter: str
    quote: str | None
    n_columns: int
    place: int  # of the wanted column
    size: int  # in characters, with whatever is above it


def delimited_column(text: Text, decoding: Decoding, column: str, is_csv: bool) -> Iterator[Data]:
    header = None
    unfinished = b""
    for batch in _batches(text, decoding):
        if header is None:
            header = _find_header(start := batch.decode(), column, is_csv)
            batch = start[header.size :].encode()
        lines = unfinished + batch
        size, is_sound = whole_rows(lines, ord(header.delimiter)) if header.quote else (None, True)
        unfinished = b"" if size is None else lines[size:]
        if not is_sound or len(unfinished) > MAX_ROW:
            break
        yield from _cells(lines[:size], header)
    if unfinished:
        row = unfinished[:200].decode(errors="ignore")
        raise LineFault(f"a quote is never closed, in the row {brief(row, 60)}")


def _batches(text: Text, decoding: Decoding) -> Iterator[bytes]:
    batch = b""
    for _, lines in checked_blocks(text, decoding):
        batch += lines
        if len(batch) >= BATCH_SIZE:
            yield batch
            batch = b""
    if batch.strip():
        yield batch


def _find_header(start: str, column: str, is_csv: bool) -> Header:
    """The first row that names the column, if those above it are blank or hold only a title."""
    widest: list[str] = []
    lone = None  # a row with only the column's name: the header, unless a fuller row is
    for delimiter, quote in CSV_DIALECTS if is_csv else TSV_DIALECTS:
        for names, size in _possible_headers(start, delimiter, quote):
            filled = [name for name in names if name]
            widest = max(widest, filled, key=len)
            if not (places := _places(names, column.strip())):
                continue
            if len(places) > 1:
                raise LineFault(f"more than one column is named {column!r}")
            header = Header(delimiter, quote, len(names), places[0], size)
            if lone and lone.size < size and lone[:4] == header[:4]:
                raise LineFault(f"two of the first rows could each be the header of {column!r}")
            if len(filled) > 1 or len(names) == 1:
                return header
            lone = lone or header
    if lone:
        return lone
    raise no_such_column(column, widest)


def _possible_headers(
    start: str, delimiter: str, quote: str | None
) -> Iterator[tuple[list[str], int]]:
    """The first row that has any text, and the first with several cells of it; and their ends."""
    lines = io.StringIO(start, newline="")
    rows = csv.reader(iter(lines.readline, ""), delimiter=delimiter, quotechar=quote)
    is_first = True
    with suppress(csv.Error):  # a cell too long to be a name
        for row in islice(rows, MAX_TITLE_ROWS):
            names = [name.strip() for name in row]
            filled = [name for name in names if name]
            if len(filled) > 1:
                yield names, lines.tell()
                return
            if is_first and filled and not filled[0].startswith("sep="):
                yield names, lines.tell()
                is_first = False


def _places(names: list[str], column: str) -> list[int]:
    exact = [place for place, name in enumerate(names) if name == column]
    return exact or [place for place, name in enumerate(names) if name.lower() == column.lower()]


def _cells(rows: bytes, header: Header) -> Iterator[Data]:
    pa, reader = extras.need("pyarrow"), extras.need("pyarrow.csv")
    uneven: list[Any] = []
    names = [str(header.place)]
    table = reader.read_csv(
        pa.BufferReader(b"\n" + rows),  # so that no first cell is taken to start with a BOM
        reader.ReadOptions(
            use_threads=False,
            block_size=len(rows) + 2,
            column_names=list(map(str, range(header.n_columns))),
        ),
        reader.ParseOptions(
            delimiter=header.delimiter,
            quote_char=header.quote or False,
            newlines_in_values=bool(header.quote),
            invalid_row_handler=lambda row: uneven.append(row) or "skip",  # type: ignore[func-returns-value]
        ),
        reader.ConvertOptions(
            check_utf8=False, column_types=dict.fromkeys(names, pa.string()), include_columns=names
        ),
    )
    for row in uneven:
        if row.text.strip(f" \t{header.delimiter}"):
            raise LineFault(
                f"the header has {header.n_columns} cells, but this row has {row.actual_columns}: "
                f"{brief(row.text, 60)}"
            )
    return chain.from_iterable(map(arrow_lines, table.column(0).chunks))
