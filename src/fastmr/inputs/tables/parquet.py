"""Parquet, which Arrow decodes."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from ... import extras
from ...errors import LineFault, RowFault, StorageError
from ..blocks import Place
from ..records import ColumnsSeen, Numbered, Records, checked
from .arrow import Column, cells_of, has_path
from .rows import first_step, limit_to
from .slices import MAX_ROWS, cell_sizes, innermost, shared_ranges
lazy from ..options import InputFormat
lazy from ..reader import Split

SHARING_ENCODINGS = {"PLAIN_DICTIONARY", "RLE_DICTIONARY", "DELTA_BYTE_ARRAY"}  # of Parquet
SAMPLE_ROWS = 256
BATCH_BYTES = 1 << 20
MAX_BATCH_BYTES = 1 << 22  # should all the cells of a batch be as long as the longest
MAX_DICTIONARY_BYTES = 1 << 22  # of a column that is read as a dictionary, which is held whole


def parquet_records(
    file: IO[bytes], split: Split, input_format: InputFormat, start: float, end: float
) -> Iterator[Records]:
    """Yield the records that lie between two fractions of the way through a file's rows."""
    wanted, index = input_format.all_columns, split.source_index
    try:
        with reporting_damage():
            described = extras.need("pyarrow.parquet").ParquetFile(file)
            schema, n_rows = described.schema_arrow, described.metadata.num_rows
        steps = {
            name: step
            for name in wanted
            if (step := first_step(name, schema.names))
            and has_path(schema.field(schema.names.index(step[0])).type, step[1])
        }
        place = Place(split.name, int(n_rows * start), unit="row")
        if wanted:
            seen = ColumnsSeen(dict.fromkeys(steps, 0), _names_in(schema))
            yield Records.of_objects([], Numbered(place), index)._replace(columns_seen=seen)
        stored = list(dict.fromkeys(name for name, _ in steps.values()))
        for batch in _batches(file, stored if wanted else schema.names, start, end):
            if input_format.records == "row":
                parts = _rows(batch, wanted, place, index)
            else:
                parts = _cells(batch, steps, input_format, place, index)
            yield from parts
            place = place.moved(len(batch))
    except LineFault as fault:
        raise fault.placed(split.name) from None


def _names_in(schema: Any) -> list[str]:
    """List the columns, with those that are nested one level down."""
    return [inner.name for field in schema for inner in field.flatten()]


def _rows(batch: Any, wanted: tuple[str, ...], start: Place, index: int) -> Iterator[Records]:
    for rows in shared_ranges(batch.columns, len(batch)):
        with reporting_damage():
            objects = batch[rows].to_pylist()
        if wanted:
            limit_to(wanted, objects)
        yield Records.of_objects(objects, Numbered(start.moved(rows.start)), index)


def _cells(
    batch: Any,
    steps: dict[str, tuple[str, str | None]],
    input_format: InputFormat,
    start: Place,
    index: int,
) -> Iterator[Records]:
    pa = extras.need("pyarrow")
    columns = [
        Column(
            name, batch[steps[name][0]], steps[name][1], name not in input_format.further_columns
        )
        if name in steps
        else Column(name, pa.nulls(len(batch), pa.string()))
        for name in input_format.all_columns
    ]
    for found in cells_of(columns, keeps_empty=input_format.keeps_empty):
        faults: dict[int, RowFault] = {}
        found = [checked(cells, input_format.decoding, faults) for cells in found]
        yield Records.of_columns(found, input_format, Numbered(start), index, faults)
        start = start.moved(len(found[0]))


@contextmanager
def reporting_damage() -> Iterator[None]:
    try:
        yield
    except StorageError:
        raise
    except (extras.need("pyarrow").ArrowException, OSError, UnicodeError) as error:
        raise LineFault(f"it is damaged, or not Parquet ({error})") from None


def _batches(file: IO[bytes], columns: list[str], start: float, end: float) -> Iterator[Any]:
    """Yield batches of some columns, between two fractions of the file's rows.

    Long cells may come as a dictionary, for `row_ranges` to cut up before they are spelt out.
    """
    pq = extras.need("pyarrow.parquet")
    options = {"buffer_size": BATCH_BYTES, "pre_buffer": False, "page_checksum_verification": True}
    with reporting_damage():
        plain = pq.ParquetFile(file, **options)
        metadata = plain.metadata
        leaves = list(range(metadata.num_columns))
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


def _row_group_batches(plain: Any, encoded: Any, index: int, columns: list[str]) -> Iterator[Any]:
    """Read a row group in batches of bounded size, from one of two readers of the same file.

    The sizes that the file records count a repeated cell only once. So small, flat columns are read
    by `encoded`, which keeps them as dictionaries, and the batches of any others are sized for the
    longest cell that their first rows bring along.
    """
    group = plain.metadata.row_group(index)
    chunks = map(group.column, range(group.num_columns))
    chunks_read = [chunk for chunk in chunks if first_step(chunk.path_in_schema, columns)]
    stored_bytes = sum(chunk.total_uncompressed_size for chunk in chunks_read)
    n_rows = min(group.num_rows * BATCH_BYTES // max(stored_bytes, 1), MAX_ROWS) or 1

    def batches(reader: Any, n_rows: int, paths: list[str]) -> Any:
        return reader.iter_batches(n_rows, [index], paths, use_threads=False)

    sharing = list(filter(_may_share_cells, chunks_read))
    is_flat = all(chunk.path_in_schema in columns for chunk in chunks_read)
    is_small = stored_bytes <= MAX_DICTIONARY_BYTES
    if sharing and is_flat and is_small and all(map(_is_encodable, chunks_read)):
        yield from batches(encoded, MAX_ROWS, columns)
        return
    for chunk in sharing:
        reader, n = (encoded, min(n_rows, SAMPLE_ROWS)) if _is_encodable(chunk) else (plain, 1)
        sizes = _first_sizes(batches(reader, n, [chunk.path_in_schema]))
        usual_list = sizes.sum() * chunk.num_values // (group.num_rows * len(sizes) or 1)
        n_rows = min(n_rows, MAX_BATCH_BYTES // int(sizes.max(initial=usual_list or 1)) or 1)
    yield from batches(plain, n_rows, columns)


def _first_sizes(batches: Iterator[Any]) -> Any:
    """Return the sizes of the cells, or of the dictionary's, in the first batch that has any."""
    for batch in batches:
        cells = innermost(batch.column(0))
        if len(sizes := cell_sizes(getattr(cells, "dictionary", cells))):
            break
    return sizes


def _may_share_cells(chunk: Any) -> bool:
    return "BYTE_ARRAY" in chunk.physical_type and bool(SHARING_ENCODINGS & set(chunk.encodings))


def _is_encodable(chunk: Any) -> bool:
    """Say whether a column is safe with the reader that keeps strings as dictionaries."""
    is_delta = any(encoding.startswith("DELTA") for encoding in chunk.encodings)
    return "BYTE_ARRAY" not in chunk.physical_type or (
        chunk.physical_type == "BYTE_ARRAY" and not is_delta
    )
