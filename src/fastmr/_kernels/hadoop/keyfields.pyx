"""Hadoop's KeyFieldBasedPartitioner and KeyFieldBasedComparator."""

cimport cython
from libc.string cimport memchr, memcmp

from ..core.base cimport bytes_at, u8
from ..core.memory cimport (
    append, append_big_endian, append_byte, append_terminated, contents, reserve,
    to_bytes,
)
from .partitioner cimport java_hash

cdef enum:  # the first byte of a field's sort key
    MISSING, NEGATIVE, ZERO, POSITIVE


cdef size_t find_nth(Bytes text, Bytes separator, size_t n) noexcept nogil:
    """Return where the n-th separator starts, or else the size of the text."""
    cdef size_t at = 0
    cdef const u8* found
    while at < text.size:
        found = <const u8*>memchr(text.data + at, separator.data[0], text.size - at)
        if not found or found + separator.size > text.data + text.size:
            break
        at = found - text.data
        if separator.size > 1 and memcmp(found, separator.data, separator.size):
            at += 1
        elif n == 1:
            return at
        else:
            at, n = at + separator.size, n - 1
    return text.size


cdef inline void invert_from(Buffer out, size_t start) noexcept nogil:
    cdef size_t i
    for i in range(start, out.size):
        out.data[i] = ~out.data[i]


cdef inline Bytes digits_at(const u8* at, const u8* end) noexcept nogil:
    cdef Bytes digits = bytes_at(at, 0)
    while at + digits.size < end and b"0" <= at[digits.size] <= b"9":
        digits.size += 1
    return digits


cdef int put_number(Buffer out, Bytes text) except -1 nogil:
    """Append bytes that sort as a number: a leading minus, digits and a fraction, or else 0."""
    cdef const u8* end = text.data + text.size
    cdef bint is_negative = text.size and text.data[0] == b"-"
    cdef Bytes whole = digits_at(text.data + is_negative, end)
    cdef Bytes fraction = bytes_at(whole.data + whole.size, 0)
    if fraction.data < end and fraction.data[0] == b".":
        fraction = digits_at(fraction.data + 1, end)
    while whole.size and whole.data[0] == b"0":
        whole = bytes_at(whole.data + 1, whole.size - 1)
    while fraction.size and fraction.data[fraction.size - 1] == b"0":
        fraction.size -= 1
    if not (whole.size or fraction.size):
        return append_byte(out, ZERO)
    append_byte(out, NEGATIVE if is_negative else POSITIVE)
    cdef size_t start = out.size
    append_big_endian(out, whole.size, 4)
    append(out, whole)
    append_terminated(out, fraction)
    if is_negative:
        invert_from(out, start)
    return 0


@cython.final
cdef class KeyFields:
    """Hashes or orders keys by the parts that some KeySpecs, given as tuples, choose."""

    def __cinit__(self, specs, bytes separator):
        self.separator, self.memory = Buffer(separator), Buffer()
        self.specs = <KeySpec*>reserve(self.memory, len(specs) * sizeof(KeySpec))
        for spec in specs:
            self.specs[self.n_specs] = KeySpec(spec[0], spec[1], spec[2], spec[3], spec[4], spec[5])
            self.n_specs += 1

    cdef bint select(self, Bytes key, KeySpec spec, Bytes* part) noexcept nogil:
        """Find a spec's part of the key, and say whether there is one."""
        cdef Bytes separator = contents(self.separator)
        cdef size_t start = spec.first_char - 1, end = key.size
        if spec.first_field > 1:
            start += find_nth(key, separator, spec.first_field - 1) + separator.size
        if spec.last_field and not spec.last_char:
            end = find_nth(key, separator, spec.last_field)
        elif spec.last_field:
            end = spec.last_char
            if spec.last_field > 1:
                end += find_nth(key, separator, spec.last_field - 1) + separator.size
        if start >= key.size:
            return False
        part[0] = bytes_at(key.data + start, max(start, min(end, key.size)) - start)
        return True

    cdef u32 hash(self, Bytes key) except? 0 nogil:
        cdef u32 state = 0
        cdef Bytes part
        cdef size_t i
        for i in range(self.n_specs):
            if self.select(key, self.specs[i], &part):
                state = java_hash(part, state)
        if not self.n_specs:  # String.hashCode
            with gil:
                text = to_bytes(key).decode("utf-8", "replace")
                for unit in memoryview(text.encode("utf-16-le")).cast("H"):
                    state = 31 * state + <u32>unit
        return state

    cdef int put_sort_key(self, Buffer out, Bytes key) except -1 nogil:
        """Append bytes that sort as the comparator sorts the key."""
        cdef Bytes part
        cdef size_t i, start
        if not self.n_specs:
            return append(out, key)
        for i in range(self.n_specs):
            start = out.size
            if not self.select(key, self.specs[i], &part):
                append_byte(out, MISSING)
            elif self.specs[i].numeric:
                put_number(out, part)
            else:
                append_byte(out, POSITIVE)
                append_terminated(out, part)
            if self.specs[i].reverse:
                invert_from(out, start)
        return 0
