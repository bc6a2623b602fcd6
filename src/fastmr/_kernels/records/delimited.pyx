"""Parses CSV and TSV as spreadsheets write them."""

cimport cython
from libc.string cimport memchr

from ..core.base cimport Bytes, Span, bytes_at, span_bytes, u8, u32
from ..core.memory cimport Buffer, View, append_padded, contents, to_bytes
from ..core.simd cimport ByteSet, Loops, byte_set, load_loops
from .cells cimport Cells, append_span, append_u32, end_cell, end_item
from .marks cimport Marked, decoded, ends_line, mark, next_mark, padded_lines, past_line_end

from fastmr.errors import RowFault, brief

from .cells import NoRecord

cdef ByteSet QUOTE = byte_set(b'"')

cdef enum Verdict:  # on the next row
    NO_MORE, GOOD, BAD

cdef enum Ending:  # of a row
    SOUND
    OPEN  # the text ends inside quotes
    STRAY  # a quote ran over a line end and closed inside a cell, so it met another row's


@cython.final
cdef class DelimitedParser:
    """Parses blocks of rows. With `has_quotes`, a quote at the start of a cell opens it.

    With `refuses_quotes`, a cell that looks as if a spreadsheet had quoted it is a fault.
    """

    cdef u8 delimiter
    cdef bint has_quotes
    cdef bint refuses_quotes
    cdef ByteSet special
    cdef Loops loops
    cdef Buffer bits
    cdef Buffer scratch
    cdef View view
    cdef Marked text
    cdef const u8* at  # where the next row starts
    cdef Bytes row  # the last one taken, without its line end
    cdef Buffer cells  # its spans, with their quotes

    def __cinit__(self, str delimiter, *, bint has_quotes, bint refuses_quotes=False):
        self.delimiter, self.has_quotes = ord(delimiter), has_quotes
        self.refuses_quotes = refuses_quotes
        self.special = byte_set(delimiter.encode() + b"\r\n" + b'"' * has_quotes)
        self.loops = load_loops()
        self.bits, self.scratch, self.cells = Buffer(), Buffer(), Buffer()

    def last_cut(self, lines, *, bint in_quotes):
        """Return the end of the last whole row, or None. The lines may start `in_quotes`."""
        if not (self.has_quotes and (in_quotes or self.ends_in_quotes(lines))):
            return len(lines)
        cdef View view = self.begin(b'"\n' + lines if in_quotes else lines)
        cdef const u8* cut = view.data
        with nogil:
            while self.has_more() and self.take_row() != OPEN:
                cut = self.at
        return cut - view.data - 2 * in_quotes if cut > view.data else None

    cdef bint ends_in_quotes(self, lines) except -1:
        """Look only at the quotes, which is far quicker than taking the rows."""
        cdef View view = View(lines)
        if not memchr(view.data, b'"', view.size):
            return False
        view = padded_lines(lines)
        cdef Marked quotes
        mark(&quotes, self.loops, bytes_at(view.data, view.size), &QUOTE, self.bits)
        cdef const u8* end = view.data + view.size
        cdef const u8* at = next_mark(&quotes, view.data)
        while at < end:
            if at == view.data or (at - 1)[0] == self.delimiter or ends_line((at - 1)[0]):
                at = next_mark(&quotes, at + 1)
                while at < end and at[1] == b'"':
                    at = next_mark(&quotes, at + 2)
                if at == end:
                    return True
            at = next_mark(&quotes, at + 1)
        return False

    def first_rows(self, lines, size_t n):
        """Return up to `n` rows, each as a list of str and the position of its end."""
        cdef View view = self.begin(lines)
        rows = []
        while len(rows) < n and self.has_more() and self.take_row() == SOUND:
            cells = [self.string_at(i) for i in range(self.n_cells())]
            rows.append((cells, self.at - view.data))
        return rows

    def columns(self, lines, places, size_t width):
        """Take the columns at these places, from rows of `width` cells.

        Also return where each row starts, and the fault of each bad one.
        """
        self.begin(lines)
        cdef Buffer starts = Buffer(), wanted = Buffer()
        cdef list columns = [Cells() for _ in places]
        cdef Cells column
        cdef size_t i, start, n_columns = len(columns)
        for place in places:
            append_u32(wanted, place)
        faults = {}
        while (verdict := self.next_row(width, starts, faults)) != NO_MORE:
            for i in range(n_columns):
                column = <Cells>columns[i]
                if verdict == GOOD:
                    start = column.own.size
                    self.append_cell(column.own, (<u32*>wanted.data)[i])
                    end_item(column, start)
                end_cell(column)
        return columns, starts, faults

    def rows(self, lines, dict places, size_t width):
        """Do as `columns` does, but make a dict of each row, or NoRecord of a bad one."""
        self.begin(lines)
        cdef Buffer starts = Buffer()
        cdef dict row
        cdef list names = list(places), wanted = list(places.values())
        cdef size_t i
        rows, faults = [], {}
        while (verdict := self.next_row(width, starts, faults)) != NO_MORE:
            if verdict == GOOD:
                row = places.copy()
                for i in range(len(names)):
                    row[names[i]] = self.string_at(wanted[i])
            rows.append(row if verdict == GOOD else NoRecord)
        return rows, starts, faults

    cdef View begin(self, lines):
        cdef View view = padded_lines(lines)
        mark(&self.text, self.loops, bytes_at(view.data, view.size), &self.special, self.bits)
        self.view, self.at = view, view.data
        return view

    cdef inline bint has_more(self) noexcept nogil:
        return self.at < self.text.text + self.text.size

    cdef inline size_t n_cells(self) noexcept nogil:
        return self.cells.size // sizeof(Span)

    cdef inline Bytes raw_cell(self, size_t place) noexcept nogil:
        return span_bytes(self.text.text, (<const Span*>self.cells.data)[place])

    cdef inline int next_row(self, size_t width, Buffer starts, dict faults) except -1:
        """Take the next row that is not blank, and return the Verdict."""
        cdef int ending
        while self.has_more():
            ending = self.take_row()
            if self.row.size and (self.n_cells() == width or not self.is_blank()):
                append_u32(starts, self.row.data - self.text.text)
                if ending == SOUND and self.n_cells() == width and not self.refuses_quotes:
                    return GOOD
                if (fault := self.fault(ending, width)) is None:
                    return GOOD
                faults[starts.size // sizeof(u32) - 1] = fault
                return BAD
        return NO_MORE

    cdef object fault(self, int ending, size_t width):
        cdef size_t i
        if ending != SOUND:
            cause = f"a quote is never closed, in the row {shown(self.row)}"
            return RowFault(cause, may_skip=False)
        for i in range(self.n_cells() * self.refuses_quotes):
            if looks_quoted(self.raw_cell(i)):
                return RowFault(
                    f"a spreadsheet may have quoted the cell {shown(self.raw_cell(i))}. Give "
                    f"`format` 'csv' to read it as quoted, or 'tsv' to read it as it is",
                    may_skip=False,
                )
        if self.n_cells() != width:
            return RowFault(
                f"the header has {width} cells, but this row has {self.n_cells()}: "
                f"{shown(self.row)}"
            )
        return None

    cdef bint is_blank(self) noexcept nogil:
        cdef size_t i
        for i in range(self.row.size):
            if self.row.data[i] not in b" \t" and self.row.data[i] != self.delimiter:
                return False
        return True

    cdef inline int take_row(self) except -1 nogil:
        """Find the cells of the next row, and return its Ending."""
        cdef const u8* end = self.text.text + self.text.size
        cdef const u8* at = self.at
        cdef const u8* start
        cdef Ending ending = SOUND
        cdef bint spans_lines
        self.cells.size = 0
        while True:
            start = at
            if self.has_quotes and at[0] == b'"':
                spans_lines, at = False, next_mark(&self.text, at + 1)
                while at < end and (at[0] != b'"' or at[1] == b'"'):
                    spans_lines |= ends_line(at[0])
                    at = next_mark(&self.text, at + 1 + (at[0] == b'"'))
                if at == end:
                    self.row, self.at = bytes_at(self.at, end - self.at), end
                    return OPEN
                if spans_lines and at[1] != self.delimiter and not ends_line(at[1]):
                    ending = STRAY
            at = next_mark(&self.text, at)
            while at[0] == b'"':  # the closing one, or one as in 5" disk
                at = next_mark(&self.text, at + 1)
            append_span(self.cells, start - self.text.text, at - self.text.text)
            if at[0] != self.delimiter:
                self.row, self.at = bytes_at(self.at, at - self.at), past_line_end(at, end)
                return ending
            at += 1

    cdef inline int append_cell(self, Buffer out, size_t place) except -1 nogil:
        """Append the text of a cell. What follows its closing quote is taken as it is."""
        cdef Bytes cell = self.raw_cell(place)
        cdef const u8* at = cell.data
        cdef const u8* end = cell.data + cell.size
        cdef const u8* quote
        while self.has_quotes and at < end and at[0] == b'"':
            quote = <const u8*>memchr(at + 1, b'"', end - at - 1)
            append_padded(out, bytes_at(at + 1, quote - at - 1 + (quote[1] == b'"')))
            at = quote + 1
        return append_padded(out, bytes_at(at, end - at))

    cdef inline str string_at(self, size_t place):
        cdef Bytes cell = self.raw_cell(place)
        if cell.data[0] == b'"':
            self.scratch.size = 0
            self.append_cell(self.scratch, place)
            cell = contents(self.scratch)
        return decoded(cell)


cdef bint looks_quoted(Bytes cell) noexcept:
    is_in_quotes = cell.size > 1 and cell.data[0] == b'"' and cell.data[cell.size - 1] == b'"'
    return is_in_quotes and b'""' in to_bytes(cell)


cdef str shown(Bytes text):
    return brief(to_bytes(bytes_at(text.data, min(text.size, 200))).decode(errors="ignore"), 60)
