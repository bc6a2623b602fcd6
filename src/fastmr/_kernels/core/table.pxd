cimport cython

from .base cimport (
    Bytes, Spans, bytes_at, copy_padded, first_bytes, fold_multiply, load64, u8, u32, u64,
)
from .memory cimport Buffer, reserve
from .simd cimport Weighted

cdef enum:
    KEY_OFFSET = 12  # a key starts right after its size, in the struct's padding
    SORT_BYTES = 32  # the memory that sorting needs for each entry

cdef struct Entry:
    u64 count
    u32 key_size

ctypedef u32 Ref  # where an entry is in its arena, in units of 8 bytes; never 0


cdef class Entries:
    cdef Buffer arena
    cdef size_t extra  # bytes before each entry, for its owner to use
    cdef readonly size_t n_entries

    cdef int clear(self) except -1 nogil
    cdef void rewind(self) noexcept nogil


cdef inline Entry* entry_at(const u8* arena, Ref ref) noexcept nogil:
    return <Entry*>(arena + 8 * <size_t>ref)


cdef inline Bytes key_of(const Entry* entry) noexcept nogil:
    return bytes_at(<const u8*>entry + KEY_OFFSET, entry.key_size)


cdef inline Bytes key_from(const Entry* entry, size_t start) noexcept nogil:
    return bytes_at(<const u8*>entry + KEY_OFFSET + start, entry.key_size - start)


cdef inline size_t footprint_of(Entries entries, size_t key_size) noexcept nogil:
    return (entries.extra + KEY_OFFSET + key_size + 7) & ~(<size_t>7)


cdef inline size_t sorting_size(Entries entries) noexcept nogil:
    """Return the bytes needed to hold the entries and to sort them."""
    return entries.arena.size + SORT_BYTES * entries.n_entries


cdef inline Ref first_ref(Entries entries) noexcept nogil:
    return 1 + entries.extra // 8


cdef inline Ref next_ref(Entries entries, Ref ref) noexcept nogil:
    return ref + footprint_of(entries, entry_at(entries.arena.data, ref).key_size) // 8


cdef inline Ref add_entry(Entries entries, Bytes key, u64 count) except 0 nogil:
    """Append an entry. The caller keeps the arena under 32 GiB, and fills in the extra bytes."""
    cdef size_t size = footprint_of(entries, key.size)
    cdef Entry* entry = <Entry*>(reserve(entries.arena, size) + entries.extra)
    entry.count = count
    entry.key_size = key.size
    copy_padded(<u8*>entry + KEY_OFFSET, key)
    entries.arena.size += size
    entries.n_entries += 1
    return (<u8*>entry - entries.arena.data) // 8


cdef struct Link:  # a slot of the index; free if its ref is 0
    u32 hash
    Ref ref


@cython.final
cdef class Table(Entries):
    cdef Buffer index
    cdef size_t mask  # the number of links, a power of two, less one
    cdef size_t n_indexed  # the other entries have been forgotten, or were added directly
    cdef u64 secrets[4]

    cdef size_t needs(self, size_t n_more) noexcept nogil
    cdef int make_room(self, size_t n_more) except -1 nogil
    cdef int look_up(self, Spans keys, Ref* refs) except -1 nogil
    cdef int count(self, const Weighted* batch) except -1 nogil
    cdef void forget(self) noexcept nogil
    cdef int drop_index(self) except -1 nogil


cdef int draw_secrets(u64* secrets, size_t n) except -1


cdef inline u32 hash_key(Bytes key, const u64* secrets) noexcept nogil:
    """Hash a key 64 bytes at a time, so that for most there is no branch to mispredict."""
    cdef u64 state = secrets[0] + key.size * secrets[1]
    while key.size > 64:
        state = hash_block(key.data, first_bytes(32), state, secrets)
        key = bytes_at(key.data + 32, key.size - 32)
    cdef size_t n_first = min(key.size, <size_t>32)
    state = hash_block(key.data, first_bytes(n_first), state, secrets)
    state = hash_block(key.data + 32, first_bytes(key.size - n_first), state, secrets)
    return state ^ state >> 32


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
