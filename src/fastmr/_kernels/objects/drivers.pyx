"""Calls the user's mapper on each record, and their reducer on each key."""

cimport cython
from cpython.unicode cimport PyUnicode_DecodeUTF8

from ..core.base cimport Bytes, u8, u64
from ..core.memory cimport View
from ..runs.merge cimport Group, Merger
from .encoded cimport take_sized
from .lines cimport LineCursor, lines_of, take_line
from .ordering cimport SortedValues
from .pairs cimport Sink
from .sections cimport Values, take_key, values_in

from fastmr.errors import OWN_FAILURES, KeyFailed, RecordFailed


@cython.final
cdef class Mapper:
    """Calls `function` on each record, and hands what it emits to the sink."""

    cdef object function
    cdef Sink sink
    cdef bytes errors
    cdef readonly u64 n_records
    cdef readonly size_t position  # of the current line, in its block

    def __cinit__(self, function, Sink sink not None, str errors):
        self.function, self.sink, self.errors = function, sink, errors.encode()

    def feed(self, block):
        """Map a block of whole lines. One that is not UTF-8 raises UnicodeDecodeError."""
        cdef View view = View(block)
        cdef LineCursor lines = lines_of(view.data, view.size)
        cdef Bytes line
        while take_line(&lines, &line):
            self.position = line.data - view.data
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
    """Call the reducer on each key, and hand what it gives to the sink.

    A named reducer is `function(values, count) -> value`, and the user's emits pairs.
    """
    cdef Group group
    cdef Values values
    cdef SortedValues in_order = None
    cdef const u8* at
    while merger.next_group(&group):
        at = group.payloads.data
        at = take_sized(&at).data
        key = take_key(&at, group.key)
        iterator = values = values_in(group.payloads, group.n_payloads)
        if sort_values:
            iterator = in_order = SortedValues(key, values.sections())
        try:
            if named:
                sink.put(key, function(iterator, group.count))
                sink.n_pairs += 1
            else:
                sink.put_all(function(key, iterator))
            if sort_values:
                in_order.finish()
        except OWN_FAILURES:
            raise
        except (Exception, SystemExit) as error:
            raise KeyFailed("reducer", key) from error
        finally:
            values.expired = True  # its memory may go, though the reducer has kept it
            if sort_values:
                in_order.source = None
