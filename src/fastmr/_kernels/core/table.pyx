"""Keys with their counts: packed end to end as entries, and indexed by a hash table."""

cimport cython
from libc.string cimport memcpy, memset

from .base cimport equal, prefetch, span_bytes
from .simd cimport BATCH

import os

cdef enum:
    MAX_KEPT_BYTES = 2 << 20
    FIRST_SLOTS = 2 * BATCH
    CACHED_SLOTS = 1 << 17  # up to here the index is kept sparse, and entries need no prefetch


cdef class Entries:
    """Keys with their counts, in the order of their arrival. A key may come more than once."""

    def __cinit__(self, size_t extra=0):
        self.arena = Buffer()
        self.extra = extra
        self.arena.size = 8  # so that no Ref is 0

    @property
    def footprint(self):
        return sorting_size(self)

    cdef int clear(self) except -1 nogil:
        """Drop the entries, and free their memory unless it is little."""
        if self.arena.size > MAX_KEPT_BYTES:
            self.arena.reset_to_zeros(8)
        self.rewind()
        return 0

    cdef void rewind(self) noexcept nogil:
        """Drop the entries but keep their memory, which is quicker to fill than fresh pages."""
        self.arena.size, self.n_entries = 8, 0


cdef int draw_secrets(u64* secrets, size_t n) except -1:
    """Draw fresh secrets for a hash, so that no file can be built to collide."""
    cdef bytes drawn = os.urandom(8 * n)
    memcpy(secrets, <const char*>drawn, 8 * n)
    return 0


@cython.final
cdef class Table(Entries):
    """Entries with an index: open addressing, linear probing, and whole keys compared."""

    def __cinit__(self, extra=0):
        self.index = Buffer()
        draw_secrets(self.secrets, 4)
        self.drop_index()

    cdef size_t needs(self, size_t n_more) noexcept nogil:
        """Return the most memory that adding keys and then sorting takes, those keys aside."""
        cdef size_t n = self.n_entries + n_more
        cdef size_t index_size = self.index.size * (3 if 2 * n > self.mask + 1 else 1)
        return self.arena.size + max(index_size, SORT_BYTES * n)

    cdef int make_room(self, size_t n_more) except -1 nogil:
        if (2 if self.mask >= CACHED_SLOTS else 4) * (self.n_indexed + n_more) <= self.mask + 1:
            return 0
        cdef size_t i, at, mask = (2 if self.mask >= CACHED_SLOTS // 2 else 4) * (self.mask + 1) - 1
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
        cdef u64 secrets[4]
        cdef u32 hashes[BATCH]
        cdef size_t i, at, n_bytes = 0, mask = self.mask
        cdef Bytes key
        secrets = self.secrets  # a copy that the stores below cannot alias
        for i in range(keys.n):
            key = span_bytes(keys.text, keys.items[i])
            hashes[i], n_bytes = hash_key(key, secrets), n_bytes + key.size
            prefetch(&links[hashes[i] & mask])

        cdef size_t extra = self.extra
        cdef u8* end = reserve(self.arena, n_bytes + keys.n * footprint_of(self, 7))
        cdef u8* arena = self.arena.data
        cdef Entry* entry
        for i in range(keys.n if mask >= CACHED_SLOTS else 0):
            at = hashes[i] & mask
            at = (at + (links[at].hash != hashes[i])) & mask
            entry = entry_at(arena, links[at].ref * (links[at].hash == hashes[i]))
            prefetch(entry)
            prefetch(entry + 3)

        # Whether a key is new cannot be predicted. So each is written after the last entry, and
        # that copy is kept only if the key's link turns out to be free.
        cdef Ref ref, new_ref
        cdef size_t n_new = 0
        cdef bint is_new
        for i in range(keys.n):
            key, at = span_bytes(keys.text, keys.items[i]), hashes[i] & mask
            entry = <Entry*>(end + extra)
            entry.count, entry.key_size, new_ref = 0, key.size, (<u8*>entry - arena) >> 3
            copy_padded(<u8*>entry + KEY_OFFSET, key)
            while True:
                is_new = links[at].ref == 0
                if is_new | (links[at].hash == hashes[i]):
                    ref = links[at].ref | new_ref & -<Ref>is_new
                    if equal(key, key_of(entry_at(arena, ref))):
                        break
                at = (at + 1) & mask
            links[at], refs[i] = Link(hashes[i], ref), ref
            end += (extra + KEY_OFFSET + key.size + 7) & ~7 & -<size_t>is_new
            n_new += is_new
        self.arena.size = end - arena
        self.n_entries += n_new
        self.n_indexed += n_new
        return 0

    cdef int count(self, const Weighted* batch) except -1 nogil:
        """Add each key's weight to its entry."""
        cdef Ref refs[BATCH]
        cdef size_t i
        self.look_up(Spans(batch.text, &batch.keys[0], batch.n), refs)
        for i in range(batch.n):
            entry_at(self.arena.data, refs[i]).count += batch.weights[i]
        return 0

    cdef void forget(self) noexcept nogil:
        """Empty the index but keep its memory. A key that comes again gets a second entry."""
        self.n_indexed = 0
        memset(self.index.data, 0, self.index.size)

    cdef int drop_index(self) except -1 nogil:
        """Free the index, before the entries are sorted and cleared."""
        self.mask, self.n_indexed = FIRST_SLOTS - 1, 0
        return self.index.reset_to_zeros(FIRST_SLOTS * sizeof(Link))
