"""Reads saved counts back."""

cimport cython

from ..core.base cimport Bytes, Spans, bytes_at, span_bytes, u64
from ..core.memory cimport Buffer, append_padded, contents
from ..core.table cimport Entries, add_entry
from ..records.cells cimport Cells, items_of, joined, n_rows
from ..runs.prefix cimport append_prefix
from ..scan.scanners cimport Lines
from .formulas cimport is_formula

cdef u64 MAX_TOTAL = (<u64>1 << 63) - 1


cdef inline bint strip_number(Bytes* text, u64* number) noexcept nogil:
    """Take a number off the end, and say whether it had 1 to 19 digits, which cannot overflow."""
    cdef size_t end = text.size
    cdef u64 power = 1
    number[0] = 0
    while text.size and b"0" <= text.data[text.size - 1] <= b"9":
        text.size -= 1
        number[0] += power * (text.data[text.size] - 48)
        power *= 10
    return 0 < end - text.size < 20


cdef inline bint read_cell(Cells cells, size_t row, bint is_csv, Bytes* text) noexcept nogil:
    """Find a cell's text, and say whether it has just one. In CSV, a null is the empty text."""
    cdef Spans items = items_of(cells, row)
    text[0] = joined(items) if items.n else bytes_at(items.text, 0)
    if is_csv and text.size and text.data[0] == b"'" and is_formula(text[0]):
        text[0] = bytes_at(text.data + 1, text.size - 1)
    return items.n == 1 or is_csv


@cython.final
cdef class CountsParser:
    """Parses saved keys and counts into `entries`. It stops at the first that is not such."""

    cdef readonly Entries entries
    cdef u64 total
    cdef Lines lines
    cdef Buffer prefixed  # a key after its group's prefix

    def __cinit__(self):
        self.entries, self.lines, self.prefixed = Entries(), Lines(), Buffer()

    def feed_tsv(self, block):
        """Take whole lines. Return None, or else where the line that it stopped at starts."""
        cdef Spans lines = self.lines.split(block)
        cdef size_t i = 0
        with nogil:
            while i < lines.n and self.take_line(span_bytes(lines.text, lines.items[i])):
                i += 1
        return lines.items[i].start if i < lines.n else None

    def feed_cells(self, Cells keys not None, Cells counts not None, Cells groups=None, *, is_csv):
        """Take the columns of a table. Return None, or else the row that it stopped at."""
        cdef size_t row = 0, n = n_rows(keys)
        cdef bint from_csv = is_csv
        with nogil:
            while row < n and self.take_row(keys, counts, groups, row, from_csv):
                row += 1
        return row if row < n else None

    cdef inline bint take_line(self, Bytes line) except -1 nogil:
        """Parse a line from its end, since a key may hold a tab and a count cannot."""
        cdef u64 count
        if not line.size:
            return True
        if not (strip_number(&line, &count) and line.size and line.data[line.size - 1] == b"\t"):
            return False
        return self.take(bytes_at(line.data, line.size - 1), count)

    cdef inline bint take_row(
        self, Cells keys, Cells counts, Cells groups, size_t row, bint is_csv
    ) except -1 nogil:
        cdef Bytes key, digits, group
        cdef u64 count
        if not (read_cell(keys, row, is_csv, &key) and read_cell(counts, row, is_csv, &digits)):
            return False
        if groups is not None and not read_cell(groups, row, is_csv, &group):
            return False
        if is_csv and not (key.size or digits.size or groups is not None and group.size):
            return True  # a spreadsheet's blank row
        if not strip_number(&digits, &count) or digits.size:
            return False
        if groups is not None:
            self.prefixed.size = 0
            append_prefix(self.prefixed, group)
            append_padded(self.prefixed, key)
            key = contents(self.prefixed)
        return self.take(key, count)

    cdef inline bint take(self, Bytes key, u64 count) except -1 nogil:
        """Add an entry, unless its count is 0. Return False if the total would overflow."""
        if count > MAX_TOTAL - self.total:
            return False
        if count:
            add_entry(self.entries, key, count)
            self.total += count
        return True
