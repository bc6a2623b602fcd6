cimport cython
from libc.stdint cimport uint16_t as u16

from ..core.base cimport u8, u32
from ..core.memory cimport Buffer

cpdef enum:
    NOTHING = 0  # as a symbol; as a state or a move, it means "not known"
    START = 1  # the first state


@cython.final
cdef class Transducer:
    cdef object rules
    cdef Buffer moves  # a row for each state: the next state << 16 | the output, for each input
    cdef size_t width  # of a row
    cdef size_t n_outputs  # one more than the highest so far
    cdef bint is_outgrown

    cdef Py_ssize_t over_bytes(self, u32 state, const u8* text, u16* out, size_t n) except -1 nogil
    cdef Py_ssize_t forwards(self, u32 state, u16* symbols, u16* out, size_t n) except -1 nogil
    cdef Py_ssize_t backwards(self, u32 state, u16* symbols, u16* out, size_t n) except -1 nogil
    cdef int take_from(self, Transducer source) except -1 nogil
    cdef int resize(self, size_t n_rows, size_t width) except -1 with gil
    cdef Py_ssize_t learn(self, u32 state, size_t symbol) except -1 with gil
