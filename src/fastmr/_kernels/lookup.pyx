"""Reads the keys and counts of sorted runs as Python objects."""

cimport cython

from .base cimport Bytes, compare
from .memory cimport Buffer, append, contents, to_str, utf8_of
from .run cimport Cursor, Record, Run, advance


@cython.final
cdef class Lookup:
    """The counts in runs that follow one another in key order."""

    cdef list runs
    cdef Buffer key
    cdef Cursor hint  # just after the last key found, since `dict(counts)` asks in order

    def __cinit__(self, runs):
        self.runs = [run for run in runs if (<Run?>run).n_records]
        self.key = Buffer()

    def count(self, key):
        """How often a key was seen; 0 for anything that is not one."""
        if not self.runs or not isinstance(key, str):
            return 0
        self.key.size = 0
        try:
            append(self.key, utf8_of(str.__str__(key) if type(key) is not str else key))
        except UnicodeEncodeError:
            return 0
        cdef Bytes wanted = contents(self.key)
        cdef Record record
        if advance(&self.hint, &record) and not compare(record.key, wanted):
            return record.count
        cdef Run run = self.run_for(wanted)
        self.hint = Cursor(run.seek(wanted), run.cursor().end)
        return record.count if advance(&self.hint, &record) and not compare(record.key, wanted) else 0

    cdef Run run_for(self, Bytes key):
        cdef size_t low = 0, middle, high = len(self.runs)
        cdef Cursor cursor
        cdef Record first
        while high - low > 1:
            middle = (low + high) // 2
            cursor = (<Run>self.runs[middle]).cursor()
            advance(&cursor, &first)
            if compare(first.key, key) <= 0:
                low = middle
            else:
                high = middle
        return self.runs[low]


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
