# The loops of the table that takes keys of any size. loops.pyx builds them for each level.

from .base cimport Bytes, Spans, copy_padded, equal, prefetch, span_bytes, u8, u32, u64
from .simd cimport BATCH, Arena, Link, LongTable
from .table cimport KEY_OFFSET, Entry, Ref, entry_at, hash_key, key_of

cdef struct Pending:  # the keys of a batch, by their indexes, that wait for each step
    u32 to_probe[BATCH]
    u32 to_copy[BATCH]
    u32 to_compare[BATCH]
    size_t n_to_probe
    size_t n_to_copy
    size_t n_to_compare
    u32 places[BATCH]  # the link that each key tries next


cdef inline size_t look_up(LongTable* table, Arena* arena, Spans keys, Ref* refs) noexcept nogil:
    """Do what `Loops.look_up` describes.

    What a key finds at a link cannot be predicted. So all keys try one link, and go onto a list by
    what they found; then each list has its own loop, which needs no branch.
    """
    cdef Pending pending
    cdef u64 secrets[4]
    cdef const Link* links = table.links
    cdef size_t i, key, mask = table.mask, n_new = 0
    cdef u32 hashed
    cdef Entry* entry
    cdef Bytes text
    secrets = table.secrets  # a copy that the stores below cannot alias
    for i in range(keys.n):
        hashed = hash_key(span_bytes(keys.text, keys.items[i]), secrets)
        table.hashes[i], pending.places[i], pending.to_probe[i] = hashed, hashed, i
        prefetch(links + (hashed & mask))
    pending.n_to_probe = keys.n

    cdef u8* entries = arena.data
    while pending.n_to_probe:
        try_links(table, arena, keys, refs, &pending)
        for i in range(pending.n_to_copy):  # in the order of their entries, so none spoils another
            key = pending.to_copy[i]
            text, entry = span_bytes(keys.text, keys.items[key]), entry_at(entries, refs[key])
            entry.count, entry.key_size = 0, text.size
            copy_padded(<u8*>entry + KEY_OFFSET, text)
            prefetch(<u8*>entry + 2048)
        for i in range(pending.n_to_compare):
            key = pending.to_compare[i]
            text, entry = span_bytes(keys.text, keys.items[key]), entry_at(entries, refs[key])
            if not equal(text, key_of(entry)):  # which is rare, as their hashes are equal
                pending.to_probe[pending.n_to_probe] = key
                pending.n_to_probe += 1
        n_new += pending.n_to_copy
    return n_new


cdef inline void try_links(
    const LongTable* table, Arena* arena, Spans keys, Ref* refs, Pending* pending
) noexcept nogil:
    """Have each key try its next link. One that finds it free takes it, and room for an entry."""
    cdef Link* links = table.links
    cdef Link* link
    cdef const u8* entries = arena.data
    cdef size_t i, key, n_to_probe = 0, n_to_copy = 0, n_to_compare = 0
    cdef u32 mask = table.mask, overhead = arena.extra + KEY_OFFSET + 7, evicts = table.evicts
    cdef u32 hashed, is_same, is_new, new
    cdef Ref ref, new_ref = (arena.size + arena.extra) // 8
    for i in range(pending.n_to_probe):
        key = pending.to_probe[i]
        hashed, link = table.hashes[key], links + (pending.places[key] & mask)
        pending.places[key] += 1
        is_same = link.hash == hashed
        is_new = (link.ref == 0) | (evicts > is_same)
        new = -is_new  # a mask, since a compiler would make a branch of a choice
        refs[key] = ref = link.ref ^ (link.ref ^ new_ref) & new
        link.hash, link.ref = link.hash ^ (link.hash ^ hashed) & new, ref
        new_ref += (overhead + keys.items[key].end - keys.items[key].start) // 8 & new
        pending.to_probe[n_to_probe] = key
        pending.to_copy[n_to_copy] = pending.to_compare[n_to_compare] = key
        n_to_probe += 1 - (is_new | is_same)
        n_to_copy, n_to_compare = n_to_copy + is_new, n_to_compare + (is_same > is_new)
        prefetch(entry_at(entries, ref & -is_same))
        prefetch(entry_at(entries, ref & -is_same) + 3)
    arena.size = 8 * <size_t>new_ref - arena.extra
    pending.n_to_probe, pending.n_to_copy = n_to_probe, n_to_copy
    pending.n_to_compare = n_to_compare
