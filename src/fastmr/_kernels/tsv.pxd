from libc.string cimport memcpy

from .base cimport Bytes, u8, u32, u64

cdef enum:
    MAX_DIGITS = 20


cdef inline u8* put_decimal(u8* out, u64 number) noexcept nogil:
    """Needs room for MAX_DIGITS bytes. Returns the end of the number."""
    cdef u8 digits[2 * MAX_DIGITS]
    cdef size_t first = MAX_DIGITS
    if number < 10:
        out[0] = 48 + number
        return out + 1
    while number:
        first -= 1
        digits[first] = 48 + number % 10
        number //= 10
    memcpy(out, digits + first, MAX_DIGITS)
    return out + MAX_DIGITS - first


cdef inline u32 java_hash(Bytes text, u32 state) noexcept nogil:
    """Hadoop's hash of bytes, which starts from 1 for a whole key and from 0 for key fields."""
    cdef size_t i
    for i in range(text.size):
        state = 31 * state + <u32><int><signed char>text.data[i]
    return state


cdef inline u32 partition_of(u32 hashed, u32 n_parts) noexcept nogil:
    return (hashed & 0x7FFFFFFF) % n_parts
