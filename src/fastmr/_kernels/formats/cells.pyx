"""Turns strings into text in which each ends its last line. An empty one has no lines."""

from ..core.base cimport Bytes, bytes_at, u32, u64
from ..core.memory cimport Buffer, View, append, room, utf8_of


cdef inline int append_lines(Buffer out, Bytes cell) except -1 nogil:
    append(out, cell)
    return end_cell(out, out.size - cell.size)


def from_strings(strings, size_t size):
    """Takes from an iterator until there are `size` bytes. None is skipped."""
    cdef Buffer out = Buffer()
    cdef bytes encoded
    for string in strings:
        if isinstance(string, str):
            try:
                append_lines(out, utf8_of(string))
            except UnicodeEncodeError:  # a lone surrogate, which the reader will report
                encoded = string.encode("utf-8", "surrogatepass")
                append_lines(out, bytes_at(encoded, len(encoded)))
            if out.size >= size:
                break
        elif string is not None and string == string:  # NaN is a dataframe's None
            raise TypeError(f"expected a str, not {string!r:.60}")
    return out


def from_arrow(offsets, size_t width, size_t n, text):
    """Takes `n` cells from the buffers of a string array that has no nulls."""
    cdef View starts = View(offsets), view = View(text)
    cdef Buffer out = Buffer()
    cdef size_t i, start, end = offset_at(starts, width, 0)
    with nogil:
        room(out, offset_at(starts, width, n) - end + n)
        for i in range(n):
            start, end = end, offset_at(starts, width, i + 1)
            append_lines(out, bytes_at(view.data + start, end - start))
    return out


cdef inline size_t offset_at(View offsets, size_t width, size_t i) noexcept nogil:
    return (<const u32*>offsets.data)[i] if width == 4 else (<const u64*>offsets.data)[i]
