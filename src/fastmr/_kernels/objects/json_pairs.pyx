"""Writes and reads pairs as `json.dumps` and `json.loads` do, but several times as fast.

It is mrjob's usual protocol, through which every pair of a job passes between its stages.
"""

from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.unicode cimport PyUnicode_DATA, PyUnicode_DecodeLatin1, PyUnicode_GET_LENGTH
from libc.math cimport isfinite

from ..core.base cimport bytes_at, i64, u8
from ..core.memory cimport Buffer, append, append_byte, reserve, utf8_of
from .keys cimport PyUnicode_IS_COMPACT_ASCII

from json import JSONDecoder, dumps
from json.encoder import encode_basestring_ascii

cdef enum:
    MAX_DEPTH = 16  # deeper than this, `dumps` takes over, since it notices a cycle

cdef object scan = JSONDecoder().scan_once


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


def written(pairs, bint as_lines):
    """Yield each pair as two texts or, under `as_lines`, as one with a tab in it, and None."""
    cdef Buffer scratch = Buffer()
    for key, value in pairs or ():
        scratch.size = 0
        put_json(scratch, key, 0)
        if as_lines:
            append_byte(scratch, b"\t")
        else:
            key = taken(scratch)
        put_json(scratch, value, 0)
        yield (taken(scratch), None) if as_lines else (key, taken(scratch))


cpdef object read(str text):
    return scan(text, 0)[0]


def read_each(texts):
    last_text = value = None
    for text in texts:
        if text is not last_text or type(value) is not int:  # most values are the same count
            last_text, value = text, read(text)
        yield value
