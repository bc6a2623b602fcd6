cimport cython

from ..core.base cimport u8, u32, u64
from ..core.memory cimport Buffer
from ..core.table cimport Entries, Ref
from ..runs.run cimport RunWriter
from ..runs.sort cimport Sorter

cdef enum:
    MAX_BUCKETS = 1 << 11  # in one deal

cdef struct Digits:  # 15 bytes of a key, and how many it has left, up to 16. They sort as keys do
    u64 high
    u64 low

cdef struct Bucket:  # one that has yet to be written, or dealt again
    u32 start  # in the array of refs
    u32 n
    size_t size  # of its keys, in bytes
    u32 n_shared  # bytes in which its keys are known to agree
    bint is_first  # in its deal; then it begins where the bucket that was dealt began
    u32 depth  # else it begins at this much of any of its keys, followed by the splitter
    Digits splitter


@cython.final
cdef class Dealer:
    cdef const u8* arena
    cdef Buffer refs
    cdef Buffer numbers  # of the bucket that each ref is going to
    cdef Buffer spare
    cdef Buffer stack  # of buckets, the lowest on top
    cdef Entries sample
    cdef Sorter sorter
    cdef Digits splitters[MAX_BUCKETS + 1]  # each is the lowest digits of its bucket
    cdef u64 random
    cdef Buffer low  # the key at which the next bucket begins

    cdef int write_run(self, Entries entries, RunWriter out) except -1 nogil
    cdef int deal(self, Bucket whole, size_t bucket_size) except -1 nogil
    cdef Py_ssize_t choose_splitters(self, Bucket whole, size_t n_wanted) except -1 nogil
    cdef int write_bucket(self, Bucket bucket, RunWriter out) except -1 nogil
    cdef inline Ref* refs_of(self, Bucket bucket) noexcept nogil
