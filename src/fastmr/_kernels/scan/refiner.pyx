"""Folds and filters tokens as they are found: before n-grams form, or keys are told apart."""

cimport cython

from ..core.base cimport bytes_at, span_bytes, u8, u64
from ..core.memory cimport append, append_padded, reserve
from ..core.simd cimport BATCH
from ..core.table cimport Ref, entry_at, key_of
from .scanners cimport extent
from .unicode cimport is_ascii

cdef enum:
    UNSEEN, DROPPED  # neither is a span, since the answers start after them
    MAX_VERDICT_BYTES = 1 << 21


@cython.final
cdef class Refiner(Step):
    """Applies a filter to tokens that are in the order of their text.

    ASCII is folded all at once, in a copy of the text. About any other token, and about all if it
    may drop some, the filter is asked once, and its answer is remembered.
    """

    def __cinit__(self, KeyFilter key_filter not None):
        self.key_filter, self.verdicts, self.answers = key_filter, Table(), Buffer(b"..")
        self.text, self.spans, self.origins = Buffer(), Buffer(), Buffer()

    cdef int apply(self, Spans* found) except -1 nogil:
        cdef Spans tokens = found[0]
        cdef Span* keys = <Span*>reserve(self.spans, tokens.n * sizeof(Span))
        cdef u32* origins = <u32*>reserve(self.origins, tokens.n * sizeof(u32))
        cdef bint asks_all = self.key_filter.may_drop, is_all_ascii = self.copy(extent(tokens))
        cdef u32 offset = tokens.items[0].start
        cdef Span asked[BATCH]
        cdef u32 numbers[BATCH]
        cdef size_t i, n_asked = 0, n_kept = 0
        for i in range(tokens.n):
            keys[i] = Span(tokens.items[i].start - offset, tokens.items[i].end - offset)
            origins[i] = tokens.items[i].start
        for i in range(tokens.n if asks_all or not is_all_ascii else 0):
            asked[n_asked], numbers[n_asked] = tokens.items[i], i
            n_asked += asks_all or not is_ascii(span_bytes(tokens.text, tokens.items[i]))
            if n_asked == BATCH or i == tokens.n - 1:
                self.ask(Spans(tokens.text, &asked[0], n_asked), numbers, keys)
                n_asked = 0
        for i in range(tokens.n if asks_all else 0):
            keys[n_kept], origins[n_kept] = keys[i], origins[i]
            n_kept += keys[i].start <= keys[i].end
        found[0] = Spans(self.text.data, keys, n_kept if asks_all else tokens.n)
        return 0

    cdef bint copy(self, Bytes text) except -1 nogil:
        """Make `text` a copy with its ASCII folded, and say whether it has nothing else."""
        self.text.size = 0
        cdef u8* copy = reserve(self.text, text.size)
        cdef u8 byte, seen = 0, case_bit = 0x20 * self.key_filter.lower
        cdef size_t i
        for i in range(text.size):
            byte = text.data[i]
            copy[i] = byte | (case_bit if <u8>(byte - 65) < 26 else 0)
            seen |= byte
        self.text.size = text.size
        return seen < 0x80

    cdef int ask(self, Spans tokens, const u32* numbers, Span* keys) except -1 nogil:
        """Set the keys that have these numbers. One that is dropped ends before it starts."""
        cdef Ref refs[BATCH]
        cdef Entry* verdict
        cdef size_t i, start
        if self.verdicts.arena.size > MAX_VERDICT_BYTES:
            self.verdicts.forget()
            self.verdicts.rewind()
            self.answers.size = DROPPED + 1
        self.verdicts.look_up(tokens, refs)
        for i in range(tokens.n):
            verdict = entry_at(self.verdicts.arena.data, refs[i])
            if verdict.count == UNSEEN:
                self.judge(verdict)
            start = self.text.size
            append_padded(
                self.text, bytes_at(self.answers.data + <u32>verdict.count, verdict.count >> 32)
            )
            keys[numbers[i]] = Span(start + (verdict.count == DROPPED), self.text.size)
        return 0

    cdef int judge(self, Entry* verdict) except -1 nogil:
        cdef Bytes key = key_of(verdict)
        verdict.count = DROPPED
        if self.key_filter.passes(&key):
            verdict.count = <u64>key.size << 32 | self.answers.size
            append(self.answers, key)
        return 0
