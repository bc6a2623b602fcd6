"""Takes the text out of the cells of strings, Arrow arrays, JSON and CSV."""

from libc.string cimport memchr, memcpy

from ..core.base cimport Bytes, bytes_at, u8, u32, u64
from ..core.memory cimport Buffer, View, append, reserve, utf8_of
from ..core.utf8 cimport put_code_point

from fastmr.errors import LineFault


cdef inline int append_lines(Buffer out, Bytes cell) except -1 nogil:
    append(out, cell)
    return end_cell(out, out.size - cell.size)


def from_strings(strings, size_t size):
    """Join strings from an iterator as lines, until there are `size` bytes. None is skipped."""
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


def from_arrow(offsets, size_t width, size_t n, text, indices):
    """Join cells as lines, from the buffers of an array of `n` strings that has no nulls.

    `width` is the size of one offset: 4 bytes, or 8 for large strings. `indices` is None for all
    the cells, or has the 64-bit positions of those to take.
    """
    cdef View starts = View(offsets), view = View(text)
    cdef View picks = View(b"" if indices is None else indices)
    cdef Buffer out = Buffer()
    cdef size_t i, cell, start, n_picks = picks.size // 8
    with nogil:
        if not n_picks:
            reserve(out, offset_at(starts, width, n) - offset_at(starts, width, 0) + n)
        for i in range(n_picks or n):
            cell = offset_at(picks, 8, i) if n_picks else i
            if cell >= n:
                with gil:
                    raise LineFault("an index of the column lies outside its dictionary")
            start = offset_at(starts, width, cell)
            append_lines(
                out, bytes_at(view.data + start, offset_at(starts, width, cell + 1) - start)
            )
    return out


cdef inline size_t offset_at(View offsets, size_t width, size_t i) noexcept nogil:
    return (<const u32*>offsets.data)[i] if width == 4 else (<const u64*>offsets.data)[i]


cdef u8 UNESCAPED[128]
for letter, byte in zip(b'"\\/bfnrt', b'"\\/\b\f\n\r\t'):
    UNESCAPED[letter] = byte


cdef inline u32 hex_at(const u8* digits) noexcept nogil:
    """Read four hexadecimal digits, in either letter case."""
    cdef u32 number = 0
    cdef size_t i
    for i in range(4):
        number = number << 4 | (digits[i] & 15) + 9 * (digits[i] >> 6)
    return number


cdef bint append_unescaped(Buffer out, Bytes body) except -1:
    """Append the text between the quotes of a JSON string. Return False at a lone surrogate."""
    cdef u8* to = reserve(out, body.size)
    cdef const u8* at = body.data
    cdef const u8* end = body.data + body.size
    cdef const u8* escape
    cdef u32 code_point
    while at < end:
        if at[0] != b"\\":
            escape = <const u8*>memchr(at, b"\\", end - at)
            escape = escape if escape else end
            memcpy(to, at, escape - at)
            to, at = to + (escape - at), escape
        elif at[1] != b"u":
            to[0] = UNESCAPED[at[1]]
            to, at = to + 1, at + 2
        else:
            code_point, at = hex_at(at + 2), at + 6
            if 0xD800 <= code_point < 0xDC00 and end - at >= 6 and at[0] == b"\\" and at[1] == b"u":
                if 0xDC00 <= hex_at(at + 2) < 0xE000:
                    code_point = 0x10000 + (code_point - 0xD800 << 10 | hex_at(at + 2) - 0xDC00)
                    at += 6
            if 0xD800 <= code_point < 0xE000:
                return False
            to = put_code_point(to, code_point)
    out.size = to - out.data
    return True


def from_json(values):
    """Join valid JSON values as lines. Return None unless each is a Unicode string, or null."""
    cdef Buffer out = Buffer()
    cdef View view
    cdef size_t start
    for value in values:
        view, start = View(value), out.size
        if view.data[0] == b'"':
            if not append_unescaped(out, bytes_at(view.data + 1, view.size - 2)):
                return None
            end_cell(out, start)
        elif view.data[0] != b"n":
            return None
    return out


cdef inline size_t next_quote(Bytes text, size_t start) noexcept nogil:
    cdef const u8* found = <const u8*>memchr(text.data + start, b'"', text.size - start)
    return <size_t>(found - text.data) if found else text.size


cdef inline bint ends_cell(u8 byte, u8 delimiter) noexcept nogil:
    return byte == delimiter or byte in b"\r\n"


cdef inline size_t after_last_line(Bytes text, size_t start, size_t end) noexcept nogil:
    """Return the offset just after the last line end between two offsets, or 0 if none is."""
    while end > start and text.data[end - 1] not in b"\r\n":
        end -= 1
    return end if end > start else 0


def whole_rows(lines, u8 delimiter):
    """Return the size of the CSV rows whose quotes are closed, and whether the next is sound.

    It is not if its quote runs over a line end and stops inside a cell: that quote was a stray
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
