"""Counts keys of UTF-8: short ones inside the slots of a table, and long ones in a second table.

A large table misses the cache and is slow to grow, so it pays only if its keys come again and
again. The tables therefore grow only to a modest size. After that they evict: a key that is not
there pushes another out, with its count, into a list of entries that is spilled from time to time.
Common keys are still counted in the tables, and a rare one costs little more than a copy.

If most of the keys that leave have left before, a large table pays after all. The entries are then
taken back, and the tables grow to hold them.
"""

cimport cython

from ..core.base cimport fold_multiply, highest_bit, prefetch, store64
from ..core.memory cimport append, contents, reserve
from ..core.simd cimport BATCH, SHORT_KEY, load_loops
from ..core.table cimport (
    KEY_OFFSET, Entry, Ref, draw_secrets, entry_at, first_ref, key_of, next_ref,
)

cdef enum:
    FIRST_SLOTS = 1 << 12
    # Up to here a table is kept sparse, so that nearly all keys are in their home slots.
    # Past it, touching the memory costs more than probing does.
    SPARSE_SLOTS = 1 << 18
    DENSE_SLOTS = 1 << 22
    FIRST_MAX_KEYS = 1 << 17
    EVICTING_SLOTS = 1 << 19
    SLOTS_FOR_A_LINK = 32  # while both tables evict

    SHORT_ENTRY = KEY_OFFSET + SHORT_KEY + 4  # bytes, at most
    GROWN_BYTES = 200  # about the most that a key takes in tables that grow
    FIRST_SPILL = 120 << 20

    SAMPLED = 1 << 8  # one key in this many is watched
    N_WATCHED = 1 << 16


cdef inline size_t next_size(size_t n_slots) noexcept nogil:
    return n_slots * (4 if n_slots < SPARSE_SLOTS else 2)


cdef inline size_t capacity_of(size_t n_slots) noexcept nogil:
    """Return the number of keys past which a table grows. There is room for a batch more."""
    return n_slots // 4 * (1 + (n_slots >= SPARSE_SLOTS) + (n_slots >= DENSE_SLOTS))


cdef inline int add_slots(Entries entries, const Slot* slots, size_t n) except -1 nogil:
    """Make an entry of each slot. All of them hold keys."""
    cdef u8* start = reserve(entries.arena, n * SHORT_ENTRY)
    cdef u8* at = start
    cdef size_t i, word, size
    for i in range(n):
        word = (slots[i].key[1] != 0) + (slots[i].key[2] != 0)
        size = 8 * word + (highest_bit(slots[i].key[word] | 1) >> 3) + (slots[i].key[0] != 0)
        (<Entry*>at).count, (<Entry*>at).key_size = slots[i].count, size
        for word in range(3):
            store64(at + KEY_OFFSET + 8 * word, ~slots[i].key[word])
        prefetch(at + 1024)
        at += (KEY_OFFSET + size + 7) & ~7
    entries.arena.size += at - start
    entries.n_entries += n
    return 0


@cython.final
cdef class Tally:
    def __cinit__(self, size_t budget):
        self.loops, self.budget, self.long = load_loops(), budget, Table()
        self.max_keys, self.spill_size = FIRST_MAX_KEYS, min(<size_t>FIRST_SPILL, budget // 2)
        self.departed = Buffer()
        draw_secrets(self.short.secrets, 4)
        self.resize(FIRST_SLOTS, False)

    cdef bint add(self, Spans keys) except -1 nogil:
        """Count up to BATCH keys, and say whether it is time to spill the entries."""
        cdef u32 misses[BATCH + 16]
        cdef size_t i, n_misses = self.loops.count_at_home(&self.short, keys, misses)
        for i in range(n_misses):
            self.enqueue(keys.items[misses[i]], 1)
        return self.count_queued(keys.text)

    cdef bint add_weighted(self, Spans keys, const u64* weights) except -1 nogil:
        """Do as `add` does, with an amount for each key, which must not be 0."""
        cdef size_t i
        for i in range(keys.n):
            self.enqueue(keys.items[i], weights[i])
        return self.count_queued(keys.text)

    cdef bint count_queued(self, const u8* text) except -1 nogil:
        cdef size_t n_keys
        self.short_batch.text = self.long_batch.text = text
        if self.is_evicting:
            self.count_evicting()
            if self.evidence > self.n_departed // 4 + 64:
                self.resume_growing()
        else:
            self.count_growing()
            n_keys = self.short.n_keys + self.long.n_entries
            if n_keys > self.max_keys or self.needs() > self.budget:
                self.start_evicting()
        return self.is_evicting and self.long.arena.size > self.spill_size

    cdef Entries entries(self, bint is_last):
        """Return what has left the tables or, at the end, everything. The caller empties it."""
        with nogil:
            if is_last:
                self.long.drop_index()
                self.empty_slots()
                self.resize(FIRST_SLOTS, False)
            else:
                self.long.forget()
        # Memory that is used again is quick, but a long job must not make too many runs.
        self.spill_size = min(self.spill_size + self.spill_size // 8, self.budget // 2)
        return self.long

    cdef inline void enqueue(self, Span key, u64 weight) noexcept nogil:
        """Write a key into both batches and keep it in one, which takes no branch."""
        cdef size_t n_short = self.short_batch.n, n_long = self.long_batch.n
        cdef bint is_short = key.end - key.start <= SHORT_KEY
        self.short_batch.keys[n_short] = self.long_batch.keys[n_long] = key
        self.short_batch.weights[n_short] = self.long_batch.weights[n_long] = weight
        self.short_batch.n, self.long_batch.n = n_short + is_short, n_long + (not is_short)

    cdef int count_growing(self) except -1 nogil:
        cdef Ref refs[BATCH]
        if self.short.n_keys > capacity_of(self.short.mask + 1):
            self.resize(next_size(self.short.mask + 1), True)
        self.loops.count_by_probing(&self.short, &self.short_batch)
        if self.long_batch.n:
            self.long.count(&self.long_batch, refs)
        self.short_batch.n = self.long_batch.n = 0
        return 0

    cdef int count_evicting(self) except -1 nogil:
        cdef Slot evicted[BATCH]
        cdef const u64* secrets = self.short.secrets
        cdef size_t i, n = self.loops.count_by_evicting(&self.short, &self.short_batch, evicted)
        add_slots(self.long, evicted, n)
        self.n_short_departed -= self.n_departed
        for i in range(n):
            self.note_departure(fold_multiply(
                evicted[i].key[0] ^ secrets[0], evicted[i].key[1] + evicted[i].key[2] ^ secrets[1]
            ))
        self.n_short_departed += self.n_departed
        cdef Ref refs[BATCH]
        cdef Ref first_new = self.long.arena.size // 8
        self.long.count(&self.long_batch, refs)
        for i in range(self.long_batch.n):
            self.note_departure(self.long.index.hashes[i] | -<u32>(refs[i] < first_new))
        self.short_batch.n = self.long_batch.n = 0
        return 0

    cdef inline void note_departure(self, u32 hashed) noexcept nogil:
        if hashed >> 24:
            return
        cdef u32* place = <u32*>self.departed.data + hashed % N_WATCHED
        if place[0] == hashed:
            self.evidence += 1
        else:
            self.evidence -= self.evidence > 0
            place[0], self.n_departed = hashed, self.n_departed + 1

    cdef size_t needs(self) noexcept nogil:
        """Return the most memory that growing by one more batch, and then dealing, would take."""
        cdef size_t n = self.short.n_keys + BATCH, n_slots = self.short.mask + 1
        if n > capacity_of(n_slots):
            n_slots += next_size(n_slots)
        return self.long.needs(BATCH) + n * SHORT_ENTRY + n_slots * sizeof(Slot)

    cdef int start_evicting(self) except -1 nogil:
        cdef size_t n_slots = <size_t>1 << highest_bit(self.budget // 5 // sizeof(Slot))
        n_slots = max(min(n_slots, <size_t>EVICTING_SLOTS), <size_t>FIRST_SLOTS)
        cdef bint keeps_slots = n_slots > self.short.mask
        if not self.departed.size:
            self.departed.reset_to_zeros(N_WATCHED * sizeof(u32))
        self.long.start_evicting(n_slots // SLOTS_FOR_A_LINK)
        if not keeps_slots:
            self.empty_slots()
        self.is_evicting, self.evidence = True, 0
        return self.resize(n_slots, keeps_slots)

    cdef int resume_growing(self) except -1 with gil:
        """Take the entries back into the tables, if there is room for all the keys seen."""
        cdef size_t n_keys = SAMPLED * self.n_departed + self.short.mask
        cdef Table taken = self.long
        cdef Ref ref = first_ref(taken)
        cdef const Entry* entry
        cdef size_t i, start, n_slots = 2 * (self.short.mask + 1)
        self.evidence = 0
        if n_keys * GROWN_BYTES + 2 * taken.arena.size > self.budget:
            return 0
        self.is_evicting, self.max_keys, self.long = False, 2 * n_keys, Table()
        self.long.index.secrets = taken.index.secrets  # so that `departed` still knows the keys
        while capacity_of(n_slots) < SAMPLED * self.n_short_departed * 9 // 8:
            n_slots *= 2
        self.resize(n_slots, True)
        with nogil:
            for i in range(taken.n_entries):
                entry, ref = entry_at(taken.arena.data, ref), next_ref(taken, ref)
                if not self.short_batch.n + self.long_batch.n:
                    self.short_batch.text = self.long_batch.text = <const u8*>entry
                start = key_of(entry).data - self.short_batch.text
                self.enqueue(Span(start, start + entry.key_size), entry.count)
                if i % BATCH == BATCH - 1 or start >> 30:  # spans have 32 bits
                    self.count_growing()
            self.count_growing()
            # The old arena's pages are quicker to fill than fresh ones.
            taken.arena.size = 0
            append(taken.arena, contents(self.long.arena))
        self.long.arena = taken.arena
        return 0

    cdef int empty_slots(self) except -1 nogil:
        """Make entries of all the short keys. The caller then replaces the slots."""
        cdef Slot used[BATCH]
        cdef const Slot* slots
        cdef size_t batch, i, n_used
        for batch in range((self.short.mask + 1) // BATCH):
            slots, n_used = self.short.slots + batch * BATCH, 0
            for i in range(<size_t>BATCH):  # a free slot is overwritten, which takes no branch
                prefetch(slots + i + BATCH // 4)
                used[n_used] = slots[i]
                n_used += slots[i].count != 0
            add_slots(self.long, used, n_used)
        return 0

    cdef int resize(self, size_t n_slots, bint keep) except -1 with gil:
        cdef ShortTable old = self.short
        cdef Buffer memory = Buffer()
        memory.reset_to_zeros((n_slots + 1) * sizeof(Slot))
        self.slots, memory = memory, self.slots  # the old slots last until they have been moved
        # Aligned, so that no slot lies across two cache lines.
        self.short.slots = <Slot*>(self.slots.data + -<size_t>self.slots.data % sizeof(Slot))
        self.short.mask, self.short.n_keys = n_slots - 1, 0
        if keep:
            with nogil:
                self.loops.move_slots(&self.short, old.slots, old.mask + 1)
        return 0
