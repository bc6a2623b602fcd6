"""Joins the neighbouring tokens of a record."""

cimport cython
from libc.string cimport memmove

from ..core.base cimport Bytes, Span, Spans, bytes_at, span_bytes, u8, u32
from ..core.memory cimport Buffer, reserve
from ..core.simd cimport ByteSet, byte_set
from ..records.cells cimport append_u32
from .refiner cimport Refiner
from .scanners cimport LineScanner, Scanner, copy_short, reserve_positions

cdef ByteSet LINE_ENDS = byte_set(b"\n\r")
cdef u32 NO_END = 0xFFFFFFFF


@cython.final
cdef class Ngrams(LineScanner):
    """Joins each `least` to `most` neighbours among the refined tokens, with spaces between them.

    The tokens of a window are written to `keys` once, so the n-grams are overlapping spans of it.
    They are handed on one length at a time.
    """

    cdef Scanner tokens
    cdef Refiner refiner
    cdef bint goes_by_line
    cdef size_t least
    cdef size_t most
    cdef Buffer starts  # of each token in `keys`, and past its size, where the next would start
    cdef Buffer record_ends  # for each record, the number of tokens up to its end
    cdef size_t n_carried  # the first tokens, if the last window of a long line had them too
    cdef size_t length  # of the n-grams that are due next
    cdef size_t longest  # that this window has
    cdef Span whole  # all of the record whose tokens are being found

    def __init__(self, Scanner tokens not None, Refiner refiner, *, size_t least, size_t most):
        self.tokens, self.refiner, self.least, self.most = tokens, refiner, least, most
        self.goes_by_line = isinstance(tokens, LineScanner)
        self.starts, self.record_ends, self.length = Buffer(), Buffer(), least

    cdef int next_keys(self, Spans* found) except -1 nogil:
        while self.length > self.longest:
            self.length, self.longest = self.least, 0
            if not LineScanner.next_keys(self, found):
                return False
        self.find_ngrams(self.length, found)
        self.length += 1
        return True

    cdef int find_ngrams(self, size_t length, Spans* found) except -1 nogil:
        cdef const u32* starts = <const u32*>self.starts.data
        cdef const u32* ends = <const u32*>self.record_ends.data
        cdef Span* spans = <Span*>reserve(self.spans, self.n_tokens() * sizeof(Span))
        cdef size_t record, i, n = 0, first = max(self.n_carried + 1, length) - length
        for record in range(self.record_ends.size // sizeof(u32)):
            for i in range(first + length, <size_t>ends[record] + 1):
                spans[n] = Span(starts[i - length], starts[i] - 1)
                n += 1
            first = ends[record]
        found[0] = Spans(self.keys.data, spans, n)
        return 0

    cdef inline size_t n_tokens(self) noexcept nogil:
        return self.starts.size // sizeof(u32)

    cdef int scan(self, Bytes text, Spans* found) except -1 nogil:
        self.keys.size = self.starts.size = self.record_ends.size = self.n_carried = 0
        if self.goes_by_line or self.has_records:
            return LineScanner.scan(self, text, found)
        # No token holds a line end, so all lines can be scanned at once.
        cdef Spans tokens
        self.tokens.scan(text, &tokens)
        cdef u32* ends = reserve_positions(self.line_ends, text)
        ends[self.loops.members(bytes_at(tokens.text, text.size), &LINE_ENDS, ends)] = NO_END
        return self.join(tokens, ends)

    cdef int scan_line(self, Bytes line) except -1 nogil:
        cdef Spans tokens
        if self.goes_by_line:
            self.start_tokens(line)
            self.tokens.next_keys(&tokens)
        else:
            self.tokens.scan(line, &tokens)
        return self.join(tokens, &NO_END)

    cdef inline int start_tokens(self, Bytes line) except -1 nogil:
        if self.has_records:
            self.whole = Span(0, line.size)
            return self.tokens.start_records(Spans(line.data, &self.whole, 1))
        line.size += not line.size  # an empty line is a line only with its ending, which it has
        return self.tokens.start(line)

    cdef int start_long_line(self) except -1 nogil:
        self.starts.size = 0
        return self.start_tokens(self.long_line)

    cdef int continue_long_line(self) except -1 nogil:
        cdef Spans tokens
        if self.least > self.long_line.size or not self.tokens.next_keys(&tokens):
            return False
        self.carry_last_tokens()
        self.join(tokens, &NO_END)
        return True

    cdef void carry_last_tokens(self) noexcept nogil:
        """Keep only the tokens that the next n-gram of a long line can begin with."""
        self.n_carried = min(self.n_tokens(), self.most - 1)
        self.record_ends.size = 0
        cdef u32* starts = <u32*>self.starts.data
        cdef size_t i, first = self.n_tokens() - self.n_carried
        self.starts.size = self.n_carried * sizeof(u32)
        if not self.n_carried:
            return
        cdef u32 offset = starts[first]
        for i in range(self.n_carried + 1 if first else 0):
            starts[i] = starts[first + i] - offset
        self.keys.size = starts[self.n_carried]
        memmove(self.keys.data, self.keys.data + offset, self.keys.size)

    cdef int join(self, Spans found, const u32* line_end) except -1 nogil:
        """Write tokens to `keys`, and end a record at each of the line ends that lie among them."""
        if not found.n:
            return 0
        cdef const u32* origins = &found.items[0].start  # where they start among the line ends
        cdef size_t stride = 2
        cdef size_t n_bytes = found.items[found.n - 1].end - found.items[0].start
        if self.refiner is not None:
            self.refiner.apply(&found)
            origins, stride, n_bytes = <u32*>self.refiner.origins.data, 1, self.refiner.text.size
        cdef Spans tokens = found  # a copy that the stores below cannot alias
        cdef size_t first, i = 0, at = self.keys.size, n_before = self.n_tokens()
        cdef u8* keys = reserve(self.keys, n_bytes + tokens.n) - at
        cdef u32* starts = <u32*>reserve(self.starts, (tokens.n + 1) * sizeof(u32))
        cdef u32 limit
        while i < tokens.n:
            first, limit, line_end = i, line_end[0], line_end + 1
            while i < tokens.n and origins[i * stride] < limit:
                starts[i] = at
                at = copy_short(keys + at, span_bytes(tokens.text, tokens.items[i])) - keys
                keys[at] = b" "
                at, i = at + 1, i + 1
            append_u32(self.record_ends, n_before + i)
            self.longest = max(self.longest, min(i - first + self.n_carried, self.most))
        starts[tokens.n] = self.keys.size = at
        self.starts.size += tokens.n * sizeof(u32)
        return 0
