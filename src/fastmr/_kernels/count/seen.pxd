cimport cython

from ..core.base cimport Span, Spans, u64
from ..core.memory cimport Buffer
from ..core.table cimport Table


@cython.final
cdef class Seen:
    cdef u64 record  # its number, from 1
    cdef Buffer slots
    cdef Table others  # each with the number of its last record in place of a count
    cdef Buffer spans

    cdef int next_record(self) except -1 nogil
    cdef int drop_repeats(self, Spans* keys) except -1 nogil
    cdef Span* try_slots(self, Spans keys, Span* kept) except NULL nogil
    cdef Span* try_others(self, Spans keys, Span* kept) except NULL nogil
