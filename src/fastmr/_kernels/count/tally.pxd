cimport cython

from ..core.base cimport Spans
from ..core.memory cimport Buffer
from ..core.simd cimport Loops, ShortTable
from ..core.table cimport Entries, Table


@cython.final
cdef class Tally:
    cdef Loops loops
    cdef ShortTable short
    cdef Buffer slots  # owns the short table's memory
    cdef size_t max_short  # past this many keys it grows; there is room for a batch more
    cdef Table long
    cdef size_t n_added  # since it was drained
    cdef bint is_passing  # whether keys leave so soon that one small table does for all

    cdef size_t needs(self) noexcept nogil
    cdef bint hardly_repeats(self) noexcept nogil
    cdef inline size_t n_keys(self) noexcept nogil
    cdef bint add(self, Spans keys) except -1 nogil
    cdef Entries drain(self)
    cdef resize(self, size_t n_slots, bint keep)
