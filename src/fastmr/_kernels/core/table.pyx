"""Keys with their counts: packed end to end as entries, and indexed by a hash table."""

cimport cython
from libc.string cimport memcpy, memset

from .simd cimport BATCH, Arena, Link, load_loops

import os

cdef enum:
    MAX_KEPT_BYTES = 2 << 20
    FIRST_LINKS = 2 * BATCH
    SPARSE_LINKS = 1 << 15  # up to here an index grows quickly, and is kept sparse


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
        self.loops, self.links = load_loops(), Buffer()
        draw_secrets(self.index.secrets, 4)
        self.drop_index()

    cdef size_t needs(self, size_t n_more) noexcept nogil:
        """Return the most memory that adding keys and then sorting takes, those keys aside."""
        cdef size_t n = self.n_entries + n_more
        cdef size_t index_size = self.links.size * (3 if 2 * n > self.index.mask + 1 else 1)
        return self.arena.size + max(index_size, SORT_BYTES * n)

    cdef int make_room(self, size_t n_more) except -1 nogil:
        cdef size_t n_links = self.index.mask + 1
        while (2 if n_links >= SPARSE_LINKS else 4) * (self.n_entries + n_more) > n_links:
            n_links *= 2 if n_links >= SPARSE_LINKS // 2 else 4
        if n_links == self.index.mask + 1 or self.index.evicts:
            return 0
        return self.grow_index(n_links)

    cdef int grow_index(self, size_t n_links) except -1 with gil:
        cdef size_t i, at, n_old = self.index.mask + 1
        cdef const Link* old = self.index.links
        old_memory, self.links = self.links, Buffer()  # no-cython-lint: it keeps `old` alive
        with nogil:
            self.new_index(n_links)
            for i in range(n_old):
                if old[i].ref:
                    at = old[i].hash & n_links - 1
                    while self.index.links[at].ref:
                        at = (at + 1) & n_links - 1
                    self.index.links[at] = old[i]
        return 0

    cdef int look_up(self, Spans keys, Ref* refs) except -1 nogil:
        """Find the entries of up to BATCH keys. A new key gets one with a count of 0."""
        cdef size_t i, n_bytes = keys.n * footprint_of(self, 7)
        for i in range(keys.n):
            n_bytes += keys.items[i].end - keys.items[i].start
        self.make_room(keys.n)
        reserve(self.arena, n_bytes)
        cdef Arena arena = Arena(self.arena.data, self.arena.size, self.extra)
        self.n_entries += self.loops.look_up(&self.index, &arena, keys, refs)
        self.arena.size = arena.size
        return 0

    cdef int count(self, const Weighted* batch, Ref* refs) except -1 nogil:
        """Do as `look_up` does, and add each key's weight to its entry."""
        cdef size_t i
        self.look_up(Spans(batch.text, &batch.keys[0], batch.n), refs)
        for i in range(batch.n):
            entry_at(self.arena.data, refs[i]).count += batch.weights[i]
        return 0

    cdef int start_evicting(self, size_t n_links) except -1 nogil:
        """Remember only recent keys from now on. One that is forgotten gets another entry."""
        self.index.evicts = True
        return self.new_index(n_links)

    cdef void forget(self) noexcept nogil:
        """Empty the index but keep its memory."""
        memset(self.links.data, 0, self.links.size)

    cdef int drop_index(self) except -1 nogil:
        """Free the index, before the entries are sorted and cleared."""
        return self.new_index(FIRST_LINKS)

    cdef int new_index(self, size_t n_links) except -1 nogil:
        self.links.reset_to_zeros(n_links * sizeof(Link))
        self.index.links, self.index.mask = <Link*>self.links.data, n_links - 1
        return 0
