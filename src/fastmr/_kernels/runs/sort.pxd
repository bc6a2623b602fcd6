from ..core.base cimport u32, u64
from ..core.memory cimport Buffer
from ..core.table cimport Entries, Ref
from .run cimport RunWriter

cdef struct Item:
    u64 digits  # the part of the key that is being sorted by
    Ref ref
    u32 repeats  # whether the next item has the same key


cdef Buffer sorted_items(Entries entries)
cpdef write_counts(Entries entries, RunWriter out)
