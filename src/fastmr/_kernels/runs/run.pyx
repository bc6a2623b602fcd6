"""The run: records packed end to end, which is all that passes between tasks.

    records   varint key size, varint count, varint payload size, key, payload
    padding
    index     the offset of every INDEX_STRIDE-th record, 8 bytes each
    footer    the number of records, their size, the sum of their counts, and whether they are
              buckets (see count/buckets.pyx); 8 bytes each

Runs are temporary, so this layout is free to change. Searching and merging need the records to be
in key order, which they are in all but a reducer's output.
"""

cimport cython

from ..core.base cimport PADDING, compare, load64, shared_start, store64
from ..core.memory cimport append, contents, to_bytes

cdef enum:
    FOOTER_SIZE = 32
    FLUSH_SIZE = 1 << 19
    SAMPLE_RATIO = 64  # the least bytes of a run for each byte of its samples
    SHORT_SAMPLE = 1 << 10  # bytes that any sample may have
    MAX_BOUND = 1 << 10  # bytes of a last key that are worth passing around


cdef inline Bytes key_at(const u8* start) noexcept nogil:
    cdef Cursor cursor = Cursor(start, NULL)
    cdef Record record
    advance(&cursor, &record)
    return record.key


@cython.final
cdef class Run:
    """Reads a run from any buffer."""

    def __cinit__(self, data):
        self.view = View(data)
        cdef const u8* footer = self.view.data + self.view.size - FOOTER_SIZE
        self.n_records = load64(footer)
        self.size = load64(footer + 8)
        self.total = load64(footer + 16)
        self.holds_buckets = load64(footer + 24)
        self.index = self.view.data + self.size + PADDING

    def samples(self, size_t n):
        """Return up to `n` keys that cut the run into parts of about equal size.

        A long key is cut short, but only after the start that it shares with its neighbours. Where
        that start is long, there are fewer samples instead.
        """
        cdef size_t entry = 0, i, n_shared, next_allowed = 0
        cdef size_t n_entries = (self.n_records + INDEX_STRIDE - 1) // INDEX_STRIDE
        cdef Cursor cursor = self.cursor()
        cdef const u8* end = cursor.end
        cdef const u8* target
        cdef Record record
        keys = []
        for i in range(n if n_entries else 0):
            if self.size * i // n < next_allowed:
                continue
            target = self.view.data + self.size * i // n
            while entry + 1 < n_entries and self.indexed(entry + 1) <= target:
                entry += 1
            cursor.at = self.indexed(entry)
            n_shared = 0
            while advance(&cursor, &record) and cursor.at <= target:
                if cursor.at < end:
                    n_shared = shared_start(record.key, key_at(cursor.at))
            if cursor.at < end:
                n_shared = max(n_shared, shared_start(record.key, key_at(cursor.at)))
            record.key.size = min(record.key.size, n_shared + SHORT_SAMPLE)
            if record.key.size > SHORT_SAMPLE:
                next_allowed = self.size * i // n + SAMPLE_RATIO * record.key.size
            keys.append(to_bytes(record.key))
        return keys

    def last_key(self):
        """Return the last key, or None if there is none or it is too long to pass around."""
        cdef Cursor cursor = self.cursor()
        cdef Record record
        if not self.n_records:
            return None
        cursor.at = self.indexed((self.n_records - 1) // INDEX_STRIDE)
        while advance(&cursor, &record):
            pass
        return to_bytes(record.key) if record.key.size <= MAX_BOUND else None

    def copy_to(self, RunWriter out not None, bytes low, bytes high):
        """Write the records from `low` up to but without `high`, which is None for no limit."""
        cdef Cursor cursor = self.between(low, high)
        cdef Record record
        out.holds_buckets = self.holds_buckets
        with nogil:
            reserve(out.pending, cursor.end - cursor.at)
            while advance(&cursor, &record):
                put_record(out, record)

    cdef Cursor cursor(self) noexcept nogil:
        return Cursor(self.view.data, self.view.data + self.size)

    cdef const u8* indexed(self, size_t entry) noexcept nogil:
        return self.view.data + load64(self.index + 8 * entry)

    cdef const u8* seek(self, Bytes key, bint or_previous) noexcept nogil:
        """Find the first record whose key is not below `key`, or the one before that."""
        cdef size_t low = 0, middle, high = (self.n_records + INDEX_STRIDE - 1) // INDEX_STRIDE
        while high - low > 1:
            middle = (low + high) // 2
            if compare(key_at(self.indexed(middle)), key) < 0:
                low = middle
            else:
                high = middle
        cdef Cursor cursor = self.cursor()
        cdef Record record
        if high:
            cursor.at = self.indexed(low)
        cdef const u8* start = cursor.at
        cdef const u8* previous = start
        while advance(&cursor, &record) and compare(record.key, key) < 0:
            previous, start = start, cursor.at
        return previous if or_previous else start

    cdef Cursor between(self, bytes low, bytes high) except *:
        """Find the records with keys from `low` up to but without `high`, or None for all."""
        cdef Cursor cursor = self.cursor()
        cdef Buffer padded = Buffer(low)
        cursor.at = self.seek(contents(padded), self.holds_buckets)
        if high is not None:
            padded = Buffer(high)
            cursor.end = self.seek(contents(padded), False)
        return cursor


@cython.final
cdef class RunWriter:
    """Builds a run in memory or, past `flush_at` bytes, passes it in chunks to `write`."""

    def __cinit__(self, write=None, size_t flush_at=FLUSH_SIZE):
        self.write = write
        self.pending = Buffer()
        self.index = Buffer()
        self.flush_at = flush_at if write else <size_t>-1

    def add(self, key, u64 count, payload):
        cdef Buffer padded = Buffer(key)
        cdef View view = View(payload)
        put_record(self, Record(contents(padded), count, bytes_at(view.data, view.size)))

    def finish(self):
        """End the run, and return what has not been passed to `write`: all of it, or the rest."""
        cdef u64[4] footer = [
            self.n_records, self.n_flushed + self.pending.size, self.total, self.holds_buckets
        ]
        cdef bytes padding = bytes(PADDING)
        append(self.pending, bytes_at(padding, PADDING))
        append(self.pending, contents(self.index))
        append(self.pending, bytes_at(<const u8*>footer, FOOTER_SIZE))
        return self.pending

    cdef int add_to_index(self) except -1 nogil:
        if self.pending.size >= self.flush_at:
            self.flush()
        store64(reserve(self.index, 8), self.n_flushed + self.pending.size)
        self.index.size += 8
        return 0

    cdef int put_payload(self, Bytes payload) except -1 nogil:
        cdef size_t size
        while payload.size:  # in chunks, since one key's values may not fit in memory
            size = min(payload.size, <size_t>FLUSH_SIZE)
            append(self.pending, bytes_at(payload.data, size))
            payload = bytes_at(payload.data + size, payload.size - size)
            if self.pending.size >= self.flush_at:
                self.flush()
        return 0

    cdef int flush(self) except -1 nogil:
        with gil:
            self.write(self.pending)
        self.n_flushed += self.pending.size
        self.pending.size = 0
        self.flush_at = FLUSH_SIZE
        return 0
