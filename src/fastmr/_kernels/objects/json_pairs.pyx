"""Writes and reads pairs as `json.dumps` and `json.loads` do, but several times as fast.

It is mrjob's usual protocol, through which every pair of a job passes between its stages.
"""

cimport cython
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.unicode cimport PyUnicode_DATA, PyUnicode_DecodeLatin1, PyUnicode_GET_LENGTH
from libc.math cimport isfinite

from ..core.base cimport bytes_at, i64, u8
from ..core.memory cimport Buffer, append, append_byte, reserve, utf8_of
from .keys cimport PyUnicode_IS_COMPACT_ASCII

from json import dumps, loads
from json.encoder import encode_basestring_ascii

from msgspec import DecodeError, json

cdef enum:
    MAX_DEPTH = 16  # deeper than this, `dumps` takes over, since it notices a cycle

cdef object decode = json.Decoder().decode


cdef int put_string(Buffer out, object text) except -1:
    if not PyUnicode_IS_COMPACT_ASCII(text):
        return put_ascii(out, encode_basestring_ascii(text))
    cdef const u8* letters = <const u8*>PyUnicode_DATA(text)
    cdef size_t i, size = PyUnicode_GET_LENGTH(text)
    cdef u8* at = reserve(out, size + 2)
    for i in range(size):
        if not b" " <= letters[i] <= b"~" or letters[i] == b'"' or letters[i] == b"\\":
            return put_ascii(out, encode_basestring_ascii(text))
        at[i + 1] = letters[i]
    at[0] = at[size + 1] = b'"'
    out.size += size + 2
    return 0


cdef int put_natural(Buffer out, i64 number) except -1:
    if number > 9:
        put_natural(out, number // 10)
    return append_byte(out, <u8>b"0" + number % 10)


cdef inline int put_ascii(Buffer out, object text) except -1:
    return append(out, utf8_of(text))


cdef int put_json(Buffer out, object thing, int depth) except -1:
    cdef int overflow
    cdef i64 number
    cdef bint is_first = True
    its_type = type(thing)
    if its_type is str:
        return put_string(out, thing)
    if its_type is int:
        number = PyLong_AsLongLongAndOverflow(thing, &overflow)  # -1 if it is too large
        return put_natural(out, number) if number >= 0 else put_ascii(out, repr(thing))
    if (its_type is tuple or its_type is list) and depth < MAX_DEPTH:
        append_byte(out, b"[")
        for item in thing:
            append(out, bytes_at(b", ", 0 if is_first else 2))
            put_json(out, item, depth + 1)
            is_first = False
        return append_byte(out, b"]")
    if its_type is float and isfinite(thing):
        return put_ascii(out, repr(thing))
    if thing is None or its_type is bool:
        return put_ascii(out, "null" if thing is None else "true" if thing else "false")
    return put_ascii(out, dumps(thing))


cdef inline str taken(Buffer out):
    cdef size_t size = out.size
    out.size = 0
    return PyUnicode_DecodeLatin1(<const char*>out.data, size, NULL)


@cython.final
cdef class Writer:
    """Makes two texts of a pair or, under `as_lines`, one with a tab in it, and None."""

    cdef Buffer out
    cdef bint as_lines

    def __cinit__(self, *, bint as_lines):
        self.out, self.as_lines = Buffer(), as_lines

    def write(self, pairs):
        for key, value in pairs or ():
            self.out.size = 0
            put_json(self.out, key, 0)
            if self.as_lines:
                append_byte(self.out, b"\t")
            else:
                key = taken(self.out)
            put_json(self.out, value, 0)
            yield (taken(self.out), None) if self.as_lines else (key, taken(self.out))


cdef object read(str text):
    try:
        return decode(text)
    except DecodeError:  # NaN, or half of a surrogate pair
        return loads(text)


def read_group(str key, texts):
    """Return the key, and an iterator of the values."""
    return read(key), read_each(texts)


def read_each(texts):
    last_text = value = None
    for text in texts:
        if text is not last_text or type(value) is not int:  # most values are the same count
            last_text, value = text, read(text)
        yield value
