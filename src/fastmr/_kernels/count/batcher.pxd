cimport cython

from ..core.base cimport Bytes, Spans, u64
from ..core.memory cimport Buffer
from ..core.simd cimport Weighted
from ..records.labels cimport Labels
from .seen cimport Seen
from .tally cimport Tally


@cython.final
cdef class Batcher:
    cdef readonly bint is_grouped
    cdef readonly bint is_weighted
    cdef readonly u64 total_weight
    cdef Buffer prefix  # of the record that keys come from
    cdef u64 weight
    cdef Weighted batch
    cdef Buffer text  # of the batch
    cdef Seen seen  # None, unless a key counts once in a record

    cdef int enter_record(self, size_t number, Labels groups, Labels weights) except -1 nogil
    cdef int set_group(self, Bytes group) except -1 nogil
    cdef bint take(self, Spans* keys) except -1 nogil
    cdef bint empty_into(self, Tally tally) except -1 nogil
