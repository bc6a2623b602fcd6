"""Turns JSON strings into text with no `str` in between, which would take two recodings."""

from libc.string cimport memchr, memcpy

from ..core.base cimport Bytes, bytes_at, u8, u32
from .cells cimport end_cell
from ..core.memory cimport Buffer, View, room
from ..core.utf8 cimport put_code_point

cdef u8 UNESCAPED[128]
for letter, byte in zip(b'"\\/bfnrt', b'"\\/\b\f\n\r\t'):
    UNESCAPED[letter] = byte


cdef inline u32 hex_at(const u8* digits) noexcept nogil:
    cdef u32 number = 0
    cdef size_t i
    for i in range(4):
        number = number << 4 | (digits[i] & 15) + 9 * (digits[i] >> 6)
    return number


cdef bint append_unescaped(Buffer out, Bytes body) except -1:
    """Takes what is between the quotes of a valid string. False at a lone surrogate."""
    cdef u8* to = room(out, body.size)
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
    """Takes buffers of valid JSON. Returns None unless each is a string of Unicode, or null."""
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
