cimport cython

from ..core.memory cimport Buffer


@cython.final
cdef class Band:
    cdef Buffer ends  # for each row, the number of cells up to its end, in 32 bits
    cdef Buffer columns  # of each cell, in 32 bits
    cdef Buffer counts  # of each cell, as varints
    cdef readonly Buffer terms  # a run with a record for each column, if they are the band's own
