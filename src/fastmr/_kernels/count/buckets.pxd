cimport cython

from ..core.base cimport Bytes, byte_swap, bytes_at, load64, u8, u32, u64
from ..core.memory cimport Buffer
from ..core.table cimport Entries, Entry
from ..runs.run cimport RunWriter
from .splitters cimport Splitters

cdef enum:
    BRIEF_HEADER = 2
    FULL_HEADER = 12  # no more than an entry has before its key
    MAX_BRIEF_SIZE = 127  # a first byte above this starts a full header
    MAX_BRIEF_COUNT = 255

cdef struct Bucket:
    u64 total  # of its counts
    u32 n_shared  # bytes at the start of its keys, which are left out
    u32 n_buffered  # bytes
    u32 n_blocks
    u32 n_before  # blocks, in the buckets before it


@cython.final
cdef class Dealer:
    cdef Splitters splitters
    cdef Buffer buckets
    cdef Buffer buffers  # one for each bucket
    cdef Buffer owners  # the bucket of each block
    cdef Buffer order  # the numbers of the blocks, bucket by bucket
    cdef u8* blocks

    cdef int write_run(self, Entries entries, RunWriter out) except -1 nogil
    cdef int start(self, Entries entries) except -1 nogil
    cdef inline u8* buffer_of(self, size_t number) noexcept nogil
    cdef inline void put(self, const Entry* entry, size_t number) noexcept nogil
    cdef void put_bytes(self, Bytes rest, size_t number) noexcept nogil
    cdef inline void flush(self, size_t number) noexcept nogil
    cdef int order_blocks(self) except -1 nogil
    cdef int write_bucket(self, size_t number, RunWriter out) except -1 nogil


cdef inline Bytes take_entry(const u8** cursor, u64* count) noexcept nogil:
    """Read the count and the rest of the key of an entry in a bucket, and move past them."""
    cdef const u8* at = cursor[0]
    cdef Bytes rest = bytes_at(at + BRIEF_HEADER, at[0])
    count[0] = at[1]
    if at[0] > MAX_BRIEF_SIZE:
        rest = bytes_at(at + FULL_HEADER, byte_swap(load64(at)) >> 32 & 0x7FFFFFFF)
        count[0] = load64(at + 4)
    cursor[0] = rest.data + rest.size
    return rest
