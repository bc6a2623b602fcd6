cimport cython
from cpython.unicode cimport PyUnicode_AsUTF8AndSize, PyUnicode_DecodeUTF8
from libc.string cimport memcpy

from .base cimport PADDING, Bytes, byte_swap, bytes_at, copy_padded, put_varint, store64, u8, u64


@cython.final
cdef class Buffer:
    cdef u8* data
    cdef readonly size_t size
    cdef size_t capacity  # includes PADDING
    cdef bint has_pages  # else it is on the heap

    cdef int grow(self, size_t needed) except -1 nogil
    cdef bint move_to_spare(self, size_t capacity) noexcept nogil
    cdef int reallocate(self, size_t capacity, bint in_pages) except -1 nogil
    cdef void move_to(self, u8* pages, size_t capacity) noexcept nogil
    cdef int reset_to_zeros(self, size_t size) except -1 nogil
    cdef void release(self) noexcept nogil


@cython.final
cdef class View:
    cdef Py_buffer held
    cdef const u8* data
    cdef size_t size


cdef inline u8* reserve(Buffer buffer, size_t size) except NULL nogil:
    """Return where `size` more bytes can be written. Earlier pointers into the buffer go stale."""
    if buffer.size + size + PADDING > buffer.capacity:
        buffer.grow(buffer.size + size)
    return buffer.data + buffer.size


cdef inline int append(Buffer buffer, Bytes source) except -1 nogil:
    memcpy(reserve(buffer, source.size), source.data, source.size)
    buffer.size += source.size
    return 0


cdef inline int append_padded(Buffer buffer, Bytes source) except -1 nogil:
    """Append text that is padded, which is quicker than `append` if the text is short."""
    copy_padded(reserve(buffer, source.size), source)
    buffer.size += source.size
    return 0


cdef inline int append_byte(Buffer buffer, u8 byte) except -1 nogil:
    reserve(buffer, 1)[0] = byte
    buffer.size += 1
    return 0


cdef inline int append_varint(Buffer buffer, u64 number) except -1 nogil:
    cdef u8* end = put_varint(reserve(buffer, 10), number)
    buffer.size = end - buffer.data
    return 0


cdef inline int append_big_endian(Buffer buffer, u64 number, size_t size) except -1 nogil:
    """Append the low `size` bytes of a number, highest first, so that they sort as it does."""
    store64(reserve(buffer, 8), byte_swap(number << 64 - 8 * size))
    buffer.size += size
    return 0


cdef inline int append_terminated(Buffer buffer, Bytes text) except -1 nogil:
    """Append bytes so that they keep their order whatever follows them.

    They end with 00 01, and a zero among them becomes 00 FF.
    """
    cdef u8* at = reserve(buffer, 2 * text.size + 2)
    cdef size_t i
    for i in range(text.size):
        at[0], at[1] = text.data[i], 0xFF
        at += 1 + (text.data[i] == 0)
    at[0], at[1] = 0, 1
    buffer.size = at + 2 - buffer.data
    return 0


cdef inline Bytes contents(Buffer buffer) noexcept nogil:
    return bytes_at(buffer.data, buffer.size)


cdef inline Bytes utf8_of(object text) except *:
    """Return the UTF-8 of a `str`. It is valid while `text` lives, and it is not padded."""
    cdef Py_ssize_t size
    cdef const char* data = PyUnicode_AsUTF8AndSize(text, &size)
    return bytes_at(<const u8*>data, size)


cdef inline str to_str(Bytes text):
    return PyUnicode_DecodeUTF8(<const char*>text.data, text.size, NULL)


cdef inline bytes to_bytes(Bytes text):
    return (<const char*>text.data)[:text.size]
