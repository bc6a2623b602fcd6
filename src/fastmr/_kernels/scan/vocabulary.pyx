"""Keeps only the keys that are in a given set, so that no others reach the tables."""

cimport cython

from ..core.base cimport Span, Spans, equal, prefetch, span_bytes, u8
from ..core.memory cimport append, contents, reserve, utf8_of
from ..core.simd cimport BATCH, take_batch
from ..core.table cimport add_entry, draw_secrets, entry_at, hash_key, key_of

cdef enum:
    BITS_FOR_A_LINK = 8  # in the sieve


@cython.final
cdef class Vocabulary(Step):
    """A set of keys. Most others are told by one bit of a sieve, which stays in the cache."""

    def __cinit__(self, keys):
        self.entries, self.links, self.sieve, self.spans = Entries(), Buffer(), Buffer(), Buffer()
        self.n_links = 1 << (2 * len(keys) + 1024).bit_length()
        self.links.reset_to_zeros(self.n_links * sizeof(Link))
        self.sieve.reset_to_zeros(self.n_links * BITS_FOR_A_LINK // 8)
        draw_secrets(self.secrets, 4)
        cdef Buffer padded = Buffer()
        cdef Bytes key
        cdef u32 hashed
        for text in keys:
            padded.size = 0
            append(padded, utf8_of(text))
            key = contents(padded)
            hashed = hash_key(key, self.secrets)
            self.link_of(key, hashed)[0] = Link(hashed, add_entry(self.entries, key, 0))
            hashed &= self.n_links * BITS_FOR_A_LINK - 1
            self.sieve.data[hashed // 8] |= 1 << hashed % 8

    cdef int apply(self, Spans* found) except -1 nogil:
        cdef Spans batch, rest = found[0]
        cdef Span* kept = <Span*>reserve(self.spans, rest.n * sizeof(Span))
        cdef Span likely[BATCH]
        cdef u32 hashes[BATCH]
        cdef const u8* sieve = self.sieve.data
        cdef size_t i, bit, n, n_kept = 0, last_bit = self.n_links * BITS_FOR_A_LINK - 1
        while rest.n:
            batch, n = take_batch(&rest), 0
            for i in range(batch.n):
                hashes[i] = hash_key(span_bytes(batch.text, batch.items[i]), self.secrets)
            for i in range(batch.n):
                likely[n], hashes[n], bit = batch.items[i], hashes[i], hashes[i] & last_bit
                n += sieve[bit // 8] >> bit % 8 & 1
            for i in range(n):
                prefetch(<Link*>self.links.data + (hashes[i] & self.n_links - 1))
            for i in range(n):
                kept[n_kept] = likely[i]
                n_kept += self.link_of(span_bytes(batch.text, likely[i]), hashes[i]).ref != 0
        found[0] = Spans(found.text, kept, n_kept)
        return 0

    cdef bint has(self, Bytes key) noexcept nogil:
        return self.link_of(key, hash_key(key, self.secrets)).ref != 0

    cdef inline Link* link_of(self, Bytes key, u32 hashed) noexcept nogil:
        """Return the key's link, or else the free one that it would take."""
        cdef size_t at = hashed
        cdef Link* link
        while True:
            link = <Link*>self.links.data + (at & self.n_links - 1)
            if not link.ref or (
                link.hash == hashed
                and equal(key, key_of(entry_at(self.entries.arena.data, link.ref)))
            ):
                return link
            at += 1
