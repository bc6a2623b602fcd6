cimport cython

from ..core.base cimport Bytes


@cython.final
cdef class Cuts:
    cdef readonly bytes after
    cdef bint allowed[256]

    cdef size_t first_from(self, Bytes text, size_t start) noexcept nogil
    cdef size_t last_to(self, Bytes text, size_t end) noexcept nogil
