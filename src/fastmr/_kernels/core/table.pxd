cimport cython

from .base cimport Bytes, Spans, bytes_at, copy_padded, hash_block, u8, u32, u64
from .memory cimport Buffer, reserve
from .simd cimport LongTable, Loops, Weighted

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


@cython.final
cdef class Table(Entries):
    cdef Loops loops
    cdef LongTable index
    cdef Buffer links  # owns the index's memory

    cdef size_t needs(self, size_t n_more) noexcept nogil
    cdef int make_room(self, size_t n_more) except -1 nogil
    cdef int grow_index(self, size_t n_links) except -1 with gil
    cdef int look_up(self, Spans keys, Ref* refs) except -1 nogil
    cdef int count(self, const Weighted* batch, Ref* refs) except -1 nogil
    cdef int start_evicting(self, size_t n_links) except -1 nogil
    cdef void forget(self) noexcept nogil
    cdef int drop_index(self) except -1 nogil
    cdef int new_index(self, size_t n_links) except -1 nogil


cdef int draw_secrets(u64* secrets, size_t n) except -1


cdef inline u32 hash_key(Bytes key, const u64* secrets) noexcept nogil:
    """Hash a key 64 bytes at a time, so that for most there is no branch to mispredict."""
    cdef u64 state = secrets[0] + key.size * secrets[1]
    while key.size > 64:
        state = hash_block(key.data, 64, state, secrets)
        key = bytes_at(key.data + 64, key.size - 64)
    state = hash_block(key.data, key.size, state, secrets)
    return state ^ state >> 32
