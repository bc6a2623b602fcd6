cimport cython

from ..core.base cimport Bytes, u32, u64
from ..core.memory cimport Buffer
from ..core.table cimport Entries, Entry
from ..runs.sort cimport Sorter

cdef enum:
    MAX_BUCKETS = 1 << 11
    SEARCH_BATCH = 256  # the most keys that `find_buckets` takes

ctypedef unsigned short BucketNumber


@cython.final
cdef class Splitters:
    cdef size_t n_buckets
    cdef Bytes keys[MAX_BUCKETS + 1]  # where each bucket begins, and the last one ends
    cdef u32 typical_sizes[MAX_BUCKETS]  # of a key in each bucket
    cdef u64 heads[MAX_BUCKETS]  # of the keys
    cdef u64 tree[MAX_BUCKETS]  # the heads again, with the children of node i at 2i and 2i + 1
    cdef size_t height  # of the tree
    cdef BucketNumber lowest_tied[MAX_BUCKETS]  # the lowest bucket for a key with each one's head
    cdef Buffer text  # owns the keys
    cdef Sorter sample
    cdef u64 random

    cdef int choose(self, Entries entries) except -1 nogil
    cdef int draw_sample(self, Entries entries, size_t stride) except -1 nogil
    cdef void build_tree(self) noexcept nogil
    cdef void find_buckets(self, const Entry** entries, size_t n, BucketNumber* out) noexcept nogil
