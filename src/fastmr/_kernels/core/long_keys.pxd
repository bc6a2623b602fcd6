# The loops of the table that takes keys of any size. loops.pyx builds them for each level.

from libc.string cimport memset

from .base cimport (
    PADDING, Bytes, Spans, bytes_at, copy_padded, equal, load64, prefetch, span_bytes, store64, u8,
    u32, u64,
)
from .simd cimport BATCH, Arena, ByteSet, Link, LongTable, Loops
from .table cimport KEY_OFFSET, Entry, Ref, entry_at, hash_key, key_of

cdef enum:  # what a key has found at a link
    OTHER_HASH = 0
    SAME_HASH = 1
    FREE = 2  # whatever its hash was, so this can be 3 too
    DONE = 4

cdef struct Probes:  # for each key of a batch
    u32 hashes[BATCH]
    u32 places[BATCH]  # the link that it tries next
    u32 n_words[BATCH]  # that an entry for it would take
    Ref refs[BATCH]
    u8 found[BATCH + PADDING]


cdef inline size_t find_entries(
    Loops loops, LongTable* table, Arena* arena, Spans keys, Ref* refs
) noexcept nogil:
    """Do what `Loops.look_up` describes.

    What a key finds at a link cannot be predicted. So all keys try one link, and are then listed
    by what they found. Each list has its own loop, which needs no branch.
    """
    cdef Probes probes
    cdef u32 listed[BATCH + 16]
    cdef u64 secrets[4]
    cdef const Link* links = table.links
    cdef size_t i, n = keys.n, mask = table.mask, n_new = 0
    cdef u32 overhead = arena.extra + KEY_OFFSET + 7
    cdef u8* entries = arena.data
    cdef Entry* entry
    cdef Bytes key
    secrets = table.secrets  # a copy that the stores below cannot alias
    for i in range(n):
        probes.hashes[i] = hash_key(span_bytes(keys.text, keys.items[i]), secrets)
        prefetch(links + (probes.hashes[i] & mask))
    for i in range(n):
        listed[i] = i
        table.hashes[i] = probes.places[i] = probes.hashes[i]
        probes.n_words[i] = (overhead + keys.items[i].end - keys.items[i].start) // 8

    while n:
        memset(probes.found, DONE, keys.n)
        try_links(table, arena, &probes, listed, n)
        n = list_keys(loops, &probes, keys.n, FREE, FREE + SAME_HASH, listed)
        for i in range(n):  # in the order of their entries, so that no copy spoils another
            key = span_bytes(keys.text, keys.items[listed[i]])
            entry = entry_at(entries, probes.refs[listed[i]])
            entry.count, entry.key_size = 0, key.size
            copy_padded(<u8*>entry + KEY_OFFSET, key)
            prefetch(<u8*>entry + 2048)
        n_new += n
        n = list_keys(loops, &probes, keys.n, SAME_HASH, SAME_HASH, listed)
        for i in range(n):
            prefetch(entry_at(entries, probes.refs[listed[i]]))
            prefetch(entry_at(entries, probes.refs[listed[i]]) + 3)
        for i in range(n):
            key = span_bytes(keys.text, keys.items[listed[i]])
            if not equal(key, key_of(entry_at(entries, probes.refs[listed[i]]))):
                probes.found[listed[i]] = OTHER_HASH
        n = list_keys(loops, &probes, keys.n, OTHER_HASH, OTHER_HASH, listed)
    for i in range(keys.n):
        refs[i] = probes.refs[i]
    return n_new


cdef inline void try_links(
    const LongTable* table, Arena* arena, Probes* probes, const u32* listed, size_t n
) noexcept nogil:
    """Have some keys try their next links. One that finds it free takes it, and an entry's room."""
    cdef Link* links = table.links
    cdef Link* link
    cdef size_t i, key, mask = table.mask
    cdef u64 word, is_same, is_free, evicts = table.evicts
    cdef u64 new_ref = (arena.size + arena.extra) // 8
    for i in range(n):
        key = listed[i]
        link = links + (probes.places[key] & mask)
        word = load64(link)  # the hash, and the ref above it
        is_same = <u32>word == probes.hashes[key]
        is_free = (word >> 32 == 0) | (evicts > is_same)
        word ^= (word ^ (new_ref << 32 | probes.hashes[key])) & -is_free  # a choice with no branch
        store64(link, word)
        new_ref += probes.n_words[key] & -is_free
        probes.refs[key], probes.found[key] = word >> 32, FREE * is_free + is_same
        probes.places[key] += 1
    arena.size = 8 * new_ref - arena.extra


cdef inline size_t list_keys(
    Loops loops, const Probes* probes, size_t n, u8 one, u8 other, u32* out
) noexcept nogil:
    """Write the indexes of the keys that found one thing or the other, and return how many."""
    cdef ByteSet wanted
    memset(&wanted, 0, sizeof(wanted))
    wanted.rows[one] = wanted.rows[other] = 1
    return loops.characters(bytes_at(probes.found, n), &wanted, out)
