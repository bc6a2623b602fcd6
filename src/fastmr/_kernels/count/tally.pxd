cimport cython

from ..core.base cimport Span, Spans, u8, u32, u64
from ..core.memory cimport Buffer
from ..core.simd cimport Loops, ShortTable, Slot, Weighted
from ..core.table cimport Entries, Table


@cython.final
cdef class Tally:
    cdef Loops loops
    cdef size_t budget
    cdef ShortTable short
    cdef Buffer slots  # owns the short table's memory
    cdef Table long  # its entries are also where short keys go when they leave their slots
    cdef Weighted short_batch
    cdef Weighted long_batch
    cdef size_t max_keys  # past this many the tables stop growing, and evict
    cdef bint is_evicting
    cdef size_t spill_size  # of the entries, while it evicts
    cdef Buffer departed  # a sample of the hashes of the keys that have left the tables
    cdef size_t n_departed  # distinct keys in that sample
    cdef size_t n_short_departed  # the short ones among them
    cdef size_t evidence  # that keys keep coming back: it rises as they do, and else falls

    cdef bint add(self, Spans keys) except -1 nogil
    cdef bint add_weighted(self, Spans keys, const u64* weights) except -1 nogil
    cdef bint count_queued(self, const u8* text) except -1 nogil
    cdef Entries entries(self, bint is_last)
    cdef inline void enqueue(self, Span key, u64 weight) noexcept nogil
    cdef int count_growing(self) except -1 nogil
    cdef int count_evicting(self) except -1 nogil
    cdef inline void note_departure(self, u32 hashed) noexcept nogil
    cdef size_t needs(self) noexcept nogil
    cdef int start_evicting(self) except -1 nogil
    cdef int resume_growing(self) except -1 with gil
    cdef int empty_slots(self) except -1 nogil
    cdef int resize(self, size_t n_slots, bint keep) except -1 with gil
