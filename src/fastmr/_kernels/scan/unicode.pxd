from ..core.base cimport Bytes
from ..core.memory cimport Buffer


cdef bint is_ascii(Bytes text) noexcept nogil
cdef int append_folded(Buffer out, Bytes text, bint lower, bint compose) except -1 nogil
