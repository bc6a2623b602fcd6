from .base cimport Bytes, u64
from .memory cimport Buffer
from .run cimport Cursor, Record

cdef struct Head:  # of one run
    Record record
    Cursor rest
    size_t order  # the run's place among the others

cdef struct Group:
    Bytes key
    u64 count
    const Bytes* payloads  # in the order of the runs
    size_t n_payloads


cdef class Merger:
    cdef list runs  # keeps their memory alive
    cdef Buffer memory
    cdef Head** heap
    cdef size_t n_heads
    cdef Bytes* payloads
    cdef readonly u64 n_groups  # so far

    cdef bint next_group(self, Group* group) noexcept nogil
