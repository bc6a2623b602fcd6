# A text with a bit for each byte, set where a parser has something to decide.

from cpython.unicode cimport PyUnicode_DATA, PyUnicode_DecodeUTF8, PyUnicode_New
from libc.string cimport memcpy

from ..core.base cimport PADDING, Bytes, bytes_at, load64, load_up_to_8, lowest_bit, u8, u64
from ..core.memory cimport Buffer, View, append, append_byte, reserve
from ..core.simd cimport ByteSet, Loops

cdef struct Marked:
    const u8* text
    size_t size
    const u8* bits


cdef inline View padded_lines(block):
    """Return a view of a block that is padded and ends with a line end. It is a copy if need be."""
    cdef View view = View(block)
    cdef View owner = View(block.obj) if type(block) is memoryview else view
    cdef bint is_ended = not view.size or ends_line(view.data[view.size - 1])
    if is_ended and view.data + view.size + PADDING <= owner.data + owner.size:
        return view
    cdef Buffer copy = Buffer()
    append(copy, bytes_at(view.data, view.size))
    if not is_ended:
        append_byte(copy, b"\n")
    return View(copy)


cdef inline int mark(
    Marked* out, Loops loops, Bytes text, ByteSet* wanted, Buffer bits
) except -1 nogil:
    """Mark the wanted bytes of a padded text, and its end. The bits are kept in the buffer."""
    loops.mark(text, wanted, <u64*>reserve(bits, text.size // 8 + 8))
    out[0] = Marked(text.data, text.size, bits.data)
    return 0


cdef inline const u8* next_mark(const Marked* marked, const u8* start) noexcept nogil:
    """Return the first mark from `start` on."""
    cdef size_t at = start - marked.text
    cdef u64 bits = load64(marked.bits + at // 8) >> at % 8
    while not bits:
        at += 64 - at % 8
        bits = load64(marked.bits + at // 8)
    return marked.text + at + lowest_bit(bits)


cdef inline bint ends_line(u8 byte) noexcept nogil:
    return byte == b"\n" or byte == b"\r"


cdef inline const u8* past_line_end(const u8* at, const u8* end) noexcept nogil:
    """Return what follows the LF, CR or CRLF at `at`."""
    return at + 1 + (at[0] == b"\r" and at + 1 < end and at[1] == b"\n")


cdef inline const u8* past_blanks(const u8* at) noexcept nogil:
    while at[0] == b" " or at[0] == b"\t":
        at += 1
    return at


cdef inline str decoded(Bytes text):
    """Make a str of padded text, with U+FFFD for bad bytes. Short ASCII needs no decoder."""
    cdef u64 seen = 0
    cdef size_t at
    if 1 < text.size <= 64:
        for at in range(0, text.size, 8):
            seen |= load_up_to_8(text.data + at, text.size - at)
        if not seen & <u64>0x8080808080808080:
            string = PyUnicode_New(text.size, 127)
            memcpy(PyUnicode_DATA(string), text.data, text.size)
            return <str>string
    return PyUnicode_DecodeUTF8(<const char*>text.data, text.size, "replace")
