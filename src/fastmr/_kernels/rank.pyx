"""Orders counts commonest first, by putting before each key a rank that sorts that way."""

from .base cimport bytes_at, u64
from .entries cimport Entries, add_entry
from .memory cimport Buffer, append_big_endian, append_padded, contents
from .run cimport Cursor, Record, Run, RunWriter, advance, put_key

from heapq import heapreplace

cdef enum:
    RANK_SIZE = 8


cdef u64 nth_highest(Run run, size_t n) except? 0:
    cdef Cursor cursor = run.cursor()
    cdef Record record
    cdef u64 least = 0
    cdef list highest = [0] * <Py_ssize_t>n
    while advance(&cursor, &record):
        if record.count > least:
            heapreplace(highest, record.count)
            least = highest[0]
    return least


def ranked(Run run not None, limit):
    """Entries with ranked keys, among them the `limit` commonest. None stands for all."""
    cdef size_t n_ties = run.n_records if limit is None else min(limit, run.n_records)
    cdef u64 least = nth_highest(run, n_ties) if 0 < n_ties < run.n_records else 0
    cdef Entries entries = Entries()
    cdef Buffer key = Buffer()
    cdef Cursor cursor = run.cursor()
    cdef Record record
    with nogil:
        while advance(&cursor, &record):
            if record.count > least or record.count == least and n_ties:
                n_ties -= record.count == least
                key.size = 0
                append_big_endian(key, ~record.count, RANK_SIZE)
                append_padded(key, record.key)
                add_entry(entries, contents(key), record.count)
    return entries


def unranked(Run run not None, size_t n, RunWriter out not None):
    """Write the first `n` records, with their plain keys."""
    cdef Cursor cursor = run.cursor()
    cdef Record record
    with nogil:
        while out.n_records < n and advance(&cursor, &record):
            record.key = bytes_at(record.key.data + RANK_SIZE, record.key.size - RANK_SIZE)
            put_key(out, record.key, record.count, 0)
