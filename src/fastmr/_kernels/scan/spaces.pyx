"""Finds the tokens between single spaces."""

cimport cython

from ..core.base cimport Bytes, bytes_at, u32
from ..core.memory cimport Buffer
from ..core.simd cimport ByteSet, byte_set
from ..objects.lines cimport LineCursor, lines_of, take_line
from .scanners cimport WINDOW, LineScanner, add_span, reserve_positions, take


@cython.final
cdef class SingleSpace(LineScanner):
    """Splits as Java's `line.split(" ")` does: empty tokens count, except at the end of a line."""

    cdef Buffer positions
    cdef ByteSet space
    cdef LineCursor lines  # of the long record
    cdef Bytes unscanned  # the rest of the one that it has come to
    cdef size_t token_start  # where the unfinished token of that begins

    def __init__(self):
        self.keys_are_in_text = True
        self.positions = Buffer()
        self.space = byte_set(b" ")

    cdef int scan_line(self, Bytes line) except -1 nogil:
        if not self.has_records:
            return self.add_tokens(line)
        cdef LineCursor lines = lines_of(line.data, line.size)
        while take_part(&lines, &line):
            self.add_tokens(line)
        return 0

    cdef inline int add_tokens(self, Bytes line) except -1 nogil:
        cdef size_t offset = line.data - self.text
        cdef Bytes trimmed = without_last_spaces(line)
        if line.size and not trimmed.size:
            return 0
        return add_span(self, self.split(trimmed, offset), offset + trimmed.size)

    cdef int start_long_line(self) except -1 nogil:
        self.lines = lines_of(self.long_line.data, self.long_line.size)
        return 0

    cdef int continue_long_line(self) except -1 nogil:
        cdef Bytes line
        while not self.unscanned.size:
            if not take_part(&self.lines, &line):
                return False
            if line.size > WINDOW:
                self.unscanned, self.token_start = without_last_spaces(line), line.data - self.text
            else:
                self.add_tokens(line)
                if self.spans.size > WINDOW:
                    return True
        line = take(&self.unscanned, min(self.unscanned.size, <size_t>WINDOW))
        self.token_start = self.split(line, self.token_start)
        if not self.unscanned.size:
            add_span(self, self.token_start, self.unscanned.data - self.text)
        return True

    cdef inline Py_ssize_t split(self, Bytes part, size_t start) except -1 nogil:
        """Add the tokens that end at the part's spaces, and return where the next one starts."""
        cdef u32* spaces = reserve_positions(self.positions, part)
        cdef size_t i, offset = part.data - self.text
        for i in range(self.loops.members(part, &self.space, spaces)):
            add_span(self, start, offset + spaces[i])
            start = offset + spaces[i] + 1
        return start


cdef inline bint take_part(LineCursor* lines, Bytes* line) noexcept nogil:
    """Do as `take_line` does for a record, whose last line has no ending and may be empty."""
    if not lines.at:
        return False
    if not take_line(lines, line):
        line[0] = bytes_at(lines.end, 0)
    if line.data + line.size == lines.end:
        lines.at = NULL
    return True


cdef inline Bytes without_last_spaces(Bytes line) noexcept nogil:
    while line.size and line.data[line.size - 1] == b" ":
        line.size -= 1
    return line
