from ..core.base cimport Bytes, Span, i64, u8, u32, u64
from ..core.memory cimport Buffer
from ..core.simd cimport BATCH
from ..core.table cimport Table
from .run cimport RunWriter

cdef struct Pile:  # what one key has gathered; it lies just before the key's entry
    i64 total  # or, where repeats are marked, the offset of the last value that was not one
    size_t start  # of its payload, in the heap
    size_t size

cdef struct Arrival:  # one pair that waits for its batch to fill
    u32 head_end  # offsets into `values`
    u32 value_end
    i64 number


cdef class Piles:
    cdef size_t budget
    cdef object spill
    cdef Table table
    cdef Buffer heap
    cdef Buffer keys
    cdef Buffer values
    cdef Span key_spans[BATCH]
    cdef Arrival arrivals[BATCH]
    cdef size_t n_waiting
    cdef readonly u64 n_pairs
    cdef u64 n_spilled
    cdef u8 repeat_mark

    cdef int commit(self, size_t head_end, i64 number) except -1 nogil
    cdef int settle(self) except -1 nogil
    cdef Bytes shortened(self, Pile* pile, Bytes more, size_t head_size) noexcept nogil
    cdef int extend(self, Pile* pile, Bytes more) except -1 nogil
    cdef int write_pile(self, RunWriter out, Bytes key, u64 count, Pile* pile) except -1
    cpdef flush(self)
