"""The loops that simd.pyx describes. This file is built once for each instruction set."""

cimport cython
from libc.string cimport memcmp, memcpy, memset

from .base cimport (
    Bytes, Span, Spans, count_bits, load64, lowest_bit, prefetch, span_bytes, u8, u32, u64,
)
from .simd cimport BATCH, SHORT_KEY, ByteSet, Loops, ShortTable, Slot

cdef extern from "simd.h" nogil:
    ctypedef struct Chunk:
        pass
    ctypedef struct Key:
        pass
    ctypedef struct Group:
        u32 narrow
    Chunk chunk_load(const u8* text)
    u64 chunk_equal(Chunk chunk, u8 byte)
    u64 chunk_at_least(Chunk chunk, u8 byte)
    u64 chunk_in(Chunk chunk, const u8* rows)
    u32* write_positions(u32* out, u64 mask, u32 base, const u8* bit_lists)
    int nth_bit(u64 mask, size_t n)
    void key_load(Key* key, const u8* text, size_t size)
    bint key_equal(const Key* key, const u64* stored)
    u32 key_hash(const Key* key, const u64* secrets)
    void group_load(Group* group, const u8* text, const u32* spans, bint wide)
    void group_homes(const Group* group, const u64* secrets, u32 mask, bint wide, u32* homes)
    u8 group_match(const Group* group, const u64* slots, const u32* homes, bint wide)

cdef enum:
    READ_AHEAD = 8448  # how far ahead text is asked for, so that it arrives during other work
    # Groups of keys between hashing one, asking for its slots and looking at them.
    FETCH_LAG = 2
    MATCH_LAG = 12
    RING = 16

cdef u8 BIT_LISTS[256 * 8]


cdef void list_bits() noexcept:
    cdef size_t byte, bit, n
    for byte in range(256):
        n = 0
        for bit in range(8):
            BIT_LISTS[8 * byte + n] = bit
            n += byte >> bit & 1


list_bits()


cdef inline u64 within(size_t n_left) noexcept nogil:
    """The mask of a chunk's bytes that belong to a text with `n_left` bytes to go."""
    return ~(<u64>0) if n_left >= 64 else (<u64>1 << n_left) - 1


cdef inline u32* write_rare_positions(u32* out, u64 mask, u32 base) noexcept nogil:
    """Quicker than `write_positions`, where there are seldom more than four."""
    if count_bits(mask) > 4:
        return write_positions(out, mask, base, BIT_LISTS)
    cdef u32* end = out + count_bits(mask)
    cdef size_t i
    for i in range(4):
        out[i] = base + lowest_bit(mask | <u64>1 << 63)
        mask &= mask - 1
    return end


cdef inline u64 utf8_faults(const u8* text, u64 real, u64* owed) noexcept nogil:
    """The bytes of a chunk that break UTF-8. `owed` carries the continuation bytes due next."""
    cdef Chunk chunk = chunk_load(text), following
    cdef u64 high = chunk_at_least(chunk, 0x80) & real
    if not (high | owed[0]):
        return 0
    cdef u64 leads = chunk_at_least(chunk, 0xC0) & real
    cdef u64 leads3 = chunk_at_least(chunk, 0xE0) & real, leads4, from_a0, from_90
    cdef u64 faults = leads & ~chunk_at_least(chunk, 0xC2)
    cdef u64 due = owed[0] | leads << 1
    owed[0] = leads >> 63
    if leads3:  # only these can be overlong in their second byte, a surrogate or too large
        following = chunk_load(text + 1)
        from_a0 = chunk_at_least(following, 0xA0)
        faults |= chunk_equal(chunk, 0xE0) & ~from_a0 | chunk_equal(chunk, 0xED) & from_a0
        due |= leads3 << 2
        owed[0] |= leads3 >> 62
        leads4 = chunk_at_least(chunk, 0xF0) & real
        if leads4:
            from_90 = chunk_at_least(following, 0x90)
            faults |= chunk_equal(chunk, 0xF0) & ~from_90 | chunk_equal(chunk, 0xF4) & from_90
            faults |= chunk_at_least(chunk, 0xF5)
            due |= leads4 << 3
            owed[0] |= leads4 >> 61
    return faults & real | due ^ (high & ~leads)


cdef inline size_t count_at_home(
    ShortTable table, Spans keys, bint wide, u32* homes, u8* hits
) noexcept nogil:
    """Add one to the home slot of each key in a whole group, whichever key is there.

    That takes no branch. A bit in `hits` says that it was right. Returns how many were narrow.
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


cdef inline void probe(ShortTable* table, const Key* key, Slot* home) noexcept nogil:
    cdef Slot* slot = home
    cdef Slot displaced
    while slot.count and not key_equal(key, slot.key):
        slot = table.slots + ((slot - table.slots + 1) & table.mask)
    if not slot.count:
        memcpy(slot.key, key, SHORT_KEY)
        table.n_keys += 1
    slot.count += 1
    if slot.count > home.count:  # the commoner key gets the slot that is tried first
        displaced = home[0]
        home[0] = slot[0]
        slot[0] = displaced


cdef inline void count_elsewhere(ShortTable* table, Spans keys) noexcept nogil:
    cdef Key loaded[BATCH]
    cdef Slot* homes[BATCH]
    cdef Bytes key
    cdef size_t i
    for i in range(keys.n):
        key = span_bytes(keys.text, keys.items[i])
        key_load(&loaded[i], key.data, key.size)
        homes[i] = table.slots + (key_hash(&loaded[i], table.secrets) & table.mask)
        prefetch(homes[i])
        prefetch(homes[i] + 2)
    for i in range(keys.n):
        probe(table, &loaded[i], homes[i])


@cython.final
cdef class LevelLoops(Loops):
    cdef Py_ssize_t validate_and_count_lines(self, Bytes text) noexcept nogil:
        cdef u64 faults = 0, owed = 0, crs = 0
        cdef size_t at, n_lfs = 0, whole = text.size & ~63
        for at in range(0, whole, 64):
            crs |= chunk_equal(chunk_load(text.data + at), b"\r")
            n_lfs += count_bits(chunk_equal(chunk_load(text.data + at), b"\n"))
            faults |= utf8_faults(text.data + at, within(64), &owed)
        if whole < text.size:
            faults |= utf8_faults(text.data + whole, within(text.size - whole), &owed)
        if faults | owed:
            return -1
        if crs:
            return self.count_line_ends(text)
        return n_lfs + self.count_line_ends(Bytes(text.data + whole, text.size - whole))

    cdef size_t count_line_ends(self, Bytes text) noexcept nogil:
        cdef u64 cr, lone_lf, after_cr = 0
        cdef size_t at, n_lines = 0
        for at in range(0, text.size, 64):
            cr = chunk_equal(chunk_load(text.data + at), b"\r")
            lone_lf = chunk_equal(chunk_load(text.data + at), b"\n") & ~(cr << 1 | after_cr)
            after_cr = cr >> 63
            n_lines += count_bits((cr | lone_lf) & within(text.size - at))
        return n_lines

    cdef size_t find(self, Bytes text, Bytes needle) noexcept nogil:
        if needle.size > text.size:
            return text.size
        cdef size_t at, start, last = needle.size - 1, n_starts = text.size - last
        cdef u8 first_byte = needle.data[0], last_byte = needle.data[last]
        cdef u64 candidates
        for at in range(0, n_starts, 64):
            prefetch(text.data + at + READ_AHEAD)
            candidates = chunk_equal(chunk_load(text.data + at), first_byte)
            candidates &= chunk_equal(chunk_load(text.data + at + last), last_byte)
            while candidates:
                start = at + lowest_bit(candidates)
                if start < n_starts and memcmp(text.data + start, needle.data, last) == 0:
                    return start
                candidates &= candidates - 1
        return text.size

    cdef size_t members(self, Bytes text, ByteSet* wanted, u32* out) noexcept nogil:
        cdef u32* end = out
        cdef size_t at
        cdef u64 mask
        for at in range(0, text.size, 64):
            prefetch(text.data + at + READ_AHEAD)
            mask = chunk_in(chunk_load(text.data + at), wanted.rows) & within(text.size - at)
            end = write_rare_positions(end, mask, at)
        return end - out

    cdef size_t characters(self, Bytes text, ByteSet* wanted, u32* out) noexcept nogil:
        cdef u32* end = out
        cdef size_t at
        cdef Chunk chunk
        cdef u64 mask
        for at in range(0, text.size, 64):
            prefetch(text.data + at + READ_AHEAD)
            chunk = chunk_load(text.data + at)
            mask = chunk_in(chunk, wanted.rows) | chunk_at_least(chunk, 0xC0)
            mask &= within(text.size - at)
            if mask:
                end = write_positions(end, mask, at, BIT_LISTS)
        return end - out

    cdef size_t tokens(self, Bytes text, ByteSet* members, bint inside, Span* out) noexcept nogil:
        cdef u32* end = <u32*>out  # starts and ends alternate, as they do in an array of spans
        cdef ByteSet fixed = members[0]  # a copy that the stores below cannot alias
        cdef u64 mask, in_run = 0, flip = 0 if inside else ~(<u64>0)
        cdef size_t at
        for at in range(0, text.size, 64):
            prefetch(text.data + at + READ_AHEAD)
            mask = chunk_in(chunk_load(text.data + at), fixed.rows) ^ flip
            mask &= within(text.size - at)
            end = write_positions(end, mask ^ (mask << 1 | in_run), at, BIT_LISTS)
            in_run = mask >> 63
        end[0] = text.size
        return (end + in_run - <u32*>out) // 2

    cdef Span nth_token(self, Bytes text, ByteSet* separators, size_t n) noexcept nogil:
        cdef Span run = Span(text.size, text.size)
        cdef u64 mask, edges, in_run = 0
        cdef size_t at, n_edges, to_skip = 2 * n
        for at in range(0, text.size, 64):
            mask = ~chunk_in(chunk_load(text.data + at), separators.rows) & within(text.size - at)
            edges, in_run = mask ^ (mask << 1 | in_run), mask >> 63
            n_edges = count_bits(edges)
            if to_skip < n_edges:
                run.start = at + nth_bit(edges, to_skip)
            if to_skip + 1 < n_edges:  # this wraps round, if the run began in an earlier chunk
                run.end = at + nth_bit(edges, to_skip + 1)
                break
            to_skip -= n_edges
        return run

    cdef size_t count_short(self, ShortTable* table, Spans keys, Span* long_keys) noexcept nogil:
        cdef u32 homes[BATCH]
        cdef u8 hits[(BATCH >> 3) + 8]
        cdef u32 misses[BATCH + 16]
        cdef u32* misses_end = misses
        cdef size_t i, n_narrow
        memset(hits, 0, sizeof(hits))
        memset(&homes[keys.n & ~7], 0, keys.n % 8 * sizeof(u32))
        table.slots[0].count += keys.n % 8  # the keys left over miss, as if they had not fitted
        if table.is_wide:  # each call is compiled for its constant
            n_narrow = count_at_home(table[0], keys, True, homes, hits)
        else:
            n_narrow = count_at_home(table[0], keys, False, homes, hits)
        table.is_wide = n_narrow + keys.n // 16 < keys.n & ~7
        for i in range(0, keys.n, 64):
            misses_end = write_rare_positions(
                misses_end, ~load64(&hits[i // 8]) & within(keys.n - i), i
            )

        cdef Span short_keys[BATCH]
        cdef Span span
        cdef size_t n_short = 0, n_long = 0
        for i in range(<size_t>(misses_end - &misses[0])):
            (<Slot*>(<u64*>table.slots + homes[misses[i]])).count -= 1
            span = short_keys[n_short] = long_keys[n_long] = keys.items[misses[i]]
            n_short += span.end - span.start <= SHORT_KEY
            n_long = i + 1 - n_short
        count_elsewhere(table, Spans(keys.text, &short_keys[0], n_short))
        return n_long

    cdef void move_slots(self, ShortTable* table, const Slot* slots, size_t n) noexcept nogil:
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
            for i in range(n_keys):
                hashes[i] = key_hash(&keys[i], table.secrets)
            for i in range(n_keys):
                at = hashes[i] & table.mask
                while table.slots[at].count:
                    at = (at + 1) & table.mask
                memcpy(table.slots[at].key, &keys[i], SHORT_KEY)
                table.slots[at].count = counts[i]
