"""Reads saved counts back."""

cimport cython

from .base cimport Bytes, Spans, bytes_at, span_bytes, u64
from .entries cimport Entries, add_entry
from .memory cimport Buffer, append, contents, utf8_of
from .scan cimport Lines

cdef u64 MAX_TOTAL = (<u64>1 << 63) - 1


@cython.final
cdef class Parser:
    """Gathers keys and counts in `entries`."""

    cdef readonly Entries entries
    cdef readonly size_t position  # in the last block, of the line that it stopped at
    cdef u64 total
    cdef Lines lines
    cdef Buffer key

    def __cinit__(self):
        self.entries, self.lines, self.key = Entries(), Lines(), Buffer()

    def feed(self, block):
        """Take whole lines of TSV. At one that is not a key and a count, stop and return False."""
        cdef Spans lines = self.lines.split(block)
        cdef size_t i
        for i in range(lines.n):
            self.position = lines.items[i].start
            if not self.take_line(span_bytes(lines.text, lines.items[i])):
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

    cdef inline bint take_line(self, Bytes line) except -1:
        cdef size_t i, start = line.size
        cdef u64 count = 0
        while start and b"0" <= line.data[start - 1] <= b"9":
            start -= 1
        if not (start and line.data[start - 1] == b"\t" and 0 < line.size - start < 20):
            return not line.size
        for i in range(start, line.size):
            count = 10 * count + line.data[i] - 48
        return self.take(bytes_at(line.data, start - 1), count)

    cdef inline bint take(self, Bytes key, u64 count) except -1:
        if count > MAX_TOTAL - self.total:
            return False
        if count:
            add_entry(self.entries, key, count)
            self.total += count
        return True
