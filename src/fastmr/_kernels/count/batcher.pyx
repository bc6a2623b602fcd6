"""Gives keys what their record adds to them, and gathers those of many records into one batch."""

cimport cython

from ..core.base cimport Span, bytes_at, span_bytes, u8
from ..core.memory cimport contents, reserve
from ..core.simd cimport BATCH
from ..records.labels cimport label_of, weight_in
from ..runs.prefix cimport append_prefix
from ..scan.scanners cimport copy_short

from fastmr.errors import too_heavy

cdef enum:
    BATCH_BYTES = 1 << 16


@cython.final
cdef class Batcher:
    """Puts the group's prefix on each key, and notes its weight.

    Keys that are to count once in a record must have been folded.
    """

    def __cinit__(self, *, bint is_grouped, bint is_weighted, bint once_per_record):
        self.is_grouped, self.is_weighted = is_grouped, is_weighted
        self.prefix, self.text, self.weight = Buffer(), Buffer(), 1
        self.seen = Seen() if once_per_record else None
        reserve(self.text, BATCH_BYTES)

    def enter_group(self, bytes group):
        """Put the keys that follow in this group."""
        self.set_group(bytes_at(group, len(group)))

    cdef int enter_record(self, size_t number, Labels groups, Labels weights) except -1 nogil:
        """Take the keys that follow as those of this record, among some that may have labels."""
        if self.seen is not None:
            self.seen.next_record()
        if groups is not None:
            self.set_group(label_of(groups, number))
        if weights is not None:
            self.weight = weight_in(label_of(weights, number))
        return 0

    cdef int set_group(self, Bytes group) except -1 nogil:
        self.prefix.size = 0
        return append_prefix(self.prefix, group)

    cdef bint take(self, Spans* keys) except -1 nogil:
        """Take as many of the record's keys as there is room for, and say if the batch is full."""
        cdef Bytes key, prefix = contents(self.prefix)
        cdef const u8* source = keys.text  # copies that the stores below cannot alias
        cdef const Span* spans = keys.items
        cdef size_t i, n = self.batch.n, start, end = self.text.size
        cdef size_t n_taken = min(keys.n, BATCH - n)
        cdef u8* text = self.text.data
        if not self.weight:  # a count of 0 would mark a slot as free
            keys.n = 0
            return False
        for i in range(n_taken):
            key = span_bytes(source, spans[i])
            start, end = end, end + prefix.size + key.size
            if end > BATCH_BYTES:
                self.text.size, n_taken = start, i + 1
                text = reserve(self.text, end - start) - start
            copy_short(copy_short(text + start, prefix), key)
            self.batch.keys[n + i] = Span(start, end)
            if end > BATCH_BYTES:
                break
        for i in range(n_taken if self.is_weighted else 0):
            self.batch.weights[n + i] = self.weight
        self.batch.n, self.text.size = n + n_taken, end
        keys.items, keys.n = spans + n_taken, keys.n - n_taken
        return self.batch.n == BATCH or end > BATCH_BYTES

    cdef bint empty_into(self, Tally tally) except -1 nogil:
        """Have the batch counted, and say whether it is time to spill."""
        cdef Spans keys = Spans(self.text.data, &self.batch.keys[0], self.batch.n)
        cdef size_t i
        self.batch.n = self.text.size = 0
        if not self.is_weighted:
            return tally.add(keys)
        for i in range(keys.n):  # no count can overflow unless their sum does
            self.total_weight += self.batch.weights[i]
            if self.total_weight >> 63:
                with gil:
                    raise too_heavy()
        return tally.add_weighted(keys, self.batch.weights)
