"""The loops that simd.pyx describes. This file is built once for each instruction set."""

cimport cython
from libc.string cimport memcmp, memset

from .base cimport Bytes, Span, Spans, count_bits, load64, lowest_bit, prefetch, u8, u32, u64
from .long_keys cimport find_entries
from .short_keys cimport add_to_homes, probe_all, refill, take_homes
from .simd cimport BATCH, Arena, ByteSet, LongTable, Loops, ShortTable, Slot, Weighted

cdef extern from "simd.h" nogil:
    ctypedef struct Chunk:
        pass
    Chunk chunk_load(const u8* text)
    u64 chunk_equal(Chunk chunk, u8 byte)
    u64 chunk_at_least(Chunk chunk, u8 byte)
    u64 chunk_in(Chunk chunk, const u8* rows)
    u32* write_positions(u32* out, u64 mask, u32 base, const u8* bit_lists)
    int nth_bit(u64 mask, size_t n)
    size_t count_below(const u64* numbers, size_t n, u64 limit)

cdef enum:
    READ_AHEAD = 8448  # how far ahead text is asked for, so that it arrives during other work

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
    """Return the mask of a chunk's bytes that belong to a text with `n_left` bytes to go."""
    return ~(<u64>0) if n_left >= 64 else (<u64>1 << n_left) - 1


cdef inline u32* write_rare_positions(u32* out, u64 mask, u32 base) noexcept nogil:
    """Do as `write_positions` does, more quickly where there are seldom more than four."""
    if count_bits(mask) > 4:
        return write_positions(out, mask, base, BIT_LISTS)
    cdef u32* end = out + count_bits(mask)
    cdef size_t i
    for i in range(4):
        out[i] = base + lowest_bit(mask | <u64>1 << 63)
        mask &= mask - 1
    return end


cdef inline u64 utf8_faults(const u8* text, u64 real, u64* owed) noexcept nogil:
    """Mark the bytes of a chunk that break UTF-8. `owed` marks continuation bytes due next."""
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
        cdef size_t at, start, first = 0, last = needle.size - 1, n_starts = text.size - last
        # Two of its bytes pick the candidates. Spaces are too common to rule many out.
        first += first + 1 < last and needle.data[first] == 32
        last -= first + 1 < last and needle.data[last] == 32
        cdef u8 first_byte = needle.data[first], last_byte = needle.data[last]
        cdef u64 candidates
        for at in range(0, n_starts, 64):
            prefetch(text.data + at + READ_AHEAD)
            candidates = chunk_equal(chunk_load(text.data + at + first), first_byte)
            candidates &= chunk_equal(chunk_load(text.data + at + last), last_byte)
            while candidates:
                start = at + lowest_bit(candidates)
                if start < n_starts and memcmp(text.data + start, needle.data, needle.size) == 0:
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

    cdef void mark(self, Bytes text, ByteSet* wanted, u64* out) noexcept nogil:
        cdef ByteSet fixed = wanted[0]  # a copy that the stores below cannot alias
        cdef size_t at
        for at in range(0, text.size + 1, 64):
            prefetch(text.data + at + READ_AHEAD)
            out[at // 64] = chunk_in(chunk_load(text.data + at), fixed.rows)
        out[text.size // 64] |= ~within(text.size % 64)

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

    cdef size_t first_character(self, Bytes text, ByteSet* wanted) noexcept nogil:
        cdef size_t at
        cdef Chunk chunk
        cdef u64 mask
        for at in range(0, text.size, 64):
            chunk = chunk_load(text.data + at)
            mask = chunk_in(chunk, wanted.rows) | chunk_at_least(chunk, 0xC0)
            if mask:
                return min(at + lowest_bit(mask), text.size)
        return text.size

    cdef size_t tokens(self, Bytes text, ByteSet* members, bint inside, Span* out) noexcept nogil:
        cdef u32* end = <u32*>out  # starts and ends alternate, as they do in an array of spans
        cdef ByteSet fixed = members[0]  # a copy that the stores below cannot alias
        cdef u64 mask, in_token = 0, flip = 0 if inside else ~(<u64>0)
        cdef size_t at
        for at in range(0, text.size, 64):
            prefetch(text.data + at + READ_AHEAD)
            mask = chunk_in(chunk_load(text.data + at), fixed.rows) ^ flip
            mask &= within(text.size - at)
            end = write_positions(end, mask ^ (mask << 1 | in_token), at, BIT_LISTS)
            in_token = mask >> 63
        end[0] = text.size
        return (end + in_token - <u32*>out) // 2

    cdef Span nth_token(self, Bytes text, ByteSet* separators, size_t n) noexcept nogil:
        cdef Span token = Span(text.size, text.size)
        cdef u64 mask, edges, in_token = 0
        cdef size_t at, n_edges, to_skip = 2 * n
        for at in range(0, text.size, 64):
            mask = ~chunk_in(chunk_load(text.data + at), separators.rows) & within(text.size - at)
            edges, in_token = mask ^ (mask << 1 | in_token), mask >> 63
            n_edges = count_bits(edges)
            if to_skip < n_edges:
                token.start = at + nth_bit(edges, to_skip)
            if to_skip + 1 < n_edges:  # this wraps round, if the token began in an earlier chunk
                token.end = at + nth_bit(edges, to_skip + 1)
                break
            to_skip -= n_edges
        return token

    cdef size_t count_at_home(self, ShortTable* table, Spans keys, u32* misses) noexcept nogil:
        cdef u32 homes[BATCH]
        cdef u8 hits[(BATCH >> 3) + 8]
        cdef u32* end = misses
        cdef size_t i, n_narrow, n_grouped = keys.n & ~7
        memset(hits, 0, sizeof(hits))
        # The keys left over are treated as those that do not fit a group: they miss at slot 0.
        memset(&homes[n_grouped], 0, (keys.n - n_grouped) * sizeof(u32))
        table.slots[0].count += keys.n - n_grouped
        if table.is_wide:  # each call is compiled for its constant
            n_narrow = add_to_homes(table[0], keys, True, homes, hits)
        else:
            n_narrow = add_to_homes(table[0], keys, False, homes, hits)
        table.is_wide = n_narrow + keys.n // 16 < n_grouped
        for i in range(0, keys.n, 64):
            end = write_rare_positions(end, ~load64(&hits[i // 8]) & within(keys.n - i), i)
        for i in range(<size_t>(end - misses)):
            (<Slot*>(<u64*>table.slots + homes[misses[i]])).count -= 1
        return end - misses

    cdef void count_by_probing(self, ShortTable* table, Weighted* batch) noexcept nogil:
        probe_all(table, batch)

    cdef size_t count_by_evicting(
        self, ShortTable* table, Weighted* batch, Slot* evicted
    ) noexcept nogil:
        return take_homes(table, batch, evicted)

    cdef void move_slots(self, ShortTable* table, const Slot* slots, size_t n) noexcept nogil:
        refill(table, slots, n)

    cdef size_t look_up(self, LongTable* table, Arena* arena, Spans keys, u32* refs) noexcept nogil:
        return find_entries(self, table, arena, keys, refs)

    cdef void rank(
        self, const u64* numbers, const u32* firsts, const u32* sizes, size_t n, u32* out
    ) noexcept nogil:
        cdef size_t i
        for i in range(n):
            out[i] = firsts[i] + count_below(numbers + firsts[i], sizes[firsts[i]], numbers[i])
