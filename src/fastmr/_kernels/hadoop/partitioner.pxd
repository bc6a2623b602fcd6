# Hadoop's partitioner.

from ..core.base cimport Bytes, u32


cdef inline u32 java_hash(Bytes text, u32 state) noexcept nogil:
    """Hadoop's hash of bytes, which starts from 1 for a whole key and from 0 for key fields."""
    cdef size_t i
    for i in range(text.size):
        state = 31 * state + <u32><int><signed char>text.data[i]
    return state


cdef inline u32 partition_of(u32 hashed, u32 n_parts) noexcept nogil:
    return (hashed & 0x7FFFFFFF) % n_parts
