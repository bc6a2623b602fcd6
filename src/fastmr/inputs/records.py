"""A batch of records, with the place of each and whatever was wrong with any."""

from array import array
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol
lazy import pickle

from .._kernels.records.cells import Cells, join_as_fields, join_as_text
from .._kernels.scan.cuts import count_line_ends, count_valid_lines
from ..errors import InputError, RowFault
from .blocks import Block, Place, stored_size
lazy from .. import by_value
lazy from .._kernels.aliases import Data
lazy from .decoding import Decoding
lazy from .options import InputFormat


class Origin(Protocol):
    """Knows where the rows of a batch are in their source."""

    @property
    def start(self) -> Place: ...

    def place(self, row: int) -> Place: ...

    def offset(self, row: int) -> int | None:
        """Return what a mapper gets as `context().offset`."""


class InBlock(NamedTuple):
    """Rows that start at some positions in a block of text."""

    start: Place
    block: Block
    positions: Sequence[int]

    def __reduce__(self) -> tuple[Any, ...]:
        block = self.block._replace(data=bytes(self.block.data))
        return InBlock, (self.start, block, self.positions)

    def place(self, row: int) -> Place:
        return self.start.moved(count_line_ends(self._text_before(row)))

    def offset(self, row: int) -> int:
        if self.block.follows_bom and not self.positions[row]:
            return 0  # as in Hadoop
        return self.block.offset + stored_size(self._text_before(row), self.block.encoding)

    def _text_before(self, row: int) -> Data:
        return memoryview(self.block.data)[: self.positions[row]]


class Numbered(NamedTuple):
    """Rows that have only their numbers."""

    start: Place
    has_offsets: bool = True

    def place(self, row: int) -> Place:
        return self.start.moved(row)

    def offset(self, row: int) -> int | None:
        return self.start.number + row if self.has_offsets else None


class ColumnsSeen(NamedTuple):
    """Which of a job's columns some rows have."""

    first_rows: dict[str, int]  # the first in which each was found
    names: list[str]  # of the columns that there are, for a message if one is missing


class Records(NamedTuple):
    """Some records that follow one another. Null and bad ones keep their places among them.

    Record `i` comes from row `rows[i]`, and several do if a cell has been divided. All that is
    known of a record, beyond its own value, is looked up by its row.
    """

    values: Cells | Sequence[Any]  # valid UTF-8, or objects for a mapper, with NoRecord for a gap
    rows: Sequence[int]
    origin: Origin
    source_index: int
    faults: dict[int, RowFault]
    further_columns: Sequence[Cells] = ()
    columns_seen: ColumnsSeen | None = None
    starts_in_row: bool = False  # whether its first row began in an earlier part

    @classmethod
    def of_objects(cls, objects: Sequence[Any], origin: Origin, source_index: int) -> Records:
        return cls(objects, range(len(objects)), origin, source_index, faults={})

    @classmethod
    def of_columns(
        cls,
        columns: list[Cells],
        input_format: InputFormat,
        origin: Origin,
        source_index: int,
        faults: dict[int, RowFault],
    ) -> Records:
        """Make records of the cells of `input_format.all_columns`."""
        n_joined = len(input_format.columns)
        cells, further = columns[0], columns[n_joined:]
        if n_joined > 1 and input_format.consumer == "fields":
            cells = join_as_fields(columns[:n_joined], faults)
        elif n_joined > 1:
            cells = join_as_text(columns[:n_joined])
        if faults and len(columns) > 1:  # the fault may lie in only one of them
            cells = cells.copy(0, len(cells), without=faults)
        rows: Sequence[int] = range(len(cells))
        if input_format.divides_cells:
            cells, divided_rows = input_format.passages().divide_cells(cells)
            rows = numbers_in(divided_rows)
        return cls(cells, rows, origin, source_index, faults, further)

    def place(self, index: int) -> Place:
        return self.origin.place(self.rows[index])

    def pickled(self) -> bytes:
        """Pickle the batch. Objects take along any class that a worker could not import."""
        dumps = pickle.dumps if isinstance(self.values, Cells) else by_value.dumps
        try:
            return dumps(self)
        except Exception as error:
            name = self.origin.start.name
            raise InputError(f"{name}: an item cannot be sent to the workers: {error}") from error

    def part(self, start: int, stop: int) -> Records:
        """Return a range of the records, which holds at least one if there are any."""
        if not self.rows or (start <= 0 and stop >= len(self.rows)):
            return self
        values, rows, seen = self.values, self.rows[start:stop], self.columns_seen
        if seen:
            found = {name: row for name, row in seen.first_rows.items() if row <= rows[-1]}
            seen = seen._replace(first_rows=found)
        return self._replace(
            values=values.copy(start, stop) if isinstance(values, Cells) else values[start:stop],
            rows=rows,
            faults={row: fault for row, fault in self.faults.items() if rows[0] <= row <= rows[-1]},
            columns_seen=seen,
            starts_in_row=self.rows[start - 1] == rows[0] if start else self.starts_in_row,
        )


def numbers_in(buffer: Data) -> Sequence[int]:
    """Read the 32-bit numbers that a kernel wrote."""
    return array("I", bytes(buffer))


def checked(cells: Cells, decoding: Decoding, faults: dict[int, RowFault]) -> Cells:
    """Return cells with any bad bytes replaced. Unless that was asked for, add a fault too."""
    if count_valid_lines(cells.text) is not None:
        return cells
    if (position := decoding.first_refused(cells.text)) is not None:
        cause = "the text is not valid Unicode. To read it anyway, use `errors` replace"
        faults[cells.row_at(position)] = RowFault(cause, may_skip=False)
    return cells.copy(0, len(cells), repairs=True)
