"""Reads saved counts back."""

cimport cython
from libc.string cimport memchr

from .base cimport Bytes, Spans, bytes_at, span_bytes, u8, u64
from .entries cimport Entries, add_entry
from .formulas cimport is_formula
from .memory cimport Buffer, append, append_byte, contents, utf8_of
from .scan cimport Lines

cdef u64 MAX_TOTAL = (<u64>1 << 63) - 1


cdef inline bint is_odd(Bytes text, u8 byte) noexcept:
    """Whether the byte occurs an odd number of times."""
    cdef size_t i, n = 0
    for i in range(text.size):
        n += text.data[i] == byte
    return n & 1


@cython.final
cdef class Parser:
    """Gathers keys and counts in `entries`."""

    cdef readonly Entries entries
    cdef readonly size_t position  # in the last block, of the line that it stopped at
    cdef u64 total
    cdef Lines lines
    cdef Buffer key
    cdef readonly Buffer row  # of CSV, while one of its quotes is open

    def __cinit__(self):
        self.entries, self.lines = Entries(), Lines()
        self.key, self.row = Buffer(), Buffer()

    def feed(self, block, u8 delimiter):
        """Take whole lines, of TSV for a tab and else of CSV.

        At one that is not a key and a count, stop and return False.
        """
        cdef Spans lines = self.lines.split(block)
        cdef Bytes line
        cdef size_t i, end
        for i in range(lines.n):
            self.position = lines.items[i].start
            line = span_bytes(lines.text, lines.items[i])
            if delimiter != b"\t" and is_odd(line, b'"') != (self.row.size > 0):
                end = lines.items[i + 1].start if i + 1 < lines.n else <size_t>len(block)
                append(self.row, bytes_at(line.data, end - self.position))
                continue
            if self.row.size:
                append(self.row, line)
                line, self.row.size = contents(self.row), 0
            if not self.take_line(line, delimiter):
                return False
        return True

    def extend(self, keys, counts):
        """Take rows of another format. Returns the first that is not a key and a count, if any."""
        for key, count in zip(keys, counts):
            if type(key) is not str or type(count) is not int or not 0 <= count <= MAX_TOTAL:
                return key, count
            self.key.size = 0
            try:
                append(self.key, utf8_of(key))
            except UnicodeEncodeError:
                return key, count
            if not self.take(contents(self.key), count):
                return key, count

    cdef inline bint take_line(self, Bytes line, u8 delimiter) except -1:
        cdef bint is_csv = delimiter != b"\t"
        cdef size_t is_quoted = is_csv and line.size and line.data[line.size - 1] == b'"'
        cdef size_t i, end = line.size - is_quoted, start = end
        cdef u64 count = 0
        while start and b"0" <= line.data[start - 1] <= b"9":
            start -= 1
        if not (start > is_quoted and line.data[start - is_quoted - 1] == delimiter):
            return not line.size
        if not 0 < end - start < 20:
            return is_csv and line.size == 1  # a blank row
        for i in range(start, end):
            count = 10 * count + line.data[i] - 48
        line.size = start - is_quoted - 1
        return (not is_csv or self.unescape(&line, delimiter)) and self.take(line, count)

    cdef bint unescape(self, Bytes* cell, u8 delimiter) except -1:
        """Undo the quotes and the guard against formulas, and say whether it is one cell."""
        cdef size_t i = 1
        if cell.size > 1 and cell.data[0] == b'"' and cell.data[cell.size - 1] == b'"':
            self.key.size = 0
            while i < cell.size - 1:
                append_byte(self.key, cell.data[i])
                if cell.data[i] == b'"' and cell.data[i + 1] != b'"':
                    return False
                i += 1 + (cell.data[i] == b'"')
            cell[0] = contents(self.key)
        elif memchr(cell.data, delimiter, cell.size):
            return False
        if cell.size and cell.data[0] == b"'" and is_formula(cell[0]):
            cell[0] = bytes_at(cell.data + 1, cell.size - 1)
        return True

    cdef inline bint take(self, Bytes key, u64 count) except -1:
        if count > MAX_TOTAL - self.total:
            return False
        if count:
            add_entry(self.entries, key, count)
            self.total += count
        return True
