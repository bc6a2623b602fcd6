cimport cython

from ..core.base cimport Bytes, u8


@cython.final
cdef class Values:
    cdef const Bytes* payloads  # those not yet begun
    cdef size_t n_payloads
    cdef const u8* at
    cdef const u8* section_end
    cdef const u8* payload_end
    cdef const u8* last_at  # of the value that a repeat mark stands for
    cdef object last  # that value, if it has been decoded
    cdef bint expired

    cdef bint has_more(self) except -1
    cdef object take(self)
    cdef Values copy(self)
    cdef bint next_section(self) except -1
    cdef list sections(self)


cdef Values values_in(const Bytes* payloads, size_t n_payloads)
cdef Values take_batch(Bytes* values, const u8** last_at, size_t max_bytes)
cdef object take_key(const u8** cursor, Bytes ordered)
