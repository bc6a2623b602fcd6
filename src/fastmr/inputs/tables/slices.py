"""Cuts Arrow columns into parts of bounded size.

Dictionaries and views store a repeated cell once, so a small column can stand for gigabytes.
"""

from collections.abc import Iterator
from itertools import pairwise, starmap
from typing import Any

lazy import numpy as np

from ... import extras

MAX_BYTES = 1 << 21  # of the cells in one part, unless it is a single cell
MAX_ROWS = 1 << 14
MAX_UNUSED_RATIO = 8  # of the memory that Arrow reserves for a part, to MAX_BYTES
VIEW_WORDS = 4  # a view is four 32-bit words, and the first is its cell's size


def row_ranges(array: Any) -> Iterator[slice]:
    """Yield ranges that cover an array, each with few enough bytes to be spelt out in full."""
    dictionary = getattr(array, "dictionary", None)
    dictionary_sizes = None
    if dictionary:
        sizes = cell_sizes(dictionary)  # Arrow reserves the mean size for a row, however short
        dictionary_sizes = sizes.clip(int(sizes.mean()) // MAX_UNUSED_RATIO)
    for first in range(0, len(array), MAX_ROWS):
        rows = array.slice(first, MAX_ROWS)
        if dictionary_sizes is None:
            sizes = cell_sizes(rows)
        else:  # the index of a null can be anything
            sizes = dictionary_sizes.take(integers_of(rows.indices), mode="clip")
        if sizes.sum() <= MAX_BYTES:
            yield slice(first, first + len(rows))
            continue
        ends, start = sizes.cumsum(), 0
        while start < len(rows):
            limit = ends[start] - sizes[start] + MAX_BYTES
            stop = max(int(ends.searchsorted(limit, "right")), start + 1)
            yield slice(first + start, first + stop)
            start = stop


def shared_ranges(arrays: list[Any], n_rows: int) -> Iterator[slice]:
    """Do as `row_ranges` does, for several arrays of equal length."""
    stops = {rows.stop for array in arrays for rows in row_ranges(array)}
    return starmap(slice, pairwise(sorted({0, n_rows} | stops)))


def cell_sizes(array: Any) -> Any:
    """Return the bytes in each cell of text or binary data, and 0 for any other cell."""
    pa = extras.need("pyarrow")
    first, n = array.offset, len(array)
    if not n:
        return np.zeros(0, np.int64)
    if array.type in (pa.string(), pa.binary()):
        return np.diff(np.frombuffer(array.buffers()[1], np.int32, first + n + 1)[first:])
    if array.type in (pa.large_string(), pa.large_binary()):
        return np.diff(np.frombuffer(array.buffers()[1], np.int64, first + n + 1)[first:])
    if array.type in (pa.string_view(), pa.binary_view()):
        words = np.frombuffer(array.buffers()[1], np.int32, VIEW_WORDS * (first + n))
        return words[VIEW_WORDS * first :: VIEW_WORDS].clip(0)  # a null's size can be anything
    return np.full(n, array.type.byte_width if pa.types.is_fixed_size_binary(array.type) else 0)


def innermost(array: Any) -> Any:
    """Return the cells inside any lists and structs, taking the last field of each struct."""
    while array.type.num_fields:
        array = array.values if hasattr(array, "values") else array.flatten()[-1]
    return array


def integers_of(array: Any) -> Any:
    """Copy an array of integers to NumPy. Arrow's own conversion would import pandas."""
    numbers = np.frombuffer(array.buffers()[1], str(array.type), array.offset + len(array))
    return numbers[array.offset :].astype(np.int64)
