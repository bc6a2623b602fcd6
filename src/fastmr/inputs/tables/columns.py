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
from ...errors import LineFault, StorageError, brief
from ..blocks import Text, blocks_of
from .slices import MAX_ROWS, cell_sizes, integers_of, row_ranges

if TYPE_CHECKING:
    from ..._kernels.core.memory import Data
    from ..decoding import Decoding

FORMATS = {
    ".jsonl": "json", ".ndjson": "json", ".json": "json", ".csv": "csv", ".tsv": "tsv",
    ".parquet": "parquet",
}  # fmt: skip
SHARING_ENCODINGS = {"PLAIN_DICTIONARY", "RLE_DICTIONARY", "DELTA_BYTE_ARRAY"}  # of Parquet
BATCH_BYTES = 1 << 20
MAX_BATCH_BYTES = 1 << 22  # should all the cells of a batch be as long as the longest
MAX_DICTIONARY_BYTES = 1 << 22  # of a column that is read as a dictionary, which is held whole


def no_such_column(column: str, columns: Iterable[Any]) -> LineFault:
    return LineFault(f"there is no column {column!r}; the columns are {brief(list(columns), 600)}")


def checked_blocks(text: Text, decoding: Decoding) -> Iterator[tuple[int, Data]]:
    """Yield whole lines, each block with the number of lines before it."""
    n_lines = 0
    for block in blocks_of(text, LINE_CUTS):
        try:
            lines = decoding.checked(block.data)
        except LineFault as fault:
            raise LineFault(fault.cause, n_lines + (fault.line or 0)) from None
        yield n_lines, lines
        n_lines += count_line_ends(block.data)


def json_rows(lines: Data, first_line: int) -> Iterator[dict[str, Any]]:
    """Parse rows the slow way, which takes NaN and lone surrogates and knows the line at fault."""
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
    """Yield the text of the rows between two fractions of the way through the file."""

    def choose(names: list[str]) -> list[str]:
        if column not in names:
            raise no_such_column(column, names)
        return [column]

    for batch in parquet_batches(file, choose, start, end):
        yield from arrow_lines(batch.column(0))


def parquet_batches(
    file: BinaryIO, choose: Callable[[list[str]], list[str]], start: float, end: float
) -> Iterator[Any]:
    """Yield batches of the columns that `choose` picks, between two fractions of the file's rows.

    Long cells may come as a dictionary, for `row_ranges` to cut up before they are spelt out.
    """
    pa, pq = extras.need("pyarrow"), extras.need("pyarrow.parquet")
    options = {"buffer_size": BATCH_BYTES, "pre_buffer": False, "page_checksum_verification": True}
    try:
        plain = pq.ParquetFile(file, **options)
        columns, metadata = choose(plain.schema_arrow.names), plain.metadata
        leaves = [i for i in range(metadata.num_columns) if plain.schema.column(i).path in columns]
        encoded = pq.ParquetFile(file, metadata=metadata, read_dictionary=leaves, **options)
        first, last = (int(metadata.num_rows * fraction) for fraction in (start, end))
        group_end = 0
        for index in range(metadata.num_row_groups):
            row, group_end = group_end, group_end + metadata.row_group(index).num_rows
            if max(row, first) < min(group_end, last):
                for batch in _row_group_batches(plain, encoded, index, columns):
                    yield batch[max(first - row, 0) : last - row]
                    if (row := row + len(batch)) >= last:
                        break
    except StorageError:
        raise
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise LineFault(f"it is damaged, or not Parquet ({error})") from None


def _row_group_batches(plain: Any, encoded: Any, index: int, columns: list[str]) -> Iterator[Any]:
    """Read a row group in batches of bounded size, from one of two readers of the same file.

    The sizes that the file records count a repeated cell only once. So a small column is read by
    `encoded`, which keeps it as a dictionary, and the batches of a large one are sized for the
    longest cell that its first row brings along.
    """
    group = plain.metadata.row_group(index)
    chunks = map(group.column, range(group.num_columns))
    chunks_read = [chunk for chunk in chunks if chunk.path_in_schema in columns]
    stored_bytes = sum(chunk.total_uncompressed_size for chunk in chunks_read)
    n_rows = min(group.num_rows * BATCH_BYTES // max(stored_bytes, 1), MAX_ROWS) or 1

    def batches(reader: Any, n_rows: int) -> Any:
        return reader.iter_batches(n_rows, [index], columns, use_threads=False)

    for chunk in chunks_read:
        if "BYTE_ARRAY" in chunk.physical_type and SHARING_ENCODINGS & set(chunk.encodings):
            is_delta = any(encoding.startswith("DELTA") for encoding in chunk.encodings)
            is_encodable = chunk.physical_type == "BYTE_ARRAY" and not is_delta
            if is_encodable and stored_bytes <= MAX_DICTIONARY_BYTES:
                yield from batches(encoded, MAX_ROWS)
                return
            sample = next(batches(encoded if is_encodable else plain, 1))[chunk.path_in_schema]
            longest = cell_sizes(getattr(sample, "dictionary", sample)).max(initial=1)
            n_rows = min(n_rows, MAX_BATCH_BYTES // int(longest) or 1)
    yield from batches(plain, n_rows)


def arrow_lines(array: Any) -> Iterator[Data]:
    """Yield the cells of an Arrow array as text, with no Python object for each."""
    is_dictionary = hasattr(array, "dictionary")
    if is_dictionary:
        strings = _as_strings(array.dictionary)
        strings = strings.fill_null("") if strings.null_count else strings
    for rows in row_ranges(array):
        part = array[rows].indices if is_dictionary else _as_strings(array[rows])
        if part.null_count:
            part = part.drop_null()
        if len(part):
            yield _joined(strings, integers_of(part)) if is_dictionary else _joined(part, None)


def _joined(strings: Any, indices: Data | None) -> Data:
    _, offsets, text = strings.buffers()
    width = 4 if strings.type == extras.need("pyarrow").string() else 8
    offsets = memoryview(offsets).cast("B")[width * strings.offset :]
    return cells.from_arrow(offsets, width, len(strings), text or b"", indices)


def _as_strings(array: Any) -> Any:
    pa = extras.need("pyarrow")
    if array.type in (pa.string(), pa.large_string()):
        return array
    try:
        return array.cast(pa.large_string(), safe=False)
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):
        raise LineFault(f"the column holds {array.type}, not text") from None
