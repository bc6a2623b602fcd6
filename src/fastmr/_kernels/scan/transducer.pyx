"""Turns a string of symbols into another, by a table of states that is filled in as it is needed.

Each look-up has to wait for the one before, so a string is cut into lanes that are walked side by
side. A lane guesses that it begins in the first state. It is then walked again from its true
state, until that agrees with the guess, which mostly takes a few symbols.
"""

cimport cython
from libc.string cimport memcpy

ctypedef fused Symbol:
    u8
    u16

cdef enum:
    N_LANES = 8
    LONG_LANE = 496  # not a power of two, or the lanes would share a few sets of the cache
    SHORT_LANE = 40
    MAX_MOVES = 1 << 23


@cython.final
cdef class Transducer:
    """Keeps what `rules.move(state, symbol)` returns: the next state, and a symbol of output.

    A walk returns its last state. If that is NOTHING, the table is outgrown: it has too many moves,
    or more than `rules.max_states` states or outputs.
    """

    def __cinit__(self, rules, *, size_t width=1):
        self.rules, self.moves, self.width = rules, Buffer(), width
        self.resize(START + 1, width)

    cdef Py_ssize_t over_bytes(self, u32 state, const u8* text, u16* out, size_t n) except -1 nogil:
        return walk(self, state, <u8*>text, out, n, 1)

    cdef Py_ssize_t forwards(self, u32 state, u16* symbols, u16* out, size_t n) except -1 nogil:
        return walk(self, state, symbols, out, n, 1)

    cdef Py_ssize_t backwards(self, u32 state, u16* symbols, u16* out, size_t n) except -1 nogil:
        return walk(self, state, symbols + n - 1, out + n - 1, n, -1)

    cdef int take_from(self, Transducer source) except -1 nogil:
        """Make room for every symbol that another transducer has given so far."""
        self.is_outgrown |= source.is_outgrown
        if source.n_outputs > self.width and not self.is_outgrown:
            self.resize(self.moves.size // sizeof(u32) // self.width, source.n_outputs * 5 // 4)
        return 0

    cdef int resize(self, size_t n_rows, size_t width) except -1 with gil:
        self.is_outgrown |= n_rows * width > MAX_MOVES
        if self.is_outgrown:
            return 0
        cdef Buffer moves = Buffer()
        cdef size_t row, row_size = self.width * sizeof(u32)
        moves.reset_to_zeros(n_rows * width * sizeof(u32))
        for row in range(self.moves.size // row_size):
            memcpy(<u32*>moves.data + row * width, self.moves.data + row * row_size, row_size)
        self.moves, self.width = moves, width
        return 0

    cdef Py_ssize_t learn(self, u32 state, size_t symbol) except -1 with gil:
        cdef size_t following, output
        following, output = self.rules.move(state, symbol)
        self.is_outgrown |= max(following, output) > <size_t>self.rules.max_states
        if following * self.width * sizeof(u32) >= self.moves.size:
            self.resize(following * 3 // 2, self.width)
        if self.is_outgrown:
            return NOTHING
        self.n_outputs = max(self.n_outputs, output + 1)
        (<u32*>self.moves.data)[state * self.width + symbol] = following << 16 | output
        return following << 16 | output


cdef inline Py_ssize_t move(Transducer table, u32 state, size_t symbol) except -1 nogil:
    cdef u32 known = (<u32*>table.moves.data)[state * table.width + symbol]
    return known if known or table.is_outgrown else table.learn(state, symbol)


cdef inline Py_ssize_t walk(
    Transducer table, u32 state, Symbol* symbols, u16* out, Py_ssize_t n, Py_ssize_t step
) except -1 nogil:
    """Walk `n` symbols that lie `step` apart."""
    cdef u32 ends[N_LANES]
    cdef Py_ssize_t i, size
    while n and not table.is_outgrown:
        if n < N_LANES * SHORT_LANE:
            return correct(table, state, NOTHING, symbols, out, n, step)
        if n < N_LANES * LONG_LANE:  # each call is compiled for its constant
            size = SHORT_LANE
            guess(<u32*>table.moves.data, table.width, symbols, out, SHORT_LANE, step, ends)
        else:
            size = LONG_LANE
            guess(<u32*>table.moves.data, table.width, symbols, out, LONG_LANE, step, ends)
        for i in range(N_LANES):
            state = correct(table, state, ends[i], symbols, out, size, step)
            symbols, out, n = symbols + size * step, out + size * step, n - size
    return NOTHING if table.is_outgrown else state


cdef inline void guess(
    const u32* moves, size_t width, Symbol* symbols, u16* out, Py_ssize_t size, Py_ssize_t step,
    u32* ends,
) noexcept nogil:
    """Walk all lanes from START, with no branch. One that meets an unknown move ends in NOTHING."""
    cdef size_t states[N_LANES]
    cdef Py_ssize_t lane
    for lane in range(N_LANES):
        states[lane] = START
    for _ in range(size):
        for lane in range(N_LANES):
            states[lane] = moves[states[lane] * width + symbols[lane * size * step]]
            out[lane * size * step] = <u16>states[lane]
            states[lane] >>= 16
        symbols += step
        out += step
    for lane in range(N_LANES):
        ends[lane] = states[lane]


cdef inline Py_ssize_t correct(
    Transducer table, u32 state, u32 end, Symbol* symbols, u16* out, Py_ssize_t n, Py_ssize_t step
) except -1 nogil:
    """Walk a lane from its true state. Once it meets the guess, the guess's `end` is true too."""
    cdef u32 moved, guessed = START
    cdef Py_ssize_t i
    for i in range(n):
        if guessed == state and end:
            return end
        guessed = move(table, guessed, symbols[i * step]) >> 16
        moved = move(table, state, symbols[i * step])
        state, out[i * step] = moved >> 16, <u16>moved
    return state
