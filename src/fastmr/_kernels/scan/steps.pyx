"""Steps change or drop keys as they are found, for what cannot wait until they are counted."""

cimport cython

from ..core.base cimport Bytes
from .scanners cimport LineScanner, Scanner


cdef class Step:
    cdef int apply(self, Spans* keys) except -1 nogil:
        """Replace the keys of a window by others, which stay valid until the next call."""


@cython.final
cdef class Stepped(LineScanner):
    """Hands on the keys of `source`, once they have taken a step."""

    cdef Scanner source
    cdef Step step
    cdef bint goes_by_line

    def __init__(self, Scanner source not None, Step step not None):
        self.source, self.step, self.cuts = source, step, source.cuts
        self.goes_by_line = isinstance(source, LineScanner)

    cdef int start(self, Bytes text) except -1 nogil:
        return self.source.start(text)

    cdef int start_records(self, Spans records) except -1 nogil:
        return self.source.start_records(records)

    cdef int next_keys(self, Spans* found) except -1 nogil:
        try:
            if not self.source.next_keys(found):
                return False
        finally:  # an error is placed by this
            if self.goes_by_line:
                self.record_start = (<LineScanner>self.source).record_start
        if found.n:
            self.step.apply(found)
        return True
