"""The loops that simd.pyx describes. This file is built once for each instruction set."""

cimport cython
from libc.string cimport memcmp, memcpy, memset

from .base cimport (
    Bytes, Span, Spans, count_bits, lowest_bit, prefetch, u8, u32, u64,
)
from .simd cimport BATCH, SHORT_KEY, ByteSet, Loops, ShortTable, Slot

cdef extern from "simd.h" nogil:
    ctypedef struct Chunk:
        pass
    ctypedef struct Key:
        u64 words[4]
    Chunk chunk_load(const u8* text)
    u64 chunk_equal(Chunk chunk, u8 byte)
    u64 chunk_at_least(Chunk chunk, u8 byte)
    u64 chunk_in(Chunk chunk, const u8* rows)
    u32* write_positions(u32* out, u64 mask, u32 base, const u8* bit_lists)
    void key_load(Key* key, const u8* text, size_t size)
    bint key_equal(const Key* key, const u64* stored)
    u64 key_hash(const Key* key, const u64* secrets)

cdef enum:
    READ_AHEAD = 8192  # how far ahead text is asked for, so that it arrives during other work
    LAG = 16  # keys between hashing one and asking for its slot, so that nothing waits for a hash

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


cdef inline u32* write_few_positions(u32* out, u64 mask, u32 base) noexcept nogil:
    cdef u32* end = out + count_bits(mask)
    cdef size_t i
    for i in range(4):
        out[i] = base + lowest_bit(mask | <u64>1 << 63)
        mask &= mask - 1
    return end


cdef inline size_t line_ends(Chunk chunk, u64 real, u64* after_cr) noexcept nogil:
    cdef u64 cr = chunk_equal(chunk, b"\r")
    cdef u64 lone_lf = chunk_equal(chunk, b"\n") & ~(cr << 1 | after_cr[0])
    after_cr[0] = cr >> 63
    return count_bits((cr | lone_lf) & real)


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


cdef inline void probe(ShortTable* table, const Key* key, Slot* home) noexcept nogil:
    """Count a key that was not in its home slot."""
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


@cython.final
cdef class LevelLoops(Loops):
    cdef Py_ssize_t survey(self, Bytes text) noexcept nogil:
        cdef u64 real, faults = 0, owed = 0, after_cr = 0
        cdef size_t at, n_lines = 0
        for at in range(0, text.size, 64):
            real = within(text.size - at)
            n_lines += line_ends(chunk_load(text.data + at), real, &after_cr)
            faults |= utf8_faults(text.data + at, real, &owed)
        return -1 if faults | owed else <Py_ssize_t>n_lines

    cdef size_t count_line_ends(self, Bytes text) noexcept nogil:
        cdef u64 after_cr = 0
        cdef size_t at, n_lines = 0
        for at in range(0, text.size, 64):
            n_lines += line_ends(chunk_load(text.data + at), within(text.size - at), &after_cr)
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

    cdef size_t members(self, Bytes text, ByteSet wanted, u32* out) noexcept nogil:
        cdef u32* end = out
        cdef size_t at
        cdef u64 mask
        for at in range(0, text.size, 64):
            prefetch(text.data + at + READ_AHEAD)
            mask = chunk_in(chunk_load(text.data + at), wanted.rows) & within(text.size - at)
            if count_bits(mask) > 4:
                end = write_positions(end, mask, at, BIT_LISTS)
            else:  # as line ends are, as a rule
                end = write_few_positions(end, mask, at)
        return end - out

    cdef size_t characters(self, Bytes text, ByteSet wanted, u32* out) noexcept nogil:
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

    cdef size_t runs(self, Bytes text, ByteSet members, bint inside, Span* out) noexcept nogil:
        cdef u32* end = <u32*>out  # starts and ends alternate, as they do in an array of spans
        cdef u64 mask, in_run = 0, flip = 0 if inside else ~(<u64>0)
        cdef size_t at
        for at in range(0, text.size, 64):
            prefetch(text.data + at + READ_AHEAD)
            mask = chunk_in(chunk_load(text.data + at), members.rows) ^ flip
            mask &= within(text.size - at)
            end = write_positions(end, mask ^ (mask << 1 | in_run), at, BIT_LISTS)
            in_run = mask >> 63
        end[0] = text.size
        return (end + in_run - <u32*>out) // 2

    cdef size_t count_short(self, ShortTable* table, Spans keys, Span* long_keys) noexcept nogil:
        # One pass for each step, so that all but the last have no branch to mispredict.
        cdef ShortTable fixed = table[0]  # a copy that the stores below cannot alias
        cdef Key loaded[BATCH]
        cdef u32 sizes[BATCH]
        cdef u32 hashes[LAG + BATCH]
        cdef u8 is_hit[BATCH + 64]
        cdef u32 misses[BATCH + 16]
        cdef u32* hash_of = &hashes[LAG]
        cdef u32* misses_end = misses
        cdef size_t i, miss, n_short = 0, n_long = 0
        cdef Slot* home
        cdef bint is_long
        cdef u64 mask

        for i in range(keys.n):
            sizes[i] = min(keys.items[i].end - keys.items[i].start, <u32>SHORT_KEY + 1)

        memset(hashes, 0, LAG * sizeof(u32))
        for i in range(keys.n):
            key_load(&loaded[i], keys.text + keys.items[i].start, sizes[i])
            hash_of[i] = key_hash(&loaded[i], fixed.secrets)
            prefetch(fixed.slots + (hashes[i] & fixed.mask))
        for i in range(<size_t>LAG):
            prefetch(fixed.slots + (hashes[keys.n + i] & fixed.mask))

        for i in range(keys.n):
            home = fixed.slots + (hash_of[i] & fixed.mask)
            is_hit[i] = key_equal(&loaded[i], home.key)
            home.count += is_hit[i]

        for i in range(0, keys.n, 64):
            mask = chunk_equal(chunk_load(&is_hit[i]), False) & within(keys.n - i)
            misses_end = write_positions(misses_end, mask, i, BIT_LISTS)

        for miss in range(<size_t>(misses_end - &misses[0])):
            i = misses[miss]
            is_long = sizes[i] > SHORT_KEY
            long_keys[n_long] = keys.items[i]
            n_long += is_long
            misses[n_short] = i
            n_short += not is_long
            prefetch(fixed.slots + (hash_of[i] & fixed.mask) + 2)

        for miss in range(n_short):
            i = misses[miss]
            probe(table, &loaded[i], fixed.slots + (hash_of[i] & fixed.mask))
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
                keys[n_keys].words[3], counts[n_keys] = 0, slots[i].count
                n_keys += slots[i].count != 0
            for i in range(n_keys):
                hashes[i] = key_hash(&keys[i], table.secrets)
            for i in range(n_keys):
                at = hashes[i] & table.mask
                while table.slots[at].count:
                    at = (at + 1) & table.mask
                memcpy(table.slots[at].key, &keys[i], SHORT_KEY)
                table.slots[at].count = counts[i]
