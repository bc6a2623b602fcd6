cimport cython

from ..core.base cimport Bytes, u32
from ..core.memory cimport Buffer

cdef struct KeySpec:  # one `-k` option; fields and characters count from 1, and 0 is the end
    u32 first_field
    u32 first_char
    u32 last_field
    u32 last_char
    bint numeric
    bint reverse


@cython.final
cdef class KeyFields:
    cdef Buffer separator
    cdef Buffer memory
    cdef KeySpec* specs
    cdef size_t n_specs

    cdef bint select(self, Bytes key, KeySpec spec, Bytes* part) noexcept nogil
    cdef u32 hash(self, Bytes key) except? 0 nogil
    cdef int put_sort_key(self, Buffer out, Bytes key) except -1 nogil


cdef size_t find_nth(Bytes text, Bytes separator, size_t n) noexcept nogil
