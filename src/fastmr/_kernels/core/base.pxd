# Types and small inline functions that every kernel uses.
#
# Keys and text are read a word or a vector at a time, so whatever holds them keeps PADDING
# readable bytes after its end.

from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

ctypedef uint8_t u8
ctypedef uint32_t u32
ctypedef uint64_t u64
ctypedef int64_t i64

cdef enum:
    PADDING = 128

cdef struct Span:  # offsets into a text, the end exclusive
    u32 start
    u32 end

cdef struct Spans:  # some spans of one text
    const u8* text
    const Span* items
    size_t n

cdef struct Bytes:  # a view of memory that something else owns
    const u8* data
    size_t size

cdef extern from "platform.h" nogil:
    u64 byte_swap(u64 word)
    void prefetch(const void* address)
    int lowest_bit(u64 word)
    int highest_bit(u64 word)
    int count_bits(u64 word)
    u64 fold_multiply(u64 a, u64 b)
    const u8* first_bytes(size_t n)
    u32 differing_bytes(const u8* a, const u8* b)
    u64 hash_block(const u8* block, size_t n, u64 state, const u64* secrets)
    u64 load64(const void* address)
    void store64(void* address, u64 word)


cdef inline Bytes bytes_at(const u8* data, size_t size) noexcept nogil:
    cdef Bytes view
    view.data = data
    view.size = size
    return view


cdef inline Bytes without_first(Bytes text, size_t n) noexcept nogil:
    return bytes_at(text.data + n, text.size - n)


cdef inline Bytes span_bytes(const u8* text, Span span) noexcept nogil:
    return bytes_at(text + span.start, span.end - span.start)


cdef inline Bytes cell_at(const u8* text, const u8* offsets) noexcept nogil:
    """Return the cell of an Arrow array of large strings that lies between two offsets."""
    return bytes_at(text + load64(offsets), load64(offsets + 8) - load64(offsets))


cdef inline u64 load_up_to_8(const u8* data, size_t size) noexcept nogil:
    """Load a word of the first min(size, 8) bytes, with zeros after them."""
    return load64(data) & load64(first_bytes(min(size, <size_t>8)))


cdef inline bint has_any(Bytes text, const char* wanted, size_t n_wanted) noexcept nogil:
    """Say whether the text has one of a few bytes, none of which may be 0.

    It tests a word at a time: XOR turns a wanted byte into a zero, which a subtraction finds.
    """
    cdef u64 word, other, zeros = 0, ones = <u64>-1 // 255
    cdef size_t i
    while True:
        word = load_up_to_8(text.data, text.size)
        for i in range(n_wanted):
            other = word ^ ones * <u8>wanted[i]
            zeros |= (other - ones) & ~other & ones << 7
        if text.size <= 8 or zeros:
            return zeros != 0
        text = bytes_at(text.data + 8, text.size - 8)


cdef inline size_t shared_start(Bytes a, Bytes b) noexcept nogil:
    """Count the bytes before the first in which they differ."""
    cdef size_t i = 0, max_shared = min(a.size, b.size)
    cdef u32 differences = differing_bytes(a.data, b.data)
    while not differences and i + 32 < max_shared:
        i += 32
        differences = differing_bytes(a.data + i, b.data + i)
    return min(i + lowest_bit(differences | <u64>1 << 32), max_shared)


cdef inline int compare(Bytes a, Bytes b) noexcept nogil:
    """Return a negative number, zero or a positive one, by the order of Python's bytes."""
    cdef size_t n = shared_start(a, b)
    if n < min(a.size, b.size):
        return <int>a.data[n] - <int>b.data[n]
    return (a.size > b.size) - (a.size < b.size)


cdef inline bint is_below(Bytes a, Bytes b) noexcept nogil:
    """Say whether `a` sorts before `b`, with no branch unless they share a long start."""
    return is_below_after(a, b, shared_start(a, b))


cdef inline bint is_below_after(Bytes a, Bytes b, size_t n_shared) noexcept nogil:
    """Do as `is_below` does, given what `shared_start` returns."""
    return (n_shared < b.size) & ((n_shared == a.size) | (a.data[n_shared] < b.data[n_shared]))


cdef inline bint equal(Bytes a, Bytes b) noexcept nogil:
    """Say whether two keys are the same, with no branch unless they are very long."""
    if a.size >= 64:
        return a.size == b.size and shared_start(a, b) == a.size
    cdef u64 differences = <u64>differing_bytes(a.data + 32, b.data + 32) << 32
    differences |= differing_bytes(a.data, b.data)
    return (a.size == b.size) & (<size_t>lowest_bit(differences | <u64>1 << 63) >= a.size)


cdef inline u8* copy_padded(u8* out, Bytes source) noexcept nogil:
    """Copy bytes, and return the end of the copy. Both sides must be padded.

    It copies whole vectors, which beats a call for short keys.
    """
    cdef size_t done = 64
    memcpy(out, source.data, 64)
    while done < source.size:
        memcpy(out + done, source.data + done, 32)
        done += 32
    return out + source.size


cdef inline u8* put_varint(u8* out, u64 number) noexcept nogil:
    """Write a number seven bits to a byte, lowest first, and return the end of it."""
    while number >= 0x80:
        out[0] = <u8>number | 0x80
        out += 1
        number >>= 7
    out[0] = <u8>number
    return out + 1


cdef inline u64 take_varint(const u8** cursor) noexcept nogil:
    """Read what `put_varint` wrote, and move the cursor past it."""
    cdef u64 number = 0
    cdef int shift = 0
    while cursor[0][0] >= 0x80:
        number |= <u64>(cursor[0][0] & 0x7F) << shift
        cursor[0] += 1
        shift += 7
    number |= <u64>cursor[0][0] << shift
    cursor[0] += 1
    return number
