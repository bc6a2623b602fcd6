cimport cython

from .base cimport Bytes, Spans, bytes_at, first_bytes, fold_multiply, load64, u8, u32, u64
from .entries cimport Entries, Ref
from .memory cimport Buffer

cdef struct Link:  # a slot of the index; free if its ref is 0
    u32 hash
    Ref ref


@cython.final
cdef class Table(Entries):
    cdef Buffer index
    cdef size_t mask
    cdef u64 secrets[4]

    cdef size_t needs(self, size_t n_more) noexcept nogil
    cdef int make_room(self, size_t n_more) except -1 nogil
    cdef int look_up(self, Spans keys, Ref* refs) except -1 nogil
    cdef void forget(self) noexcept nogil
    cdef int drop_index(self) except -1 nogil


cdef int draw_secrets(u64* secrets, size_t n) except -1


cdef inline u32 hash_key(Bytes key, const u64* secrets) noexcept nogil:
    """It goes by 32 bytes, so that for most keys there is no branch to mispredict."""
    cdef u64 state = secrets[0] + key.size * secrets[1]
    while key.size > 32:
        state = hash_block(key.data, first_bytes(32), state, secrets)
        key = bytes_at(key.data + 32, key.size - 32)
    return fold_multiply(hash_block(key.data, first_bytes(key.size), state, secrets), secrets[1])


cdef inline u64 hash_block(
    const u8* block, const u8* mask, u64 state, const u64* secrets
) noexcept nogil:
    cdef u64 words[4]
    cdef size_t i
    for i in range(4):
        words[i] = load64(block + 8 * i) & load64(mask + 8 * i)
    return (
        fold_multiply(words[0] ^ secrets[2], words[1] ^ state)
        + fold_multiply(words[2] ^ secrets[3], words[3] ^ state)
    )
