cimport cython

from .base cimport Bytes, Spans, fold_multiply, load64, load_up_to_8, u8, u32, u64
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
    cdef int drop_index(self) except -1 nogil


cdef int draw_secrets(u64* secrets, size_t n) except -1


cdef inline u32 hash_key(Bytes key, const u64* secrets) noexcept nogil:
    cdef u64 first, second, state = secrets[0] + key.size * secrets[1]
    cdef const u8* at = key.data
    cdef const u8* end = key.data + key.size
    if key.size >= 16:
        while at + 16 < end:
            state = fold_multiply(load64(at) ^ secrets[2], load64(at + 8) ^ state)
            at += 16
        first, second = load64(end - 16), load64(end - 8)
    else:
        first = load_up_to_8(at, key.size)
        second = load_up_to_8(at + 8, max(key.size, <size_t>8) - 8)
    return fold_multiply(fold_multiply(first ^ secrets[2], second ^ state), secrets[3])
