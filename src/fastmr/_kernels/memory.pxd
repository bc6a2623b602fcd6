cimport cython
from cpython.unicode cimport PyUnicode_AsUTF8AndSize, PyUnicode_DecodeUTF8
from libc.string cimport memcpy

from .base cimport PADDING, Bytes, bytes_at, u8


@cython.final
cdef class Buffer:
    cdef u8* data
    cdef readonly size_t size
    cdef size_t capacity  # includes PADDING

    cdef int grow(self, size_t needed) except -1 nogil
    cdef int reset_to_zeros(self, size_t size) except -1 nogil
    cdef void release(self) noexcept nogil


@cython.final
cdef class View:
    cdef Py_buffer held
    cdef const u8* data
    cdef size_t size


cdef inline u8* room(Buffer buffer, size_t size) except NULL nogil:
    """Where `size` more bytes can be written. Earlier pointers into the buffer become stale."""
    if buffer.size + size + PADDING > buffer.capacity:
        buffer.grow(buffer.size + size)
    return buffer.data + buffer.size


cdef inline int append(Buffer buffer, Bytes source) except -1 nogil:
    memcpy(room(buffer, source.size), source.data, source.size)
    buffer.size += source.size
    return 0


cdef inline int append_byte(Buffer buffer, u8 byte) except -1 nogil:
    room(buffer, 1)[0] = byte
    buffer.size += 1
    return 0


cdef inline Bytes contents(Buffer buffer) noexcept nogil:
    return bytes_at(buffer.data, buffer.size)


cdef inline Bytes utf8_of(str text) except *:
    """Valid while `text` lives, and not padded."""
    cdef Py_ssize_t size
    cdef const char* data = PyUnicode_AsUTF8AndSize(text, &size)
    return bytes_at(<const u8*>data, size)


cdef inline str to_str(Bytes text):
    return PyUnicode_DecodeUTF8(<const char*>text.data, text.size, NULL)


cdef inline bytes to_bytes(Bytes text):
    return (<const char*>text.data)[:text.size]
