"""The text of one column of JSON Lines, CSV, TSV or Parquet."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, Any, BinaryIO

from ... import extras
from ..._kernels.formats import cells
from ..._kernels.formats.cells import from_json
from ..._kernels.scan.cuts import count_line_ends
from ..._kernels.scan.scanners import LINE_CUTS
from ...errors import LineFault, brief
from ..blocks import Text, blocks_of

if TYPE_CHECKING:
    from ..._kernels.core.memory import Data
    from ..decoding import Decoding

FORMATS = {
    ".jsonl": "json", ".ndjson": "json", ".json": "json", ".csv": "csv", ".tsv": "tsv",
    ".parquet": "parquet",
}  # fmt: skip
BATCH_BYTES = 1 << 20


def no_such_column(column: str, columns: Iterable[Any]) -> LineFault:
    return LineFault(f"there is no column {column!r}; the columns are {brief(list(columns), 600)}")


def checked_blocks(text: Text, decoding: Decoding) -> Iterator[tuple[int, Data]]:
    """Whole lines, each block with the number of lines before it."""
    n_lines = 0
    for block in blocks_of(text, LINE_CUTS):
        try:
            lines = decoding.checked(block.data)
        except LineFault as fault:
            raise LineFault(fault.cause, n_lines + (fault.line or 0)) from None
        yield n_lines, lines
        n_lines += count_line_ends(block.data)


def json_rows(lines: Data, first_line: int) -> Iterator[dict[str, Any]]:
    """The slow way, which also takes NaN and lone surrogates, and knows the line at fault."""
    import json

    for number, line in enumerate(bytes(lines).splitlines(), first_line):
        if line.strip():
            try:
                row = json.loads(line.decode())
            except (ValueError, RecursionError) as error:
                reason = getattr(error, "msg", error)
                raise LineFault(f"it is not one JSON object a line: {reason}", number) from None
            if not isinstance(row, dict):
                raise LineFault(f"it is not one JSON object a line: {brief(row, 60)}", number)
            yield row


@lru_cache(maxsize=4)
def _json_decoder(column: str) -> Any:
    import msgspec

    fields = [("cell", msgspec.Raw, msgspec.Raw(b"null"))]
    return msgspec.json.Decoder(msgspec.defstruct("Row", fields, rename={"cell": column}, gc=False))


def json_column(text: Text, decoding: Decoding, column: str) -> Iterator[Data]:
    for first_line, lines in checked_blocks(text, decoding):
        try:
            found = from_json([row.cell for row in _json_decoder(column).decode_lines(lines)])
        except (ValueError, RecursionError):  # or msgspec does not take the column's name
            found = None
        if found is None:
            values = (row.get(column) for row in json_rows(lines, first_line))
            found = cells.from_strings(_as_texts(values), sys.maxsize)
        yield found


def _as_texts(values: Iterable[Any]) -> Iterator[str | None]:
    import json

    for value in values:
        is_text = value is None or isinstance(value, str)
        yield value if is_text else json.dumps(value, ensure_ascii=False)


def parquet_column(file: BinaryIO, column: str, start: float, end: float) -> Iterator[Data]:
    """The rows between two fractions of the way through the file."""

    def choose(names: list[str]) -> list[str]:
        if column not in names:
            raise no_such_column(column, names)
        return [column]

    for batch in parquet_batches(file, choose, start, end):
        yield arrow_lines(batch.column(0))


def parquet_batches(
    file: BinaryIO, choose: Callable[[list[str]], list[str]], start: float, end: float
) -> Iterator[Any]:
    """Of the columns that are chosen from the file's."""
    pa, pq = extras.need("pyarrow"), extras.need("pyarrow.parquet")
    try:
        parquet = pq.ParquetFile(
            file, buffer_size=BATCH_BYTES, pre_buffer=False, page_checksum_verification=True
        )
        columns = choose(parquet.schema_arrow.names)
        first, last = (int(parquet.metadata.num_rows * fraction) for fraction in (start, end))
        row = 0
        for index in range(parquet.num_row_groups):
            group = parquet.metadata.row_group(index)
            at, row = row, row + group.num_rows
            if max(at, first) < min(row, last):
                n = max(1, group.num_rows * BATCH_BYTES // max(group.total_byte_size, 1))
                for batch in parquet.iter_batches(min(n, 1 << 14), [index], columns, False):
                    yield batch[max(first - at, 0) : last - at]
                    if (at := at + len(batch)) >= last:
                        break
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise LineFault(f"it is damaged, or not Parquet ({error})") from None


def arrow_lines(array: Any) -> Data:
    """The cells of an Arrow array as text, with no Python object for each."""
    pa = extras.need("pyarrow")
    if array.null_count:
        array = array.drop_null()
    if array.type not in (pa.string(), pa.large_string()):
        try:
            array = array.cast(pa.large_string(), safe=False).drop_null()
        except (pa.ArrowNotImplementedError, pa.ArrowInvalid):
            raise LineFault(f"the column holds {array.type}, not text") from None
    if not len(array):
        return b""
    _, offsets, text = array.buffers()
    offsets = memoryview(offsets).cast("B")
    width = 4 if array.type == pa.string() else 8
    return cells.from_arrow(offsets[width * array.offset :], width, len(array), text or b"")
