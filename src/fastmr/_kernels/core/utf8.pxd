# Reads text that is known to be UTF-8, and writes it.

from .base cimport u8, u32


cdef inline bint is_continuation(u8 byte) noexcept nogil:
    return byte & 0xC0 == 0x80


cdef inline size_t width_at(const u8* text) noexcept nogil:
    return 1 + (text[0] >= 0xC0) + (text[0] >= 0xE0) + (text[0] >= 0xF0)


cdef inline u32 take_code_point(const u8** cursor) noexcept nogil:
    cdef const u8* text = cursor[0]
    cdef u32 lead = text[0]
    if lead < 0xC0:
        cursor[0] += 1
        return lead
    if lead < 0xE0:
        cursor[0] += 2
        return (lead & 31) << 6 | text[1] & 63
    if lead < 0xF0:
        cursor[0] += 3
        return (lead & 15) << 12 | (text[1] & 63) << 6 | text[2] & 63
    cursor[0] += 4
    return (lead & 7) << 18 | (text[1] & 63) << 12 | (text[2] & 63) << 6 | text[3] & 63


cdef inline u8* put_code_point(u8* out, u32 code_point) noexcept nogil:
    cdef size_t i, width = 1 + (code_point > 0x7F) + (code_point > 0x7FF) + (code_point > 0xFFFF)
    for i in range(1, width):
        out[width - i] = 0x80 | code_point & 63
        code_point >>= 6
    out[0] = code_point | (0xF00 >> width if width > 1 else 0)
    return out + width
