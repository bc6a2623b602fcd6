"""Orders counts commonest first, within each group if they have groups.

A ranked record holds all the keys of one key range that have one group and one count, each after
its size. Its own key is the group's prefix, a rank that sorts commonest first, and then the key
range's number. So ties keep their order, and no key is sorted again. Counts that have no groups
are ranked as the group "".
"""

from ..core.base cimport Bytes, byte_swap, bytes_at, load64, shared_start, take_varint, u8, u32, u64
from ..core.memory cimport (
    Buffer, append_big_endian, append_byte, append_padded, append_varint, contents, reserve,
)
from .piles cimport Piles
from .prefix cimport END_OF_GROUP, enters_group, without_prefix
from .run cimport Cursor, Record, Run, RunWriter, advance, put_key


cdef inline void sift_down(u64* heap, size_t n, size_t at, u64 count) noexcept nogil:
    """Put a count at this place of a heap or below it, so that the lowest stays on top."""
    cdef size_t child = 2 * at + 1
    while child < n:
        child += child + 1 < n and heap[child + 1] < heap[child]
        if count <= heap[child]:
            break
        heap[at], at, child = heap[child], child, 2 * child + 1
    heap[at] = count


cdef u64 nth_highest(Cursor cursor, Bytes prefix, size_t n, u64* heap) noexcept nogil:
    """Return the nth highest count of the next keys that have a prefix, or 0 if they are fewer."""
    cdef Record record
    cdef size_t n_seen = 0
    while advance(&cursor, &record):
        if prefix.size and shared_start(record.key, prefix) < prefix.size:
            break
        n_seen += 1
        if n_seen <= n:  # the heap is built from its last place to its first
            sift_down(heap, n, n - n_seen, record.count)
        elif record.count > heap[0]:
            sift_down(heap, n, 0, record.count)
    return heap[0] if n_seen >= n else 0


def rank(Run run not None, RunWriter out not None, *, u32 number, size_t limit, bint is_grouped):
    """Write ranked records that hold at least the `limit` commonest keys of each group."""
    cdef Piles ranked = Piles(<size_t>-1, lambda write: write(out))
    cdef bint may_drop = 0 < limit < run.n_records
    cdef Buffer memory = Buffer()
    cdef u64* heap = <u64*>reserve(memory, 8 * limit * may_drop)
    cdef Cursor cursor = run.cursor(), before = cursor
    cdef Record record
    cdef Bytes prefix = bytes_at(NULL, 0)
    cdef bint begins = True
    cdef size_t n_ties = 0
    cdef u64 min_count = 0
    with nogil:
        while limit and advance(&cursor, &record):
            if enters_group(record.key, &prefix) if is_grouped else begins:
                min_count = nth_highest(before, prefix, limit, heap) if may_drop else 0
                n_ties, begins = limit, False
            if record.count > min_count or record.count == min_count and n_ties:
                n_ties -= record.count == min_count
                add_ranked(ranked, record, prefix, number)
            before = cursor
    ranked.flush()


cdef inline int add_ranked(Piles ranked, Record record, Bytes prefix, u32 number) except -1 nogil:
    cdef size_t head_end = ranked.values.size
    cdef Bytes key = without_prefix(record.key, prefix)
    if prefix.size:
        append_padded(ranked.keys, prefix)
    else:
        append_byte(ranked.keys, END_OF_GROUP)
    append_big_endian(ranked.keys, ~record.count, 8)
    append_big_endian(ranked.keys, number, 4)
    append_varint(ranked.values, key.size)
    append_padded(ranked.values, key)
    return ranked.commit(head_end, 0)


def unrank(Run run not None, RunWriter out not None, *, u64 limit, u64 n_carried, bint is_grouped):
    """Write the first `limit` keys of each group in ranked records, with their counts.

    The first group has had `n_carried` keys in earlier runs.
    """
    cdef Cursor cursor = run.cursor()
    cdef Record record
    cdef const u8* at
    cdef Bytes key, prefix = bytes_at(NULL, 0)
    cdef Buffer prefixed = Buffer()
    cdef u64 count, n_left = 0
    with nogil:
        while advance(&cursor, &record):
            if enters_group(record.key, &prefix):
                n_left, n_carried, prefixed.size = limit - min(n_carried, limit), 0, 0
                append_padded(prefixed, prefix)
            at, count = record.payload.data, ~byte_swap(load64(record.key.data + prefix.size))
            for _ in range(min(record.count, n_left)):
                key.size = take_varint(&at)
                key.data, at = at, at + key.size
                if is_grouped:
                    prefixed.size = prefix.size
                    append_padded(prefixed, key)
                    key = contents(prefixed)
                put_key(out, key, count, 0)
                n_left -= 1
