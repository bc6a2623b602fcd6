"""Gives keys what their record adds to them, and gathers those of many records into one batch."""

cimport cython

from ..core.base cimport Span, bytes_at, span_bytes, u8
from ..core.memory cimport contents, reserve
from ..core.table cimport Entry, Ref, entry_at
from ..runs.prefix cimport append_prefix
from ..scan.scanners cimport copy_short

from fastmr.errors import too_heavy

cdef enum:
    BATCH_BYTES = 1 << 16
    MAX_SEEN_BYTES = 1 << 16  # so that the table stays in the cache
    MAX_KEPT_INDEX = 1 << 20


@cython.final
cdef class Batcher:
    """Puts the group's prefix on each key, notes its weight, and drops it if its record repeats it.

    Keys that are to count once in a record must have been folded.
    """

    def __cinit__(self, *, bint is_grouped, bint is_weighted, bint once_per_record):
        self.is_grouped, self.is_weighted = is_grouped, is_weighted
        self.once_per_record, self.weight = once_per_record, 1
        self.prefix, self.text, self.seen = Buffer(), Buffer(), Table()

    def enter_group(self, bytes group):
        """Put the keys that follow in this group."""
        self.set_group(bytes_at(group, len(group)))

    cdef int set_group(self, Bytes group) except -1 nogil:
        self.prefix.size = 0
        return append_prefix(self.prefix, group)

    cdef bint take(self, Spans* keys) except -1 nogil:
        """Take as many of the record's keys as there is room for, and say if the batch is full."""
        cdef Bytes key, prefix = contents(self.prefix)
        cdef Spans given = keys[0]  # copies that the stores below cannot alias
        cdef u64 weight = self.weight, record = self.record
        cdef size_t i, start, n = self.batch.n, end = self.text.size
        cdef size_t n_taken = min(given.n, BATCH - n)
        cdef u8* text = reserve(self.text, BATCH_BYTES) - end
        if not weight:  # a count of 0 would mark a slot as free
            keys.n = 0
            return False
        for i in range(n_taken):
            key = span_bytes(given.text, given.items[i])
            start, end = end, end + prefix.size + key.size
            if end > BATCH_BYTES:
                self.text.size, n_taken = start, i + 1
                text = reserve(self.text, end - start) - start
            copy_short(copy_short(text + start, prefix), key)
            self.batch.keys[n + i] = Span(start, end)
            if end > BATCH_BYTES:
                break
        for i in range(n, n + n_taken):
            self.batch.weights[i], self.records[i] = weight, record
        self.batch.n, self.text.size = n + n_taken, end
        keys[0] = Spans(given.text, given.items + n_taken, given.n - n_taken)
        return self.batch.n == BATCH or end > BATCH_BYTES

    cdef bint empty_into(self, Tally tally) except -1 nogil:
        """Have the batch counted, and say whether it is time to spill."""
        cdef size_t i, n
        self.batch.text = self.text.data
        if self.once_per_record:
            self.drop_repeats()
        n, self.batch.n, self.text.size = self.batch.n, 0, 0
        cdef Spans keys = Spans(self.batch.text, &self.batch.keys[0], n)
        if not self.is_weighted:
            return tally.add(keys)
        for i in range(n):  # no count can overflow unless their sum does
            self.total_weight += self.batch.weights[i]
            if self.total_weight >> 63:
                with gil:
                    raise too_heavy()
        return tally.add_weighted(keys, self.batch.weights)

    cdef int drop_repeats(self) except -1 nogil:
        cdef Ref refs[BATCH]
        cdef size_t i, n_kept = 0
        cdef Entry* entry
        self.seen.look_up(Spans(self.batch.text, &self.batch.keys[0], self.batch.n), refs)
        cdef const u8* entries = self.seen.arena.data
        for i in range(self.batch.n):
            entry = entry_at(entries, refs[i])
            self.batch.keys[n_kept] = self.batch.keys[i]
            self.batch.weights[n_kept] = self.batch.weights[i]
            n_kept += entry.count != self.records[i]
            entry.count = self.records[i]
        self.batch.n = n_kept
        return 0

    cdef bint has_seen_many(self) noexcept nogil:
        return self.seen.arena.size > MAX_SEEN_BYTES

    cdef int forget_seen(self) except -1 nogil:
        """Forget all keys. The batch must be empty, and the next key must begin a record."""
        if self.seen.links.size > MAX_KEPT_INDEX:
            self.seen.drop_index()
        self.seen.forget()
        return self.seen.clear()
