"""Reads the keys and counts of sorted runs as Python objects."""

cimport cython

from .base cimport bytes_at, compare, i64, load64
from .memory cimport Buffer, append, contents, room, to_str, utf8_of
from .run cimport Cursor, Record, Run, RunWriter, advance, put_key

cdef enum:
    MAX_OPEN = 64  # each mapped run holds a file descriptor


@cython.final
cdef class Lookup:
    """The counts in runs that follow one another in key order, each from its key in `lows`.

    `open_run(index)` is called for those that are needed.
    """

    cdef list lows
    cdef object open_run
    cdef dict runs
    cdef Buffer key
    cdef Cursor hint  # just after the last key found, since `dict(counts)` asks in order
    cdef Run hinted  # keeps its memory alive

    def __cinit__(self, lows, open_run):
        self.lows = [Buffer(low) for low in lows]
        self.open_run = open_run
        self.runs = {}
        self.key = Buffer()

    def count(self, key):
        """How often a key was seen; 0 for anything that is not one."""
        cdef Record record
        if not self.lows or not isinstance(key, str):
            return 0
        try:
            self.set_key(key)
        except UnicodeEncodeError:
            return 0
        if self.is_next(&record):
            return record.count
        cdef Run run = self.run_at(self.index_of_key())
        self.set_key(key)  # another thread may have run while the run was opened
        self.hint = Cursor(run.seek(contents(self.key)), run.cursor().end)
        self.hinted = run
        return record.count if self.is_next(&record) else 0

    cdef inline int set_key(self, key) except -1:
        self.key.size = 0
        return append(self.key, utf8_of(key))

    cdef inline bint is_next(self, Record* record) noexcept:
        return advance(&self.hint, record) and not compare(record.key, contents(self.key))

    cdef size_t index_of_key(self) noexcept:
        cdef size_t low = 0, middle, high = len(self.lows)
        while high - low > 1:
            middle = (low + high) // 2
            if compare(contents(self.lows[middle]), contents(self.key)) <= 0:
                low = middle
            else:
                high = middle
        return low

    cdef Run run_at(self, size_t index):
        run = self.runs.get(index)
        if run is None:
            if len(self.runs) >= MAX_OPEN:
                self.runs.clear()
            run = self.runs[index] = self.open_run(index)
        return run


def keys(Run run not None):
    cdef Cursor cursor = run.cursor()
    cdef Record record
    while advance(&cursor, &record):
        yield to_str(record.key)


def counts(Run run not None):
    cdef Cursor cursor = run.cursor()
    cdef Record record
    while advance(&cursor, &record):
        yield record.count


def items(Run run not None):
    cdef Cursor cursor = run.cursor()
    cdef Record record
    while advance(&cursor, &record):
        yield to_str(record.key), record.count


def columns(Run run not None):
    """Arrow's buffers: the offsets of the keys, their text, and the counts."""
    cdef Buffer offsets = Buffer(), text = Buffer(), numbers = Buffer()
    cdef i64* ends = <i64*>room(offsets, 8 * run.n_records + 8)
    cdef i64* counted = <i64*>room(numbers, 8 * run.n_records)
    cdef Cursor cursor = run.cursor()
    cdef Record record
    cdef size_t i = 0
    with nogil:
        room(text, run.size)
        ends[0] = 0
        while advance(&cursor, &record):
            append(text, record.key)
            counted[i] = record.count
            i += 1
            ends[i] = text.size
    offsets.size, numbers.size = 8 * i + 8, 8 * i
    return offsets, text, numbers


def from_columns(offsets, text, numbers):
    """The run that `columns` gave these buffers for."""
    cdef Buffer ends = Buffer(offsets), padded = Buffer(text), counted = Buffer(numbers)
    cdef RunWriter out = RunWriter()
    cdef size_t at, start, end
    for at in range(0, counted.size, 8):
        start, end = load64(ends.data + at), load64(ends.data + at + 8)
        put_key(out, bytes_at(padded.data + start, end - start), load64(counted.data + at), 0)
    return out.finish()


def same_counts(left, right):
    """Whether two sequences of runs hold the same records, however they are cut."""
    cdef Run run, other
    cdef Cursor cursor, other_cursor = Cursor(NULL, NULL)
    cdef Record record, other_record
    others = iter(right)
    for run in left:
        cursor = run.cursor()
        while advance(&cursor, &record):
            while not advance(&other_cursor, &other_record):
                other = next(others, None)
                if other is None:
                    return False
                other_cursor = other.cursor()
            if record.count != other_record.count or compare(record.key, other_record.key):
                return False
    return other_cursor.at == other_cursor.end and not any([run.n_records for run in others])
