cimport cython

from ..core.base cimport Bytes, u8


@cython.final
cdef class Values:
    cdef const Bytes* payloads  # those not yet begun
    cdef size_t n_payloads
    cdef const u8* at
    cdef const u8* section_end
    cdef const u8* payload_end
    cdef const u8* last_at
    cdef object last
    cdef bint expired

    cdef bint next_section(self) except -1
    cdef list sections(self)


cdef Values values_between(const u8* start, const u8* end)
cdef object take_key(const u8** cursor, Bytes ordered)
