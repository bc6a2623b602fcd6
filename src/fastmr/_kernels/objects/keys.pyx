"""Python keys as bytes that are equal when the keys are, and that sort as the keys do.

Nothing decodes them: a key itself travels as a value. A `str` is the exception, since its
bytes are a tag and then its UTF-8.
"""

from libc.math cimport isnan

from ..core.base cimport Bytes, bytes_at, load64, u64
from ..core.memory cimport append, append_big_endian, append_byte, append_terminated, utf8_of

import sys
from datetime import date, datetime, time, timedelta

cdef enum Remainder:
    BELOW, EXACT, ABOVE

cdef u64 SIGN = <u64>1 << 63
cdef object LARGEST = int(sys.float_info.max)
cdef object MICROSECOND = timedelta(microseconds=1)
EXPECTED = "a key is None, a number, a str, bytes, a date, a time or a tuple of these"


cpdef object plain(object value):
    """A NumPy scalar's Python value. Anything else is left as it is."""
    numpy = sys.modules.get("numpy")
    return value.item() if numpy and isinstance(value, numpy.generic) else value


cdef int put_float(Buffer out, double number) except -1:
    if isnan(number):
        raise ValueError("the key nan is not equal to itself, so it cannot be grouped")
    number += 0.0  # -0.0 becomes 0.0
    cdef u64 bits = load64(&number)
    return append_big_endian(out, ~bits if bits & SIGN else bits | SIGN, 8)


cdef int put_integer(Buffer out, object number) except -1:
    """The nearest float and then the remainder, so that integers and floats share one order."""
    cdef double nearest
    try:
        nearest = number
    except OverflowError:
        nearest = LARGEST if number > 0 else -LARGEST
    put_float(out, nearest)
    remainder = 0 if -1e15 < nearest < 1e15 else number - int(nearest)
    if not remainder:
        return append_byte(out, EXACT)
    cdef size_t size = (remainder.bit_length() + 7) // 8
    append_byte(out, ABOVE if remainder > 0 else BELOW)
    append_big_endian(out, size if remainder > 0 else ~(<u64>size), 8)
    cdef bytes digits = (remainder % (<object>256 ** <object>size)).to_bytes(size, "big")
    return append(out, bytes_at(digits, size))


cdef inline int put_string(Buffer out, Tag tag, Bytes string, bint nested) except -1:
    append_byte(out, tag)
    return append_terminated(out, string) if nested else append(out, string)


cdef int put_text(Buffer out, object text, bint nested) except -1:
    cdef bytes encoded
    try:
        return put_string(out, TEXT, utf8_of(text), nested)
    except UnicodeEncodeError:
        encoded = text.encode("utf-8", "surrogatepass")
        return put_string(out, TEXT, bytes_at(encoded, len(encoded)), nested)


cdef int put_moment(Buffer out, object key) except -1:
    nanoseconds = getattr(key, "nanosecond", getattr(key, "nanoseconds", 0))  # pandas has them
    if isinstance(key, timedelta):
        tag, span = DURATION, key
    elif isinstance(key, (datetime, time)):
        span = timedelta(
            hours=key.hour, minutes=key.minute, seconds=key.second, microseconds=key.microsecond
        ) - (key.utcoffset() or timedelta())
        tag = TIME if key.utcoffset() is None else ZONED_TIME
        if isinstance(key, datetime):
            tag = DATETIME if key.utcoffset() is None else ZONED_DATETIME
            span += timedelta(days=key.toordinal())
    else:
        tag, span = DATE, timedelta(days=key.toordinal())
    append_byte(out, tag)
    return put_integer(out, span // MICROSECOND * 1000 + nanoseconds)


cdef object put_tuple(Buffer out, object key):
    cdef list items = None  # a copy, made only if an item has to be replaced
    cdef Py_ssize_t i = 0
    append_byte(out, TUPLE)
    for item in key:
        plain_item = put_ordered(out, item, True)
        if plain_item is not item:
            items = items or list(key)
            items[i] = plain_item
        i += 1
    append_byte(out, END)
    return key if items is None else tuple.__new__(type(key), items)


cdef object put_ordered(Buffer out, object key, bint nested):
    """Append a key's bytes. Returns the key, with Python values in place of NumPy's."""
    kind = type(key)
    if kind is not str and kind is not int and kind is not tuple:
        key = plain(key)
    if isinstance(key, str):
        put_text(out, key, nested)
    elif isinstance(key, int):
        append_byte(out, NUMBER)
        put_integer(out, key)
    elif isinstance(key, tuple):
        return put_tuple(out, key)
    elif isinstance(key, float):
        append_byte(out, NUMBER)
        put_float(out, key)
        append_byte(out, EXACT)
    elif key is None:
        append_byte(out, NONE)
    elif isinstance(key, bytes):
        put_string(out, BYTES, bytes_at(<bytes>key, len(key)), nested)
    elif isinstance(key, (date, time, timedelta)) and key == key:
        put_moment(out, key)
    else:
        raise TypeError(f"{key!r:.80} cannot be a key: {EXPECTED}")
    return key
