cimport cython

from ..core.base cimport Bytes, bytes_at, copy_padded, put_varint, take_varint, u8, u64
from ..core.memory cimport Buffer, View, reserve

cdef enum:
    INDEX_STRIDE = 16  # records to each entry of the index
    MAX_HEADER = 30  # three varints

cdef struct Record:
    Bytes key
    u64 count  # how often the key was seen
    Bytes payload  # its values, end to end; empty in a counting job

cdef struct Cursor:
    const u8* at
    const u8* end


@cython.final
cdef class Run:
    cdef View view
    cdef const u8* index
    cdef readonly size_t n_records
    cdef readonly size_t size  # of the records alone
    cdef readonly u64 total  # of their counts
    cdef readonly bint holds_buckets  # then a record stands for all keys from its own to the next

    cdef Cursor cursor(self) noexcept nogil
    cdef const u8* indexed(self, size_t entry) noexcept nogil
    cdef const u8* seek(self, Bytes key, bint or_previous) noexcept nogil
    cdef Cursor between(self, bytes low, bytes high) except *


@cython.final
cdef class RunWriter:
    cdef object write
    cdef Buffer pending
    cdef Buffer index
    cdef size_t flush_at
    cdef size_t n_flushed
    cdef readonly size_t n_records
    cdef u64 total
    cdef bint holds_buckets

    cdef int add_to_index(self) except -1 nogil
    cdef int put_payload(self, Bytes payload) except -1 nogil
    cdef int flush(self) except -1 nogil


cdef inline bint advance(Cursor* cursor, Record* record) noexcept nogil:
    """Read the next record, if there is one."""
    cdef const u8* at = cursor.at
    if at == cursor.end:
        return False
    record.key.size = take_varint(&at)
    record.count = take_varint(&at)
    record.payload.size = take_varint(&at)
    record.key.data = at
    record.payload.data = at + record.key.size
    cursor.at = record.payload.data + record.payload.size
    return True


cdef inline int put_key(RunWriter out, Bytes key, u64 count, size_t payload_size) except -1 nogil:
    """Start a record. Its payload follows, in any number of calls to `put_payload`."""
    if out.n_records % INDEX_STRIDE == 0:
        out.add_to_index()
    cdef u8* at = reserve(out.pending, MAX_HEADER + key.size)
    at = put_varint(put_varint(put_varint(at, key.size), count), payload_size)
    out.pending.size = copy_padded(at, key) - out.pending.data
    out.n_records += 1
    out.total += count
    return 0


cdef inline int put_record(RunWriter out, Record record) except -1 nogil:
    put_key(out, record.key, record.count, record.payload.size)
    if record.payload.size:
        out.put_payload(record.payload)
    return 0
