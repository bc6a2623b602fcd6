cimport cython

from ..core.base cimport Bytes, byte_swap, load_up_to_8, u8, u32, u64
from ..core.memory cimport Buffer
from ..core.simd cimport MAX_RANKED, Loops
from ..core.table cimport Entries, Ref
from .run cimport RunWriter

cdef enum:
    MAX_BITS = 14  # of the digits, in one pass
    DIGIT_BYTES = 7
    TRAY = 1 << 9  # items of small ranges that are sorted together
    TRAY_ROOM = TRAY + 2 * MAX_RANKED

cdef struct Item:
    u64 digits  # the part of the key that is being sorted by
    Ref ref
    u32 repeats  # whether the next item has the same key

cdef struct Range:  # items whose keys agree before `depth`, and whose digits start there
    u32 start
    u32 n
    u32 depth

cdef struct Tray:  # small ranges, end to end. Each is known by the index of its first item here
    size_t n
    u64 digits[TRAY_ROOM]
    Ref refs[TRAY_ROOM]
    u32 places[TRAY_ROOM]  # in the Sorter's items
    u32 depths[TRAY_ROOM]
    u32 firsts[TRAY_ROOM]  # the range of each item
    u32 sizes[TRAY_ROOM]  # of each range


@cython.final
cdef class Sorter:
    cdef Loops loops
    cdef const u8* arena
    cdef Buffer order  # owns the items
    cdef Item* items
    cdef size_t n_items
    cdef Buffer spare
    cdef Buffer stack  # of ranges; recursion could overflow on long shared prefixes
    cdef Tray tray
    cdef u32 ends[1 << MAX_BITS]

    cdef int sort(self, Entries entries, u64 min_count, size_t depth) except -1 nogil
    cdef void start(self, Entries entries) noexcept nogil
    cdef int add(self, Ref ref) except -1 nogil
    cdef int sort_added(self) except -1 nogil
    cdef Bytes key_at(self, size_t place) noexcept nogil
    cdef int write_counts(self, RunWriter out) except -1 nogil
    cdef int sort_range(self, Range todo) except -1 nogil
    cdef int distribute(self, Range todo) except -1 nogil
    cdef void sort_tray(self) noexcept nogil


cdef Buffer sorted_items(Entries entries)


cdef inline u64 digits_of(Bytes key, size_t depth) noexcept nogil:
    """Return 7 bytes, then 3 bits for how many of them the key has, then 5 bits that are free.

    The number makes `a` sort before `a\\0`.
    """
    cdef size_t n_left = min(key.size - depth, <size_t>DIGIT_BYTES)
    return byte_swap(load_up_to_8(key.data + depth, n_left)) | n_left * MAX_RANKED


cdef inline bint may_go_on(u64 digits) noexcept nogil:
    """Say whether keys that have these same digits can still differ."""
    return digits // MAX_RANKED & 7 == DIGIT_BYTES
