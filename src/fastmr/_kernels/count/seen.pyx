"""Drops the keys that their record has had already."""

cimport cython

from ..core.base cimport Bytes, first_bytes, load64, span_bytes, u8
from ..core.memory cimport reserve
from ..core.simd cimport BATCH, take_batch
from ..core.table cimport Entry, Ref, entry_at

cdef enum:
    REPEATED, NEW, HOMELESS  # what a key's slot says of it

cdef enum:
    SLOT_KEY = 16  # bytes
    SLOT_BITS = 12
    MAX_OTHER_BYTES = 1 << 16  # so that the table stays in the cache
    MAX_KEPT_INDEX = 1 << 20

cdef struct Slot:
    u64 a  # the key
    u64 b
    u64 record  # the last that took the slot


@cython.final
cdef class Seen:
    """A set of one record's keys, which need not be emptied for the next.

    A short key has one slot, which the first to come keeps until the record ends. Long keys, and
    those that find their slot taken, go to a slower table that grows.
    """

    def __cinit__(self):
        self.slots, self.others, self.spans = Buffer(), Table(), Buffer()
        self.slots.reset_to_zeros(sizeof(Slot) << SLOT_BITS)

    cdef int next_record(self) except -1 nogil:
        self.record += 1
        if self.others.arena.size > MAX_OTHER_BYTES:
            if self.others.links.size > MAX_KEPT_INDEX:
                self.others.drop_index()
            self.others.forget()
            self.others.clear()
        return 0

    cdef int drop_repeats(self, Spans* keys) except -1 nogil:
        """Leave the keys that are new, in any order. They stay valid until the next call."""
        cdef Span homeless[BATCH]
        cdef Span* first = <Span*>reserve(self.spans, keys.n * sizeof(Span))
        cdef Span* end = first
        cdef u8 verdicts[BATCH]
        cdef Spans batch
        cdef size_t i, n_homeless
        while keys.n:
            batch, n_homeless = take_batch(keys), 0
            self.try_slots(batch, verdicts)
            for i in range(batch.n):
                end[0] = homeless[n_homeless] = batch.items[i]
                end, n_homeless = end + (verdicts[i] & NEW), n_homeless + verdicts[i] // HOMELESS
            if n_homeless:
                end = self.try_others(Spans(keys.text, &homeless[0], n_homeless), end)
        keys.items, keys.n = first, end - first
        return 0

    cdef void try_slots(self, Spans keys, u8* verdicts) noexcept nogil:
        """Judge each key. This takes no branch, and no address depends on what a slot holds."""
        cdef Slot* slots = <Slot*>self.slots.data
        cdef Slot* slot
        cdef Bytes key
        cdef const u8* mask
        cdef u64 a, b, is_short, is_new, record = self.record
        cdef size_t i
        for i in range(keys.n):
            key = span_bytes(keys.text, keys.items[i])
            is_short, mask = key.size <= SLOT_KEY, first_bytes(min(key.size, <size_t>SLOT_KEY))
            # UTF-8 has no byte 0xFF, so once the bytes are inverted, zeros show where a key ends.
            a, b = ~load64(key.data) & load64(mask), ~load64(key.data + 8) & load64(mask + 8)
            slot = slots + ((a + 3 * b) * <u64>0x9E3779B97F4A7C15 >> 64 - SLOT_BITS)
            is_new = is_short & (slot.record != record)
            a, b = a ^ slot.a, b ^ slot.b
            verdicts[i] = is_new + HOMELESS * (1 - (is_new | is_short & ((a | b) == 0)))
            slot.a, slot.b = slot.a ^ a & -is_new, slot.b ^ b & -is_new
            slot.record ^= (slot.record ^ record) & -is_new

    cdef Span* try_others(self, Spans keys, Span* kept) except NULL nogil:
        cdef Ref refs[BATCH]
        cdef Entry* entry
        cdef size_t i
        self.others.look_up(keys, refs)
        for i in range(keys.n):
            entry, kept[0] = entry_at(self.others.arena.data, refs[i]), keys.items[i]
            kept += entry.count != self.record
            entry.count = self.record
        return kept
