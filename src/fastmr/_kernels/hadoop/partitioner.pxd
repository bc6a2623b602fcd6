# Hadoop's partitioner.

from ..core.base cimport Bytes, load64, u32, u64


cdef inline u32 java_hash(Bytes text, u32 state) noexcept nogil:
    """Hadoop's hash of bytes, which starts from 1 for a whole key and from 0 for key fields.

    Each byte, signed, is added to 31 times the state. Zeros in front add nothing to a sum of such
    steps, so the bytes that do not fill a word are taken as the end of one.
    """
    cdef u32[9] powers = [1, 31, 961, 29791, 923521, 28629151, 887503681, 1742810335, 2487512833U]
    cdef size_t i, n_odd = text.size % 8
    if text.size < 8:
        for i in range(text.size):
            state = 31 * state + <u32><int><signed char>text.data[i]
        return state
    state = state * powers[n_odd] + hash_of_word(load64(text.data) << 8 << 56 - 8 * n_odd, powers)
    for i in range(n_odd, text.size, 8):
        state = state * powers[8] + hash_of_word(load64(text.data + i), powers)
    return state


cdef inline u32 hash_of_word(u64 word, const u32* powers) noexcept nogil:
    cdef u32 total = 0
    cdef size_t i
    for i in range(8):
        total += powers[7 - i] * <u32><int><signed char>(word >> 8 * i)
    return total


cdef inline u32 partition_of(u32 hashed, u32 n_parts) noexcept nogil:
    return (hashed & 0x7FFFFFFF) % n_parts
