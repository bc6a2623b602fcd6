"""Gathers a Python mapper's pairs into sorted runs of sections."""

cimport cython
from cpython.long cimport PyLong_AsLongLongAndOverflow

from ..core.base cimport Bytes, bytes_at, i64, put_varint, u8, u64
from ..core.memory cimport Buffer, append, append_byte, contents
from ..runs.groups cimport Groups, Pile
from ..runs.run cimport RunWriter, put_key
from .encoded cimport ABSENT, AGAIN
from .keys cimport PyUnicode_IS_COMPACT_ASCII, plain, put_ascii, put_ordered
from .pairs cimport Sink
from .sections cimport take_key, values_between
from .values cimport put_value

from numbers import Number

from fastmr.errors import OWN_FAILURES, KeyFailed

cdef enum:
    SPLIT_BITS = 20  # cuts a 64-bit total into two numbers that a float holds exactly


cdef bint holds_nan(object value) except -1:
    if isinstance(value, (tuple, list)):
        for item in value:
            if holds_nan(item):
                return True
    return isinstance(value, float) and value != value


cdef object as_number(object value):
    value = plain(value)
    if not isinstance(value, Number):
        raise TypeError(f"only numbers can be added up, not {value!r:.80}")
    return value


@cython.final
cdef class Combined(Sink):
    """Takes the values that replace those of one key."""

    cdef object key
    cdef Buffer values

    cdef int put(self, object key, object value) except -1:
        if key != self.key:
            raise ValueError(f"a combiner must keep its key, but it emitted {key!r:.80}")
        return put_value(self.values, value)


@cython.final
cdef class Sections(Groups):
    cdef object combiner
    cdef str stage
    cdef bint adds
    cdef Combined section

    cdef int write_group(self, RunWriter out, Bytes key, u64 count, Pile* pile) except -1:
        cdef Bytes body = bytes_at(self.heap.data + pile.start, pile.size)
        cdef u8 header[10]
        if self.adds or self.combiner is not None and count > 1:
            body = self.combine(key, body, pile.total if self.adds else 0)
        cdef size_t header_size = put_varint(header, body.size) - &header[0]
        put_key(out, key, count, header_size + body.size)
        out.put_payload(bytes_at(header, header_size))
        return out.put_payload(body)

    cdef Bytes combine(self, Bytes ordered, Bytes body, i64 total) except *:
        cdef Combined section = self.section
        cdef const u8* values = body.data
        cdef const u8* end = body.data + body.size
        section.key = take_key(&values, ordered)
        section.values.size = 0
        append(section.values, bytes_at(body.data, values - body.data))
        if total >> SPLIT_BITS:
            put_value(section.values, total - (total & (1 << SPLIT_BITS) - 1))
        if total or values == end:
            put_value(section.values, total & (1 << SPLIT_BITS) - 1)
        if values < end:
            iterator = values_between(values, end)
            try:
                section.put_all(self.combiner(section.key, iterator))
            except OWN_FAILURES:
                raise
            except (Exception, SystemExit) as error:
                raise KeyFailed(self.stage, section.key) from error
            finally:
                iterator.expired = True
        return contents(section.values)


@cython.final
cdef class Gather(Sink):
    """Works in `budget` bytes, and calls `spill(write)` for each run, to have it written.

    `values` says what to do with them: "keep", "sort", "drop", or "add" to sum the small integers
    as they come. Before a run is written, `combiner`, named `stage`, may replace a key's values.
    """

    cdef Sections groups
    cdef bint keeps
    cdef bint sorts

    def __init__(self, size_t budget, spill, *, str values, combiner, str stage):
        self.keeps, self.sorts = values in ("keep", "sort"), values == "sort"
        self.groups = Sections(budget, spill)
        self.groups.combiner, self.groups.stage = combiner, stage
        self.groups.adds = values == "add"
        self.groups.repeat_mark = AGAIN if self.keeps else 0
        self.groups.section = Combined()
        self.groups.section.values = Buffer()

    def flush(self):
        self.groups.flush()

    cdef int put(self, object key, object value) except -1:
        cdef Sections groups = self.groups
        cdef i64 number = 0
        if type(key) is str and PyUnicode_IS_COMPACT_ASCII(key):  # the commonest case
            put_ascii(groups.keys, key)
        else:
            key = put_ordered(groups.keys, key, False)
        if type(key) is str:
            append_byte(groups.values, ABSENT)
        else:
            put_value(groups.values, key)
        cdef size_t head_end = groups.values.size
        if self.sorts and holds_nan(value):
            raise ValueError(f"NaN has no place in an order, so {value!r:.80} cannot be sorted")
        if self.keeps:
            put_value(groups.values, value)
        elif groups.adds:
            number = self.add(value)
        return groups.commit(head_end, number)

    cdef inline i64 add(self, object value) except? -1:
        """Return a small integer. Store any other number, and return 0."""
        cdef int overflow
        cdef i64 number
        if type(value) is not int and type(value) is not float:
            value = as_number(value)
        if isinstance(value, int):
            number = PyLong_AsLongLongAndOverflow(value, &overflow)
            if not overflow and number == <int>number:
                return number
        return put_value(self.groups.values, value)
