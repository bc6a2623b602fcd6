"""Counts keys that seldom come twice within a table's reach, without sorting each occurrence.

They are dealt into buckets by hash, and spilled as runs with one record for each bucket. Merging
these brings all of a bucket together, and it is small enough to be counted in the cache. Its
payload is its entries end to end: a varint size, a varint count, and the key.
"""

cimport cython
from cpython.object cimport PyObject
from libc.string cimport memcpy

from ..core.base cimport copy_padded, prefetch, put_varint, u8, u64
from ..core.memory cimport Buffer, append_big_endian, contents, reserve
from ..core.table cimport Entries, Entry, Ref, entry_at, first_ref, hash_key, key_of, next_ref
from ..runs.run cimport MAX_HEADER, Record, RunWriter, put_record

cpdef enum:
    SECRETS_SIZE = 32

cdef enum:
    N_BUCKETS = 1 << 10


@cython.final
cdef class Buckets:
    """Works in `budget` bytes, and calls `spill(write)` for each run, to have it written.

    It starts in `first_budget`, since memory that it has used before is quicker to fill.
    The tasks of a job share their `secrets`, so that a key has the same bucket in all.
    """

    cdef u64 secrets[4]
    cdef size_t budget
    cdef size_t limit  # for now
    cdef object spill
    cdef list owned
    cdef PyObject* buckets[N_BUCKETS]  # the same buffers, for use without the GIL
    cdef u64 totals[N_BUCKETS]
    cdef size_t size

    def __cinit__(self, bytes secrets, size_t first_budget, size_t budget, spill):
        memcpy(self.secrets, <const char*>secrets, SECRETS_SIZE)
        self.limit, self.budget, self.spill = min(first_budget, budget), budget, spill

    def take(self, Entries entries not None):
        """Empty the entries into the buckets."""
        cdef Ref ref = first_ref(entries)
        cdef const Entry* entry
        cdef size_t number
        if self.owned is None:
            self.owned = [Buffer() for _ in range(N_BUCKETS)]
            for number in range(<size_t>N_BUCKETS):
                self.buckets[number] = <PyObject*>self.owned[number]
        with nogil:
            for _ in range(entries.n_entries):
                entry = entry_at(entries.arena.data, ref)
                ref = next_ref(entries, ref)
                number = hash_key(key_of(entry), self.secrets) % N_BUCKETS
                self.size += put_entry(<Buffer>self.buckets[number], entry)
                self.totals[number] += entry.count
                if self.size + self.size // 2 > self.limit:  # a buffer grows by half
                    with gil:
                        self.flush()
            entries.clear()

    def flush(self):
        """Spill what has been taken so far."""
        if self.size:
            self.spill(self.write_run)
            self.limit = min(self.limit + self.limit // 4, self.budget)

    def write_run(self, RunWriter out not None):
        cdef Buffer bucket, key = Buffer()
        cdef size_t number
        for number, bucket in enumerate(self.owned):
            key.size = 0
            append_big_endian(key, number, 2)
            put_record(out, Record(contents(key), self.totals[number], contents(bucket)))
            bucket.size = self.totals[number] = 0
            if bucket.capacity > 2 * self.budget // N_BUCKETS:  # it has had a very long key
                bucket.release()
        self.size = 0


cdef inline Py_ssize_t put_entry(Buffer bucket, const Entry* entry) except -1 nogil:
    """Returns the bytes that it took."""
    cdef u8* start = reserve(bucket, MAX_HEADER + entry.key_size)
    cdef u8* end = put_varint(put_varint(start, entry.key_size), entry.count)
    end = copy_padded(end, key_of(entry))
    prefetch(end + 96)
    bucket.size += end - start
    return end - start
