"""Finds a pattern's matches in the passes of patterns/automaton.py and patterns/one_pass.py."""

cimport cython
from libc.stdint cimport uint16_t as u16

from ..core.base cimport Bytes, Span, Spans, bytes_at, u8, u32
from ..core.memory cimport Buffer, append, append_byte, append_padded, contents, reserve
from ..core.simd cimport ByteSet, byte_set
from ..core.utf8 cimport is_continuation
from .cuts cimport Cuts
from .scanners cimport WINDOW, Callback, LineScanner, reserve_positions
from .transducer cimport START, Transducer

from itertools import islice

cpdef enum:
    EDGE = 0xFF  # follows each line. UTF-8 has no such byte
    # The marks of the last pass. Each has a byte of its own, so one search finds both in order.
    CLOSES = 0x0001
    OPENS = 0x0100
    MAX_DELAY = 24  # a mark of n belongs to the nth last byte that has been read

cdef ByteSet MARKS = byte_set(bytes(range(1, MAX_DELAY + 1)))

cdef struct States:  # in which the passes come to a window
    u32 reading
    u32 foresight
    u32 walk


@cython.final
cdef class Matches(Callback):
    """Finds the tokens that `passes` mark, in a copy of the lines that hold the needle.

    `one_pass` does their work, if there is one, until it outgrows its table. If one of them does
    so too, `tokenize`, which finds the same tokens, takes over.
    """

    cdef Transducer one_pass
    cdef Transducer reading
    cdef Transducer foresight
    cdef Transducer walk
    cdef Buffer symbols  # what the first pass gives, and then the last
    cdef Buffer branches  # what the second gives
    cdef bint uses_tokenize
    cdef Buffer entries  # States, for each window of the long line
    cdef size_t n_windows_done
    cdef size_t n_handed_on  # of its tokens
    cdef Py_ssize_t open_token  # where one starts that the last window left open, or -1

    def __init__(self, tokenize, *, str needle, bytes delimiters, passes, one_pass):
        super().__init__(tokenize, needle=needle)
        self.cuts = Cuts(delimiters)
        self.one_pass = one_pass and Transducer(one_pass, width=256)
        self.reading = Transducer(passes[0], width=256)
        self.foresight, self.walk = Transducer(passes[1]), Transducer(passes[2])
        self.symbols, self.branches, self.entries = Buffer(), Buffer(), Buffer()

    cdef int scan(self, Bytes text, Spans* found) except -1 nogil:
        cdef States states = States(START, START, START)
        self.keys_are_in_text = False
        if not self.uses_tokenize:
            if self.has_records or self.may_skip:
                LineScanner.scan(self, text, found)
            else:
                self.copy_lines(text)
            self.uses_tokenize = not (self.mark_in_one_pass() or self.mark(&states))
        if self.uses_tokenize:
            return Callback.scan(self, text, found)
        self.open_token = -1
        self.add_marked(contents(self.keys), 0)
        found[0] = self.found_keys()
        return 0

    cdef int scan_line(self, Bytes line) except -1 nogil:
        if self.uses_tokenize:
            return Callback.scan_line(self, line)
        append_padded(self.keys, line)
        return append_byte(self.keys, EDGE)

    cdef int copy_lines(self, Bytes text) except -1 nogil:
        """Do as `scan_line` does for every line. The empty line inside a CRLF has no tokens."""
        self.keys.size = 0
        cdef u8* copy = reserve(self.keys, text.size)
        cdef size_t i
        for i in range(text.size):
            copy[i] = text.data[i] | -((text.data[i] == 10) | (text.data[i] == 13))
        self.keys.size = text.size
        return append_byte(self.keys, EDGE)

    cdef int mark_in_one_pass(self) except -1 nogil:
        """Do as `mark` does for whole lines, or return False."""
        if self.one_pass is None or self.one_pass.is_outgrown:
            return False
        for _ in range(MAX_DELAY):  # bring out the last marks
            append_byte(self.keys, EDGE)
        cdef u16* marks = <u16*>reserve(self.symbols, self.keys.size * sizeof(u16))
        self.one_pass.over_bytes(START, self.keys.data, marks, self.keys.size)
        return not self.one_pass.is_outgrown

    cdef int read(self, States* states) except -1 nogil:
        """Make the first pass over `keys`. These three return False if a table is outgrown."""
        cdef u16* symbols = <u16*>reserve(self.symbols, self.keys.size * sizeof(u16))
        states.reading = self.reading.over_bytes(
            states.reading, self.keys.data, symbols, self.keys.size
        )
        return not self.reading.is_outgrown

    cdef int foresee(self, States* states) except -1 nogil:
        """Make the first two passes."""
        cdef u16* branches = <u16*>reserve(self.branches, self.keys.size * sizeof(u16))
        self.read(states)
        self.foresight.take_from(self.reading)
        states.foresight = self.foresight.backwards(
            states.foresight, <u16*>self.symbols.data, branches, self.keys.size
        )
        return not self.foresight.is_outgrown

    cdef int mark(self, States* states) except -1 nogil:
        """Make all three passes."""
        self.foresee(states)
        self.walk.take_from(self.foresight)
        states.walk = self.walk.forwards(
            states.walk, <u16*>self.branches.data, <u16*>self.symbols.data, self.keys.size
        )
        return not self.walk.is_outgrown

    cdef int add_marked(self, Bytes text, size_t offset) except -1 nogil:
        """Make spans of the marks. `keys` is a copy of the text from `offset` on."""
        cdef Bytes marks = bytes_at(self.symbols.data, self.keys.size * sizeof(u16))
        self.spans.size = 0
        cdef u32* bounds = reserve_positions(self.spans, marks)  # starts and ends alternate
        cdef size_t i, at, first = self.open_token >= 0
        bounds[0] = self.open_token
        cdef size_t n = first + self.loops.characters(marks, &MARKS, bounds + first)
        for i in range(first, n):
            at = offset + bounds[i] // sizeof(u16) + 1 - marks.data[bounds[i]]  # ends a character
            while is_continuation(text.data[at]) and at < text.size:
                at -= 1
            bounds[i] = at
        self.open_token = <Py_ssize_t>bounds[n - 1] if n % 2 else -1
        self.spans.size = n // 2 * sizeof(Span)
        return 0

    cdef int start_long_line(self) except -1 nogil:
        """Note the state in which each of the first two passes comes to each window."""
        cdef size_t i, n_windows = self.long_line.size // WINDOW + 1
        cdef States* entries = <States*>reserve(self.entries, n_windows * sizeof(States))
        cdef States states = States(START, START, START)
        self.n_windows_done, self.n_handed_on, self.open_token = 0, 0, -1
        self.keys_are_in_text = not self.uses_tokenize
        if self.uses_tokenize:
            return Callback.start_long_line(self)
        for i in range(n_windows):
            entries[i] = states
            self.copy_window(i)
            self.read(&states)
        for i in reversed(range(n_windows)):
            entries[i].foresight, states.reading = states.foresight, entries[i].reading
            self.copy_window(i)
            self.foresee(&states)
        return 0

    cdef int continue_long_line(self) except -1 nogil:
        if self.uses_tokenize:
            return Callback.continue_long_line(self)
        cdef size_t number = self.n_windows_done
        cdef States* states = <States*>self.entries.data + number
        cdef bint is_last = self.copy_window(number)
        if not self.mark(states):
            return self.hand_over()
        self.add_marked(self.long_line, number * WINDOW)
        self.n_handed_on += self.spans.size // sizeof(Span)
        self.n_windows_done += 1
        if not is_last:
            states[1].walk = states.walk
        return not is_last

    cdef int copy_window(self, size_t number) except -1 nogil:
        """Copy a window of the long line to `keys`, and return whether it is the last."""
        cdef size_t size = min(self.long_line.size - number * WINDOW, <size_t>WINDOW)
        self.keys.size = 0
        append(self.keys, bytes_at(self.long_line.data + number * WINDOW, size))
        if size < WINDOW:
            append_byte(self.keys, EDGE)
        return size < WINDOW

    cdef int hand_over(self) except -1 with gil:
        """Leave the rest of the long line to `tokenize`."""
        self.uses_tokenize, self.keys_are_in_text = True, False
        Callback.start_long_line(self)
        self.pending = islice(self.pending, self.n_handed_on, None)
        return True
