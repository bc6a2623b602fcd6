cimport cython

from ..core.memory cimport Buffer


@cython.final
cdef class Band:
    # The first three hold 32-bit numbers.
    cdef readonly Buffer ends  # for each row, the number of cells up to its end
    cdef readonly Buffer columns  # of each cell
    cdef readonly Buffer counts  # of each cell
    cdef readonly Buffer terms  # a run with a record for each column, if they are the band's own
