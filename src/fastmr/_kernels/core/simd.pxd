from .base cimport Bytes, Span, Spans, u8, u32, u64

cdef enum:
    SHORT_KEY = 24  # the longest key that lives in its slot
    BATCH = 512  # keys whose memory is fetched together
    MAX_RANKED = 32  # numbers in a range that `rank` compares all with all

cdef struct ByteSet:  # of ASCII bytes, in the form that simd.h describes
    u8 rows[16]

cdef struct Slot:
    u64 key[3]  # the start of a Key, as simd.h describes it
    u64 count  # 0 in a free slot

cdef struct ShortTable:  # open addressing with linear probing
    Slot* slots
    size_t mask  # the number of slots, a power of two, less one
    size_t n_keys
    u64 secrets[4]
    bint is_wide  # whether many of the last keys had 16 bytes or more

cdef struct Link:  # a slot of a long table's index; free if its ref is 0
    u32 hash
    u32 ref

cdef struct LongTable:  # open addressing with linear probing, over the entries of table.pxd
    Link* links
    size_t mask  # the number of links, a power of two, less one
    u64 secrets[4]
    bint evicts  # then a new key takes its first link, and the key that had it is forgotten
    u32 hashes[BATCH]  # of the keys that were last looked up

cdef struct Arena:  # entries, with room for more after them
    u8* data
    size_t size
    size_t extra  # bytes before each entry

cdef struct Weighted:  # a batch of keys, each with the amount that it adds
    const u8* text
    Span keys[BATCH]
    u64 weights[BATCH]
    size_t n


cdef class Loops:
    cdef Py_ssize_t validate_and_count_lines(self, Bytes text) noexcept nogil
    cdef size_t count_line_ends(self, Bytes text) noexcept nogil
    cdef size_t find(self, Bytes text, Bytes needle) noexcept nogil
    cdef size_t members(self, Bytes text, ByteSet* wanted, u32* out) noexcept nogil
    cdef void mark(self, Bytes text, ByteSet* wanted, u64* out) noexcept nogil
    cdef size_t characters(self, Bytes text, ByteSet* wanted, u32* out) noexcept nogil
    cdef size_t first_character(self, Bytes text, ByteSet* wanted) noexcept nogil
    cdef size_t tokens(self, Bytes text, ByteSet* members, bint inside, Span* out) noexcept nogil
    cdef Span nth_token(self, Bytes text, ByteSet* separators, size_t n) noexcept nogil
    cdef size_t count_at_home(self, ShortTable* table, Spans keys, u32* misses) noexcept nogil
    cdef void count_by_probing(self, ShortTable* table, Weighted* batch) noexcept nogil
    cdef size_t count_by_evicting(
        self, ShortTable* table, Weighted* batch, Slot* evicted
    ) noexcept nogil
    cdef void move_slots(self, ShortTable* table, const Slot* slots, size_t n) noexcept nogil
    cdef size_t look_up(self, LongTable* table, Arena* arena, Spans keys, u32* refs) noexcept nogil
    cdef void rank(
        self, const u64* numbers, const u32* firsts, const u32* sizes, size_t n, u32* out
    ) noexcept nogil


cdef Loops load_loops()
cdef ByteSet byte_set(bytes members) noexcept


cdef inline bint has_byte(const ByteSet* members, u8 byte) noexcept nogil:
    return members.rows[byte & 15] >> (byte >> 4) & 1


cdef inline Spans take_batch(Spans* keys) noexcept nogil:
    cdef Spans batch = Spans(keys.text, keys.items, min(keys.n, <size_t>BATCH))
    keys.items += batch.n
    keys.n -= batch.n
    return batch
