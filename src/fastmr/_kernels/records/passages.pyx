"""Divides text into passages of whole lines: single lines, paragraphs, pages or all of it."""

cimport cython
from cpython.unicode cimport PyUnicode_DecodeUTF8
from libc.string cimport memchr, memcmp

from ..core.base cimport PADDING, Bytes, Spans, bytes_at, u8, u64
from ..core.memory cimport Buffer, View, append, append_byte, contents
from ..core.simd cimport ByteSet, Loops, byte_set, load_loops
from .cells cimport (
    Cells, append_span, append_u32, end_item, end_row, items_of, joined, n_rows,
)
from .marks cimport (
    Marked, ends_line, mark, next_mark, padded_lines, past_blanks, past_line_end,
)

cdef ByteSet LINE_ENDS = byte_set(b"\n\r"), BLANKS = byte_set(b" \t")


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

    cdef const u8* past_others(self, const u8* at, const u8* end) noexcept nogil:
        """Skip some lines that are sure not to be such a one, in text that is not padded."""
        return at

    cdef int begin(self, Bytes text) except -1 nogil:
        """Get ready to divide a padded text."""
        mark(&self.lines, self.loops, text, &LINE_ENDS, self.bits)
        return 0

    cdef const u8* next_start(self, const u8* at, const u8* end) except NULL nogil:
        """Return its first line from `at` on that ends a passage, or else `end`."""
        return at

    cdef const u8* past_gap(self, const u8* at, const u8* end) noexcept nogil:
        """Skip any lines that belong to no passage."""
        return at

    def first_cut(self, lines):
        """Return the start of the first of these lines that ends a passage before it, or None."""
        cdef View view = View(lines)
        cdef const u8* at = view.data
        cdef const u8* cut = self.take_cut(&at, view.data + view.size)
        return cut - view.data if cut else None

    def last_cut(self, lines):
        """Return the start of the last such line, or None. It looks further and further back."""
        cdef View view = View(lines)
        cdef const u8* start = view.data + view.size
        cdef const u8* end
        cdef const u8* at
        cdef const u8* cut
        cdef size_t reach = 256
        last = None
        while last is None and start > view.data:
            end, reach = start, min(4 * reach, <size_t>(start - view.data))
            at = start = line_start(view.data, without_ending(view.data, end - reach))
            while (cut := self.take_cut(&at, end)) != NULL:
                last = cut - view.data
        return last

    cdef const u8* take_cut(self, const u8** cursor, const u8* end) except? NULL:
        """Return the next line that ends a passage, and move past it; or else NULL."""
        cdef const u8* start
        cdef const u8* line_end
        while cursor[0] < end:
            line_end = start = self.past_others(cursor[0], end)
            while line_end < end and not ends_line(line_end[0]):
                line_end += 1
            if line_end == end:
                break
            cursor[0] = past_line_end(line_end, end)
            if self.is_start(bytes_at(start, line_end - start)):
                return start
        return NULL

    def divide(self, lines):
        """Return the passages of a block, and where each starts in it."""
        cdef View view = padded_lines(lines)
        cdef Cells out = Cells()
        cdef Buffer starts = Buffer()
        self.begin(bytes_at(view.data, view.size))
        if not memchr(view.data, b"\r", view.size):  # then the passages can stay where they are
            out.borrowed = view
        with nogil:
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
            self.begin(contents(cells.own))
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

    cdef Buffer blank_bits
    cdef Marked blank_ends  # the ends of blank lines, and the LF of each CRLF

    def __cinit__(self):
        self.blank_bits = Buffer()

    cdef int is_start(self, Bytes line) except -1 nogil:
        return ends_line(past_blanks(line.data)[0])

    cdef int begin(self, Bytes text) except -1 nogil:
        """Add the bit of each line's start to those of the blanks, so that it carries past them."""
        Passages.begin(self, text)
        mark(&self.blank_ends, self.loops, text, &BLANKS, self.blank_bits)
        cdef const u64* ends = <const u64*>self.bits.data
        cdef u64* blanks = <u64*>self.blank_bits.data
        cdef u64 reached, carry = 1
        cdef size_t i
        for i in range(text.size // 64 + 1):
            reached = blanks[i] + (ends[i] << 1 | carry)
            carry = ends[i] >> 63 | (reached < blanks[i])
            blanks[i] = reached & ends[i]
        blanks[text.size // 64] |= <u64>1 << text.size % 64
        return 0

    cdef const u8* next_start(self, const u8* at, const u8* end) except NULL nogil:
        cdef const u8* found = next_mark(&self.blank_ends, at)
        while found < end and found[0] == b"\n" and (found - 1)[0] == b"\r":
            found = next_mark(&self.blank_ends, found + 1)
        return line_start(at, found) if found < end else end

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

    cdef const u8* past_others(self, const u8* at, const u8* end) noexcept nogil:
        if not self.needle.size or end - at <= PADDING:
            return at
        cdef Bytes text = bytes_at(at, end - at - PADDING)
        cdef size_t found = self.loops.find(text, contents(self.needle))
        return line_start(at, without_ending(at, at + found + 1))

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
