from ..core.base cimport i64, u8, u64
from ..core.memory cimport Buffer, append_byte, append_varint
from .encoded cimport INTEGER


cdef int put_value(Buffer out, object value) except -1
cdef object take_value(const u8** cursor)
cdef void skip_value(const u8** cursor) noexcept nogil


cdef inline int put_integer(Buffer out, i64 integer) except -1:
    append_byte(out, INTEGER)
    return append_varint(out, <u64>integer << 1 ^ <u64>(integer >> 63))
