cimport cython

from ..core.base cimport Bytes, Span, Spans, u8, u32
from ..core.memory cimport Buffer, reserve
from ..core.simd cimport Loops
from .cuts cimport Cuts


cdef enum:
    WINDOW = 1 << 15  # bytes of text whose keys are held at once


cdef class Scanner:
    cdef readonly Cuts cuts
    cdef Loops loops
    cdef Buffer spans
    cdef Buffer keys  # the text of keys that are not slices of the input
    cdef Bytes rest  # of the slice, still to be scanned

    cdef int start(self, Bytes text) except -1 nogil
    cdef int next_keys(self, Spans* found) except -1 nogil
    cdef int scan(self, Bytes text, Spans* found) except -1 nogil


cdef class LineScanner(Scanner):
    cdef Buffer line_ends
    cdef Buffer needle
    cdef bint may_skip  # whether lines that lack the needle can be passed over
    cdef bint slices  # whether spans point into the input, rather than into `keys`
    cdef const u8* text

    cdef int scan_line(self, Bytes line) except -1 nogil
    cdef int scan_all(self, Bytes text) except -1 nogil
    cdef int scan_candidates(self, Bytes text) except -1 nogil


@cython.final
cdef class Lines(LineScanner):
    cdef Spans split(self, block) except *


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
