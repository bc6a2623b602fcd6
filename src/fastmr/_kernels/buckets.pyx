"""Counts keys that seldom come twice within a table's reach, without sorting each occurrence.

They are dealt into buckets by hash, and spilled as runs with one record for each bucket. Merging
these brings all of a bucket together, and it is small enough to be counted in the cache. Its
payload is its entries end to end: a varint size, a varint count, and the key.
"""

cimport cython
from cpython.object cimport PyObject
from libc.string cimport memcpy

from .base cimport Bytes, Span, Spans, copy_padded, prefetch, put_varint, take_varint, u8, u64
from .entries cimport (
    SORT_BYTES, Entries, Entry, Ref, add_entry, entry_at, first_ref, key_of, next_ref,
)
from .memory cimport Buffer, append_big_endian, contents, room
from .merge cimport Group, Merger
from .run cimport MAX_HEADER, Record, RunWriter, put_record
from .simd cimport BATCH
from .table cimport Table, hash_key

from heapq import heappop, heappush

cpdef enum:
    SECRETS_SIZE = 32

cdef enum:
    N_BUCKETS = 1 << 10
    MAX_BATCH_BYTES = 1 << 30  # spans have 32 bits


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
    cdef u8* start = room(bucket, MAX_HEADER + entry.key_size)
    cdef u8* end = put_varint(put_varint(start, entry.key_size), entry.count)
    end = copy_padded(end, key_of(entry))
    prefetch(end + 96)
    bucket.size += end - start
    return end - start


@cython.final
cdef class Recounter:
    """Counts buckets in `budget` bytes, and hands its entries to `spill` when it is full.

    A bucket has all the occurrences of its keys. So those that are seen fewer than `least` times,
    or that cannot be among the `top` commonest, are dropped here, and are never sorted.
    """

    cdef size_t budget
    cdef object spill
    cdef u64 least
    cdef size_t top  # 0 for all
    cdef list highest  # a heap of counts
    cdef Table table
    cdef bint is_whole  # whether all of the bucket has fitted in the table
    cdef Entries kept
    cdef readonly u64 n_dropped
    cdef readonly u64 total_dropped

    def __cinit__(self, size_t budget, spill, u64 least, size_t top):
        self.budget, self.spill, self.least, self.top = budget, spill, least, top
        self.highest, self.table, self.kept = [], Table(), Entries()

    def feed(self, Merger merger not None):
        cdef Group bucket
        cdef size_t i
        with nogil:
            while merger.next_group(&bucket):
                self.is_whole = True
                for i in range(bucket.n_payloads):
                    self.count(bucket.payloads[i])
                self.empty_table()

    def flush(self):
        """Spill what has been counted so far."""
        self.spill(self.kept)

    cdef int empty_table(self) except -1 nogil:
        cdef Ref ref = first_ref(self.table)
        cdef const Entry* entry
        for _ in range(self.table.n_entries):
            entry = entry_at(self.table.arena.data, ref)
            ref = next_ref(self.table, ref)
            if self.is_whole and entry.count < self.least:
                self.n_dropped += 1
                self.total_dropped += entry.count
                continue
            add_entry(self.kept, key_of(entry), entry.count)
            if self.top and self.is_whole and entry.count > self.least:
                self.rank(entry.count)
        self.table.forget()
        self.table.clear()
        if self.kept.arena.size + SORT_BYTES * self.kept.n_entries > self.budget * 5 // 8:
            with gil:
                self.flush()
        return 0

    cdef int rank(self, u64 count) except -1 with gil:
        heappush(self.highest, count)
        if <size_t>len(self.highest) == self.top:
            self.least = heappop(self.highest)
        return 0

    cdef int count(self, Bytes payload) except -1 nogil:
        cdef const u8* at = payload.data
        cdef const u8* end = payload.data + payload.size
        cdef const u8* text
        cdef Span keys[BATCH]
        cdef u64 counts[BATCH]
        cdef Ref refs[BATCH]
        cdef size_t i, n, size
        while at < end:
            text, n = at, 0
            while at < end and n < BATCH and at - text < MAX_BATCH_BYTES:
                prefetch(at + 4096)
                size, counts[n] = take_varint(&at), take_varint(&at)
                keys[n] = Span(at - text, at - text + size)
                at += size
                n += 1
            self.table.look_up(Spans(text, &keys[0], n), refs)
            for i in range(n):
                entry_at(self.table.arena.data, refs[i]).count += counts[i]
            if self.table.needs(BATCH) > self.budget // 5:
                self.is_whole = False
                self.empty_table()
        return 0
