from ..core.base cimport Bytes, u64
from ..core.memory cimport Buffer
from .run cimport Cursor, Record

cdef struct Head:  # where the merge stands in one run
    Record record
    Record next  # decoded a turn early, so that no match waits for it
    u64 next_code
    Cursor rest

cdef struct Player:
    u64 code
    size_t run

cdef struct Group:
    Bytes key
    u64 count
    const Bytes* payloads  # in the order of the runs
    size_t n_payloads


cdef class Merger:
    cdef list runs  # keeps their memory alive
    cdef Buffer memory
    cdef Head* heads
    cdef size_t n_runs
    cdef Player* tree  # the winner, and then the loser of each match
    cdef Bytes* payloads
    cdef readonly u64 n_groups  # so far

    cdef bint next_group(self, Group* group) noexcept nogil
