"""Joins the neighbouring tokens of a line."""

cimport cython

from ..core.base cimport Bytes, Span, Spans, copy_padded, has_any, span_bytes, u8, u32
from ..core.memory cimport Buffer, reserve
from ..core.simd cimport BATCH
from ..core.table cimport Entry, Ref, Table, entry_at
from .filters cimport KeyFilter
from .scanners cimport LineScanner, Scanner

cdef enum:
    UNSEEN, DROP, KEEP
    MAX_VERDICTS = 1 << 22  # bytes


@cython.final
cdef class Ngrams(LineScanner):
    """Each `n` neighbours among the tokens that pass the filter, with one space between them."""

    cdef Scanner tokens
    cdef bint goes_by_line
    cdef size_t n
    cdef KeyFilter key_filter
    cdef Table verdicts  # of the filter, in place of counts
    cdef Buffer kept
    cdef Buffer starts

    def __init__(self, Scanner tokens not None, size_t n, KeyFilter key_filter=None):
        self.tokens, self.n, self.key_filter = tokens, n, key_filter
        self.goes_by_line = isinstance(tokens, LineScanner)
        self.verdicts = Table()
        self.kept, self.starts = Buffer(), Buffer()

    cdef int scan(self, Bytes text, Spans* found) except -1 nogil:
        if self.goes_by_line:
            return LineScanner.scan(self, text, found)
        # What lies between two tokens tells whether a line does, so all can be found at once.
        self.spans.size = self.keys.size = 0
        self.join(text)
        found[0] = Spans(self.keys.data, <Span*>self.spans.data, self.spans.size // sizeof(Span))
        return 0

    cdef int scan_line(self, Bytes line) except -1 nogil:
        return self.join(Bytes(line.data, line.size + 1))  # so that "" is still a line

    cdef int join(self, Bytes text) except -1 nogil:
        """Write the tokens out once, so that the n-grams are overlapping slices."""
        cdef Spans found
        self.tokens.scan(text, &found)
        if self.key_filter is not None:
            self.sift(&found)
        if found.n < self.n:
            return 0

        cdef Spans tokens = found  # copies that the stores below cannot alias
        cdef size_t n = self.n, at = self.keys.size
        cdef bint has_lines = not self.goes_by_line
        reserve(self.keys, tokens.items[tokens.n - 1].end - tokens.items[0].start + tokens.n)
        cdef u8* keys = self.keys.data
        cdef u32* starts = <u32*>reserve(self.starts, (tokens.n + n) * sizeof(u32))
        cdef Span* ngram = <Span*>reserve(self.spans, tokens.n * sizeof(Span))
        cdef Span token, gap = Span(0, 0)
        cdef size_t i, n_in_line = 0
        for i in range(tokens.n):
            token = tokens.items[i]
            gap.end = token.start
            n_in_line *= not (has_lines and has_any(span_bytes(tokens.text, gap), b"\n\r", 2))
            n_in_line += 1
            gap.start = token.end
            starts[i + n - 1] = at
            at = copy_padded(keys + at, span_bytes(tokens.text, token)) - keys
            ngram.start, ngram.end = starts[i], at
            ngram += n_in_line >= n
            keys[at] = b" "
            at += 1
        self.keys.size, self.spans.size = at, <u8*>ngram - self.spans.data
        return 0

    cdef int sift(self, Spans* tokens) except -1 nogil:
        cdef Span* kept = <Span*>reserve(self.kept, tokens.n * sizeof(Span))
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
                verdict.count = KEEP if self.key_filter.passes(&token) else DROP
            kept[n_kept] = tokens.items[i]
            n_kept += verdict.count == KEEP
        tokens[0] = Spans(tokens.text, kept, n_kept)
        return 0
