# The loops of the table whose keys live in its slots. loops.pyx builds them for each level.

from libc.string cimport memcpy

from .base cimport Bytes, Spans, count_bits, prefetch, span_bytes, u8, u32, u64
from .simd cimport BATCH, SHORT_KEY, ShortTable, Slot, Weighted

cdef extern from "simd.h" nogil:
    ctypedef struct Key:
        pass
    ctypedef struct Group:
        u32 narrow
    void key_load(Key* key, const u8* text, size_t size)
    bint key_equal(const Key* key, const u64* stored)
    u32 key_hash(const Key* key, const u64* secrets)
    void group_load(Group* group, const u8* text, const u32* spans, bint wide)
    void group_homes(const Group* group, const u64* secrets, u32 mask, bint wide, u32* homes)
    u8 group_match(const Group* group, const u64* slots, const u32* homes, bint wide)

cdef enum:
    # Groups of keys between hashing one, asking for its slots and looking at them.
    FETCH_LAG = 2
    MATCH_LAG = 12
    RING = 16


cdef inline size_t add_to_homes(
    ShortTable table, Spans keys, bint wide, u32* homes, u8* hits
) noexcept nogil:
    """Add one to the home slot of each key, whichever key is in that slot. This is the hot loop.

    Adding without looking takes no branch. A bit in `hits` says that the key was the slot's own,
    and the caller takes back every other addition before anything else reads the counts. No slot
    changes its key meanwhile, so a key may be compared long after it was hashed.

    Keys go in groups of eight, and the few left over are the caller's. Each step hashes one group,
    prefetches the slots of an earlier one, and compares a still earlier one, whose slots have
    arrived by then. `ring` holds the groups in between. Returns how many keys were narrow.
    """
    cdef u64* words = <u64*>table.slots
    cdef Group ring[RING]
    cdef size_t step, at, i, n_narrow = 0, n_groups = keys.n // 8
    for step in range(n_groups + MATCH_LAG):
        if step < n_groups:
            group_load(&ring[step % RING], keys.text, <const u32*>(keys.items + 8 * step), wide)
            group_homes(&ring[step % RING], table.secrets, table.mask, wide, homes + 8 * step)
            n_narrow += count_bits(ring[step % RING].narrow)
        at = step - FETCH_LAG
        if at < n_groups:
            for i in range(8):
                prefetch(words + homes[8 * at + i])
        at = step - MATCH_LAG
        if at < n_groups:
            hits[at] = group_match(&ring[at % RING], words, homes + 8 * at, wide)
            for i in range(8):
                (<Slot*>(words + homes[8 * at + i])).count += 1
    return n_narrow


cdef inline void probe(ShortTable* table, const Key* key, u64 weight, Slot* home) noexcept nogil:
    cdef Slot* slot = home
    cdef Slot displaced
    while slot.count and not key_equal(key, slot.key):
        slot = table.slots + ((slot - table.slots + 1) & table.mask)
    if not slot.count:
        memcpy(slot.key, key, SHORT_KEY)
        table.n_keys += 1
    slot.count += weight
    if slot.count > home.count:  # the commoner key gets the slot that is tried first
        displaced = home[0]
        home[0] = slot[0]
        slot[0] = displaced


cdef inline void find_homes(
    const ShortTable* table, const Weighted* batch, Key* keys, Slot** homes, bint for_probing
) noexcept nogil:
    """Load each key, and ask for its home slot."""
    cdef Bytes key
    cdef size_t i
    for i in range(batch.n):
        key = span_bytes(batch.text, batch.keys[i])
        key_load(&keys[i], key.data, key.size)
        homes[i] = table.slots + (key_hash(&keys[i], table.secrets) & table.mask)
        prefetch(homes[i])
        if for_probing:
            prefetch(homes[i] + 2)


cdef inline void probe_all(ShortTable* table, Weighted* batch) noexcept nogil:
    cdef Key keys[BATCH]
    cdef Slot* homes[BATCH]
    cdef size_t i
    find_homes(table, batch, keys, homes, True)
    for i in range(batch.n):
        probe(table, &keys[i], batch.weights[i], homes[i])


cdef inline size_t take_homes(ShortTable* table, Weighted* batch, Slot* evicted) noexcept nogil:
    """Put each key in its home slot. What was there is written out, and kept if it differs."""
    cdef Key keys[BATCH]
    cdef Slot* homes[BATCH]
    cdef size_t i, n_evicted = 0
    cdef u64 kept
    find_homes(table, batch, keys, homes, False)
    for i in range(batch.n):
        evicted[n_evicted] = homes[i][0]
        kept = homes[i].count * key_equal(&keys[i], homes[i].key)
        n_evicted += homes[i].count != kept
        memcpy(homes[i].key, &keys[i], SHORT_KEY)
        homes[i].count = kept + batch.weights[i]
    return n_evicted


cdef inline void refill(ShortTable* table, const Slot* slots, size_t n) noexcept nogil:
    """Move keys that are all distinct into a table, so that none has to be compared."""
    cdef Key keys[BATCH]
    cdef u64 counts[BATCH]
    cdef u32 hashes[BATCH]
    cdef size_t batch, i, at, n_keys
    for batch in range(n // BATCH):
        n_keys = 0
        for i in range(batch * BATCH, (batch + 1) * BATCH):
            memcpy(&keys[n_keys], slots[i].key, SHORT_KEY)
            counts[n_keys] = slots[i].count
            n_keys += slots[i].count != 0
        table.n_keys += n_keys
        for i in range(n_keys):
            hashes[i] = key_hash(&keys[i], table.secrets)
        for i in range(n_keys):
            at = hashes[i] & table.mask
            while table.slots[at].count:
                at = (at + 1) & table.mask
            memcpy(table.slots[at].key, &keys[i], SHORT_KEY)
            table.slots[at].count = counts[i]
