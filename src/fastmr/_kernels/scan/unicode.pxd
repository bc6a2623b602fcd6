from ..core.base cimport Bytes
from ..core.memory cimport Buffer


cdef bint is_ascii(Bytes text) noexcept nogil
cdef int append_lower(Buffer out, Bytes text) except -1 nogil
cpdef str normalize_word(str word)
