"""Orders counts commonest first.

A ranked record holds all the keys of one key range that have one count, each after its size.
Its own key is a rank that sorts commonest first, and then the key range's number. So ties keep
their order, and no key is sorted again.
"""

from ..core.base cimport Bytes, byte_swap, load64, take_varint, u8, u32, u64
from ..core.memory cimport append_big_endian, append_padded, append_varint
from .groups cimport Groups
from .run cimport Cursor, Record, Run, RunWriter, advance, put_key

from heapq import heapreplace


cdef u64 nth_highest(Run run, size_t n) except? 0:
    cdef Cursor cursor = run.cursor()
    cdef Record record
    cdef u64 min_count = 0
    cdef list highest = [0] * <Py_ssize_t>n
    while advance(&cursor, &record):
        if record.count > min_count:
            heapreplace(highest, record.count)
            min_count = highest[0]
    return min_count


def rank(Run run not None, u32 number, limit, RunWriter out not None):
    """Write ranked records that hold at least the `limit` commonest keys. None stands for all."""
    cdef size_t n_ties = run.n_records if limit is None else min(limit, run.n_records)
    cdef u64 min_count = nth_highest(run, n_ties) if 0 < n_ties < run.n_records else 0
    cdef Groups groups = Groups(<size_t>-1, lambda write: write(out))
    cdef Cursor cursor = run.cursor()
    cdef Record record
    cdef size_t head_end
    with nogil:
        while advance(&cursor, &record):
            if record.count > min_count or record.count == min_count and n_ties:
                n_ties -= record.count == min_count
                append_big_endian(groups.keys, ~record.count, 8)
                append_big_endian(groups.keys, number, 4)
                head_end = groups.values.size
                append_varint(groups.values, record.key.size)
                append_padded(groups.values, record.key)
                groups.commit(head_end, 0)
    groups.flush()


def unrank(Run run not None, size_t n, RunWriter out not None):
    """Write the first `n` keys of ranked records, with their counts."""
    cdef Cursor cursor = run.cursor()
    cdef Record record
    cdef const u8* at
    cdef Bytes key
    with nogil:
        while advance(&cursor, &record):
            at = record.payload.data
            for _ in range(min(record.count, n - out.n_records)):
                key.size = take_varint(&at)
                key.data, at = at, at + key.size
                put_key(out, key, ~byte_swap(load64(record.key.data)), 0)
