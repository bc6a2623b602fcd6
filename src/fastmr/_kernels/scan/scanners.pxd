cimport cython
from libc.string cimport memcpy

from ..core.base cimport Bytes, Span, Spans, copy_padded, u8, u32
from ..core.memory cimport Buffer, reserve
from ..core.simd cimport Loops
from .cuts cimport Cuts


cdef enum:
    WINDOW = 1 << 15  # bytes of text whose keys are held at once


cdef class Scanner:
    cdef readonly Cuts cuts
    cdef Loops loops
    cdef Buffer spans
    cdef Buffer keys  # the text of keys that do not stand in the input as they are
    cdef Bytes rest  # the part of the slice that is still to be scanned

    cdef int start(self, Bytes text) except -1 nogil
    cdef int start_records(self, Spans records) except -1 nogil
    cdef int next_keys(self, Spans* found) except -1 nogil
    cdef size_t window_size(self) noexcept nogil
    cdef int scan(self, Bytes text, Spans* found) except -1 nogil


cdef class LineScanner(Scanner):
    cdef Buffer line_ends
    cdef Buffer needle
    cdef bint may_skip  # whether lines that lack the needle can be passed over
    cdef bint keys_are_in_text  # whether spans point into `text`, rather than into `keys`
    cdef const u8* text
    cdef Bytes long_line  # empty, unless one is being scanned
    cdef bint has_records  # whether its lines are records, which may hold line breaks
    cdef Spans records  # those still to be scanned
    cdef Spans window  # those that `scan` has been given
    cdef const u8* record_start  # of the one that it has come to, for errors

    cdef int scan_line(self, Bytes line) except -1 nogil
    cdef int start_long_line(self) except -1 nogil
    cdef int continue_long_line(self) except -1 nogil
    cdef bint next_window(self, Bytes* text) noexcept nogil
    cdef int take_long_line(self) except -1 nogil
    cdef int scan_records(self) except -1 nogil
    cdef int scan_all(self, Bytes text) except -1 nogil
    cdef int scan_candidates(self, Bytes text) except -1 nogil
    cdef Spans found_keys(self) noexcept nogil


@cython.final
cdef class Lines(LineScanner):
    cdef Spans split(self, block) except *


cdef inline Bytes take(Bytes* text, size_t size) noexcept nogil:
    """Remove the first `size` bytes from a text, and return them."""
    text[0] = Bytes(text.data + size, text.size - size)
    return Bytes(text.data - size, size)


cdef inline Spans take_records(Spans* records, size_t size) noexcept nogil:
    """Remove the first records that fit in `size` bytes, or else just the first; return them."""
    cdef Spans taken = Spans(records.text, records.items, 1)
    while taken.n < records.n and taken.items[taken.n].end - taken.items[0].start <= size:
        taken.n += 1
    records[0] = Spans(records.text, records.items + taken.n, records.n - taken.n)
    return taken


cdef inline Bytes extent(Spans records) noexcept nogil:
    """Return the text from the start of the first record to the end of the last."""
    cdef size_t start = records.items[0].start
    return Bytes(records.text + start, records.items[records.n - 1].end - start)


cdef inline u8* copy_short(u8* out, Bytes source) noexcept nogil:
    """Do as `copy_padded` does, more quickly for what is seldom longer than a word of text."""
    memcpy(out, source.data, 16)
    if source.size > 16:
        copy_padded(out, source)
    return out + source.size


cdef inline int add_span(Scanner scanner, size_t start, size_t end) except -1 nogil:
    (<Span*>reserve(scanner.spans, sizeof(Span)))[0] = Span(start, end)
    scanner.spans.size += sizeof(Span)
    return 0


cdef inline Span* reserve_tokens(Buffer spans, Bytes text) except NULL nogil:
    return <Span*>reserve(spans, (text.size // 2 + 1) * sizeof(Span))


cdef inline u32* reserve_positions(Buffer positions, Bytes text) except NULL nogil:
    return <u32*>reserve(positions, text.size * sizeof(u32))


cdef class Callback(LineScanner):
    cdef object tokenize
    cdef str record  # the long line
    cdef object pending  # an iterator of its remaining tokens

    cdef object tokens_of(self, str record)
    cdef Py_ssize_t add_tokens(self, tokens, str record) except -1
