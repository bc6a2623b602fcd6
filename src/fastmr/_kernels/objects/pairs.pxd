cimport cython

from ..core.base cimport u64
from ..core.memory cimport Buffer
from ..runs.run cimport RunWriter


cdef class Sink:
    cdef readonly u64 n_pairs

    cdef int put(self, object key, object value) except -1
    cdef int put_all(self, object emitted) except -1


@cython.final
cdef class PairWriter(Sink):
    cdef size_t run_size
    cdef object spill
    cdef RunWriter out
    cdef Buffer record

    cpdef flush(self)
