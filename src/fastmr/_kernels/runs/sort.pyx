"""Puts entries in key order, by a radix sort that looks at seven bytes of the keys at a time.

Most of a radix sort's ranges are tiny, and sorting each by itself would cost more in mispredicted
branches than in work. So small ranges are collected on a tray, and go through every step together.
Equal keys keep their order.
"""

cimport cython
from libc.string cimport memcpy, memset

from ..core.base cimport bytes_at, compare, highest_bit, prefetch, shared_start
from ..core.memory cimport reserve
from ..core.simd cimport load_loops
from ..core.table cimport Entry, entry_at, first_ref, key_from, key_of, next_ref
from .run cimport put_key

cdef enum:
    FETCH_AHEAD = 16


@cython.final
cdef class Sorter:
    """It can be used many times, and keeps its memory in between."""

    def __cinit__(self):
        self.loops, self.order, self.spare, self.stack = load_loops(), Buffer(), Buffer(), Buffer()

    cdef int sort(self, Entries entries, u64 min_count, size_t depth) except -1 nogil:
        """Put in `items` the entries with at least `min_count`. They agree in `depth` bytes."""
        self.start(entries)
        cdef Item* items = <Item*>reserve(self.order, entries.n_entries * sizeof(Item))
        cdef Ref ref = first_ref(entries)
        cdef const Entry* entry
        cdef Bytes previous = bytes_at(NULL, 0)
        cdef bint is_sorted = True  # as saved counts are
        cdef size_t n = 0
        for _ in range(entries.n_entries):
            entry = entry_at(entries.arena.data, ref)
            items[n] = Item(digits_of(key_of(entry), depth), ref, False)
            n += entry.count >= min_count
            is_sorted = is_sorted and (not previous.data or compare(previous, key_of(entry)) < 0)
            previous, ref = key_of(entry), next_ref(entries, ref)
        self.items, self.n_items = items, n
        return 0 if is_sorted else self.sort_range(Range(0, n, depth))

    cdef void start(self, Entries entries) noexcept nogil:
        """Get ready to sort those of the entries that are then added."""
        self.arena, self.n_items, self.order.size = entries.arena.data, 0, 0

    cdef int add(self, Ref ref) except -1 nogil:
        cdef u64 digits = digits_of(key_of(entry_at(self.arena, ref)), 0)
        (<Item*>reserve(self.order, sizeof(Item)))[0] = Item(digits, ref, False)
        self.order.size += sizeof(Item)
        return 0

    cdef int sort_added(self) except -1 nogil:
        self.items, self.n_items = <Item*>self.order.data, self.order.size // sizeof(Item)
        return self.sort_range(Range(0, self.n_items, 0))

    cdef Bytes key_at(self, size_t place) noexcept nogil:
        return key_of(entry_at(self.arena, self.items[place].ref))

    cdef int write_counts(self, RunWriter out) except -1 nogil:
        """Write what was sorted, adding up the entries that have equal keys."""
        cdef const Entry* entry
        cdef size_t i, n = self.n_items
        cdef u64 count = 0
        for i in range(n):
            entry = entry_at(self.arena, self.items[min(i + FETCH_AHEAD, n - 1)].ref)
            prefetch(entry)
            prefetch(<const u8*>entry + 56)
            entry = entry_at(self.arena, self.items[i].ref)
            count += entry.count
            if not self.items[i].repeats:
                put_key(out, key_of(entry), count, 0)
                count = 0
        return 0

    cdef int sort_range(self, Range todo) except -1 nogil:
        cdef Tray* tray = &self.tray
        cdef size_t first
        while True:
            if todo.n > MAX_RANKED:
                self.distribute(todo)
            else:
                first, tray.n = tray.n, tray.n + todo.n
                tray.firsts[first], tray.places[first] = first, todo.start
                tray.sizes[first], tray.depths[first] = todo.n, todo.depth
            if tray.n >= TRAY or not self.stack.size:
                self.sort_tray()
            if not self.stack.size:
                return 0
            self.stack.size -= sizeof(Range)
            todo = (<Range*>(self.stack.data + self.stack.size))[0]

    cdef int distribute(self, Range todo) except -1 nogil:
        """Split a range by the highest bits in which its keys differ, and push the parts."""
        cdef Item* items = self.items + todo.start
        cdef u64 differences = 0
        cdef size_t i
        for i in range(todo.n):
            differences |= items[i].digits ^ items[0].digits
        if not differences and may_go_on(items[0].digits):
            todo.depth += DIGIT_BYTES
            differences = load_digits(self.arena, items, todo)
            if not differences:
                todo.depth += n_shared(self.arena, items, todo)
                differences = load_digits(self.arena, items, todo)
        if not differences:
            for i in range(<size_t>todo.n - 1):
                items[i].repeats = True
            return 0

        cdef int n_bits = min(highest_bit(todo.n), MAX_BITS)
        cdef int shift = max(highest_bit(differences) + 1 - n_bits, 0)
        cdef size_t mask = (1 << n_bits) - 1
        cdef Item* spare = <Item*>reserve(self.spare, todo.n * sizeof(Item))
        cdef u32* ends = self.ends
        cdef u32* end
        cdef u32 size, start = 0
        memset(ends, 0, sizeof(u32) << n_bits)
        for i in range(todo.n):
            ends[items[i].digits >> shift & mask] += 1

        cdef Range* pushed = <Range*>reserve(self.stack, sizeof(Range) << n_bits)
        for i in range(mask + 1):
            size = ends[i]
            ends[i] = start
            pushed[0] = Range(todo.start + start, size, todo.depth)
            pushed += size > 1
            start += size
        self.stack.size = <u8*>pushed - self.stack.data

        for i in range(todo.n):
            end = &ends[items[i].digits >> shift & mask]
            start = end[0]
            end[0] = start + 1
            spare[start] = items[i]
            prefetch(spare + start + 6)
        memcpy(items, spare, todo.n * sizeof(Item))
        return 0

    cdef void sort_tray(self) noexcept nogil:
        """Sort the ranges on the tray by their digits, then the ties by their next, and so on."""
        cdef Tray* tray = &self.tray
        cdef u64 digits[TRAY_ROOM]
        cdef Ref refs[TRAY_ROOM]
        cdef u32 ranks[TRAY_ROOM]
        cdef size_t i, place, first = 0, n = tray.n
        for i in range(n):  # so far only the first item of each range is filled in
            first = max(first, <size_t>tray.firsts[i])
            place = tray.places[first] + i - first
            tray.firsts[i], tray.places[i], tray.refs[i] = first, place, self.items[place].ref
            tray.depths[i] = tray.depths[first]
            tray.digits[i] = self.items[place].digits + i - first  # so that none are equal
        while tray.n:
            self.loops.rank(tray.digits, tray.firsts, tray.sizes, tray.n, ranks)
            for i in range(tray.n):
                digits[ranks[i]], refs[ranks[i]] = tray.digits[i], tray.refs[i]
            keep_ties(tray, digits, refs, self.items, self.arena)
            look_deeper(tray, self.arena)
        memset(tray.firsts, 0, (n + 1) * sizeof(u32))


cdef inline void keep_ties(
    Tray* tray, const u64* digits, const Ref* refs, Item* items, const u8* arena
) noexcept nogil:
    """Put a tray's sorted refs in their places, and leave on it the ties, as its new ranges."""
    cdef size_t i, first = 0, n_kept = 0, n = tray.n
    cdef u32 ties_next, ties_previous = False, is_open
    for i in range(n):
        ties_next = (i + 1 < n) & (tray.firsts[i + 1] != i + 1)
        ties_next &= digits[i] ^ digits[i + 1] < MAX_RANKED
        is_open = may_go_on(digits[i])
        items[tray.places[i]].ref, items[tray.places[i]].repeats = refs[i], ties_next > is_open
        is_open &= ties_previous | ties_next
        first = max(first, n_kept & <size_t>ties_previous - 1)
        tray.refs[n_kept], tray.places[n_kept] = refs[i], tray.places[i]
        tray.firsts[n_kept], tray.depths[n_kept] = first, tray.depths[i] + DIGIT_BYTES
        tray.sizes[first] = n_kept - first + 1
        prefetch(entry_at(arena, refs[i] * is_open) + 1)
        n_kept, ties_previous = n_kept + is_open, ties_next
    tray.n = n_kept


cdef inline void look_deeper(Tray* tray, const u8* arena) noexcept nogil:
    """Load the next digits on a tray, past any further bytes that all keys of a range share."""
    cdef u32 n_skipped[TRAY_ROOM]
    cdef size_t i, first, other, n
    memset(n_skipped, 0xFF, tray.n * sizeof(u32))
    for i in range(tray.n):
        first = tray.firsts[i]
        other = first + (i == first)
        n = shared_start(
            key_from(entry_at(arena, tray.refs[i]), tray.depths[i]),
            key_from(entry_at(arena, tray.refs[other]), tray.depths[i]),
        )
        n_skipped[first] = min(<size_t>n_skipped[first], n)
    for i in range(tray.n):
        first = tray.firsts[i]
        tray.depths[i] += n_skipped[first]
        tray.digits[i] = digits_of(key_of(entry_at(arena, tray.refs[i])), tray.depths[i])
        tray.digits[i] += i - first


cdef inline u64 load_digits(const u8* arena, Item* items, Range tied) noexcept nogil:
    """Load the digits of a range's items, and return the bits in which they differ."""
    cdef u64 differences = 0
    cdef size_t i
    for i in range(tied.n):
        prefetch(entry_at(arena, items[min(i + FETCH_AHEAD, tied.n - 1)].ref))
        items[i].digits = digits_of(key_of(entry_at(arena, items[i].ref)), tied.depth)
        differences |= items[i].digits ^ items[0].digits
    return differences


cdef inline size_t n_shared(const u8* arena, const Item* items, Range tied) noexcept nogil:
    """Return how many more bytes all the keys of a range agree in."""
    cdef Bytes shared = key_from(entry_at(arena, items[0].ref), tied.depth)
    cdef size_t i
    for i in range(1, tied.n):
        shared.size = shared_start(shared, key_from(entry_at(arena, items[i].ref), tied.depth))
    return shared.size


cdef Buffer sorted_items(Entries entries):
    """Return an array with one Item for each entry."""
    cdef Sorter sorter = Sorter()
    with nogil:
        sorter.sort(entries, 0, 0)
    return sorter.order


def write_counts(Entries entries not None, RunWriter out not None):
    """Move the entries to a run, adding up those that have equal keys."""
    cdef Sorter sorter = Sorter()
    with nogil:
        sorter.sort(entries, 0, 0)
        sorter.write_counts(out)
        entries.clear()
