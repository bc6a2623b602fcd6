"""Keys with their counts: packed end to end as entries, and indexed by a hash table."""

cimport cython
from libc.string cimport memcpy, memset

from .base cimport equal, prefetch, span_bytes
from .simd cimport BATCH

import os

cdef enum:
    MAX_KEPT_BYTES = 2 << 20


cdef class Entries:
    def __cinit__(self, size_t extra=0):
        self.arena = Buffer()
        self.extra = extra
        self.arena.size = 8  # so that no Ref is 0

    @property
    def footprint(self):
        return sorting_size(self)

    cdef int clear(self) except -1 nogil:
        """Their memory is freed, unless they were so few that it will soon be needed again."""
        if self.arena.size > MAX_KEPT_BYTES:
            self.arena.reset_to_zeros(8)
        self.arena.size, self.n_entries = 8, 0
        return 0


cdef enum:
    FIRST_SLOTS = 2 * BATCH


cdef int draw_secrets(u64* secrets, size_t n) except -1:
    """Hashes depend on fresh secrets, so that no file can be built to collide."""
    cdef bytes drawn = os.urandom(8 * n)
    memcpy(secrets, <const char*>drawn, 8 * n)
    return 0


@cython.final
cdef class Table(Entries):
    """Entries with an index, so that each key has only one."""

    def __cinit__(self, extra=0):
        self.index = Buffer()
        draw_secrets(self.secrets, 4)
        self.drop_index()

    cdef size_t needs(self, size_t n_more) noexcept nogil:
        """The most memory that adding some keys and then sorting would take, those keys aside."""
        cdef size_t n = self.n_entries + n_more
        cdef size_t index_size = self.index.size * (3 if 2 * n > self.mask + 1 else 1)
        return self.arena.size + max(index_size, SORT_BYTES * n)

    cdef int make_room(self, size_t n_more) except -1 nogil:
        if 2 * (self.n_entries + n_more) <= self.mask + 1:
            return 0
        cdef size_t i, at, mask = 2 * self.mask + 1
        cdef const Link* old = <const Link*>self.index.data
        cdef Link* links
        with gil:
            larger = Buffer()
            larger.reset_to_zeros((mask + 1) * sizeof(Link))
            links = <Link*>larger.data
            with nogil:
                for i in range(self.mask + 1):
                    if old[i].ref:
                        at = old[i].hash & mask
                        while links[at].ref:
                            at = (at + 1) & mask
                        links[at] = old[i]
            self.index, self.mask = larger, mask
        return 0

    cdef int look_up(self, Spans keys, Ref* refs) except -1 nogil:
        """Find the entries of up to BATCH keys. A new key gets one with a count of 0."""
        self.make_room(keys.n)
        cdef Link* links = <Link*>self.index.data
        cdef u32 hashes[BATCH]
        cdef size_t i, at, mask = self.mask
        cdef const u8* entry
        cdef Bytes key
        for i in range(keys.n):
            hashes[i] = hash_key(span_bytes(keys.text, keys.items[i]), self.secrets)
            prefetch(&links[hashes[i] & mask])
        for i in range(keys.n):
            at = hashes[i] & mask
            at = (at + (links[at].hash != hashes[i])) & mask
            entry = self.arena.data + 8 * <size_t>links[at].ref * (links[at].hash == hashes[i])
            prefetch(entry)
            prefetch(entry + 48)
        for i in range(keys.n):
            key = span_bytes(keys.text, keys.items[i])
            at = hashes[i] & mask
            while links[at].ref and (
                links[at].hash != hashes[i]
                or not equal(key_of(entry_at(self.arena.data, links[at].ref)), key)
            ):
                at = (at + 1) & mask
            if not links[at].ref:
                links[at] = Link(hashes[i], add_entry(self, key, 0))
            refs[i] = links[at].ref
        return 0

    cdef void forget(self) noexcept nogil:
        """Empty the index but keep its memory, before the entries are cleared."""
        memset(self.index.data, 0, self.index.size)

    cdef int drop_index(self) except -1 nogil:
        """Free the index, before the entries are sorted and cleared."""
        self.mask = FIRST_SLOTS - 1
        return self.index.reset_to_zeros(FIRST_SLOTS * sizeof(Link))
