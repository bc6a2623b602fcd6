"""Calls the user's mapper on each record, and their reducer on each key."""

cimport cython
from cpython.unicode cimport PyUnicode_DecodeUTF8

from ..core.base cimport Bytes, Spans, span_bytes, u8, u64
from ..runs.merge cimport Group, Merger
from ..scan.scanners cimport Lines
from .encoded cimport take_sized
from .pairs cimport Sink
from .sections cimport Values, take_key

from heapq import merge

from fastmr.errors import OWN_FAILURES, KeyFailed, RecordFailed


@cython.final
cdef class Mapper:
    """Calls `function` on each record, and hands what it emits to the sink."""

    cdef object function
    cdef Sink sink
    cdef bytes errors
    cdef Lines lines
    cdef readonly u64 n_records
    cdef readonly size_t position  # of the current line, in its block

    def __cinit__(self, function, Sink sink not None, str errors):
        self.function, self.sink, self.errors = function, sink, errors.encode()
        self.lines = Lines()

    def feed(self, block):
        """Map a block of whole lines. One that is not UTF-8 raises UnicodeDecodeError."""
        cdef Spans lines = self.lines.split(block)
        cdef Bytes line
        cdef size_t i
        for i in range(lines.n):
            self.position = lines.items[i].start
            line = span_bytes(lines.text, lines.items[i])
            self.map(PyUnicode_DecodeUTF8(<const char*>line.data, line.size, self.errors))

    def feed_records(self, records):
        self.position = 0
        for record in records:
            self.map(record)

    cdef inline int map(self, object record) except -1:
        self.n_records += 1
        try:
            return self.sink.put_all(self.function(record))
        except OWN_FAILURES:
            raise
        except (Exception, SystemExit) as error:
            raise RecordFailed("mapper", record) from error


def reduce(Merger merger not None, function, Sink sink not None, *, bint named, bint sort_values):
    """A named reducer is `function(values, count) -> value`; the user's emits pairs."""
    cdef Group group
    cdef Values values
    cdef const u8* at
    while merger.next_group(&group):
        at = group.payloads.data
        at = take_sized(&at).data
        key = take_key(&at, group.key)
        iterator = values = Values.__new__(Values)
        values.payloads, values.n_payloads = group.payloads, group.n_payloads
        readers = values.sections() if sort_values else (values,)
        if sort_values:  # each section is sorted already
            iterator = merge(*readers) if len(readers) > 1 else readers[0]
        try:
            if named:
                sink.put(key, function(iterator, group.count))
                sink.n_pairs += 1
            else:
                sink.put_all(function(key, iterator))
        except OWN_FAILURES:
            raise
        except (Exception, SystemExit) as error:
            raise KeyFailed("reducer", key) from error
        finally:
            for values in readers:
                values.expired = True
