cimport cython

from ..core.base cimport Bytes
from ..core.memory cimport Buffer
from ..core.simd cimport Loops
from ..core.table cimport Entries
from .vocabulary cimport Vocabulary


@cython.final
cdef class KeyFilter:
    cdef bint lower
    cdef bint normalize
    cdef Buffer prefix
    cdef Buffer suffix
    cdef Buffer contains
    cdef Vocabulary vocabulary
    cdef Vocabulary stopwords
    cdef object keep
    cdef bint may_drop
    cdef Loops loops
    cdef Buffer folded

    cdef bint admits(self, Bytes key) noexcept nogil
    cdef int passes(self, Bytes* key) except -1 nogil
    cdef int fold_word(self, Bytes key) except -1 with gil
    cdef Entries refine(self, Entries raw, bint is_grouped)
