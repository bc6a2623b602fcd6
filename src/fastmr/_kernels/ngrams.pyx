"""Joins the neighbouring tokens of a line."""

cimport cython

from .base cimport Bytes, Span, Spans, copy_padded, span_bytes, u8, u32
from .entries cimport Entry, Ref, entry_at
from .memory cimport Buffer, room
from .scan cimport LINE_ENDS, LineScanner, Scanner, room_for_runs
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
    cdef bint goes_by_line
    cdef size_t n
    cdef Sieve sieve
    cdef Table verdicts  # of the sieve, in place of counts
    cdef Buffer kept

    def __init__(self, Scanner tokens not None, size_t n, Sieve sieve=None):
        self.tokens, self.n, self.sieve = tokens, n, sieve
        self.goes_by_line = isinstance(tokens, LineScanner)
        self.verdicts = Table()
        self.kept = Buffer()

    cdef int scan(self, Bytes text, Spans* found) except -1 nogil:
        if self.goes_by_line:
            return LineScanner.scan(self, text, found)
        # The tokens' own places tell which line they are in, so all can be found at once.
        cdef Span* lines = room_for_runs(self.line_ends, text)
        self.loops.runs(text, LINE_ENDS, False, lines)
        self.spans.size = self.keys.size = 0
        self.join(text, lines)
        found[0] = Spans(self.keys.data, <Span*>self.spans.data, self.spans.size // sizeof(Span))
        return 0

    cdef int scan_line(self, Bytes line) except -1 nogil:
        cdef Span endless = Span(0, <u32>-1)
        return self.join(Bytes(line.data, line.size + 1), &endless)  # so that "" is still a line

    cdef int join(self, Bytes text, const Span* lines) except -1 nogil:
        cdef Spans tokens
        self.tokens.scan(text, &tokens)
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
        self.keys.size = at - keys

        cdef size_t n_kept = 0, last = self.n - 1
        for i in range(tokens.n - last):
            lines += lines.end < tokens.items[i].start  # with no branch, as a rule
            while lines.end < tokens.items[i].start:
                lines += 1
            spans[n_kept] = Span(spans[i].start, spans[i + last].end)
            n_kept += tokens.items[i + last].start <= lines.end
        self.spans.size += n_kept * sizeof(Span)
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
