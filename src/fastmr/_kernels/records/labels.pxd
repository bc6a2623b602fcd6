cimport cython

from ..core.base cimport Bytes, Spans, bytes_at, i64, load64, u8, u32, u64
from ..core.memory cimport View
from .cells cimport Cells, items_of, joined

cdef enum:
    NOT_DIGITS = -1
    TOO_LARGE = -2


@cython.final
cdef class Labels:
    cdef Cells cells
    cdef View rows  # of each record, unless that is its own number


cdef inline size_t row_of(Labels labels, size_t record) noexcept nogil:
    return record if labels.rows is None else (<const u32*>labels.rows.data)[record]


cdef inline Bytes label_of(Labels labels, size_t record) noexcept nogil:
    """Return a record's label, which is empty for a null."""
    cdef Spans items = items_of(labels.cells, row_of(labels, record))
    return joined(items) if items.n else bytes_at(items.text, 0)


cdef inline u64 short_number(Bytes text) noexcept nogil:
    """Read 1 to 8 digits with no branch, by joining neighbours three times; or return 2**63."""
    cdef u64 ones = <u64>-1 // 255, word = (load64(text.data) ^ 48 * ones) << 64 - 8 * text.size
    if (word | word + 118 * ones) & 128 * ones:
        return <u64>1 << 63
    word = 10 * word + (word >> 8) & 0x00FF00FF00FF00FFULL
    word = 100 * word + (word >> 16) & 0x0000FFFF0000FFFFULL
    return 10000 * word + (word >> 32) & 0xFFFFFFFFULL


cdef inline i64 weight_in(Bytes label) noexcept nogil:
    """Return the whole number that a label spells, or NOT_DIGITS or TOO_LARGE."""
    cdef u64 weight, limit = <u64>1 << 63
    cdef size_t i
    cdef u8 digit
    if 0 < label.size <= 8 and (weight := short_number(label)) != limit:
        return weight
    weight = 0
    for i in range(label.size):
        digit = label.data[i] - 48
        if digit > 9:
            return 0 if label.size == 1 and label.data[0] == b"-" else NOT_DIGITS
        weight = limit if weight > limit // 10 else 10 * weight + digit
    return <i64>weight if weight < limit else TOO_LARGE
