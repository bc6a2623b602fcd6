cimport cython

from ..core.base cimport Bytes
from ..core.memory cimport Buffer


cdef class Ascending:
    cdef object head  # the next value, or ENDED

    cdef int advance(self) except -1


@cython.final
cdef class SortedValues:
    cdef object key
    cdef Ascending source
    cdef object failure

    cdef int finish(self) except -1


cdef bint holds_nan(object value) except -1
cdef int put_sorted(Buffer out, Bytes* values, size_t max_bytes) except -1
