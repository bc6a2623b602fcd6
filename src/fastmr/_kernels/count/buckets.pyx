"""Deals entries into buckets by key range, which is much quicker than sorting them.

Each spill chooses its own splitters, from a sample of its own entries. So tasks need not agree on
anything, and no order of the input can mislead them. A bucket that comes out too large is dealt
again, by the bytes after those that its keys share.

A bucket is one record of a run. The record's key is where the bucket begins, and it reaches up to
the next record's key. Its count is the sum of its entries' counts. Its payload is

    a prefix that all of its keys share      a varint size, and the bytes
    each entry, in no order                  a varint of twice the size of the rest of the key,
                                             plus 1 if a varint count follows; then that rest

Keys never hold the byte 0xFF, since they are UTF-8.
"""

cimport cython
from libc.string cimport memcpy, memset

from ..core.base cimport (
    Bytes, byte_swap, bytes_at, copy_padded, first_bytes, fold_multiply, highest_bit, load64,
    lowest_bit, prefetch, put_varint, shared_start, store64,
)
from ..core.memory cimport append, append_varint, contents, reserve
from ..core.table cimport (
    Entry, add_entry, draw_secrets, entry_at, first_ref, key_from, key_of, next_ref,
)
from ..runs.run cimport put_key

ctypedef unsigned short BucketNumber

cdef enum:
    MIN_BUCKET_BYTES = 1 << 11
    MIN_BUCKET_ENTRIES = 32
    OVERSAMPLING = 4  # sampled keys for each bucket
    TOO_LARGE = 4  # times the intended size
    TOGETHER = 8  # keys that go through the splitters side by side, so that their loads overlap
    FETCH_AHEAD = 24
    MORE = 16  # the last byte of the digits of a key that goes on past them
    LONG_KEY = 1 << 10


cdef inline size_t varint_size(u64 number) noexcept nogil:
    return (9 * highest_bit(number | 1) + 73) >> 6


cdef inline Digits digits_of(Bytes rest) noexcept nogil:
    cdef size_t n_left = min(rest.size, <size_t>MORE)
    cdef const u8* mask = first_bytes(n_left)
    return Digits(
        byte_swap(load64(rest.data) & load64(mask)),
        byte_swap(load64(rest.data + 8) & load64(mask + 8)) & ~(<u64>0xFF) | n_left,
    )


cdef inline bint is_at_least(Digits a, Digits b) noexcept nogil:
    return a.high + (a.low >= b.low) > b.high


cdef inline Digits just_above(Digits digits) noexcept nogil:
    """Return the lowest digits that a key can have if it is above all those with these."""
    if digits.low & 0xFF < MORE:
        return Digits(digits.high, digits.low + 1)  # the same key and a zero byte
    return Digits(digits.high, digits.low + 0x100 - 1)  # 15 bytes, the last one higher


cdef inline size_t n_shared_between(Digits first, Digits last) noexcept nogil:
    """Return the number of bytes in which all keys from `first` up to `last` agree."""
    cdef size_t n = 8 + lowest_bit(byte_swap(first.low ^ last.low | 1)) // 8
    if first.high != last.high:
        n = lowest_bit(byte_swap(first.high ^ last.high)) // 8
    elif (first.low >> 8) + 1 == last.low >> 8 and last.low & 0xFF == 15:  # `just_above` made it
        n = 15
    return min(n, first.low & 0xFF)


cdef inline void find_buckets(
    const Digits* splitters, size_t n_splitters, const Digits* keys, BucketNumber* out
) noexcept nogil:
    """Search the splitters, whose number is a power of two, for TOGETHER keys with no branch."""
    cdef size_t places[TOGETHER]
    cdef size_t i, step = n_splitters // 2
    for i in range(<size_t>TOGETHER):
        places[i] = 0
    while step:
        for i in range(<size_t>TOGETHER):
            places[i] += step & -<size_t>is_at_least(keys[i], splitters[places[i] + step])
        step //= 2
    for i in range(<size_t>TOGETHER):
        out[i] = places[i]


@cython.final
cdef class Dealer:
    """It can be used many times, and keeps its memory in between."""

    def __cinit__(self):
        self.refs, self.numbers, self.spare, self.stack = Buffer(), Buffer(), Buffer(), Buffer()
        self.low = Buffer()
        self.sample, self.sorter = Entries(), Sorter()
        draw_secrets(&self.random, 1)

    cdef int write_run(self, Entries entries, RunWriter out) except -1 nogil:
        """Write the entries as a run of buckets."""
        cdef size_t i, n = entries.n_entries, size = 0
        cdef Ref* refs = <Ref*>reserve(self.refs, n * sizeof(Ref))
        cdef Ref ref = first_ref(entries)
        self.arena, self.low.size, out.holds_buckets = entries.arena.data, 0, True
        if not n:
            return 0
        for i in range(n):
            prefetch(<const u8*>entry_at(self.arena, ref) + 2048)
            size += entry_at(self.arena, ref).key_size + 1
            refs[i], ref = ref, next_ref(entries, ref)
        cdef size_t bucket_size = max(
            size // MAX_BUCKETS, <size_t>MIN_BUCKET_BYTES, size // n * MIN_BUCKET_ENTRIES
        )

        cdef Bucket bucket = Bucket(0, n, size, 0, True, 0, Digits(0, 0))
        while True:
            if not bucket.is_first:
                begin_at(self.low, key_of(entry_at(self.arena, refs[bucket.start])), bucket)
            if bucket.size > TOO_LARGE * bucket_size and tell_apart(self.arena, refs, &bucket):
                self.deal(bucket, bucket_size)
            else:
                self.write_bucket(bucket, out)
            if not self.stack.size:
                return 0
            self.stack.size -= sizeof(Bucket)
            bucket = (<Bucket*>(self.stack.data + self.stack.size))[0]

    cdef int deal(self, Bucket whole, size_t bucket_size) except -1 nogil:
        """Put a bucket's refs in the order of smaller buckets, and push those on the stack."""
        cdef size_t n_buckets = self.choose_splitters(whole, whole.size // bucket_size)
        cdef size_t n_splitters = <size_t>2 << highest_bit(n_buckets - 1)
        cdef Ref* refs = self.refs_of(whole)
        cdef BucketNumber* numbers = <BucketNumber*>reserve(self.numbers, 2 * whole.n)
        cdef const Entry* entry
        cdef Digits digits[TOGETHER]
        cdef u32 key_sizes[TOGETHER]
        cdef size_t sizes[MAX_BUCKETS]
        cdef u32 ends[MAX_BUCKETS]
        cdef size_t i, start, number, last = whole.n - 1
        memset(&self.splitters[n_buckets], 0xFF, (n_splitters - n_buckets) * sizeof(Digits))
        memset(sizes, 0, n_buckets * sizeof(size_t))
        memset(ends, 0, n_buckets * sizeof(u32))
        for start in range(0, whole.n, 8):
            for i in range(<size_t>TOGETHER):
                prefetch(entry_at(self.arena, refs[min(start + i + FETCH_AHEAD, last)]) + 1)
                entry = entry_at(self.arena, refs[min(start + i, last)])
                digits[i], key_sizes[i] = digits_of(key_from(entry, whole.n_shared)), entry.key_size
            find_buckets(self.splitters, n_splitters, digits, numbers + start)
            for i in range(min(<size_t>TOGETHER, whole.n - start)):
                sizes[numbers[start + i]] += key_sizes[i] + 1
                ends[numbers[start + i]] += 1

        cdef Bucket* pushed = <Bucket*>reserve(self.stack, n_buckets * sizeof(Bucket))
        start = whole.n
        for number in reversed(range(n_buckets)):
            start -= ends[number]
            pushed[0] = Bucket(
                whole.start + start, ends[number], sizes[number], whole.n_shared, number == 0,
                whole.n_shared, self.splitters[number],
            )
            if 0 < number < n_buckets - 1:
                pushed.n_shared += n_shared_between(pushed.splitter, self.splitters[number + 1])
            pushed += pushed.n > 0
            ends[number] = start
        self.stack.size = <u8*>pushed - self.stack.data

        cdef Ref* spare = <Ref*>reserve(self.spare, whole.n * sizeof(Ref))
        for i in range(whole.n):
            start = ends[numbers[i]]
            spare[start], ends[numbers[i]] = refs[i], start + 1
        memcpy(refs, spare, whole.n * sizeof(Ref))
        return 0

    cdef Py_ssize_t choose_splitters(self, Bucket whole, size_t n_wanted) except -1 nogil:
        """Fill `splitters` from a sample, and return how many buckets they make.

        Digits that are common enough to fill a bucket get one of their own. So does the first
        splitter's, which ensures that every deal parts some keys from others.
        """
        cdef size_t i, drawn, n = 1, n_sampled = OVERSAMPLING * min(n_wanted, MAX_BUCKETS - 2)
        cdef Ref* refs = self.refs_of(whole)
        cdef Bytes rest
        self.sample.rewind()
        for _ in range(n_sampled):
            self.random += 0x9E3779B97F4A7C15ULL
            drawn = fold_multiply(self.random, self.random ^ 0xE7037ED1A0B428DBULL) % whole.n
            rest = key_from(entry_at(self.arena, refs[drawn]), whole.n_shared)
            add_entry(self.sample, bytes_at(rest.data, min(rest.size, <size_t>MORE)), 1)
        self.sorter.sort(self.sample, 0, 0)

        cdef Digits digits
        self.splitters[0] = Digits(0, 0)
        for i in range(OVERSAMPLING // 2, n_sampled, 4):
            digits = digits_of(key_of(entry_at(self.sample.arena.data, self.sorter.items[i].ref)))
            if not is_at_least(self.splitters[n - 1], digits):
                self.splitters[n], n = digits, n + 1
                if i >= OVERSAMPLING:
                    continue
            if is_at_least(digits, self.splitters[n - 1]):
                self.splitters[n], n = just_above(digits), n + 1
        return n

    cdef int write_bucket(self, Bucket bucket, RunWriter out) except -1 nogil:
        cdef const Ref* refs = self.refs_of(bucket)
        cdef const u8* arena = self.arena
        cdef const Entry* entry
        cdef u64 total = 0
        # Key ranges are cut by the size of buckets, which must therefore not shrink too much.
        bucket.n_shared = min(bucket.n_shared, 2 * bucket.size // (3 * <size_t>bucket.n))
        cdef size_t i, size = varint_size(bucket.n_shared) + bucket.n_shared
        for i in range(bucket.n):  # this also brings the entries into the cache
            entry = entry_at(arena, refs[i + FETCH_AHEAD])  # the next bucket's, or padding
            prefetch(entry)
            prefetch(entry + 3)
            entry = entry_at(arena, refs[i])
            size += varint_size(2 * (entry.key_size - bucket.n_shared))
            size += entry.key_size - bucket.n_shared + varint_size(entry.count) * (entry.count > 1)
            total += entry.count
        put_key(out, contents(self.low), total, size)

        cdef Bytes rest = bytes_at(key_of(entry_at(arena, refs[0])).data, bucket.n_shared)
        append_varint(out.pending, rest.size)
        out.put_payload(rest)
        cdef u8* at
        for i in range(bucket.n):
            entry = entry_at(arena, refs[i])
            rest = key_from(entry, bucket.n_shared)
            at = put_varint(reserve(out.pending, LONG_KEY), 2 * rest.size + (entry.count > 1))
            at += (put_varint(at, entry.count) - at) * (entry.count > 1)
            if rest.size < LONG_KEY:
                out.pending.size = copy_padded(at, rest) - out.pending.data
            else:  # it goes out in chunks, not as one more copy
                out.pending.size = at - out.pending.data
                out.put_payload(rest)
        return 0

    cdef inline Ref* refs_of(self, Bucket bucket) noexcept nogil:
        return <Ref*>self.refs.data + bucket.start


cdef bint tell_apart(const u8* arena, const Ref* refs, Bucket* bucket) noexcept nogil:
    """Raise `n_shared` to all that a bucket's keys share, and say whether any two differ."""
    refs += bucket.start
    cdef Bytes key, shared = key_from(entry_at(arena, refs[0]), bucket.n_shared)
    cdef size_t i, longest = shared.size
    for i in range(1, bucket.n):
        prefetch(entry_at(arena, refs[i + FETCH_AHEAD]) + 1)
        key = key_from(entry_at(arena, refs[i]), bucket.n_shared)
        shared.size, longest = shared_start(shared, key), max(longest, key.size)
        if longest and not shared.size:
            break
    bucket.n_shared += shared.size
    return longest > shared.size


cdef int begin_at(Buffer low, Bytes member, Bucket bucket) except -1 nogil:
    """Spell out the lowest key that a bucket could hold, given one that it does."""
    cdef size_t size = bucket.splitter.low & 0xFF
    low.size = 0
    append(low, bytes_at(member.data, bucket.depth))
    cdef u8* at = reserve(low, MORE)
    store64(at, byte_swap(bucket.splitter.high))
    store64(at + 8, byte_swap(bucket.splitter.low - size))
    low.size += size
    return 0
