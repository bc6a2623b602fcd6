"""Counts keys of UTF-8: short ones inside the slots of a table, long ones in a second table."""

cimport cython

from ..core.base cimport Span, bytes_at, highest_bit, prefetch, u8, u64
from ..core.memory cimport reserve
from ..core.simd cimport BATCH, SHORT_KEY, ShortTable, Slot, load_loops
from ..core.table cimport KEY_OFFSET, SORT_BYTES, Ref, add_entry, draw_secrets, entry_at

cdef enum:
    FIRST_SLOTS = 1 << 12
    # Up to here a table is kept sparse, so that nearly all keys are in their home slots.
    # Past it, touching the memory costs more than probing does.
    SPARSE_SLOTS = 1 << 18
    DENSE_SLOTS = 1 << 22
    SHORT_ENTRY = KEY_OFFSET + SHORT_KEY + 4


cdef inline size_t next_size(size_t n_slots) noexcept nogil:
    return n_slots * (4 if n_slots < SPARSE_SLOTS else 2)


cdef inline int add_slots(Entries entries, const Slot* slots) except -1 nogil:
    """Of a batch, whose free slots go first, with no branch."""
    cdef Slot used[BATCH + 1]
    cdef size_t i, word, size, n = 0
    cdef u64 last
    for i in range(<size_t>BATCH):
        prefetch(slots + i + BATCH // 4)
        for word in range(3):
            used[n].key[word] = ~slots[i].key[word]
        used[n].count = slots[i].count
        n += slots[i].count != 0
    for i in range(n):
        word = (used[i].key[1] != ~(<u64>0)) + (used[i].key[2] != ~(<u64>0))
        last = ~used[i].key[word]
        size = 8 * word + highest_bit(last | 1) // 8 + (last != 0)
        add_entry(entries, bytes_at(<const u8*>used[i].key, size), used[i].count)
    return 0


@cython.final
cdef class Tally:
    def __cinit__(self):
        self.loops = load_loops()
        self.long = Table()
        draw_secrets(self.short.secrets, 4)
        self.resize(FIRST_SLOTS, False)

    cdef size_t needs(self) noexcept nogil:
        """The most memory that one more batch and then sorting would take."""
        cdef size_t n = self.short.n_keys + BATCH, n_slots = self.short.mask + 1
        if n > self.max_short:
            n_slots += next_size(n_slots)
        cdef size_t working = max(n_slots * sizeof(Slot), n * SORT_BYTES)
        return self.long.needs(BATCH) + n * SHORT_ENTRY + working

    cdef bint hardly_repeats(self) noexcept nogil:
        return self.n_added < 2 * self.n_keys()

    cdef inline size_t n_keys(self) noexcept nogil:
        return self.short.n_keys + self.long.n_entries

    cdef bint add(self, Spans keys) except -1 nogil:
        """Count up to BATCH keys. Returns whether any was new."""
        cdef Span long_keys[BATCH]
        cdef Ref refs[BATCH]
        cdef size_t i, n_before = self.n_keys()
        self.n_added += keys.n
        if not self.is_passing:
            if self.short.n_keys > self.max_short:
                with gil:
                    self.resize(next_size(self.short.mask + 1), True)
            keys.n = self.loops.count_short(&self.short, keys, long_keys)
            keys.items = long_keys
        if keys.n:
            self.long.look_up(keys, refs)
            for i in range(keys.n):
                entry_at(self.long.arena.data, refs[i]).count += 1
        return self.n_keys() > n_before

    cdef Entries drain(self):
        """All that was counted. The caller clears it before counting goes on."""
        cdef size_t batch
        self.n_added = 0
        if self.is_passing:
            self.long.forget()
            return self.long
        with nogil:
            self.long.drop_index()
            reserve(self.long.arena, (self.short.n_keys + 1) * SHORT_ENTRY)
            for batch in range((self.short.mask + 1) // BATCH):
                add_slots(self.long, self.short.slots + batch * BATCH)
        self.resize(FIRST_SLOTS, False)
        return self.long

    cdef resize(self, size_t n_slots, bint keep):
        cdef ShortTable old = self.short
        cdef Buffer memory = Buffer()
        memory.reset_to_zeros((n_slots + 1) * sizeof(Slot))
        self.slots, memory = memory, self.slots  # the old slots last until they have been moved
        # Aligned, so that no slot lies across two cache lines.
        self.short.slots = <Slot*>(self.slots.data + -<size_t>self.slots.data % sizeof(Slot))
        self.short.mask = n_slots - 1
        self.max_short = n_slots // 4 * (1 + (n_slots >= SPARSE_SLOTS) + (n_slots >= DENSE_SLOTS))
        if keep:
            with nogil:
                self.loops.move_slots(&self.short, old.slots, old.mask + 1)
        else:
            self.short.n_keys = 0
