"""Python keys as bytes that are equal when the keys are, and that sort as the keys do.

The commonest keys are *simple*: they can be made again from these bytes. Any other travels as a
value too, since equal keys such as 1 and 1.0 have the same bytes.
"""

from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.unicode cimport PyUnicode_DecodeUTF8
from libc.math cimport isnan
from libc.string cimport strlen

from ..core.base cimport byte_swap, bytes_at, i64, load64, u64
from ..core.memory cimport append, append_big_endian, append_byte, append_terminated, utf8_of

import sys
from datetime import date, datetime, time, timedelta, timezone
from itertools import accumulate
from operator import mul

cdef enum Remainder:
    BELOW, EXACT, ABOVE

cdef i64 MAX_EXACT = <i64>1 << 53  # a float holds every integer up to this
cdef u64 SIGN = <u64>1 << 63
cdef object LARGEST = int(sys.float_info.max)
cdef object MICROSECOND = timedelta(microseconds=1)
cdef object NO_TIME = timedelta()
EPOCH = datetime(1970, 1, 1)
EXPECTED = "a key is None, an int, a float, a str, bytes, a date, a time or a tuple of these"
ATTOSECONDS = dict(zip(  # in each of NumPy's units that has a fixed length
    ["as", "fs", "ps", "ns", "us", "ms", "s", "m", "h", "D", "W"],
    accumulate([1, 1000, 1000, 1000, 1000, 1000, 1000, 60, 60, 24, 7], mul),
))


cpdef object plain(object value):
    """Return a NumPy scalar's Python value, if it has one, and anything else as it is."""
    numpy = sys.modules.get("numpy")
    if not numpy or not isinstance(value, numpy.generic):
        return value
    item = value.item()
    if type(item) is not int or value.dtype.kind not in "mM":
        return item
    unit = numpy.datetime_data(value.dtype)[0]  # NumPy gives an int for any time that is too fine
    if unit not in ATTOSECONDS:
        return item if unit == "generic" else value
    microseconds, rest = divmod(attoseconds_of(value), ATTOSECONDS["us"])
    try:
        span = MICROSECOND * microseconds
        return value if rest else span if value.dtype.kind == "m" else EPOCH + span
    except OverflowError:
        return value


cpdef object attoseconds_of(object value):
    """Return the length of a timedelta64, or the time from 1970 to a datetime64."""
    unit, multiple = sys.modules["numpy"].datetime_data(value.dtype)
    if unit not in ATTOSECONDS:
        return attoseconds_of(value.astype("datetime64[D]"))
    return int(value.astype("int64")) * multiple * ATTOSECONDS[unit]


cdef int put_float(Buffer out, double number) except -1:
    if isnan(number):
        raise ValueError("the key nan is not equal to itself, so it cannot be grouped")
    number += 0.0  # -0.0 becomes 0.0
    cdef u64 bits = load64(&number)
    return append_big_endian(out, ~bits if bits & SIGN else bits | SIGN, 8)


cdef int put_integer(Buffer out, object number) except -1:
    """Append the nearest float and then the remainder, so that all numbers share one order."""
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


cdef int put_time(Buffer out, Tag tag, object microseconds, u64 attoseconds) except -1:
    append_byte(out, tag)
    put_integer(out, microseconds)
    return append_big_endian(out, attoseconds, 5)


cdef int put_numpy_time(Buffer out, object key) except -1:
    """Append a datetime64 or a timedelta64 that no Python value can hold."""
    cdef bint is_duration = key.dtype.kind == "m"
    if is_duration and sys.modules["numpy"].datetime_data(key.dtype)[0] not in ATTOSECONDS:
        return put_time(out, MONTHS, key.astype("timedelta64[M]").item(), 0)
    microseconds, rest = divmod(attoseconds_of(key), ATTOSECONDS["us"])
    if not is_duration:
        microseconds += timedelta(days=EPOCH.toordinal()) // MICROSECOND
    return put_time(out, DURATION if is_duration else DATETIME, microseconds, rest)


cdef bint depends_on_fold(object key) except -1:
    """Say whether a zoned key is a datetime that its clocks showed twice, or skipped.

    Python compares one by its clock time within its zone, and equal to nothing in another zone.
    pandas has an `==` of its own, which compares instants.
    """
    return (
        type(key.tzinfo) is not timezone
        and type(key).__eq__ is datetime.__eq__
        and key.replace(fold=1 - key.fold).utcoffset() != key.utcoffset()
    )


cdef int put_moment(Buffer out, object key) except -1:
    """Append a date, a time, a datetime or a timedelta."""
    cdef u64 nanoseconds = getattr(key, "nanosecond", getattr(key, "nanoseconds", 0))  # of pandas
    zone = ""
    if isinstance(key, timedelta):
        tag, span = DURATION, key
    elif isinstance(key, (datetime, time)):
        offset = key.utcoffset()
        if offset is not None and depends_on_fold(key):
            key = key.replace(fold=0)
            offset, zone = key.utcoffset(), getattr(key.tzinfo, "key", None) or str(key.tzname())
        span = timedelta(
            hours=key.hour, minutes=key.minute, seconds=key.second, microseconds=key.microsecond
        ) - (offset or NO_TIME)
        tag = TIME if offset is None else ZONED_TIME
        if isinstance(key, datetime):
            tag = DATETIME if offset is None else ZONED_DATETIME
            span += timedelta(days=key.toordinal())
    else:
        tag, span = DATE, timedelta(days=key.toordinal())
    put_time(out, tag, span // MICROSECOND, nanoseconds * 1_000_000_000)
    return append_terminated(out, utf8_of(zone)) if tag == ZONED_DATETIME else 0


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
    key_type = type(key)
    if key_type is not str and key_type is not int and key_type is not tuple:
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
    elif key_type.__module__ == "numpy" and key_type.__name__ in ("datetime64", "timedelta64"):
        put_numpy_time(out, key)
    else:
        raise TypeError(f"{key!r:.80} cannot be a key: {EXPECTED}")
    return key


cdef inline bint has_zero(object text) except -1:
    if PyUnicode_IS_COMPACT_ASCII(text):
        return strlen(<const char*>PyUnicode_DATA(text)) < <size_t>PyUnicode_GET_LENGTH(text)
    return "\0" in text


cdef inline bint put_simple_item(Buffer out, object item, bint nested) except -1:
    cdef int overflow
    cdef i64 number
    if type(item) is str:
        if PyUnicode_IS_COMPACT_ASCII(item):
            put_ascii(out, item)
        else:
            put_text(out, item, False)
        if nested:
            append_big_endian(out, 1, 2)  # as `append_terminated` does, if there is no zero
        return not nested or not has_zero(item)
    if type(item) is int:
        number = PyLong_AsLongLongAndOverflow(item, &overflow)
        append_byte(out, NUMBER)
        put_float(out, number)
        append_byte(out, EXACT)
        return not overflow and -MAX_EXACT <= number <= MAX_EXACT
    append_byte(out, NONE)
    return item is None


cdef bint put_simple(Buffer out, object key) except -1:
    """Do as `put_ordered` does, if the key is a str, a small int, None or a tuple of these."""
    cdef size_t start = out.size
    if type(key) is tuple:
        append_byte(out, TUPLE)
        for item in <tuple>key:
            if not put_simple_item(out, item, True):
                break
        else:
            append_byte(out, END)
            return True
    elif put_simple_item(out, key, False):
        return True
    out.size = start
    return False


cdef object take_simple_item(const u8** cursor, const u8* end):
    """Decode a key that reaches to `end` or, if that is NULL, an item of a tuple."""
    cdef u8 tag = cursor[0][0]
    cdef const u8* at = cursor[0] + 1
    cdef size_t size
    cdef u64 bits
    cdef double number
    if tag == TEXT:
        size = end - at if end else strlen(<const char*>at)
        cursor[0] = at + size + 2
        return PyUnicode_DecodeUTF8(<const char*>at, size, "surrogatepass")
    if tag == NUMBER:
        cursor[0], bits = at + 9, byte_swap(load64(at))
        store64(<u8*>&number, bits ^ SIGN if bits & SIGN else ~bits)
        return <i64>number
    cursor[0] = at
    return None


cdef object take_simple(Bytes ordered):
    """Decode what `put_simple` wrote."""
    cdef const u8* at = ordered.data
    if at[0] != TUPLE:
        return take_simple_item(&at, at + ordered.size)
    at += 1
    items = []
    while at[0] != END:
        items.append(take_simple_item(&at, NULL))
    return tuple(items)
