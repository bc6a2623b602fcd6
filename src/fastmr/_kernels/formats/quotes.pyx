"""Follows the quotes of CSV, to find where its rows end."""

from libc.string cimport memchr

from ..core.base cimport Bytes, bytes_at, u8
from ..core.memory cimport View


cdef inline size_t next_quote(Bytes text, size_t start) noexcept nogil:
    cdef const u8* found = <const u8*>memchr(text.data + start, b'"', text.size - start)
    return <size_t>(found - text.data) if found else text.size


cdef inline bint ends_cell(u8 byte, u8 delimiter) noexcept nogil:
    return byte == delimiter or byte in b"\r\n"


cdef inline size_t after_last_line(Bytes text, size_t start, size_t end) noexcept nogil:
    """Just after the last line end between two offsets, or 0."""
    while end > start and text.data[end - 1] not in b"\r\n":
        end -= 1
    return end if end > start else 0


def whole_rows(lines, u8 delimiter):
    """The size of the rows whose quotes are closed, and whether the next row can yet be one.

    It cannot if its quote runs over a line end and stops inside a cell: that quote was a stray
    one, and has met the opening quote of a later row.
    """
    cdef View view = View(lines)
    cdef Bytes text = bytes_at(view.data, view.size)
    cdef size_t opening, closing, row_start = 0, at = 0
    while (opening := next_quote(text, at)) < text.size:
        row_start = after_last_line(text, at, opening) or row_start
        at = opening + 1
        if opening and not ends_cell(text.data[opening - 1], delimiter):
            continue  # as in 5" disk
        closing = next_quote(text, at)
        while closing + 1 < text.size and text.data[closing + 1] == b'"':
            closing = next_quote(text, closing + 2)
        if closing == text.size:
            return row_start, True
        at = closing + 1
        if at < text.size and not ends_cell(text.data[at], delimiter):
            if after_last_line(text, opening, closing):
                return row_start, False
    return text.size, True
