cimport cython

from ..core.base cimport Bytes, Span, Spans, u32
from ..core.memory cimport Buffer
from ..core.table cimport Entry, Table
from .filters cimport KeyFilter
from .steps cimport Step


@cython.final
cdef class Refiner(Step):
    cdef KeyFilter key_filter
    cdef Table verdicts  # in place of a count: a mark, or its key's size and start in `answers`
    cdef Buffer answers
    cdef Buffer text
    cdef Buffer spans
    cdef Buffer origins  # for each key, where its token started in the text that was scanned

    cdef bint copy(self, Bytes text) except -1 nogil
    cdef int ask(self, Spans tokens, const u32* numbers, Span* keys) except -1 nogil
    cdef int judge(self, Entry* verdict) except -1 nogil
