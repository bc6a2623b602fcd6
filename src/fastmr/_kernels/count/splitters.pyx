"""Chooses the keys at which buckets begin, and finds each entry's bucket.

Every spill has its own splitters, from a sample of its own entries. So tasks need not agree on
anything, and no order of the input can mislead them. A splitter is as long as it needs to be to
tell keys apart, but most searches are settled by its head: its first 8 bytes, as a number.
"""

cimport cython

from ..core.base cimport (
    byte_swap, bytes_at, fold_multiply, highest_bit, is_below_after, load_up_to_8, prefetch,
    shared_start, u8, without_first,
)
from ..core.memory cimport append, append_byte
from ..core.table cimport Ref, draw_secrets, entry_at, first_ref, key_of, next_ref

cdef enum:
    MIN_BUCKET_BYTES = 1 << 12
    MIN_BUCKET_ENTRIES = 32
    OVERSAMPLING = 4  # sampled keys for each bucket
    PATIENCE = 2  # buckets' worth of keys, after which a splitter may be longer than its head
    HEAD = 8
    BUCKET_TO_SPLITTER = 16  # the least ratio of their sizes
    WIDE = 16  # splitters, among which it pays to search by their next heads
    TOGETHER = 8  # keys that go down the tree side by side, so that their loads overlap


cdef inline u64 head_of(Bytes key) noexcept nogil:
    return byte_swap(load_up_to_8(key.data, key.size))


@cython.final
cdef class Splitters:
    def __cinit__(self):
        self.text, self.sample = Buffer(), Sorter()
        draw_secrets(&self.random, 1)

    cdef int choose(self, Entries entries) except -1 nogil:
        """Choose splitters that cut some entries into buckets of about equal size."""
        cdef size_t stride = max(
            entries.arena.size // MAX_BUCKETS,
            entries.arena.size // entries.n_entries * MIN_BUCKET_ENTRIES,
            <size_t>MIN_BUCKET_BYTES,
        ) // OVERSAMPLING
        self.draw_sample(entries, stride)

        cdef size_t i, size, last = 0, n = 1
        cdef Bytes key, earlier
        self.text.size = self.keys[0].size = self.typical_sizes[0] = 0
        for i in range(<size_t>OVERSAMPLING, self.sample.n_items):
            key, earlier = self.sample.key_at(i), self.sample.key_at(i - OVERSAMPLING // 2)
            if i - last < OVERSAMPLING or n == MAX_BUCKETS:
                continue
            size = shared_start(earlier, key) + 1  # the shortest start that is above `earlier`
            if size > HEAD and i - last < PATIENCE * OVERSAMPLING:
                continue
            if size <= key.size and size * BUCKET_TO_SPLITTER <= (i - last) * stride:
                append(self.text, bytes_at(key.data, size))
                self.keys[n].size, self.typical_sizes[n] = size, key.size
                n, last = n + 1, i
        append_byte(self.text, 0xFF)  # which no key holds
        self.n_buckets, self.keys[n].size, self.keys[0].data = n, 1, self.text.data
        for i in range(n):
            self.keys[i + 1].data = self.keys[i].data + self.keys[i].size
        self.build_tree()
        return 0

    cdef int draw_sample(self, Entries entries, size_t stride) except -1 nogil:
        """Sort an entry from each `stride` bytes or so. Even steps could follow a pattern."""
        cdef Ref ref = first_ref(entries)
        cdef size_t wanted = 0
        self.sample.start(entries)
        for _ in range(entries.n_entries):
            prefetch(<const u8*>entry_at(entries.arena.data, ref) + 4096)
            if 8 * <size_t>ref >= wanted:
                self.sample.add(ref)
                self.random = fold_multiply(self.random + ref, 0x9E3779B97F4A7C15ULL)
                wanted = max(wanted, 8 * <size_t>ref - min(8 * <size_t>ref, stride // 2))
                wanted += stride // 2 + self.random % stride
            ref = next_ref(entries, ref)
        return self.sample.sort_added()

    cdef void build_tree(self) noexcept nogil:
        cdef size_t i, node, level, n = self.n_buckets
        self.height = highest_bit(2 * n - 1)
        cdef size_t last_lower = 0
        cdef Bytes key
        self.heads[0] = self.lowest_tied[0] = 0
        for i in range(1, n):
            key, self.heads[i] = self.keys[i], head_of(self.keys[i])
            if self.heads[i] > self.heads[i - 1]:
                last_lower = i - 1
            # If the head is all there is to a splitter, no key with that head is below it.
            self.lowest_tied[i] = i if key.size <= HEAD and key.data[key.size - 1] else last_lower
            self.n_shared[i] = key.size
            if last_lower < i - 1:
                self.n_shared[i] = shared_start(self.keys[last_lower + 1], key)
        for i in reversed(range(1, n)):
            if i + 1 < n and self.heads[i] == self.heads[i + 1]:
                self.n_shared[i] = self.n_shared[i + 1]
            self.next_heads[i] = head_of(without_first(self.keys[i], self.n_shared[i]))
        for node in range(1, <size_t>1 << self.height):
            level = highest_bit(node)
            i = (2 * (node - (<size_t>1 << level)) + 1) << (self.height - 1 - level)
            self.tree[node] = self.heads[i] if i < n else <u64>-1

    cdef void find_buckets(self, const Entry** entries, size_t n, BucketNumber* out) noexcept nogil:
        """Write the number of each entry's bucket. No branch depends on a key."""
        cdef u64 heads[SEARCH_BATCH]
        cdef size_t nodes[TOGETHER]
        cdef Search searches[SEARCH_BATCH]
        cdef u32 unsettled[SEARCH_BATCH]
        cdef size_t i, key, node, group, n_groups = (n + TOGETHER - 1) // TOGETHER, n_open = 0
        for i in range(n_groups * TOGETHER):
            heads[i] = head_of(key_of(entries[min(i, n - 1)]))
        for group in range(n_groups):
            for i in range(<size_t>TOGETHER):
                nodes[i] = 1
            for _ in range(self.height):
                for i in range(<size_t>TOGETHER):
                    node = nodes[i]
                    nodes[i] = 2 * node + 1 - (heads[TOGETHER * group + i] < self.tree[node])
            for i in range(<size_t>TOGETHER):
                out[TOGETHER * group + i] = nodes[i] - (<size_t>1 << self.height)

        for i in range(n):
            unsettled[n_open] = i
            n_open += (self.heads[out[i]] == heads[i]) & (self.lowest_tied[out[i]] < out[i])
        for i in range(n_open):
            key = unsettled[i]
            searches[key] = Search(self.lowest_tied[out[key]], out[key], 0)
            if searches[key].high - searches[key].low > WIDE:
                self.narrow_by_heads(&searches[key], entries[key])
        while n_open:  # each open search takes a step, and those that are not done stay
            n, n_open = n_open, 0
            for i in range(n):
                unsettled[n_open] = key = unsettled[i]
                self.narrow(&searches[key], entries[key])
                n_open += searches[key].low < searches[key].high
                out[key] = searches[key].low

    cdef inline void narrow(self, Search* search, const Entry* entry) noexcept nogil:
        """Compare an entry's key with the middle splitter, which halves the search."""
        cdef size_t low = search.low, high = search.high, middle = (low + high + 1) // 2
        cdef size_t n = search.n_shared
        cdef Bytes key = key_of(entry), splitter = self.keys[middle]
        n += shared_start(without_first(key, n), without_first(splitter, n))
        cdef size_t below = -<size_t>is_below_after(key, splitter, n)  # a mask, to save a branch
        search.low = middle ^ (middle ^ low) & below
        search.n_shared = min(n, <size_t>self.n_shared[middle])
        search.high = high ^ (high ^ middle - 1) & below

    cdef inline void narrow_by_heads(self, Search* search, const Entry* entry) noexcept nogil:
        """If a key has all that the splitters share, leave just those with its next head."""
        cdef Bytes key = key_of(entry)
        cdef size_t n = self.n_shared[search.high]
        if shared_start(key, bytes_at(self.keys[search.high].data, n)) < n:
            return
        cdef u64 head = head_of(without_first(key, n))
        cdef size_t high = last_below(self.next_heads, search.low, search.high, head + 1)
        cdef size_t low = high - 1 if high > search.low else high
        if self.next_heads[high] == head:
            low = last_below(self.next_heads, search.low, high, head)
        search[0] = Search(low, max(high, low + 1), n)


cdef inline size_t last_below(const u64* heads, size_t low, size_t high, u64 limit) noexcept nogil:
    """Find the last of the heads after `low`, up to `high`, that is below a limit; or `low`."""
    cdef size_t half, n = high - low + 1
    while n > 1:
        half = n // 2
        low, n = low + (half & -<size_t>(heads[low + half] < limit)), n - half
    return low
