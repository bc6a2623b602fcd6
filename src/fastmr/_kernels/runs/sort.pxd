cimport cython

from ..core.base cimport Bytes, byte_swap, load_up_to_8, u8, u32, u64
from ..core.memory cimport Buffer
from ..core.table cimport Entries, Ref
from .run cimport RunWriter

cdef enum:
    MAX_BITS = 14  # of the digits, in one pass
    MAX_TIED = 64  # ranges whose keys are fetched together

cdef struct Item:
    u64 digits  # the part of the key that is being sorted by
    Ref ref
    u32 repeats  # whether the next item has the same key

cdef struct Range:  # items whose keys agree before `depth`, and whose digits start there
    u32 start
    u32 n
    u32 depth


@cython.final
cdef class Sorter:
    cdef const u8* arena
    cdef Buffer order  # owns the items
    cdef Item* items
    cdef size_t n_items
    cdef Buffer spare
    cdef Buffer stack  # of ranges; recursion could overflow on long shared prefixes
    cdef Range tied[MAX_TIED]  # these wait for their next digits
    cdef size_t n_tied
    cdef u32 ends[1 << MAX_BITS]

    cdef int sort(self, Entries entries, u64 min_count, size_t depth) except -1 nogil
    cdef int write_counts(self, RunWriter out) except -1 nogil
    cdef inline int push(self, Range todo) except -1 nogil
    cdef inline int sort_few(self, Range todo) except -1 nogil
    cdef int distribute(self, Range todo) except -1 nogil
    cdef inline int settle_tie(self, Range tied) except -1 nogil
    cdef inline int sort_by_keys(self, Range tied) except -1 nogil
    cdef int look_deeper(self) except -1 nogil


cdef Buffer sorted_items(Entries entries)


cdef inline u64 digits_of(Bytes key, size_t depth) noexcept nogil:
    """Return seven bytes and how many are left, up to 8, so that `a` sorts before `a\\0`."""
    cdef size_t n_left = min(key.size - depth, <size_t>8)
    return byte_swap(load_up_to_8(key.data + depth, n_left)) & ~(<u64>0xFF) | n_left
