from ..core.base cimport Spans


cdef class Step:
    cdef int apply(self, Spans* keys) except -1 nogil
