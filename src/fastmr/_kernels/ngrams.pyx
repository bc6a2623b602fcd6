"""Joins the neighbouring tokens of a line."""

cimport cython

from .base cimport Bytes, Span, Spans, copy_padded, span_bytes, u8
from .entries cimport Entry, Ref, entry_at
from .memory cimport Buffer, room
from .scan cimport LineScanner, Scanner
from .sieve cimport Sieve
from .simd cimport BATCH
from .table cimport Table

cdef enum:
    UNSEEN, DROP, KEEP
    MAX_VERDICTS = 1 << 22  # bytes


@cython.final
cdef class Ngrams(LineScanner):
    """Each `n` neighbours among the tokens that pass the sieve, with one space between them."""

    cdef Scanner tokens
    cdef size_t n
    cdef Sieve sieve
    cdef Table verdicts  # of the sieve, in place of counts
    cdef Buffer kept

    def __init__(self, Scanner tokens not None, size_t n, Sieve sieve=None):
        self.tokens, self.n, self.sieve = tokens, n, sieve
        self.verdicts = Table()
        self.kept = Buffer()

    cdef int scan_line(self, Bytes line) except -1 nogil:
        cdef Spans tokens
        self.tokens.scan(Bytes(line.data, line.size + 1), &tokens)  # so that "" is still a line
        if self.sieve is not None:
            self.sift(&tokens)
        if tokens.n < self.n:
            return 0

        # Write the tokens out once, so that the n-grams are overlapping slices.
        cdef size_t i, size = tokens.items[tokens.n - 1].end - tokens.items[0].start + tokens.n
        cdef Span* spans = <Span*>room(self.spans, tokens.n * sizeof(Span))
        cdef u8* at = room(self.keys, size)
        cdef const u8* keys = self.keys.data
        for i in range(tokens.n):
            spans[i].start = at - keys
            at = copy_padded(at, span_bytes(tokens.text, tokens.items[i]))
            spans[i].end = at - keys
            at[0] = b" "
            at += 1
        for i in range(tokens.n - self.n + 1):
            spans[i].end = spans[i + self.n - 1].end
        self.keys.size = at - keys
        self.spans.size += (tokens.n - self.n + 1) * sizeof(Span)
        return 0

    cdef int sift(self, Spans* tokens) except -1 nogil:
        cdef Span* kept = <Span*>room(self.kept, tokens.n * sizeof(Span))
        cdef Ref refs[BATCH]
        cdef size_t i, n_kept = 0
        cdef Entry* verdict
        cdef Bytes token
        for i in range(tokens.n):
            if i % BATCH == 0:
                if self.verdicts.arena.size > MAX_VERDICTS:
                    self.verdicts.drop_index()
                    self.verdicts.clear()
                self.verdicts.look_up(
                    Spans(tokens.text, tokens.items + i, min(tokens.n - i, <size_t>BATCH)), refs
                )
            verdict = entry_at(self.verdicts.arena.data, refs[i % BATCH])
            if verdict.count == UNSEEN:
                token = span_bytes(tokens.text, tokens.items[i])
                verdict.count = KEEP if self.sieve.passes(&token) else DROP
            kept[n_kept] = tokens.items[i]
            n_kept += verdict.count == KEEP
        tokens[0] = Spans(tokens.text, kept, n_kept)
        return 0
