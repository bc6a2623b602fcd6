"""Drops the keys that their record has had already."""

cimport cython

from ..core.base cimport Bytes, first_bytes, load64, span_bytes, u8
from ..core.memory cimport reserve
from ..core.simd cimport BATCH, take_batch
from ..core.table cimport Entry, Ref, entry_at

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
        cdef Span* first = <Span*>reserve(self.spans, keys.n * sizeof(Span))
        cdef Span* end = first
        while keys.n:
            end = self.try_slots(take_batch(keys), end)
        keys.items, keys.n = first, end - first
        return 0

    cdef Span* try_slots(self, Spans keys, Span* kept) except NULL nogil:
        """Write the new keys of a batch, and return their end. Only a homeless one branches."""
        cdef Span homeless[BATCH]
        cdef Slot* slots = <Slot*>self.slots.data
        cdef Slot* slot
        cdef Bytes key
        cdef const u8* mask
        cdef u64 a, b, is_new, record = self.record
        cdef size_t i, n_homeless = 0
        for i in range(keys.n):
            key = span_bytes(keys.text, keys.items[i])
            if key.size <= SLOT_KEY:
                # UTF-8 has no byte 0xFF, so once the bytes are inverted, zeros show their end.
                mask = first_bytes(key.size)
                a, b = ~load64(key.data) & load64(mask), ~load64(key.data + 8) & load64(mask + 8)
                slot = slots + ((a + 3 * b) * <u64>0x9E3779B97F4A7C15 >> 64 - SLOT_BITS)
                is_new = slot.record != record
                if not (a ^ slot.a | b ^ slot.b) & is_new - 1:
                    slot.a, slot.b, slot.record, kept[0] = a, b, record, keys.items[i]
                    kept += is_new
                    continue
            homeless[n_homeless] = keys.items[i]
            n_homeless += 1
        if n_homeless:
            return self.try_others(Spans(keys.text, &homeless[0], n_homeless), kept)
        return kept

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
