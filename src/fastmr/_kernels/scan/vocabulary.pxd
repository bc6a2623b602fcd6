cimport cython

from ..core.base cimport Bytes, u32, u64
from ..core.memory cimport Buffer
from ..core.simd cimport Link
from ..core.table cimport Entries
from .steps cimport Step


@cython.final
cdef class Vocabulary(Step):
    cdef Entries entries
    cdef Buffer links  # open addressing with linear probing
    cdef Buffer sieve  # a bit for each hash that some key has
    cdef size_t n_links
    cdef u64 secrets[4]
    cdef Buffer spans

    cdef bint has(self, Bytes key) noexcept nogil
    cdef inline Link* link_of(self, Bytes key, u32 hashed) noexcept nogil
