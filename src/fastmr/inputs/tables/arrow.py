"""Takes cells from Arrow arrays, with no Python object for each."""

from collections.abc import Iterator
from typing import Any, NamedTuple

lazy import numpy as np

from ... import extras
from ..._kernels.records.cells import Cells, from_arrow
from ...errors import LineFault, holds_list, holds_objects
from .rows import first_step
from .slices import integers_of, shared_ranges


class Column(NamedTuple):
    """A column that may lie inside an array of structs."""

    name: str
    array: Any
    path: str | None = None  # from the array down to the column
    allows_lists: bool = True


def has_path(arrow_type: Any, path: str | None) -> bool:
    """Say whether values of a type can have something at the end of a path."""
    types = extras.need("pyarrow").types
    if path is None or types.is_map(arrow_type):
        return True
    if _is_list(arrow_type):
        return has_path(arrow_type.value_type, path)
    if not types.is_struct(arrow_type):
        return False
    step = first_step(path, [field.name for field in arrow_type])
    return step is not None and has_path(arrow_type.field(step[0]).type, step[1])


def cells_of(columns: list[Column], *, keeps_empty: bool = False) -> Iterator[list[Cells]]:
    """Yield the cells of columns of equal length, a bounded amount of text at a time."""
    ranges = shared_ranges([column.array for column in columns], len(columns[0].array))
    columns = [column._replace(array=_with_string_dictionary(column.array)) for column in columns]
    for rows in ranges:
        yield [_cells(each._replace(array=each.array[rows]), keeps_empty) for each in columns]


def _cells(column: Column, keeps_empty: bool) -> Cells:
    pa = extras.need("pyarrow")
    name, array, path, allows_lists = column
    ends: Any = None  # of each row among the items, once a list has been passed
    while pa.types.is_nested(array.type):
        if pa.types.is_map(array.type):
            if path is None:
                raise LineFault(holds_objects(name, dict.fromkeys(array.keys[:20].to_pylist())))
            array, path = extras.need("pyarrow.compute").map_lookup(array, path, "last"), None
        elif _is_list(array.type):
            if not allows_lists:
                raise LineFault(holds_list(name))
            lengths = integers_of(array.value_lengths().fill_null(0))
            totals = np.concatenate([[0], lengths.cumsum()])
            array, ends = array.flatten(), totals[1:] if ends is None else totals[ends]
        else:
            names = [field.name for field in array.type]
            if path is None or not (step := first_step(path, names)):
                raise LineFault(holds_objects(name, names))
            array, path = array.flatten()[names.index(step[0])], step[1]
    array = _with_string_dictionary(array)
    if hasattr(array, "dictionary"):
        strings, picks = array.dictionary, integers_of(array.indices)
    else:
        array = strings = _as_strings(array)
        picks = np.arange(len(array)) if array.null_count else None
    if picks is not None and array.null_count:
        bits = np.unpackbits(np.frombuffer(array.buffers()[0], np.uint8), bitorder="little")
        picks[bits[array.offset : array.offset + len(array)] == 0] = -1
    _, offsets, text = strings.buffers()
    width = 4 if strings.type == pa.string() else 8
    offsets = memoryview(offsets or b"").cast("B")[width * strings.offset :]
    return from_arrow(
        offsets, width, len(strings), text or b"", picks, ends, keeps_empty=keeps_empty
    )


def _is_list(arrow_type: Any) -> bool:
    return "list" in type(arrow_type).__name__.lower()


def _with_string_dictionary(array: Any) -> Any:
    """Return the array, with any dictionary made of plain strings that are not null."""
    if not hasattr(array, "dictionary"):
        return array
    strings = _as_strings(array.dictionary)
    strings = strings.fill_null("") if strings.null_count else strings
    return type(array).from_arrays(array.indices, strings, safe=False)


def _as_strings(array: Any) -> Any:
    pa = extras.need("pyarrow")
    if array.type in (pa.string(), pa.large_string()):
        return array
    try:
        if pa.types.is_floating(array.type):  # NaN is a null
            compute = extras.need("pyarrow.compute")
            array = compute.if_else(compute.is_nan(array), None, array)
        return array.cast(pa.large_string(), safe=False)
    except pa.ArrowNotImplementedError, pa.ArrowInvalid:
        raise LineFault(f"the column holds {array.type}, not text") from None
