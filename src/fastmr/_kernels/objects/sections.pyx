"""Reads the values of one key of a Python job.

Each run that has the key holds a section for it, or several sorted ones. A section is a varint
size, the key as it was first emitted, and the values. Merging runs puts their sections end to end.
"""

cimport cython

from ..core.base cimport bytes_at
from .encoded cimport ABSENT, AGAIN, TEXT, decoded_size, take_sized
from .keys cimport take_simple
from .values cimport skip_value, take_value


@cython.final
cdef class Values:
    """An iterator that decodes one value at a time."""

    def __iter__(self):
        return self

    def __next__(self):
        if not self.has_more():
            raise StopIteration
        return self.take()

    def __reduce__(self):
        raise TypeError("`values` is an iterator; emit list(values) to keep them")

    cdef bint has_more(self) except -1:
        if self.expired:
            raise RuntimeError("`values` cannot be read after its reducer has returned")
        while self.at == self.section_end:
            if not self.next_section():
                return False
        return True

    cdef object take(self):
        """Decode the next value, once `has_more` has found one."""
        cdef const u8* again = self.last_at
        if self.at[0] != AGAIN:
            self.last_at = self.at
            self.last = take_value(&self.at)
        else:
            self.at += 1
            if self.last is None or again[0] != TEXT:  # other types may be mutable
                self.last = take_value(&again)
        return self.last

    cdef Values copy(self):
        """Return a second iterator over the same values. This one must not have begun."""
        return values_in(self.payloads, self.n_payloads)

    cdef bint next_section(self) except -1:
        if self.section_end == self.payload_end:
            if not self.n_payloads:
                return False
            self.section_end = self.payloads.data
            self.payload_end = self.payloads.data + self.payloads.size
            self.payloads += 1
            self.n_payloads -= 1
        self.at = take_sized(&self.section_end).data
        skip_value(&self.at)  # the key
        return True

    cdef list sections(self):
        """Return an iterator for each section, and use this one up."""
        found = []
        while self.next_section():
            found.append(values_between(self.at, self.section_end))
        return found


cdef Values values_in(const Bytes* payloads, size_t n_payloads):
    cdef Values values = Values.__new__(Values)
    values.payloads, values.n_payloads = payloads, n_payloads
    return values


cdef Values values_between(const u8* start, const u8* end):
    cdef Values values = Values.__new__(Values)
    values.at = start
    values.section_end = values.payload_end = end
    return values


cdef Values take_batch(Bytes* values, const u8** last_at, size_t max_bytes):
    """Take as many encoded values as `max_bytes` can hold decoded.

    `last_at` carries the value that a repeat mark stands for from one batch to the next.
    """
    cdef const u8* at = values.data
    cdef const u8* end = values.data + values.size
    cdef const u8* before = last_at[0]
    cdef const u8* after = before
    cdef size_t n_bytes = 0
    if at[0] == AGAIN:
        skip_value(&after)
    while at < end and n_bytes <= max_bytes:
        if at[0] == AGAIN:
            at += 1
        else:
            last_at[0] = at
            skip_value(&at)
            after = at
        n_bytes += decoded_size(after - last_at[0])
    cdef Values batch = values_between(values.data, at)
    batch.last_at = before
    values[0] = bytes_at(at, end - at)
    return batch


cdef object take_key(const u8** cursor, Bytes ordered):
    """Decode the key at the start of a section. A simple one is not stored twice."""
    if cursor[0][0] != ABSENT:
        return take_value(cursor)
    cursor[0] += 1
    return take_simple(ordered)
