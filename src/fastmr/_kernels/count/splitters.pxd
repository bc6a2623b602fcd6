cimport cython

from ..core.base cimport Bytes, u32, u64
from ..core.memory cimport Buffer
from ..core.table cimport Entries, Entry
from ..runs.sort cimport Sorter

cdef enum:
    MAX_BUCKETS = 1 << 12
    SEARCH_BATCH = 256  # the most keys that `find_buckets` takes

ctypedef unsigned short BucketNumber

cdef struct Search:  # a binary search among the splitters that have a key's own head
    u32 low  # the key's bucket is one of these, both included
    u32 high
    u32 n_shared  # bytes in which the key is known to agree with them all


@cython.final
cdef class Splitters:
    cdef size_t n_buckets
    cdef Bytes keys[MAX_BUCKETS + 1]  # where each bucket begins, and the last one ends
    cdef u32 typical_sizes[MAX_BUCKETS]  # of a key in each bucket
    cdef u64 heads[MAX_BUCKETS]  # of the keys
    cdef u64 tree[MAX_BUCKETS]  # the heads again, with the children of node i at 2i and 2i + 1
    cdef size_t height  # of the tree
    cdef BucketNumber lowest_tied[MAX_BUCKETS]  # the lowest bucket for a key with each one's head
    cdef u32 n_shared[MAX_BUCKETS]  # bytes in which all the keys with each one's head agree
    cdef u64 next_heads[MAX_BUCKETS]  # the heads of what follows those bytes
    cdef Buffer text  # owns the keys
    cdef Sorter sample
    cdef u64 random

    cdef int choose(self, Entries entries) except -1 nogil
    cdef int draw_sample(self, Entries entries, size_t stride) except -1 nogil
    cdef void build_tree(self) noexcept nogil
    cdef void find_buckets(self, const Entry** entries, size_t n, BucketNumber* out) noexcept nogil
    cdef inline void narrow(self, Search* search, const Entry* entry) noexcept nogil
    cdef inline void narrow_by_heads(self, Search* search, const Entry* entry) noexcept nogil
