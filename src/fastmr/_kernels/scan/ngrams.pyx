"""Joins the neighbouring tokens of a record."""

cimport cython
from libc.string cimport memmove

from ..core.base cimport Bytes, Span, Spans, copy_padded, has_any, span_bytes, u8, u32
from ..core.memory cimport Buffer, reserve
from ..core.simd cimport BATCH
from ..core.table cimport Entry, Ref, Table, entry_at
from .filters cimport KeyFilter
from .scanners cimport LineScanner, Scanner

cdef enum:
    UNSEEN, DROP, KEEP
    MAX_VERDICT_BYTES = 1 << 22


@cython.final
cdef class Ngrams(LineScanner):
    """Joins each `n` neighbours among the tokens that pass the filter, with a space between them.

    The tokens are written to `keys` once, so the n-grams are overlapping spans of it.
    """

    cdef Scanner tokens
    cdef bint goes_by_line
    cdef size_t n
    cdef KeyFilter key_filter
    cdef Table verdicts  # what the filter said of each token, stored in place of its count
    cdef Buffer kept
    cdef Buffer starts  # in `keys`: of the n - 1 tokens before a window, and then of its own
    cdef size_t n_carried  # the tokens of a long line that its next n-gram begins with
    cdef Span carried  # where they are in `keys`
    cdef Span whole  # all of the record whose tokens are being found

    def __init__(self, Scanner tokens not None, *, size_t n, KeyFilter key_filter):
        self.tokens, self.n, self.key_filter = tokens, n, key_filter
        self.goes_by_line = isinstance(tokens, LineScanner)
        self.verdicts = Table()
        self.kept, self.starts = Buffer(), Buffer()

    cdef int scan(self, Bytes text, Spans* found) except -1 nogil:
        if self.goes_by_line or self.has_records:
            return LineScanner.scan(self, text, found)
        # `join` sees the line ends between the tokens, so all lines can be scanned at once.
        self.spans.size = self.keys.size = 0
        self.scan_line(text)
        found[0] = self.found_keys()
        return 0

    cdef int scan_line(self, Bytes line) except -1 nogil:
        cdef Spans tokens
        if self.goes_by_line:
            self.start_tokens(line)
            self.tokens.next_keys(&tokens)
        else:
            self.tokens.scan(line, &tokens)
        self.apply_filter(&tokens)
        return self.join(tokens) if tokens.n >= self.n else 0

    cdef inline int start_tokens(self, Bytes line) except -1 nogil:
        if self.has_records:
            self.whole = Span(0, line.size)
            return self.tokens.start_records(Spans(line.data, &self.whole, 1))
        line.size += not line.size  # an empty line is a line only with its ending, which it has
        return self.tokens.start(line)

    cdef int start_long_line(self) except -1 nogil:
        self.carried = Span(0, 0)
        return self.start_tokens(self.long_line)

    cdef int continue_long_line(self) except -1 nogil:
        cdef Spans tokens
        if self.n > self.long_line.size or not self.tokens.next_keys(&tokens):
            self.n_carried = 0
            return False
        self.apply_filter(&tokens)
        if tokens.n:
            self.keys.size = self.carried.end - self.carried.start
            if self.n_carried:
                memmove(self.keys.data, self.keys.data + self.carried.start, self.keys.size)
            self.join(tokens)
            self.carry_last_of(tokens.n)
        return True

    cdef void carry_last_of(self, size_t n_joined) noexcept nogil:
        """Note the last n - 1 tokens, and where each will start once they lead `keys`."""
        cdef u32* starts = <u32*>self.starts.data
        self.n_carried = min(self.n_carried + n_joined, self.n - 1)
        cdef size_t i, first = self.n - 1 - self.n_carried
        self.carried = Span(starts[n_joined + first], self.keys.size)
        for i in range(first, self.n - 1):
            starts[i] = starts[n_joined + i] - self.carried.start

    cdef int join(self, Spans found) except -1 nogil:
        """Add the n-grams that end at these tokens, of which there is at least one."""
        cdef Spans tokens = found  # copies that the stores below cannot alias
        cdef size_t n = self.n, at = self.keys.size
        cdef bint has_lines = not (self.goes_by_line or self.has_records)
        reserve(self.keys, tokens.items[tokens.n - 1].end - tokens.items[0].start + tokens.n)
        cdef u8* keys = self.keys.data
        cdef u32* starts = <u32*>reserve(self.starts, (tokens.n + n) * sizeof(u32))
        cdef Span* ngram = <Span*>reserve(self.spans, tokens.n * sizeof(Span))
        cdef Span token, gap = Span(0, 0)
        cdef size_t i, n_in_line = self.n_carried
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

    cdef inline int apply_filter(self, Spans* tokens) except -1 nogil:
        """Leave only the tokens that pass. The filter is asked once about each distinct one."""
        if self.key_filter is None:
            return 0
        cdef Span* kept = <Span*>reserve(self.kept, tokens.n * sizeof(Span))
        cdef Ref refs[BATCH]
        cdef size_t i, n_kept = 0
        cdef Entry* verdict
        cdef Bytes token
        for i in range(tokens.n):
            if i % BATCH == 0:
                if self.verdicts.arena.size > MAX_VERDICT_BYTES:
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
