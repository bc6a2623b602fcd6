"""Finds the matches of the commonest patterns, streaks of one class, a vector at a time."""

cimport cython
from libc.string cimport memset

from ..core.base cimport Bytes, Span, Spans, bytes_at, equal, span_bytes, u8, u32
from ..core.memory cimport Buffer, append, contents
from ..core.simd cimport ByteSet, Loops, byte_set, has_byte, load_loops
from ..core.utf8 cimport take_code_point, width_at
from .cuts cimport Cuts
from .scanners cimport WINDOW, LineScanner, Scanner, add_span, reserve_positions, reserve_tokens

cdef enum:
    UNKNOWN, OUTSIDE, INSIDE

cdef ByteSet NO_BYTES = byte_set(b"")


@cython.final
cdef class Class:
    """The characters that `test` matches."""

    cdef object test
    cdef bytes outside  # those of ASCII
    cdef Buffer verdicts  # on each code point
    cdef Buffer positions
    cdef Buffer copy
    cdef Loops loops

    def __cinit__(self, test):
        self.test, self.loops = test, load_loops()
        self.outside = bytes([byte for byte in range(128) if not test.match(chr(byte))])
        self.verdicts, self.positions, self.copy = Buffer(), Buffer(), Buffer()
        self.verdicts.reset_to_zeros(0x110000)

    cdef const u8* blanked(self, Bytes text) except NULL nogil:
        """Return the text, or a copy, with spaces for what is outside both ASCII and the class."""
        cdef u32* starts = reserve_positions(self.positions, text)
        cdef size_t i, n = self.loops.characters(text, &NO_BYTES, starts)
        if not n:
            return text.data
        self.copy.size = 0
        append(self.copy, text)
        cdef const u8* at
        cdef u32 code_point
        for i in range(n):
            at = text.data + starts[i]
            code_point = take_code_point(&at)
            if self.verdicts.data[code_point] != INSIDE and not self.has(code_point):
                memset(self.copy.data + starts[i], ord(" "), at - text.data - starts[i])
        return self.copy.data

    cdef inline bint has(self, u32 code_point) except -1 nogil:
        cdef bint is_inside  # a Python object here would make every call take the GIL
        if self.verdicts.data[code_point] == UNKNOWN:
            with gil:
                is_inside = self.test.match(chr(code_point)) is not None
                self.verdicts.data[code_point] = INSIDE if is_inside else OUTSIDE
        return self.verdicts.data[code_point] == INSIDE


cdef inline bint has_at_least(Bytes text, size_t n_characters) noexcept nogil:
    cdef size_t at = 0
    while n_characters > 1 and at < text.size:
        at += width_at(text.data + at)
        n_characters -= 1
    return at < text.size


@cython.final
cdef class Streaks(Scanner):
    """Finds each whole streak of `least` characters or more. The class has no white space."""

    cdef Class members
    cdef ByteSet separators
    cdef size_t least

    def __init__(self, *, test, size_t least):
        self.members, self.least = Class(test), least
        self.separators, self.cuts = byte_set(self.members.outside), Cuts(self.members.outside)

    cdef int scan(self, Bytes text, Spans* found) except -1 nogil:
        cdef Bytes blanked = bytes_at(self.members.blanked(text), text.size)
        cdef Span* spans = reserve_tokens(self.spans, text)
        cdef size_t i, n_kept = 0, least = self.least
        cdef size_t n = self.loops.tokens(blanked, &self.separators, False, spans)
        cdef Span span
        if least > 1:
            for i in range(n):
                span = spans[n_kept] = spans[i]
                if blanked.data == text.data:  # it is all ASCII
                    n_kept += span.end - span.start >= least
                else:
                    n_kept += has_at_least(span_bytes(text.data, span), least)
            n = n_kept
        found[0] = Spans(text.data, spans, n)
        return 0


@cython.final
cdef class FramedStreaks(LineScanner):
    """Finds the streaks that come between two literals, as `Streak` in shortcuts.py describes."""

    cdef Class members
    cdef ByteSet in_record  # the characters that end a streak
    cdef ByteSet in_line
    cdef size_t least
    cdef Buffer before
    cdef Buffer after
    cdef bint looks_behind
    cdef bint keeps_literals
    cdef size_t position  # where the search for `before` goes on
    cdef size_t streak_end  # of the last streak that was measured

    def __init__(self, *, test, least, before, after, looks_behind, keeps_literals):
        self.members, self.least = Class(test), least
        self.in_record = byte_set(self.members.outside)
        self.in_line = byte_set(self.members.outside + b"\n\r")
        self.before, self.after = Buffer(before.encode()), Buffer(after.encode())
        self.looks_behind, self.keeps_literals = looks_behind, keeps_literals
        self.keys_are_in_text = True

    cdef int scan_all(self, Bytes text) except -1 nogil:
        return self.scan_line(text)  # a line end is in no streak, so all lines can be taken as one

    cdef int scan_line(self, Bytes line) except -1 nogil:
        self.position = self.streak_end = 0
        return self.add_matches(line, line.size)

    cdef int start_long_line(self) except -1 nogil:
        self.position = self.streak_end = 0
        return 0

    cdef int continue_long_line(self) except -1 nogil:
        return self.add_matches(self.long_line, self.position + WINDOW)

    cdef int add_matches(self, Bytes line, size_t limit) except -1 nogil:
        """Add matches until `position` passes the limit, and return whether more may follow."""
        cdef Bytes before = contents(self.before), after = contents(self.after)
        cdef size_t start, end, offset = line.data - self.text
        while self.position < limit:
            start = self.position + self.loops.find(tail(line, self.position), before) + before.size
            if start >= line.size:
                return False
            if start >= self.streak_end:  # else it is in that streak, which is not walked again
                self.streak_end = self.end_of_streak(line, start)
            end = self.streak_end
            self.position = start - before.size + 1
            if (
                has_at_least(bytes_at(line.data + start, end - start), self.least)
                and end + after.size <= line.size
                and equal(bytes_at(line.data + end, after.size), after)
            ):
                self.position = end - before.size if self.looks_behind else end + after.size
                if self.keeps_literals:
                    start, end = start - before.size, end + after.size
                add_span(self, offset + start, offset + end)
        return True

    cdef inline Py_ssize_t end_of_streak(self, Bytes line, size_t at) except -1 nogil:
        cdef ByteSet* enders = &self.in_record if self.has_records else &self.in_line
        cdef const u8* cursor
        while True:
            at += self.loops.first_character(tail(line, at), enders)
            cursor = line.data + at
            while at < line.size and cursor[0] >= 0x80:
                if not self.members.has(take_code_point(&cursor)):
                    return at
                at = cursor - line.data
            if at == line.size or has_byte(enders, cursor[0]):
                return at


cdef inline Bytes tail(Bytes text, size_t start) noexcept nogil:
    return bytes_at(text.data + start, text.size - start)
