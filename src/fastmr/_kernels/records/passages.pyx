"""Divides text into passages of whole lines: single lines, paragraphs, pages or all of it."""

cimport cython
from cpython.unicode cimport PyUnicode_DecodeUTF8
from libc.string cimport memchr, memcmp

from ..core.base cimport Bytes, Spans, bytes_at, u8
from ..core.memory cimport Buffer, View, append, append_byte, contents
from ..core.simd cimport ByteSet, Loops, byte_set, load_loops
from .cells cimport (
    Cells, append_span, append_u32, end_item, end_row, items_of, joined, n_rows,
)
from .marks cimport (
    Marked, ends_line, mark, next_mark, padded_lines, past_blanks, past_line_end,
)

cdef ByteSet LINE_ENDS = byte_set(b"\n\r")


cdef class Passages:
    """Makes a passage of each line. Subclasses choose which lines start one."""

    cdef Loops loops
    cdef Buffer bits
    cdef Marked lines  # the text that is being divided, with its line ends

    def __cinit__(self):
        self.loops, self.bits = load_loops(), Buffer()

    cdef int is_start(self, Bytes line) except -1 nogil:
        """Say whether a line ends the passage before it. Its own ending follows it."""
        return True

    cdef const u8* next_start(self, const u8* at, const u8* end) except NULL nogil:
        """Return the first such line from the line `at` on, or else `end`."""
        return at

    cdef const u8* past_gap(self, const u8* at, const u8* end) noexcept nogil:
        """Skip any lines that belong to no passage."""
        return at

    def first_cut(self, lines):
        """Return the start of the first of these lines that ends a passage before it, or None."""
        cdef View view = View(lines)
        cdef const u8* at = view.data
        cdef const u8* end = view.data + view.size
        cdef const u8* line_end
        while at < end:
            line_end = at
            while line_end < end and not ends_line(line_end[0]):
                line_end += 1
            if line_end == end:
                break
            if self.is_start(bytes_at(at, line_end - at)):
                return at - view.data
            at = past_line_end(line_end, end)
        return None

    def last_cut(self, lines):
        """Return the start of the last such line, or None."""
        cdef View view = View(lines)
        cdef const u8* at = view.data + view.size
        cdef const u8* line_end
        while at > view.data:
            line_end = without_ending(view.data, at)
            at = line_start(view.data, line_end)
            if line_end < view.data + view.size and self.is_start(bytes_at(at, line_end - at)):
                return at - view.data
        return None

    def divide(self, lines):
        """Return the passages of a block, and where each starts in it."""
        cdef View view = padded_lines(lines)
        cdef Cells out = Cells()
        cdef Buffer starts = Buffer()
        if not memchr(view.data, b"\r", view.size):  # then the passages can stay where they are
            out.borrowed = view
        with nogil:
            self.lines = mark(self.loops, bytes_at(view.data, view.size), &LINE_ENDS, self.bits)
            self.add_passages(view.data, view.data + view.size, out, starts)
        return out, starts

    def divide_cells(self, Cells cells not None):
        """Return the passages of each cell, or a null if it has none, and the row of each."""
        cdef Cells out = Cells()
        cdef Buffer starts = Buffer(), rows = Buffer()
        cdef Spans items
        cdef Bytes cell
        cdef size_t row
        with nogil:
            self.lines = mark(self.loops, contents(cells.own), &LINE_ENDS, self.bits)
            for row in range(n_rows(cells)):
                items = items_of(cells, row)
                if items.n:
                    cell = joined(items)
                    # The line break that follows the cell ends its last line, if nothing else does.
                    cell.size += not (cell.size and ends_line(cell.data[cell.size - 1]))
                    self.add_passages(cell.data, cell.data + cell.size, out, starts)
                if rows.size == out.ends.size:
                    end_row(out)
                while rows.size < out.ends.size:
                    append_u32(rows, row)
        return out, rows

    cdef int add_passages(
        self, const u8* at, const u8* end, Cells out, Buffer starts
    ) except -1 nogil:
        cdef const u8* start = self.past_gap(at, end)
        cdef const u8* text = self.lines.text
        while start < end:
            at = self.next_start(past_line_end(next_mark(&self.lines, start), end), end)
            if out.borrowed is None:
                self.copy_lines(start, without_ending(start, at), out)
            else:
                append_span(out.items, start - text, at - 1 - text)
            end_row(out)
            append_u32(starts, start - text)
            start = self.past_gap(at, end)
        return 0

    cdef int copy_lines(self, const u8* at, const u8* end, Cells out) except -1 nogil:
        """Add an item, with LF for each line end in it."""
        cdef size_t start = out.own.size
        cdef const u8* line_end = next_mark(&self.lines, at)
        while line_end < end:
            append(out.own, bytes_at(at, line_end - at))
            append_byte(out.own, b"\n")
            at = past_line_end(line_end, end)
            line_end = next_mark(&self.lines, at)
        append(out.own, bytes_at(at, end - at))
        return end_item(out, start)


cdef inline const u8* without_ending(const u8* start, const u8* end) noexcept nogil:
    end -= end > start and (end - 1)[0] == b"\n"
    return end - (end > start and (end - 1)[0] == b"\r")


cdef inline const u8* line_start(const u8* first, const u8* at) noexcept nogil:
    while at > first and not ends_line((at - 1)[0]):
        at -= 1
    return at


@cython.final
cdef class Whole(Passages):
    """Makes one passage of all the lines."""

    def first_cut(self, lines):
        return None

    def last_cut(self, lines):
        return None

    cdef const u8* next_start(self, const u8* at, const u8* end) except NULL nogil:
        return end

    def divide(self, lines):
        return Passages.divide(self, lines if len(lines) else b"\n")


@cython.final
cdef class Paragraphs(Passages):
    """Makes a passage of each run of lines that are not blank."""

    cdef int is_start(self, Bytes line) except -1 nogil:
        return ends_line(past_blanks(line.data)[0])

    cdef const u8* next_start(self, const u8* at, const u8* end) except NULL nogil:
        while at < end and not ends_line(past_blanks(at)[0]):
            at = past_line_end(next_mark(&self.lines, at), end)
        return at

    cdef const u8* past_gap(self, const u8* at, const u8* end) noexcept nogil:
        while at < end and ends_line(past_blanks(at)[0]):
            at = past_line_end(past_blanks(at), end)
        return at


@cython.final
cdef class Headed(Passages):
    """Starts a passage at each line that holds `needle`, and of which `search` is true.

    With `is_anchored`, the needle has to start the line. Either may be left out.
    """

    cdef object search
    cdef Buffer needle
    cdef bint is_anchored

    def __init__(self, search, *, str needle, bint is_anchored):
        self.search, self.needle, self.is_anchored = search, Buffer(needle.encode()), is_anchored

    cdef int is_start(self, Bytes line) except -1 nogil:
        return self.holds_needle(line) and self.is_found(line)

    cdef inline bint holds_needle(self, Bytes line) noexcept nogil:
        cdef size_t at, size = self.needle.size
        if not size or size > line.size:
            return not size
        for at in range(1 if self.is_anchored else line.size - size + 1):
            if line.data[at] == self.needle.data[0]:
                if not memcmp(line.data + at, self.needle.data, size):
                    return True
        return False

    cdef inline int is_found(self, Bytes line) except -1 nogil:
        if self.search is None:
            return True
        with gil:
            text = PyUnicode_DecodeUTF8(<const char*>line.data, line.size, "replace")
            return self.search(text) is not None

    cdef const u8* next_start(self, const u8* at, const u8* end) except NULL nogil:
        cdef const u8* found
        cdef const u8* line_end
        while at < end:
            found = at
            if self.needle.size:
                found += self.loops.find(bytes_at(at, end - at), contents(self.needle))
                if found == end:
                    break
            at, line_end = line_start(at, found), next_mark(&self.lines, found)
            if (at == found or not self.is_anchored) and self.is_found(bytes_at(at, line_end - at)):
                return at
            at = past_line_end(line_end, end)
        return end
