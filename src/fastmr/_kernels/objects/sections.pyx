"""Reads the values of one key of a Python job.

Each run that has the key holds one section for it: a varint size, the key as it was first
emitted, and the values. Merging runs puts their sections end to end.
"""

cimport cython
from cpython.unicode cimport PyUnicode_DecodeUTF8

from .encoded cimport ABSENT, AGAIN, TEXT, take_sized
from .values cimport take_value


@cython.final
cdef class Values:
    """An iterator that decodes one value at a time."""

    def __iter__(self):
        return self

    def __next__(self):
        if self.expired:
            raise RuntimeError("`values` cannot be read after its reducer has returned")
        while self.at == self.section_end:
            if not self.next_section():
                raise StopIteration
        if self.at[0] != AGAIN:
            self.last_at = self.at
            self.last = take_value(&self.at)
            return self.last
        self.at += 1
        cdef const u8* again = self.last_at
        return self.last if again[0] == TEXT else take_value(&again)  # others may be mutable

    def __reduce__(self):
        raise TypeError("`values` is an iterator; emit list(values) to keep them")

    cdef bint next_section(self) except -1:
        if self.section_end == self.payload_end:
            if not self.n_payloads:
                return False
            self.section_end = self.payloads.data
            self.payload_end = self.payloads.data + self.payloads.size
            self.payloads += 1
            self.n_payloads -= 1
        self.at = take_sized(&self.section_end).data
        take_value(&self.at)  # the key
        return True

    cdef list sections(self):
        """An iterator for each section, in place of this one."""
        found = []
        while self.next_section():
            found.append(values_between(self.at, self.section_end))
        return found


cdef Values values_between(const u8* start, const u8* end):
    cdef Values values = Values.__new__(Values)
    values.at = start
    values.section_end = values.payload_end = end
    return values


cdef object take_key(const u8** cursor, Bytes ordered):
    """The key at the start of a section. A `str` is not stored twice."""
    if cursor[0][0] != ABSENT:
        return take_value(cursor)
    cursor[0] += 1
    return PyUnicode_DecodeUTF8(<const char*>ordered.data + 1, ordered.size - 1, "surrogatepass")
