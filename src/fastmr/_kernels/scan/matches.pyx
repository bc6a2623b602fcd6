"""Finds a pattern's matches by walking a table of states, which is filled in as the text needs."""

cimport cython

from ..core.base cimport Bytes, Span, Spans, u8, u32
from ..core.memory cimport Buffer
from ..core.simd cimport ByteSet, byte_set
from ..core.utf8 cimport is_continuation, take_code_point
from .scanners cimport WINDOW, Callback, LineScanner, add_span, reserve_positions, take

from itertools import islice

cpdef enum:
    UNKNOWN = 0  # as a class or a move: not asked for yet
    EDGE = 1  # the class of what lies beyond either end of a line
    MAX_CLASSES = 64
    MAX_STATES = 1 << 12

# The states that every automaton has. A try at a match first takes the character before it.
cpdef enum:
    DEAD = 1  # no match can follow
    FIRST_TRY  # at the start of a line, or at the end of a match
    NEXT_TRY  # no match began at the character before


@cython.final
cdef class Matches(Callback):
    """Finds the matches of a pattern that has been made into an automaton.

    `automaton` sorts characters into classes, and says where each class leads from each state.
    If it outgrows the table, `tokenize`, which finds the same matches, takes over.
    """

    cdef object automaton
    cdef ByteSet openers
    cdef bint opens_beyond_ascii
    cdef Buffer starts
    cdef Buffer classes  # of each code point
    cdef Buffer moves  # a row of classes for each state: the next row, plus 1 if a match ended
    cdef bint is_outgrown
    cdef size_t last_end  # where the line's last match ended
    cdef Bytes unscanned  # the rest of the long line
    cdef size_t n_handed_on  # its matches so far

    def __init__(self, tokenize, *, str needle, automaton):
        super().__init__(tokenize, needle=needle)
        self.automaton = automaton
        openers, self.opens_beyond_ascii = automaton.openers
        self.openers = byte_set(openers)
        self.starts, self.classes, self.moves = Buffer(), Buffer(), Buffer()
        self.keys_are_in_text = True
        self.classes.reset_to_zeros(0x110000)
        self.classes.data[ord("\n")] = self.classes.data[ord("\r")] = EDGE
        self.moves.reset_to_zeros(MAX_STATES * MAX_CLASSES * sizeof(u32))

    cdef int start_records(self, Spans records) except -1 nogil:
        self.is_outgrown, self.keys_are_in_text = True, False  # its table stops at a line break
        return Callback.start_records(self, records)

    cdef int scan(self, Bytes text, Spans* found) except -1 nogil:
        if not self.is_outgrown:
            if self.may_skip:
                LineScanner.scan(self, text, found)
            else:  # a line end is an edge to the automaton, so all lines can be taken as one
                self.text, self.spans.size = text.data, 0
                self.scan_line(text)
                found[0] = self.found_keys()
        self.keys_are_in_text = not self.is_outgrown  # else all of this text is scanned anew
        return 0 if self.keys_are_in_text else Callback.scan(self, text, found)

    cdef int scan_line(self, Bytes line) except -1 nogil:
        if not self.keys_are_in_text:
            return Callback.scan_line(self, line)
        self.last_end = 0
        return self.add_matches(line, line)

    cdef int start_long_line(self) except -1 nogil:
        self.unscanned, self.last_end, self.n_handed_on = self.long_line, 0, 0
        return 0 if self.keys_are_in_text else Callback.start_long_line(self)

    cdef int continue_long_line(self) except -1 nogil:
        if not self.keys_are_in_text:
            return Callback.continue_long_line(self)
        cdef Bytes window = take(&self.unscanned, min(self.unscanned.size, <size_t>WINDOW))
        self.add_matches(self.long_line, window)
        if not self.is_outgrown:
            self.n_handed_on += self.spans.size // sizeof(Span)
            return self.unscanned.size > 0
        self.keys_are_in_text, self.spans.size = False, 0
        Callback.start_long_line(self)
        with gil:
            self.pending = islice(self.pending, self.n_handed_on, None)
        return True

    cdef inline int add_matches(self, Bytes line, Bytes part) except -1 nogil:
        """Add the matches that begin in a part of the line. They may end beyond it."""
        cdef u32* starts = reserve_positions(self.starts, part)
        cdef size_t i, start, end, done = self.last_end, offset = line.data - self.text
        cdef size_t n_starts = (
            self.loops.characters(part, &self.openers, starts)
            if self.opens_beyond_ascii
            else self.loops.members(part, &self.openers, starts)
        )
        for i in range(n_starts):
            start = part.data - line.data + starts[i]
            if start >= done and not self.is_outgrown:
                end = self.match_end(line, start, FIRST_TRY if start == done else NEXT_TRY)
                if end:
                    add_span(self, offset + start, offset + end)
                    done = end
        self.last_end = done
        return 0

    cdef inline Py_ssize_t match_end(self, Bytes line, size_t start, u32 state) except -1 nogil:
        """Return where the match that begins at `start` ends, or 0 if there is none."""
        cdef const u8* line_end = line.data + line.size
        cdef const u8* at = line.data + start - (start > 0)
        cdef size_t position, end = 0
        while is_continuation(at[0]):
            at -= 1
        cdef size_t row = self.move(state * MAX_CLASSES, self.take_class(&at) if start else EDGE)
        while row >= (DEAD + 1) * MAX_CLASSES:
            position = at - line.data
            row = self.move(row & ~1, self.take_class(&at) if at < line_end else EDGE)
            end = position if row & 1 else end
        return end

    cdef inline u8 take_class(self, const u8** cursor) except 0 nogil:
        cdef u32 code_point = take_code_point(cursor)
        if self.classes.data[code_point] == UNKNOWN:
            self.learn_class(code_point)
        return self.classes.data[code_point]

    cdef inline u32 move(self, size_t row, u8 char_class) except 0 nogil:
        cdef u32* column = <u32*>self.moves.data + char_class
        if column[row] == UNKNOWN:
            column[row] = self.learn_move(row // MAX_CLASSES, char_class)
        return column[row]

    cdef int learn_class(self, u32 code_point) except -1 with gil:
        cdef size_t char_class = self.automaton.class_of(chr(code_point))
        self.is_outgrown |= char_class >= MAX_CLASSES
        self.classes.data[code_point] = EDGE if self.is_outgrown else char_class
        return 0

    cdef u32 learn_move(self, u32 state, u8 char_class) except 0 with gil:
        cdef bint has_matched
        state, has_matched = self.automaton.move(state, char_class)
        self.is_outgrown |= state >= MAX_STATES
        return DEAD * MAX_CLASSES if self.is_outgrown else state * MAX_CLASSES + has_matched
