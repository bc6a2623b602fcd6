from ..core.base cimport u8
from ..core.memory cimport Buffer


cdef int put_value(Buffer out, object value) except -1
cdef object take_value(const u8** cursor)
cdef void skip_value(const u8** cursor) noexcept nogil
