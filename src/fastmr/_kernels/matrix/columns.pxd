from ..core.base cimport Bytes, u32
from ..core.memory cimport Buffer

cdef extern from *:
    const u32 NO_COLUMN "UINT32_MAX"


cdef Bytes encoded(term, Buffer padded) except *


cdef class Columns:
    cdef int find(self, const Bytes* terms, size_t n, u32* out) except -1 nogil
