"""Sources that are in the caller's memory: `texts` and `items`."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

from ..errors import InputError, LineFault, RowFault, brief
from .blocks import MAX_RECORD, Place
from .reader import Reader, RecordSplit
lazy from .. import extras
lazy from .._kernels.records.cells import Cells, drop_line_ends, from_strings
lazy from .records import Numbered, Records, checked
lazy from .tables.arrow import Column, cells_of

MAX_ITEMS = 1 << 16  # in one batch
SAMPLE = 64  # the items of a batch by which its size is judged


class Texts:
    """What `texts` returns."""

    def __init__(self, strings: Iterable[str | None]) -> None:
        self.strings = strings


class Items:
    """What `items` returns."""

    def __init__(self, things: Iterable[Any]) -> None:
        self.things = things


def texts(strings: Iterable[str | None]) -> Texts:
    """Make a source of strings: any iterable of them, or a pandas, Polars or Arrow column.

    Each is one record, less one final line end. Missing and empty ones are skipped.

    >>> dict(fastmr.word_count(fastmr.texts(["to be", "or not\\nto be"])))
    {'be': 2, 'not': 1, 'or': 1, 'to': 2}
    """
    if isinstance(strings, (str, bytes)):
        raise TypeError(f"texts takes an iterable of str; for one, write [{brief(strings, 30)}]")
    if hasattr(strings, "columns"):
        raise TypeError("texts takes one column; for the rows of a table, use fastmr.items")
    iter(strings)
    return Texts(strings)


def items(things: Iterable[Any]) -> Items:
    """Make a mapper's source of any objects, or of a pandas, Polars or Arrow table's rows as dicts.

    >>> dict(fastmr.map_reduce(fastmr.items(range(5)), lambda n: [(n % 2, n)], "sum"))
    {0: 6, 1: 4}
    """
    if isinstance(things, (str, bytes)):
        raise TypeError(f"items takes an iterable; for one string, write [{brief(things, 30)}]")
    if _library_of(things) != "pyarrow":
        iter(things)
    return Items(things)


class InStrings(NamedTuple):
    """Strings, placed as if each were a line of a file."""

    start: Place
    first_offset: int
    cells: Cells

    def place(self, row: int) -> Place:
        return self.start.moved(row)

    def offset(self, row: int) -> int:
        return self.first_offset + self.cells.start_of(row)


class Strings(RecordSplit):
    def __init__(self, source: Texts, source_index: int) -> None:
        self.strings, self.source_index = source.strings, source_index
        self.name, self.size = "<texts>", -1

    def records(self, reader: Reader) -> Iterator[Records]:
        input_format, start, offset = reader.input_format, Place(self.name), 0
        for cells in self._cells(reader):
            if len(cells.text) > MAX_RECORD + reader.step:
                raise InputError(
                    f"{self.name}: a string is over the limit of {MAX_RECORD >> 20} MiB"
                )
            faults: dict[int, RowFault] = {}
            if input_format.divides_cells:
                cells, _ = input_format.passages().divide_cells(cells)
            else:
                drop_line_ends(cells)
            cells = checked(cells, input_format.decoding, faults)
            origin = InStrings(start, offset, cells)
            yield Records(cells, range(len(cells)), origin, self.source_index, faults)
            reader.advance(len(cells.text))
            start, offset = start.moved(len(cells)), offset + len(cells.text)

    def _cells(self, reader: Reader) -> Iterator[Cells]:
        strings: Any = self.strings
        if (column := _as_arrow(strings)) is None:
            if hasattr(strings, "notna"):
                strings = strings.astype(object).where(strings.notna(), None)
            rest = islice(strings, reader.input_format.limit)
            yield from iter(lambda: from_strings(rest, reader.step) or None, None)
            return
        try:
            for array in column.chunks:
                yield from (cells for (cells,) in cells_of([Column(self.name, array)]))
        except LineFault as fault:
            raise fault.placed(self.name) from None


class Objects(RecordSplit):
    def __init__(self, source: Items, source_index: int) -> None:
        self.things, self.source_index = source.things, source_index
        self.name, self.size = "<items>", -1

    def records(self, reader: Reader) -> Iterator[Records]:
        """Yield batches that start small, and grow for as long as they stay under a step."""
        things, start, n = _objects_in(self.things), Place(self.name, unit="item"), 1
        rest = islice(things, reader.input_format.limit)
        while True:
            at = start.number  # a part of a range is a range, which costs nothing to send
            batch = things[at : at + n] if isinstance(things, range) else list(islice(rest, n))
            if not batch:
                return
            yield (records := Records.of_objects(batch, Numbered(start), self.source_index))
            n_sampled = min(len(batch), SAMPLE)
            size = len(records.part(0, n_sampled).pickled()) * len(batch) // n_sampled
            reader.advance(size)
            start, n = (
                start.moved(len(batch)),
                max(1, min(2 * n, n * reader.step // size, MAX_ITEMS)),
            )


def _library_of(thing: Any) -> str:
    return type(thing).__module__.partition(".")[0]


def _objects_in(things: Any) -> Any:
    """Return the rows of a table as dicts, and any other iterable as it is."""
    library = _library_of(things)
    if library == "polars" and hasattr(things, "iter_rows"):
        return things.iter_rows(named=True)
    if library == "pandas" and hasattr(things, "columns"):
        parts = (
            things.iloc[at : at + 1024].to_dict("records") for at in range(0, len(things), 1024)
        )
    elif library == "pyarrow" and hasattr(things, "to_pylist"):
        parts = (things.slice(at, 1024).to_pylist() for at in range(0, len(things), 1024))
    else:
        return things
    return (row for part in parts for row in part)


def _as_arrow(column: Any) -> Any:
    """Return the column as a chunked array, or None unless it has Arrow's layout already."""
    library = _library_of(column)
    if library == "pandas" and hasattr(array := getattr(column, "array", None), "__arrow_array__"):
        if "pyarrow" not in sys.modules:
            return None
        column = array.__arrow_array__()  # type: ignore[union-attr]
    elif library == "polars":
        extras.need("pyarrow")
        column = column.to_arrow(compat_level=sys.modules["polars"].CompatLevel.newest())  # no copy
    elif library != "pyarrow":
        return None
    return column if hasattr(column, "chunks") else extras.need("pyarrow").chunked_array([column])
