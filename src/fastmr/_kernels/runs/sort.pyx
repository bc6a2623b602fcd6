"""Puts entries in key order, by a radix sort that looks at seven bytes of the keys at a time."""

cimport cython
from libc.string cimport memcpy, memset

from ..core.base cimport (
    Bytes, byte_swap, compare, highest_bit, load_up_to_8, lowest_bit, prefetch, u8,
)
from ..core.memory cimport reserve
from ..core.table cimport KEY_OFFSET, Entry, entry_at, first_ref, key_of, next_ref
from .run cimport put_key

cdef enum:
    FEW = 32  # items for which comparing all with all beats a radix pass
    MAX_BITS = 14
    FETCH_AHEAD = 16
    MAX_TIED = 64  # ranges whose keys are fetched together

cdef struct Range:  # items whose keys agree before `depth`, and whose digits start there
    u32 start
    u32 n
    u32 depth


cdef inline u64 digits_of(Bytes key, size_t depth) noexcept nogil:
    """Seven bytes and then how many the key has left, up to 8, so that `a` sorts before `a\\0`."""
    cdef size_t n_left = min(key.size - depth, <size_t>8)
    return byte_swap(load_up_to_8(key.data + depth, n_left)) & ~(<u64>0xFF) | n_left


@cython.final
cdef class Sorter:
    cdef const u8* arena
    cdef Item* items
    cdef Buffer spare
    cdef Buffer stack  # of ranges; recursion could overflow on long shared prefixes
    cdef Range tied[MAX_TIED]  # these wait for their next digits
    cdef size_t n_tied
    cdef u32 ends[1 << MAX_BITS]

    cdef int sort(self, size_t n) except -1 nogil:
        cdef Range todo
        self.push(Range(0, n, 0))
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

    cdef inline int push(self, Range todo) except -1 nogil:
        (<Range*>reserve(self.stack, sizeof(Range)))[0] = todo
        self.stack.size += sizeof(Range)
        return 0

    cdef inline int sort_few(self, Range todo) except -1 nogil:
        """An item's place is the number of those below it, which takes no branch to find."""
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
        for i in range(min(tied.n, <u32>FETCH_AHEAD)):
            prefetch(self.arena + 8 * <size_t>items[i].ref + KEY_OFFSET + tied.depth)
            prefetch(entry_at(self.arena, items[i].ref))
        self.tied[self.n_tied] = tied
        self.n_tied += 1
        return self.look_deeper() if self.n_tied == MAX_TIED else 0

    cdef int look_deeper(self) except -1 nogil:
        cdef Range tied
        cdef Item* items
        cdef size_t i, waiting
        for waiting in range(self.n_tied):
            tied = self.tied[waiting]
            items = self.items + tied.start
            for i in range(tied.n):
                prefetch(entry_at(self.arena, items[min(i + FETCH_AHEAD, tied.n - 1)].ref))
                items[i].digits = digits_of(key_of(entry_at(self.arena, items[i].ref)), tied.depth)
            self.push(tied)
        self.n_tied = 0
        return 0


cdef Buffer sorted_items(Entries entries):
    """An array with one Item for each entry."""
    cdef Buffer items = Buffer()
    cdef Sorter sorter = Sorter()
    cdef Ref ref = first_ref(entries)
    cdef size_t i
    cdef Bytes key, last
    cdef bint is_sorted = True  # as saved counts are
    sorter.spare, sorter.stack = Buffer(), Buffer()
    sorter.arena = entries.arena.data
    sorter.items = <Item*>reserve(items, entries.n_entries * sizeof(Item))
    with nogil:
        for i in range(entries.n_entries):
            key = key_of(entry_at(sorter.arena, ref))
            sorter.items[i] = Item(digits_of(key, 0), ref, False)
            is_sorted = is_sorted and (i == 0 or compare(last, key) < 0)
            last, ref = key, next_ref(entries, ref)
        if not is_sorted:
            sorter.sort(entries.n_entries)
    return items


cpdef write_counts(Entries entries, RunWriter out):
    """Move the entries to a run, adding up those that have equal keys."""
    cdef Buffer order = sorted_items(entries)
    cdef const Item* items = <const Item*>order.data
    cdef const u8* arena = entries.arena.data
    cdef const Entry* entry
    cdef size_t i, n = entries.n_entries
    cdef u64 count = 0
    with nogil:
        for i in range(n):
            entry = entry_at(arena, items[min(i + FETCH_AHEAD, n - 1)].ref)
            prefetch(entry)
            prefetch(<const u8*>entry + 56)
            entry = entry_at(arena, items[i].ref)
            count += entry.count
            if not items[i].repeats:
                put_key(out, key_of(entry), count, 0)
                count = 0
    entries.clear()
