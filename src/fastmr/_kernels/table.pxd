cimport cython

from .base cimport Bytes, Spans, u32, u64
from .entries cimport Entries, Ref
from .memory cimport Buffer

cdef struct Link:  # a slot of the index; free if its ref is 0
    u32 hash
    Ref ref


@cython.final
cdef class Table(Entries):
    cdef Buffer index
    cdef size_t mask
    cdef u64 secrets[4]

    cdef size_t needs(self, size_t n_more) noexcept nogil
    cdef int make_room(self, size_t n_more) except -1 nogil
    cdef int look_up(self, Spans keys, Ref* refs) except -1 nogil
    cdef int drop_index(self) except -1 nogil


cdef int draw_secrets(u64* secrets, size_t n) except -1
