"""Calls the user's mapper on each record."""

cimport cython
from cpython.unicode cimport PyUnicode_DecodeUTF8

from ..core.base cimport Bytes, u64
from ..core.memory cimport View
from .lines cimport LineCursor, lines_of, take_line
from .pairs cimport Sink

from fastmr.errors import OWN_FAILURES, RecordFailed

from ..records.cells import NoRecord


@cython.final
cdef class Mapper:
    """Calls `function` on each record, and hands what it emits to the sink."""

    cdef object function
    cdef Sink sink
    cdef bytes errors
    cdef readonly u64 n_records
    cdef readonly size_t position  # of the current line in its block, or record in its list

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
        """Map each of the records but NoRecord."""
        cdef object absent = NoRecord
        self.position = 0
        for record in records:
            if record is not absent:
                self.map(record)
            self.position += 1

    cdef inline int map(self, object record) except -1:
        self.n_records += 1
        try:
            return self.sink.put_all(self.function(record))
        except OWN_FAILURES:
            raise
        except (Exception, SystemExit) as error:
            raise RecordFailed("mapper", record) from error
