"""Holds the records of a block, or any other column of it, as spans of one text."""

cimport cython
from cpython.unicode cimport PyUnicode_DecodeUTF8

from ..core.base cimport i64, span_bytes, u64
from ..core.memory cimport append_byte, to_bytes, utf8_of

from fastmr.errors import LineFault, RowFault


class NoRecord:
    """Stands in a list of records for one that is null or bad. None could be a user's record."""


@cython.final
cdef class Cells:
    """Has a cell for each row. A cell is a list of items: one for most, and none for a null.

    The text is padded. One line break lies between the items of a cell, so that they are also one
    record, and only white space between cells, so that most scanners can take many at once.
    Cells that are read only item by item, as fields are, may have anything in between.
    """

    def __cinit__(self, text=b"", items=b"", ends=b""):
        self.own, self.items, self.ends = Buffer(text), Buffer(items), Buffer(ends)

    def __reduce__(self):
        return Cells, (bytes(self.text), bytes(self.items), bytes(self.ends))

    def __len__(self):
        return n_rows(self)

    @property
    def text(self):
        if self.borrowed is None:
            return self.own
        return to_bytes(bytes_at(self.borrowed.data, self.borrowed.size))

    cdef Spans spans(self, Buffer out) except *:
        """Return the cells that are not null, as spans that `out` holds."""
        cdef Spans items
        cdef size_t row
        out.size = 0
        for row in range(n_rows(self)):
            items = items_of(self, row)
            if items.n:
                append_span(out, items.items[0].start, items.items[items.n - 1].end)
        return Spans(text_of(self), <const Span*>out.data, out.size // sizeof(Span))

    def strings(self):
        """Return each cell as a str, or as NoRecord."""
        cdef Spans items
        cdef size_t row
        cdef Bytes text
        cdef list strings = [NoRecord] * n_rows(self)
        for row in range(n_rows(self)):
            items = items_of(self, row)
            if items.n:
                text = joined(items)
                strings[row] = PyUnicode_DecodeUTF8(
                    <const char*>text.data, text.size, "surrogateescape"  # see `pass_bad_bytes`
                )
        return strings

    def start_of(self, size_t row):
        """Return where a cell that is not null starts in the text."""
        return items_of(self, row).items[0].start

    def row_at(self, size_t position):
        """Return the row that holds a position of the text."""
        cdef Spans items
        cdef size_t row
        for row in range(n_rows(self)):
            items = items_of(self, row)
            if items.n and position <= items.items[items.n - 1].end:
                return row
        raise IndexError(position)

    def copy(self, size_t start, size_t stop, *, without=(), bint repairs=False):
        """Return some rows, with nulls for those `without`. It `repairs` bad bytes to U+FFFD."""
        cdef Cells out = Cells()
        cdef Spans items
        cdef Bytes item
        cdef size_t row, i
        for row in range(start, min(stop, n_rows(self))):
            items = items_of(self, row)
            for i in range(0 if row in without else items.n):
                item = span_bytes(items.text, items.items[i])
                if repairs:
                    string = PyUnicode_DecodeUTF8(<const char*>item.data, item.size, "replace")
                    item = utf8_of(string)
                add_item(out, item)
            end_row(out)
        return out


def join_as_text(list columns):
    """Return one column whose cells have the items of all of these."""
    cdef Cells column, out = Cells()
    cdef Spans items
    cdef size_t row
    for row in range(len(columns[0])):
        for column in columns:
            items = items_of(column, row)
            if items.n:
                add_item(out, joined(items))
        end_row(out)
    return out


def join_as_fields(list columns, dict faults):
    """Return one column whose items are those of the columns with tabs between them.

    A list gives an item for each of its own. Several lists in a row are taken in step, and if they
    differ in length, the row is added to the faults.
    """
    cdef Cells column, out = Cells()
    cdef Spans items
    cdef size_t row, i, n, start
    for row in range(len(columns[0])):
        n = 0
        for column in columns:
            n = max(n, items_of(column, row).n)
        for i in range(n):
            start = out.own.size
            for column in columns:
                items = items_of(column, row)
                if 1 < items.n < n:
                    faults[row] = RowFault("the columns hold lists of different lengths")
                elif items.n:
                    append(out.own, span_bytes(items.text, items.items[i if items.n > 1 else 0]))
                append_byte(out.own, b"\t")
            out.own.size -= 1
            end_item(out, start)
        end_row(out)
    return out


def from_strings(strings, size_t size):
    """Take cells from an iterator of str and None, until they come to `size` bytes."""
    cdef Cells out = Cells()
    cdef bytes encoded
    for string in strings:
        if isinstance(string, str):
            try:
                add_item(out, utf8_of(string))
            except UnicodeEncodeError:  # a lone surrogate, which the reader will report
                encoded = string.encode("utf-8", "surrogatepass")
                add_item(out, bytes_at(encoded, len(encoded)))
        elif string is not None and string == string:  # NaN is a dataframe's None
            raise TypeError(f"expected a str, not {string!r:.60}")
        end_cell(out)
        if out.own.size + out.ends.size >= size:
            break
    return out


def drop_line_ends(Cells cells not None):
    """Drop one line end from the end of each cell, in place."""
    cdef Spans items
    cdef Span* last
    cdef size_t row
    for row in range(n_rows(cells)):
        items = items_of(cells, row)
        if items.n:
            last = <Span*>&items.items[items.n - 1]
            last.end -= last.end > last.start and items.text[last.end - 1] == b"\n"
            last.end -= last.end > last.start and items.text[last.end - 1] == b"\r"


def from_arrow(offsets, size_t width, size_t n, text, picks, ends, *, bint keeps_empty):
    """Make cells from the buffers of an array of `n` strings, whose offsets have `width` bytes.

    `picks` has the position of each item in the array, or -1 for a null, and `ends` has the number
    of picks up to the end of each row. Both are 64-bit. Without `picks` all the strings are taken,
    and without `ends` each is a row.
    """
    cdef View starts = View(offsets), view = View(text)
    cdef View picked = View(b"" if picks is None else picks)
    cdef View row_ends = View(b"" if ends is None else ends)
    cdef bint has_picks = picks is not None, has_lists = ends is not None
    cdef size_t row, start, at = 0, n_picks = picked.size // 8 if has_picks else n
    cdef i64 pick
    cdef Cells out = Cells()
    with nogil:
        for row in range(row_ends.size // 8 if has_lists else n_picks):
            while at < min(number_at(row_ends, 8, row) if has_lists else row + 1, n_picks):
                pick = number_at(picked, 8, at) if has_picks else at
                at += 1
                if pick >= <i64>n:
                    with gil:
                        raise LineFault("an index of the column lies outside its dictionary")
                if pick >= 0:
                    start = number_at(starts, width, pick)
                    add_item(
                        out, bytes_at(view.data + start, number_at(starts, width, pick + 1) - start)
                    )
            end_row(out) if keeps_empty else end_cell(out)
    return out


cdef inline size_t number_at(View numbers, size_t width, size_t i) noexcept nogil:
    return (<const u32*>numbers.data)[i] if width == 4 else (<const u64*>numbers.data)[i]
