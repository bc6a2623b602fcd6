"""Puts entries in key order, by a radix sort that looks at seven bytes of the keys at a time."""

cimport cython
from libc.string cimport memcpy, memset

from ..core.base cimport bytes_at, compare, highest_bit, lowest_bit, prefetch, shared_start
from ..core.memory cimport reserve
from ..core.table cimport KEY_OFFSET, Entry, entry_at, first_ref, key_from, key_of, next_ref
from .run cimport put_key

cdef enum:
    FEW = 32  # items for which comparing all with all beats a radix pass
    VERY_FEW = 4  # items with equal digits, whose whole keys are compared
    FETCH_AHEAD = 16


@cython.final
cdef class Sorter:
    """It can be used many times, and keeps its memory in between."""

    def __cinit__(self):
        self.order, self.spare, self.stack = Buffer(), Buffer(), Buffer()

    cdef int sort(self, Entries entries, u64 min_count, size_t depth) except -1 nogil:
        """Put in `items` the entries with at least `min_count`. They agree in `depth` bytes."""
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
        self.arena, self.items, self.n_items = entries.arena.data, items, n

        cdef Range todo
        if not is_sorted:
            self.push(Range(0, n, depth))
        while self.stack.size:
            self.stack.size -= sizeof(Range)
            todo = (<Range*>(self.stack.data + self.stack.size))[0]
            if todo.n <= FEW:
                self.sort_few(todo)
            else:
                self.distribute(todo)
            if not self.stack.size:
                self.look_deeper()
        return 0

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

    cdef inline int push(self, Range todo) except -1 nogil:
        (<Range*>reserve(self.stack, sizeof(Range)))[0] = todo
        self.stack.size += sizeof(Range)
        return 0

    cdef inline int sort_few(self, Range todo) except -1 nogil:
        """Place each item by the number of those below it, which takes no branch to find."""
        cdef Item* items = self.items + todo.start
        cdef Item unsorted[FEW]
        cdef u8 n_placed[FEW]
        cdef size_t i, other, n_below
        cdef u64 digits, ties = 0
        memcpy(unsorted, items, todo.n * sizeof(Item))
        memset(n_placed, 0, FEW)
        for i in range(todo.n):
            digits, n_below = unsorted[i].digits, 0
            for other in range(todo.n):
                n_below += unsorted[other].digits < digits
            items[n_below + n_placed[n_below]] = unsorted[i]
            ties |= <u64>(n_placed[n_below] != 0) << n_below
            n_placed[n_below] += 1
        while ties:
            i = lowest_bit(ties)
            self.settle_tie(Range(todo.start + i, n_placed[i], todo.depth))
            ties &= ties - 1
        return 0

    cdef int distribute(self, Range todo) except -1 nogil:
        """Split a range by the highest bits in which its digits differ."""
        cdef Item* items = self.items + todo.start
        cdef u64 differences = 0
        cdef size_t i
        for i in range(todo.n):
            differences |= items[i].digits ^ items[0].digits
        if not differences:
            return self.settle_tie(todo)

        cdef int n_bits = min(highest_bit(todo.n) + 1, MAX_BITS)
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

    cdef inline int settle_tie(self, Range tied) except -1 nogil:
        """Go on with a range whose digits are all equal."""
        cdef Item* items = self.items + tied.start
        cdef size_t i
        if items[0].digits & 0xFF < 8:
            for i in range(<size_t>tied.n - 1):
                items[i].repeats = True
            return 0
        tied.depth += 7
        if tied.n <= VERY_FEW:
            return self.sort_by_keys(tied)
        for i in range(min(tied.n, <u32>FETCH_AHEAD)):
            prefetch(self.arena + 8 * <size_t>items[i].ref + KEY_OFFSET + tied.depth)
            prefetch(entry_at(self.arena, items[i].ref))
        self.tied[self.n_tied] = tied
        self.n_tied += 1
        return self.look_deeper() if self.n_tied == MAX_TIED else 0

    cdef inline int sort_by_keys(self, Range tied) except -1 nogil:
        cdef Item* items = self.items + tied.start
        cdef Item unsorted[VERY_FEW]
        cdef Bytes keys[VERY_FEW]
        cdef size_t places[VERY_FEW]
        cdef size_t i, other
        cdef int order
        for i in range(tied.n):
            unsorted[i], places[i] = items[i], 0
            keys[i] = key_from(entry_at(self.arena, items[i].ref), tied.depth)
            for other in range(i):
                order = compare(keys[other], keys[i])
                places[i] += order <= 0
                places[other] += order > 0
                unsorted[other].repeats |= order == 0
        for i in range(tied.n):
            items[places[i]] = unsorted[i]
        return 0

    cdef int look_deeper(self) except -1 nogil:
        """Give the tied ranges their next digits, past any further bytes that all keys share."""
        cdef Range tied
        cdef Item* items
        cdef size_t waiting
        for waiting in range(self.n_tied):
            tied = self.tied[waiting]
            items = self.items + tied.start
            if not load_digits(self.arena, items, tied):
                tied.depth += n_shared(self.arena, items, tied)
                load_digits(self.arena, items, tied)
            self.push(tied)
        self.n_tied = 0
        return 0


cdef inline bint load_digits(const u8* arena, Item* items, Range tied) noexcept nogil:
    """Load the digits of a range's items, and say whether they differ."""
    cdef u64 differences = 0
    cdef size_t i
    for i in range(tied.n):
        prefetch(entry_at(arena, items[min(i + FETCH_AHEAD, tied.n - 1)].ref))
        items[i].digits = digits_of(key_of(entry_at(arena, items[i].ref)), tied.depth)
        differences |= items[i].digits ^ items[0].digits
    return differences != 0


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
