"""Finds a pattern's matches by walking a table of states, which is filled in as the text needs."""

cimport cython

from ..core.base cimport Bytes, Span, Spans, u8, u32
from ..core.memory cimport Buffer
from ..core.simd cimport ByteSet, byte_set
from ..core.utf8 cimport is_continuation, take_code_point
from .scanners cimport Callback, LineScanner, add_span, reserve_positions

cpdef enum:
    UNKNOWN = 0  # as a kind or a move: not asked for yet
    EDGE = 1  # the kind of what lies beyond either end of a line
    MAX_KINDS = 64
    MAX_STATES = 1 << 12

cpdef enum:  # the states that every automaton has. All but DEAD take the character before a match
    DEAD = 1
    FIRST_TRY
    NEXT_TRY  # after the try that began at that character has failed


@cython.final
cdef class Matches(Callback):
    """`automaton` sorts characters into kinds, and says where each kind leads from each state.

    If it outgrows the table, `tokenize`, which finds the same matches, takes over.
    """

    cdef object automaton
    cdef ByteSet openers
    cdef bint opens_beyond_ascii
    cdef Buffer starts
    cdef Buffer kinds  # of each code point
    cdef Buffer moves  # a row of kinds for each state: the next row, plus 1 if a match ended
    cdef bint is_outgrown

    def __init__(self, tokenize, str needle, automaton):
        super().__init__(tokenize, needle)
        self.automaton = automaton
        openers, self.opens_beyond_ascii = automaton.openers
        self.openers = byte_set(openers)
        self.starts, self.kinds, self.moves = Buffer(), Buffer(), Buffer()
        self.slices = True
        self.kinds.reset_to_zeros(0x110000)
        self.kinds.data[10] = self.kinds.data[13] = EDGE  # LF and CR
        self.moves.reset_to_zeros(MAX_STATES * MAX_KINDS * sizeof(u32))

    cdef int scan(self, Bytes text, Spans* found) except -1 nogil:
        if not self.is_outgrown:
            if self.may_skip:
                LineScanner.scan(self, text, found)
            else:  # a line end is an edge to the automaton, so all lines can be taken as one
                self.text, self.spans.size = text.data, 0
                self.scan_line(text)
                found[0] = Spans(text.data, <Span*>self.spans.data, self.spans.size // sizeof(Span))
        self.slices = not self.is_outgrown  # else all of this text is scanned anew
        return 0 if self.slices else Callback.scan(self, text, found)

    cdef int scan_line(self, Bytes line) except -1 nogil:
        if not self.slices:
            return Callback.scan_line(self, line)
        cdef u32* starts = reserve_positions(self.starts, line)
        cdef size_t i, end, done = 0, offset = line.data - self.text
        cdef size_t n_starts = (
            self.loops.characters(line, &self.openers, starts)
            if self.opens_beyond_ascii
            else self.loops.members(line, &self.openers, starts)
        )
        for i in range(n_starts):
            if starts[i] >= done and not self.is_outgrown:
                end = self.match_end(line, starts[i], FIRST_TRY if starts[i] == done else NEXT_TRY)
                if end:
                    add_span(self, offset + starts[i], offset + end)
                    done = end
        return 0

    cdef inline Py_ssize_t match_end(self, Bytes line, size_t start, u32 state) except -1 nogil:
        """Where the match that begins at `start` ends, or 0 if there is none."""
        cdef const u8* line_end = line.data + line.size
        cdef const u8* at = line.data + start - (start > 0)
        cdef size_t position, end = 0
        while is_continuation(at[0]):
            at -= 1
        cdef size_t row = self.move(state * MAX_KINDS, self.take_kind(&at) if start else EDGE)
        while row >= (DEAD + 1) * MAX_KINDS:
            position = at - line.data
            row = self.move(row & ~1, self.take_kind(&at) if at < line_end else EDGE)
            end = position if row & 1 else end
        return end

    cdef inline u8 take_kind(self, const u8** cursor) except 0 nogil:
        cdef u32 code_point = take_code_point(cursor)
        if self.kinds.data[code_point] == UNKNOWN:
            self.learn_kind(code_point)
        return self.kinds.data[code_point]

    cdef inline u32 move(self, size_t row, u8 kind) except 0 nogil:
        cdef u32* column = <u32*>self.moves.data + kind
        if column[row] == UNKNOWN:
            column[row] = self.learn_move(row // MAX_KINDS, kind)
        return column[row]

    cdef int learn_kind(self, u32 code_point) except -1 with gil:
        cdef size_t kind = self.automaton.kind_of(chr(code_point))
        self.is_outgrown |= kind >= MAX_KINDS
        self.kinds.data[code_point] = EDGE if self.is_outgrown else kind
        return 0

    cdef u32 learn_move(self, u32 state, u8 kind) except 0 with gil:
        cdef bint has_matched
        state, has_matched = self.automaton.move(state, kind)
        self.is_outgrown |= state >= MAX_STATES
        return DEAD * MAX_KINDS if self.is_outgrown else state * MAX_KINDS + has_matched
