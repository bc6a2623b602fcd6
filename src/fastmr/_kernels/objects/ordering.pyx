"""Sorts the values of one key: a map task sorts batches of them, and a reduce task merges these.

Both steps are stable, and every two neighbours in the outcome are checked to be in order. So the
outcome is the same wherever the batches were cut, or is an error wherever they were cut.
"""

cimport cython
from libc.string cimport memcmp, memset

from ..core.base cimport bytes_at, u8
from ..core.memory cimport append, reserve
from .encoded cimport AGAIN, decoded_size
from .sections cimport Values
from .values cimport take_value

from fastmr.errors import KeyFailed

STAGE = "sorting of values"
cdef object ENDED = object()

cdef struct Repeated:  # an encoded value, and how many marks follow it
    Bytes value
    size_t n_repeats


cdef bint holds_nan(object value) except -1:
    if isinstance(value, (tuple, list)):
        for item in value:
            if holds_nan(item):
                return True
    return isinstance(value, float) and value != value


cdef int put_sorted(Buffer out, Bytes* values, size_t max_bytes) except -1:
    """Take as many encoded values as `max_bytes` can hold decoded, and append them in order."""
    cdef const u8* at = values.data
    cdef const u8* end = values.data + values.size
    cdef Buffer places = Buffer()
    cdef list decoded = []
    cdef Repeated place
    cdef size_t i, n_bytes = 0
    while at < end and n_bytes <= max_bytes:
        place = Repeated(bytes_at(at, 0), 0)
        decoded.append(take_value(&at))
        place.value.size = at - place.value.data
        while at < end and at[0] == AGAIN:
            at += 1
            place.n_repeats += 1
        append(places, bytes_at(<const u8*>&place, sizeof(Repeated)))
        n_bytes += decoded_size(place.value.size)
    values[0] = bytes_at(at, end - at)

    cdef Bytes last = bytes_at(at, 0)
    for i in sorted(range(len(decoded)), key=decoded.__getitem__):
        place = (<const Repeated*>places.data)[i]
        if place.value.size == last.size and not memcmp(place.value.data, last.data, last.size):
            place.n_repeats += 1
        else:
            append(out, place.value)
        memset(reserve(out, place.n_repeats), AGAIN, place.n_repeats)
        out.size += place.n_repeats
        last = place.value
    return 0


cdef class Ascending:
    """Values in ascending order, of which the next can be looked at."""

    cdef int advance(self) except -1:
        """Replace `head` with the value after it."""


@cython.final
cdef class Section(Ascending):
    cdef Values values

    def __cinit__(self, Values values not None):
        self.values = values
        self.advance()

    cdef int advance(self) except -1:
        self.head = self.values.take() if self.values.has_more() else ENDED
        return 0


@cython.final
cdef class Merged(Ascending):
    """Merges two sources. Of equal values, that of the earlier source comes first."""

    cdef Ascending early
    cdef Ascending late

    def __cinit__(self, Ascending early not None, Ascending late not None):
        self.early, self.late = early, late
        self.advance()

    cdef int advance(self) except -1:
        cdef Ascending winner = self.early
        if self.late.head is not ENDED and (winner.head is ENDED or self.late.head < winner.head):
            winner = self.late
        self.head = winner.head
        return 0 if self.head is ENDED else winner.advance()


cdef Ascending merged(list sections):
    cdef size_t half = len(sections) // 2
    if not half:
        return Section(sections[0])
    return Merged(merged(sections[:half]), merged(sections[half:]))


cdef int check_order(object earlier, object later) except -1:
    if earlier < later or earlier == later:
        return 0
    try:
        if earlier <= later:
            return 0
    except TypeError:  # a class that defines only `<` has no other way to say that two are tied
        return 0
    raise ValueError("they have no single order: of two, neither is less, nor are they equal")


@cython.final
cdef class SortedValues:
    """Iterates over the values of sorted sections, in order."""

    def __cinit__(self, key, list sections not None):
        self.key = key
        try:
            self.source = merged(sections)
        except Exception as error:
            raise KeyFailed(STAGE, key) from error

    def __iter__(self):
        return self

    def __next__(self):
        if self.source is None:
            raise RuntimeError("`values` cannot be read after its reducer has returned")
        value = self.source.head
        if self.failure is None:
            if value is ENDED:
                raise StopIteration
            try:  # before the reducer has the value, which it may change
                self.source.advance()
                if self.source.head is not ENDED:
                    check_order(value, self.source.head)
                return value
            except Exception as error:
                self.failure = error
        raise KeyFailed(STAGE, self.key) from self.failure

    def __reduce__(self):
        raise TypeError("`values` is an iterator; emit list(values) to keep them")

    cdef int finish(self) except -1:
        """Check the values that the reducer left, since one of them might belong before its own."""
        for _ in self:
            pass
        return 0
