"""Turns the keys and the values of pairs into Arrow's buffers, with no Python object for each.

It takes a column whose values all have one plain type, which may be nested in tuples and lists. A
column is a tuple of its type's name, its length, its buffers, and the columns inside it.
"""

from libc.string cimport memcpy

from ..core.base cimport i64, take_varint, u8, u32
from ..core.memory cimport Buffer, append_padded, reserve
from ..objects.encoded cimport (
    BYTES, FALSE, FLOAT, INTEGER, LIST, NONE, TEXT, TRUE, TUPLE, take_integer, take_sized,
)
from ..objects.values cimport skip_value
from ..runs.run cimport Cursor, Record, Run, advance

ctypedef const u8* Place  # of an encoded value


class Irregular(Exception):
    """The values are not all of one plain type."""


def plain_columns(Run run not None):
    """Return the columns of the keys and of the values, or None if either is irregular."""
    cdef size_t i = 0, n = run.n_records
    cdef Buffer memory = Buffer()
    cdef Place* places = <Place*>reserve(memory, 2 * n * sizeof(Place))
    cdef Cursor cursor = run.cursor()
    cdef Record record
    if run.size >> 31:  # too much for 32-bit offsets
        return None
    while advance(&cursor, &record):
        places[i], places[n + i] = record.key.data, record.payload.data
        i += 1
    try:
        return take_column(places, n), take_column(places + n, n)
    except Irregular:
        return None


cdef tuple take_column(Place* places, size_t n):
    """Make a column of the values at these places, and move each place past its value."""
    cdef u8 tag = places[0][0] if n else NONE
    cdef size_t i
    if tag == TRUE or tag == FALSE:
        return "bool_", n, [take_bits(places, n)], []
    for i in range(n):
        if places[i][0] != tag:
            raise Irregular
        places[i] += 1
    if tag == INTEGER or tag == FLOAT:
        return "int64" if tag == INTEGER else "float64", n, [take_numbers(places, n, tag)], []
    if tag == TEXT or tag == BYTES:
        return "string" if tag == TEXT else "binary", n, take_strings(places, n), []
    if tag == TUPLE:
        return "struct", n, [], take_fields(places, n)
    if tag == LIST:
        return take_lists(places, n)
    if tag == NONE:
        return "null", n, [], []
    raise Irregular


cdef Buffer of_size(size_t size):
    cdef Buffer buffer = Buffer()
    reserve(buffer, size)
    buffer.size = size
    return buffer


cdef Buffer take_bits(Place* places, size_t n):
    cdef Buffer bits = Buffer(bytes((n + 7) // 8))
    cdef size_t i
    for i in range(n):
        if places[i][0] != TRUE and places[i][0] != FALSE:
            raise Irregular
        bits.data[i // 8] |= (places[i][0] == TRUE) << i % 8
        places[i] += 1
    return bits


cdef Buffer take_numbers(Place* places, size_t n, u8 tag):
    cdef Buffer numbers = of_size(8 * n)
    cdef size_t i
    for i in range(n):
        if tag == INTEGER:
            (<i64*>numbers.data)[i] = take_integer(&places[i])
        else:
            memcpy(numbers.data + 8 * i, places[i], 8)
            places[i] += 8
    return numbers


cdef list take_strings(Place* places, size_t n):
    cdef Buffer offsets = of_size(4 * n + 4), text = Buffer()
    cdef u32* ends = <u32*>offsets.data
    cdef size_t i
    ends[0] = 0
    for i in range(n):
        append_padded(text, take_sized(&places[i]))
        ends[i + 1] = text.size
    return [offsets, text]


cdef list take_fields(Place* places, size_t n):
    cdef size_t i, n_fields = take_varint(&places[0])
    for i in range(1, n):
        if take_varint(&places[i]) != n_fields:
            raise Irregular
    return [take_column(places, n) for _ in range(n_fields)]


cdef tuple take_lists(Place* places, size_t n):
    cdef Buffer offsets = of_size(4 * n + 4), items = Buffer()
    cdef u32* ends = <u32*>offsets.data
    cdef size_t i
    ends[0] = 0
    for i in range(n):
        for _ in range(take_varint(&places[i])):
            (<Place*>reserve(items, sizeof(Place)))[0] = places[i]
            items.size += sizeof(Place)
            skip_value(&places[i])
        ends[i + 1] = items.size // sizeof(Place)
    return "list_", n, [offsets], [take_column(<Place*>items.data, ends[n])]
