"""Deals entries into buckets by key range, which is much quicker than sorting them.

A bucket is one record of a run. The record's key is where the bucket begins, and its count is the
sum of its entries' counts. Its payload is

    where it ends              a varint size, and a key that is above all of its own
    a varint                   how many bytes of that key all of its own start with
    each entry, in no order    a header, and the rest of the key

A brief header is a byte for the size of the rest and one for the count. A full one is 4 bytes for
the size, highest first and with the top bit set, and 8 for the count.

Dealing takes hardly any memory. Each bucket has a small buffer, and a full buffer is copied as a
block over the entries that have been dealt already. It cannot reach the others, since an entry
takes no more room in a bucket than it did before.
"""

cimport cython
from libc.string cimport memcpy, memset

from ..core.base cimport copy_padded, prefetch, put_varint, shared_start, store64
from ..core.memory cimport reserve
from ..core.table cimport Ref, entry_at, first_ref, key_from, next_ref
from ..runs.run cimport put_key
from .splitters cimport SEARCH_BATCH, BucketNumber

cdef enum:
    BLOCK = 512  # bytes
    OVERFLOW = 192  # room after a buffer for an entry with a brief header, and its padding
    READ_AHEAD = 1 << 14  # bytes of entries
    FETCH_AHEAD = 8  # blocks


@cython.final
cdef class Dealer:
    """It can be used many times, and keeps its memory in between."""

    def __cinit__(self):
        self.splitters = Splitters()
        self.buckets, self.buffers, self.owners, self.order = Buffer(), Buffer(), Buffer(), Buffer()

    cdef int write_run(self, Entries entries, RunWriter out) except -1 nogil:
        """Write the entries as a run of buckets. That spoils them."""
        cdef const Entry* batch[SEARCH_BATCH]
        cdef BucketNumber numbers[SEARCH_BATCH]
        cdef size_t i, n, n_left = entries.n_entries
        cdef Ref ref = first_ref(entries)
        out.holds_buckets = True
        if not n_left:
            return 0
        self.start(entries)
        cdef const Bucket* buckets = <const Bucket*>self.buckets.data
        cdef const u8* end
        while n_left:
            n = min(n_left, <size_t>SEARCH_BATCH)
            for i in range(n):
                batch[i], ref = entry_at(entries.arena.data, ref), next_ref(entries, ref)
                prefetch(<const u8*>batch[i] + READ_AHEAD)
            self.splitters.find_buckets(batch, n, numbers)
            for i in range(n):
                end = self.buffer_of(numbers[i]) + buckets[numbers[i]].n_buffered
                prefetch(end)
                prefetch(end + 64)
            for i in range(n):
                self.put(batch[i], numbers[i])
            n_left -= n
        self.order_blocks()
        for i in range(self.splitters.n_buckets):
            self.write_bucket(i, out)
        return 0

    cdef int start(self, Entries entries) except -1 nogil:
        self.splitters.choose(entries)
        cdef size_t i, n_shared, n = self.splitters.n_buckets
        cdef Bucket* buckets = <Bucket*>reserve(self.buckets, n * sizeof(Bucket))
        for i in range(n):
            n_shared = shared_start(self.splitters.keys[i], self.splitters.keys[i + 1])
            # Key ranges are cut by the size of buckets, which must therefore not shrink too much.
            n_shared = min(n_shared, 2 * <size_t>self.splitters.typical_sizes[i] // 3)
            buckets[i] = Bucket(0, n_shared, 0, 0, 0)
        reserve(self.buffers, n * (BLOCK + OVERFLOW))
        self.blocks, self.owners.size = entries.arena.data, 0
        reserve(self.owners, entries.arena.size // BLOCK * sizeof(BucketNumber))
        return 0

    cdef inline u8* buffer_of(self, size_t number) noexcept nogil:
        return self.buffers.data + number * (BLOCK + OVERFLOW)

    cdef inline void put(self, const Entry* entry, size_t number) noexcept nogil:
        cdef Bucket* bucket = <Bucket*>self.buckets.data + number
        cdef Bytes rest = key_from(entry, bucket.n_shared)
        cdef u8* at = self.buffer_of(number) + bucket.n_buffered
        cdef u8 header[FULL_HEADER]
        bucket.total += entry.count
        if rest.size > MAX_BRIEF_SIZE or entry.count > MAX_BRIEF_COUNT:
            store64(header, byte_swap(<u64>rest.size << 32) | MAX_BRIEF_SIZE + 1)
            store64(header + 4, entry.count)
            self.put_bytes(bytes_at(header, FULL_HEADER), number)
            self.put_bytes(rest, number)
            return
        at[0], at[1] = rest.size, entry.count
        copy_padded(at + BRIEF_HEADER, rest)
        bucket.n_buffered += BRIEF_HEADER + rest.size
        if bucket.n_buffered >= BLOCK:
            self.flush(number)

    cdef void put_bytes(self, Bytes rest, size_t number) noexcept nogil:
        cdef Bucket* bucket = <Bucket*>self.buckets.data + number
        cdef u8* buffer = self.buffer_of(number)
        cdef size_t size
        while rest.size:
            size = min(rest.size, <size_t>BLOCK - bucket.n_buffered)
            memcpy(buffer + bucket.n_buffered, rest.data, size)
            rest = bytes_at(rest.data + size, rest.size - size)
            bucket.n_buffered += size
            if bucket.n_buffered == BLOCK:
                self.flush(number)

    cdef inline void flush(self, size_t number) noexcept nogil:
        """Make a block of the start of a bucket's buffer."""
        cdef Bucket* bucket = <Bucket*>self.buckets.data + number
        cdef u8* buffer = self.buffer_of(number)
        cdef size_t i, block = self.owners.size // sizeof(BucketNumber)
        for i in range(<size_t>BLOCK // 64):  # one long copy would be a slower instruction
            memcpy(self.blocks + block * BLOCK + 64 * i, buffer + 64 * i, 64)
        memcpy(buffer, buffer + BLOCK, BRIEF_HEADER + MAX_BRIEF_SIZE)
        bucket.n_buffered, bucket.n_blocks = bucket.n_buffered - BLOCK, bucket.n_blocks + 1
        (<BucketNumber*>self.owners.data)[block] = number
        self.owners.size += sizeof(BucketNumber)

    cdef int order_blocks(self) except -1 nogil:
        """Fill `order` by a counting sort, which leaves each bucket's `n_before` right."""
        cdef Bucket* buckets = <Bucket*>self.buckets.data
        cdef const BucketNumber* owners = <const BucketNumber*>self.owners.data
        cdef size_t i, n_blocks = 0
        for i in range(self.splitters.n_buckets):
            n_blocks += buckets[i].n_blocks
            buckets[i].n_before = n_blocks
        cdef u32* order = <u32*>reserve(self.order, n_blocks * sizeof(u32))
        memset(order + n_blocks, 0, FETCH_AHEAD * sizeof(u32))
        for i in reversed(range(n_blocks)):
            buckets[owners[i]].n_before -= 1
            order[buckets[owners[i]].n_before] = i
        return 0

    cdef int write_bucket(self, size_t number, RunWriter out) except -1 nogil:
        cdef Bucket bucket = (<Bucket*>self.buckets.data)[number]
        cdef Bytes end = self.splitters.keys[number + 1]
        cdef u8 varints[20]
        cdef size_t middle = put_varint(varints, end.size) - varints
        cdef size_t n_varint_bytes = put_varint(varints + middle, bucket.n_shared) - varints
        cdef size_t size = <size_t>bucket.n_blocks * BLOCK + bucket.n_buffered
        put_key(out, self.splitters.keys[number], bucket.total, n_varint_bytes + end.size + size)
        out.put_payload(bytes_at(varints, middle))
        out.put_payload(end)
        out.put_payload(bytes_at(varints + middle, n_varint_bytes - middle))

        cdef const u32* order = <const u32*>self.order.data + bucket.n_before
        cdef size_t i, line
        for i in range(bucket.n_blocks):
            for line in range(<size_t>BLOCK // 64):
                prefetch(self.blocks + <size_t>order[i + FETCH_AHEAD] * BLOCK + 64 * line)
            out.put_payload(bytes_at(self.blocks + <size_t>order[i] * BLOCK, BLOCK))
        return out.put_payload(bytes_at(self.buffer_of(number), bucket.n_buffered))
