"""Counts the buckets that buckets.pyx dealt, one at a time."""

cimport cython

from ..core.base cimport Bytes, Span, Spans, prefetch, take_varint, u8, u64
from ..core.simd cimport BATCH
from ..core.table cimport (
    Entries, Entry, Ref, Table, add_entry, entry_at, first_ref, key_of, next_ref, sorting_size,
)
from ..runs.merge cimport Group, Merger

from heapq import heappop, heappush

cdef enum:
    MAX_BATCH_BYTES = 1 << 30  # spans have 32 bits


@cython.final
cdef class Recounter:
    """Counts buckets in `budget` bytes, and hands its entries to `spill` when it is full.

    A bucket has all the occurrences of its keys. So those that are seen fewer than `least` times,
    or that cannot be among the `top` commonest, are dropped here, and are never sorted.
    """

    cdef size_t budget
    cdef object spill
    cdef u64 least
    cdef size_t top  # 0 for all
    cdef list highest  # a heap of counts
    cdef Table table
    cdef bint is_whole  # whether all of the bucket has fitted in the table
    cdef Entries kept
    cdef readonly u64 n_dropped
    cdef readonly u64 total_dropped

    def __cinit__(self, size_t budget, spill, u64 least, size_t top):
        self.budget, self.spill, self.least, self.top = budget, spill, least, top
        self.highest, self.table, self.kept = [], Table(), Entries()

    def feed(self, Merger merger not None):
        cdef Group bucket
        cdef size_t i
        with nogil:
            while merger.next_group(&bucket):
                self.is_whole = True
                for i in range(bucket.n_payloads):
                    self.count(bucket.payloads[i])
                self.empty_table()

    def flush(self):
        """Spill what has been counted so far."""
        self.spill(self.kept)

    cdef int empty_table(self) except -1 nogil:
        cdef Ref ref = first_ref(self.table)
        cdef const Entry* entry
        for _ in range(self.table.n_entries):
            entry = entry_at(self.table.arena.data, ref)
            ref = next_ref(self.table, ref)
            if self.is_whole and entry.count < self.least:
                self.n_dropped += 1
                self.total_dropped += entry.count
                continue
            add_entry(self.kept, key_of(entry), entry.count)
            if self.top and self.is_whole and entry.count > self.least:
                self.rank(entry.count)
        self.table.forget()
        self.table.clear()
        if sorting_size(self.kept) > self.budget * 5 // 8:
            with gil:
                self.flush()
        return 0

    cdef int rank(self, u64 count) except -1 with gil:
        heappush(self.highest, count)
        if <size_t>len(self.highest) == self.top:
            self.least = heappop(self.highest)
        return 0

    cdef int count(self, Bytes payload) except -1 nogil:
        cdef const u8* at = payload.data
        cdef const u8* end = payload.data + payload.size
        cdef const u8* text
        cdef Span keys[BATCH]
        cdef u64 counts[BATCH]
        cdef Ref refs[BATCH]
        cdef size_t i, n, size
        while at < end:
            text, n = at, 0
            while at < end and n < BATCH and at - text < MAX_BATCH_BYTES:
                prefetch(at + 4096)
                size, counts[n] = take_varint(&at), take_varint(&at)
                keys[n] = Span(at - text, at - text + size)
                at += size
                n += 1
            self.table.look_up(Spans(text, &keys[0], n), refs)
            for i in range(n):
                entry_at(self.table.arena.data, refs[i]).count += counts[i]
            if self.table.needs(BATCH) > self.budget // 5:
                self.is_whole = False
                self.empty_table()
        return 0
