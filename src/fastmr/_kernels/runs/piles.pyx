"""Gathers the values of each key into a pile, in input order, for any job that has values."""

from libc.string cimport memcpy

from ..core.base cimport Spans, bytes_at, compare, highest_bit, prefetch
from ..core.memory cimport reserve
from ..core.table cimport KEY_OFFSET, Entry, Ref, entry_at, key_of
from .run cimport Record, put_record
from .sort cimport Item, sorted_items

cdef enum:
    BATCH_BYTES = 1 << 16
    MAX_KEPT_BYTES = 1 << 22  # the memory of a larger batch is given back
    FETCH_AHEAD = 8
    WORTH_MARKING = 10  # bytes; to compare each float would cost more than it saves
    MAX_PAIRS = 0x7FFF0000  # in one run, so that a total of 32-bit numbers cannot overflow


cdef inline Pile* pile_of(const Entry* entry) noexcept nogil:
    return <Pile*>entry - 1


cdef inline size_t capacity_for(size_t size) noexcept nogil:
    return <size_t>2 << highest_bit((size - 1) | 15) if size else 0


cdef class Piles:
    """Gathers pairs in `budget` bytes, and calls `spill(write)` to have each run written.

    To add a pair, append its key to `keys`; append to `values` first a head, which is kept only
    for a new key, and then the value; and call `commit`. A key's payload is its head and its
    values. Its total is the sum of the 32-bit numbers given to `commit`.

    Unless `repeat_mark` is 0, that byte is stored in place of a value that equals the one before.
    """

    def __init__(self, size_t budget, spill, *, u8 repeat_mark=0):
        self.budget, self.spill, self.repeat_mark = budget, spill, repeat_mark
        self.table = Table(sizeof(Pile))
        self.heap, self.keys, self.values = Buffer(), Buffer(), Buffer()

    cdef int commit(self, size_t head_end, i64 number) except -1 nogil:
        cdef size_t i = self.n_waiting
        if (self.keys.size | self.values.size) >> 31:
            with gil:
                raise OverflowError("a key or a value may take at most 2 GiB")
        self.key_spans[i] = Span(self.key_spans[i - 1].end if i else 0, self.keys.size)
        self.arrivals[i] = Arrival(head_end, self.values.size, number)
        self.n_waiting += 1
        if self.n_waiting == BATCH or self.keys.size + self.values.size > BATCH_BYTES:
            self.settle()
            # A pile that outgrows its place is copied, so the heap can grow by half at once.
            if (
                self.table.needs(BATCH) + self.heap.size * 3 // 2 > self.budget
                or self.n_pairs - self.n_spilled > MAX_PAIRS
            ):
                with gil:
                    self.flush()
        return 0

    cdef int settle(self) except -1 nogil:
        """Move the waiting pairs into the table."""
        cdef Ref refs[BATCH]
        cdef Entry* entry
        cdef Pile* pile
        cdef Arrival arrival
        cdef Bytes more
        cdef size_t i, start = 0
        self.table.look_up(Spans(self.keys.data, &self.key_spans[0], self.n_waiting), refs)
        if self.values.size > self.n_waiting:  # else each is a one-byte head, and no pile grows
            for i in range(self.n_waiting):
                entry = entry_at(self.table.arena.data, refs[i])
                if entry.count:
                    prefetch(self.heap.data + pile_of(entry).start + pile_of(entry).size)
        for i in range(self.n_waiting):
            entry, arrival = entry_at(self.table.arena.data, refs[i]), self.arrivals[i]
            pile = pile_of(entry)
            if entry.count:
                start = arrival.head_end
            else:
                pile[0] = Pile(0, 0, 0)
            entry.count += 1
            pile.total += arrival.number
            if arrival.value_end > start:
                more = bytes_at(self.values.data + start, arrival.value_end - start)
                if self.repeat_mark:
                    more = self.shortened(pile, more, arrival.head_end - start)
                self.extend(pile, more)
            start = arrival.value_end
        self.n_pairs += self.n_waiting
        if self.keys.size + self.values.size > MAX_KEPT_BYTES:
            self.keys.reset_to_zeros(0)
            self.values.reset_to_zeros(0)
        self.n_waiting = self.keys.size = self.values.size = 0
        return 0

    cdef Bytes shortened(self, Pile* pile, Bytes more, size_t head_size) noexcept nogil:
        """Return the repeat mark if a value equals the pile's last, and else the value.

        Values say where they end, so if the last one starts with this one it is the same.
        """
        if (
            more.size >= WORTH_MARKING
            and pile.size - pile.total >= more.size
            and not compare(bytes_at(self.heap.data + pile.start + pile.total, more.size), more)
        ):
            return bytes_at(&self.repeat_mark, 1)
        pile.total = pile.size + head_size
        return more

    cdef int extend(self, Pile* pile, Bytes more) except -1 nogil:
        cdef size_t size = pile.size + more.size
        if size > capacity_for(pile.size):
            reserve(self.heap, capacity_for(size))
            memcpy(self.heap.data + self.heap.size, self.heap.data + pile.start, pile.size)
            pile.start = self.heap.size
            self.heap.size += capacity_for(size)
        memcpy(self.heap.data + pile.start + pile.size, more.data, more.size)
        pile.size = size
        return 0

    cdef int write_pile(self, RunWriter out, Bytes key, u64 count, Pile* pile) except -1:
        return put_record(out, Record(key, count, bytes_at(self.heap.data + pile.start, pile.size)))

    def write_run(self, RunWriter out not None):
        self.table.drop_index()
        cdef Buffer order = sorted_items(self.table)
        cdef const Item* items = <const Item*>order.data
        cdef const Entry* entry
        cdef size_t i, n = self.table.n_entries
        for i in range(n):
            entry = entry_at(self.table.arena.data, items[min(i + 2 * FETCH_AHEAD, n - 1)].ref)
            prefetch(pile_of(entry))
            prefetch(entry + 2)
            prefetch(<const u8*>entry + KEY_OFFSET + 63)  # a key is copied 64 bytes at once
            entry = entry_at(self.table.arena.data, items[min(i + FETCH_AHEAD, n - 1)].ref)
            prefetch(self.heap.data + pile_of(entry).start)
            entry = entry_at(self.table.arena.data, items[i].ref)
            self.write_pile(out, key_of(entry), entry.count, pile_of(entry))
        self.table.clear()
        self.heap.reset_to_zeros(0)

    cpdef flush(self):
        """Spill what has been gathered so far."""
        self.settle()
        self.n_spilled = self.n_pairs
        self.spill(self.write_run)
