# The parts of an encoded value that can be read without Python. values.pyx has the rest.

from ..core.base cimport Bytes, i64, take_varint, u8, u64

cdef enum Tag:
    NONE, FALSE, TRUE, INTEGER, FLOAT, TEXT, BYTES, TUPLE, LIST, PICKLED
    ABSENT  # stands for a value that its reader knows already
    AGAIN  # stands for the value before it


cdef inline Bytes take_sized(const u8** cursor) noexcept nogil:
    cdef Bytes taken
    taken.size = take_varint(cursor)
    taken.data = cursor[0]
    cursor[0] += taken.size
    return taken


cdef inline i64 take_integer(const u8** cursor) noexcept nogil:
    cdef u64 zigzag = take_varint(cursor)
    return <i64>(zigzag >> 1) ^ -<i64>(zigzag & 1)


cdef inline size_t decoded_size(size_t encoded_size) noexcept nogil:
    """Estimate, on the high side, the bytes that a value takes as Python objects in a list."""
    return 96 + 8 * encoded_size
