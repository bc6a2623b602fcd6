"""Writes runs as Hadoop writes its part files."""

from .base cimport copy_padded
from .memory cimport Buffer, room
from .run cimport Cursor, Record, Run, advance


cdef inline int put_line(Buffer out, Record record) except -1 nogil:
    cdef u8* at = room(out, record.key.size + record.payload.size + MAX_DIGITS + 2)
    at = copy_padded(at, record.key)
    at[0] = b"\t"
    at = put_decimal(at + 1, record.count) if record.count else copy_padded(at + 1, record.payload)
    at[0] = b"\n"
    out.size = at + 1 - out.data
    return 0


def lines(Run run not None, u32 n_parts=1):
    """The lines of each partition: a key, a tab, and the count or, where that is 0, the payload."""
    cdef list parts = [Buffer() for _ in range(n_parts)]
    cdef Buffer only = parts[0]
    cdef Cursor cursor = run.cursor()
    cdef Record record
    if n_parts == 1:
        with nogil:
            room(only, run.size + run.size // 8)
            while advance(&cursor, &record):
                put_line(only, record)
    else:
        while advance(&cursor, &record):
            put_line(<Buffer>parts[partition_of(java_hash(record.key, 1), n_parts)], record)
    return parts
