"""Takes the buffers of saved counts out of a Parquet file."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from ... import extras
from ...errors import LineFault, brief
from ...inputs.reader import Split
from ...inputs.splits import FileRange, WholeFile
from ...results.formats.text import GROUPS, RecordType
from ...storage import store_for

if TYPE_CHECKING:
    from ..._kernels.core.memory import Data

NOT_A_COUNT = "this is not a key and its count"


def has_groups(split: Split) -> bool:
    assert isinstance(split, WholeFile)
    read_schema = extras.need("pyarrow.parquet").read_schema
    with store_for(split.file.path).open(split.file) as file, suppress(OSError, ValueError):
        return set(GROUPS.columns) <= set(read_schema(file).names)
    return False  # reading it will say what is wrong


def columns(
    split: Split, record_type: RecordType
) -> Iterator[tuple[Data, list[tuple[Data, Data]]]]:
    """Yield the counts, and the offsets and the text of each column of strings."""
    from ...inputs.tables.parquet import parquet_batches
    from ...inputs.tables.slices import row_ranges

    assert isinstance(split, FileRange)
    size, choose = max(split.file.size, 1), partial(_column_names, record_type)
    with store_for(split.file.path).open(split.file) as file:
        for batch in parquet_batches(file, choose, split.start / size, split.end / size):
            for rows in row_ranges(batch.column(batch.num_columns - 2)):
                *strings, counts = batch[rows].columns
                counts = _checked(counts, "int", "int64")
                numbers = counts.buffers()[1].slice(8 * counts.offset, 8 * len(counts))
                yield numbers, [_string_buffers(column) for column in strings]


def _string_buffers(column: Any) -> tuple[Data, Data]:
    column = _checked(column, "string", "large_string")
    _, offsets, text = column.buffers()
    return offsets[8 * column.offset :], text or b""


def _checked(column: Any, kind: str, arrow_type: str) -> Any:
    """Return a column as one of Arrow's types, if its own is of that kind and it has no nulls."""
    pa = extras.need("pyarrow")
    column = column.dictionary_decode() if pa.types.is_dictionary(column.type) else column
    if not re.fullmatch(rf"(u|large_)?{kind}(\d+|_view)?", str(column.type)):
        raise LineFault(f"{NOT_A_COUNT}: a column holds {column.type}")
    if column.null_count:
        raise LineFault(f"{NOT_A_COUNT}: a row has a null")
    try:
        column = column.cast(arrow_type)
        column.validate(full=True)
    except pa.ArrowException as error:
        raise LineFault(f"{NOT_A_COUNT}: {error}") from None
    return column


def _column_names(record_type: RecordType, names: list[str]) -> list[str]:
    wanted = record_type.columns
    if record_type.is_grouped == (set(GROUPS.columns) <= set(names)):
        for choice in (wanted, ["key", "value"], names):
            if len(set(choice)) == len(wanted) and all(names.count(name) == 1 for name in choice):
                return choice
    raise LineFault(f"the columns should be {' and '.join(wanted)}, not {brief(names)}")
