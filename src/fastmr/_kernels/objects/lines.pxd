# Walks through the lines of a block where they lie, so that a long one is never copied.

from libc.string cimport memchr

from ..core.base cimport Bytes, bytes_at, u8

cdef struct LineCursor:
    const u8* at
    const u8* end
    const u8* next_lf  # or `end`, if there is none
    const u8* next_cr


cdef inline const u8* find_byte(const u8* at, const u8* end, u8 byte) noexcept nogil:
    cdef const u8* found = <const u8*>memchr(at, byte, end - at) if at < end else NULL
    return found if found else end


cdef inline LineCursor lines_of(const u8* text, size_t size) noexcept nogil:
    cdef const u8* end = text + size
    return LineCursor(text, end, find_byte(text, end, b"\n"), find_byte(text, end, b"\r"))


cdef inline bint take_line(LineCursor* cursor, Bytes* line) noexcept nogil:
    """Read the next line without its LF, CR or CRLF, if there is one. It is not padded."""
    if cursor.at == cursor.end:
        return False
    cdef const u8* line_end = min(cursor.next_lf, cursor.next_cr)
    line[0] = bytes_at(cursor.at, line_end - cursor.at)
    cursor.at = line_end + (line_end < cursor.end)
    if cursor.next_cr < cursor.at:
        cursor.at += cursor.at == cursor.next_lf and cursor.at < cursor.end
        cursor.next_cr = find_byte(cursor.at, cursor.end, b"\r")
    if cursor.next_lf < cursor.at:
        cursor.next_lf = find_byte(cursor.at, cursor.end, b"\n")
    return True
