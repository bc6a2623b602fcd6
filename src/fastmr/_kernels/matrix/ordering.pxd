from ..core.base cimport u8, u32
from ..core.memory cimport Buffer
from ..core.table cimport Ref
from .band cimport Band

cdef struct Cell:  # of a row that is still in the order of its text
    Ref key  # whose entry comes to have its column in place of a count
    u32 count

cdef struct Unordered:  # rows
    const u8* arena  # of their keys
    const Cell* cells
    const u32* ends  # as in a Band
    size_t n_rows


cdef Band ordered(Unordered rows, size_t n_columns)
