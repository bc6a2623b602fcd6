cimport cython

from ..core.base cimport Bytes, Spans, u64
from ..core.memory cimport Buffer
from ..core.simd cimport BATCH, Weighted
from ..core.table cimport Table
from .tally cimport Tally


@cython.final
cdef class Batcher:
    cdef readonly bint is_grouped
    cdef readonly bint is_weighted
    cdef readonly bint once_per_record
    cdef readonly u64 total_weight
    cdef Buffer prefix  # of the record that keys come from
    cdef u64 weight
    cdef u64 record  # its number, from 1
    cdef Weighted batch
    cdef u64 records[BATCH]
    cdef Buffer text  # of the batch
    cdef Table seen  # recent keys, each with the number of its last record in place of a count

    cdef int set_group(self, Bytes group) except -1 nogil
    cdef bint take(self, Spans* keys) except -1 nogil
    cdef bint empty_into(self, Tally tally) except -1 nogil
    cdef int drop_repeats(self) except -1 nogil
    cdef bint has_seen_many(self) noexcept nogil
    cdef int forget_seen(self) except -1 nogil
