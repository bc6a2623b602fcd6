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
from libc.string cimport memcpy

from ..core.base cimport copy_padded, prefetch, put_varint, shared_start, store64
from ..core.memory cimport reserve
from ..core.table cimport Ref, entry_at, first_ref, key_from, next_ref
from ..runs.run cimport put_key
from .splitters cimport SEARCH_BATCH, BucketNumber

cdef enum:
    BLOCK = 256  # bytes
    OVERFLOW = 192  # room after a buffer for an entry with a brief header, and its padding
    READ_AHEAD = 1 << 14


@cython.final
cdef class Dealer:
    """It can be used many times, and keeps its memory in between."""

    def __cinit__(self):
        self.splitters = Splitters()
        self.buckets, self.buffers, self.next_blocks = Buffer(), Buffer(), Buffer()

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
        while n_left:
            n = min(n_left, <size_t>SEARCH_BATCH)
            for i in range(n):
                batch[i], ref = entry_at(entries.arena.data, ref), next_ref(entries, ref)
                prefetch(<const u8*>batch[i] + READ_AHEAD)
            self.splitters.find_buckets(batch, n, numbers)
            for i in range(n):
                prefetch(self.end_of_buffer(numbers[i]) + 32)
            for i in range(n):
                self.put(batch[i], numbers[i])
            n_left -= n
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
            buckets[i] = Bucket(0, n_shared, 0, 0, 0, 0)
        reserve(self.buffers, n * (BLOCK + OVERFLOW))
        self.blocks, self.next_blocks.size = entries.arena.data, 0
        reserve(self.next_blocks, entries.arena.size // BLOCK * sizeof(u32))
        return 0

    cdef inline u8* end_of_buffer(self, size_t number) noexcept nogil:
        cdef u8* buffer = self.buffers.data + number * (BLOCK + OVERFLOW)
        return buffer + (<Bucket*>self.buckets.data)[number].n_buffered

    cdef inline void put(self, const Entry* entry, size_t number) noexcept nogil:
        cdef Bucket* bucket = <Bucket*>self.buckets.data + number
        cdef Bytes rest = key_from(entry, bucket.n_shared)
        cdef u8* at = self.end_of_buffer(number)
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
        cdef u8* buffer = self.buffers.data + number * (BLOCK + OVERFLOW)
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
        cdef u8* buffer = self.buffers.data + number * (BLOCK + OVERFLOW)
        cdef size_t i, block = self.next_blocks.size // sizeof(u32)
        for i in range(<size_t>BLOCK // 64):
            memcpy(self.blocks + block * BLOCK + 64 * i, buffer + 64 * i, 64)
        memcpy(buffer, buffer + BLOCK, BRIEF_HEADER + MAX_BRIEF_SIZE)
        if bucket.n_blocks:
            (<u32*>self.next_blocks.data)[bucket.last_block] = block
        else:
            bucket.first_block = block
        bucket.last_block, bucket.n_blocks = block, bucket.n_blocks + 1
        bucket.n_buffered -= BLOCK
        (<u32*>self.next_blocks.data)[block] = block
        self.next_blocks.size += sizeof(u32)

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

        cdef const u32* next_blocks = <const u32*>self.next_blocks.data
        cdef size_t i, block = bucket.first_block, ahead = block
        for _ in range(4 if bucket.n_blocks else 0):
            ahead = next_blocks[ahead]
        for _ in range(bucket.n_blocks):
            for i in range(<size_t>BLOCK // 64):
                prefetch(self.blocks + ahead * BLOCK + 64 * i)
            out.put_payload(bytes_at(self.blocks + block * BLOCK, BLOCK))
            block, ahead = next_blocks[block], next_blocks[ahead]
        return out.put_payload(
            bytes_at(self.buffers.data + number * (BLOCK + OVERFLOW), bucket.n_buffered)
        )
