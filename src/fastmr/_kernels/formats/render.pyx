"""Writes runs as lines of TSV, CSV or JSON."""

cimport cython
from cpython.object cimport PyObject
from cpython.sequence cimport PySequence_Fast_ITEMS
from libc.string cimport memchr, memcpy

from ..core.base cimport Bytes, bytes_at, copy_padded, i64, u8, u32, u64
from ..core.memory cimport Buffer, append, contents, reserve, to_bytes, utf8_of
from ..core.simd cimport ByteSet, Loops, byte_set, load_loops
from ..hadoop.partitioner cimport java_hash, partition_of
from ..objects.encoded cimport INTEGER, TEXT, take_integer, take_sized
from ..runs.run cimport Cursor, Record, Run, advance
from .formulas cimport is_formula

from fastmr.errors import LineBreak

cdef enum:
    MAX_DIGITS = 20
    LINE_OVERHEAD = 64  # bytes for a line's punctuation, and for a count
    MAX_ESCAPE = 6  # the bytes that one byte can become

cdef struct Cell:
    Bytes bytes
    bint is_text  # else it is a number or JSON, and needs no escaping


cdef inline u8* put_decimal(u8* out, u64 number) noexcept nogil:
    """Write a number, and return its end, as every `put` does. It may write past that end."""
    cdef u8 digits[2 * MAX_DIGITS]
    cdef size_t first = MAX_DIGITS
    if number < 10:
        out[0] = 48 + number
        return out + 1
    while number:
        first -= 1
        digits[first] = 48 + number % 10
        number //= 10
    memcpy(out, digits + first, MAX_DIGITS)
    return out + MAX_DIGITS - first


cdef inline u8* put_literal(u8* out, const char* literal, size_t size) noexcept nogil:
    memcpy(out, literal, size)
    return out + size


cdef inline u8* put_if(bint is_wanted, u8* out, u8 byte) noexcept nogil:
    """Write a byte in any case, to save a branch, but move past it only if it is wanted."""
    out[0] = byte
    return out + is_wanted


cdef inline u8* put_csv(u8* out, Cell cell, const u32* specials, size_t n) noexcept nogil:
    """Write a CSV cell, given the positions of the `n` bytes in it that call for quotes."""
    cdef const u8* text = cell.bytes.data
    cdef size_t i, done = 0
    out = put_if(n > 0, out, b'"')
    out = put_if(cell.is_text and is_formula(cell.bytes), out, b"'")
    for i in range(n):
        out = copy_padded(out, bytes_at(text + done, specials[i] - done))
        done = specials[i]
        out = put_if(text[done] == b'"', out, b'"')
    return put_if(n > 0, copy_padded(out, bytes_at(text + done, cell.bytes.size - done)), b'"')


cdef inline u8* put_json(u8* out, Cell cell, const u32* specials, size_t n) noexcept nogil:
    """Write a JSON value, given the positions of the `n` bytes in it that need an escape."""
    cdef const char* hex_digits = b"0123456789abcdef"
    cdef const u8* text = cell.bytes.data
    cdef size_t i, done = 0
    if not cell.is_text:
        return copy_padded(out, cell.bytes)
    out = put_literal(out, b'"', 1)
    for i in range(n):
        out = put_literal(copy_padded(out, bytes_at(text + done, specials[i] - done)), b"\\", 1)
        done = specials[i]
        if text[done] < 0x20:
            out = put_literal(out, b"u00", 3)
            out = put_literal(out, hex_digits + (text[done] >> 4), 1)
            out = put_literal(out, hex_digits + (text[done] & 15), 1)
            done += 1
    return put_literal(copy_padded(out, bytes_at(text + done, cell.bytes.size - done)), b'"', 1)


@cython.final
cdef class Renderer:
    """Renders counts or, given `describe`, a result's pairs, in the style "tsv", "csv" or "jsonl".

    `describe(key, value)` gets the encoded pairs that hold more than `str` and `int`. It returns
    the key and the value, each as its text and whether that is plain text rather than JSON.
    """

    cdef bint is_csv
    cdef bint is_json
    cdef Loops loops
    cdef ByteSet special  # bytes that need quotes or an escape
    cdef Buffer positions
    cdef Buffer digits
    cdef Buffer described

    def __cinit__(self, str style):
        self.is_csv, self.is_json = style == "csv", style == "jsonl"
        self.loops = load_loops()
        self.special = byte_set(b'"\\' + bytes(range(0x20)) if self.is_json else b'",;\t\r\n')
        self.positions, self.digits, self.described = Buffer(), Buffer(), Buffer()

    def lines(self, Run run not None, u32 n_parts=1, describe=None):
        """Return a buffer of lines for each of Hadoop's partitions."""
        cdef list parts = [Buffer() for _ in range(n_parts)]
        cdef Buffer out
        cdef Cursor cursor = run.cursor()
        cdef Record record
        cdef Cell key, value
        cdef u8* digits = reserve(self.digits, LINE_OVERHEAD)
        cdef u8* value_digits = digits + LINE_OVERHEAD // 2
        cdef PyObject** outs = PySequence_Fast_ITEMS(parts)
        cdef size_t part = 0
        for out in parts:
            reserve(out, (run.size + run.size // 8) // n_parts)
        if describe is None:
            with nogil:
                while advance(&cursor, &record):
                    key = Cell(record.key, True)
                    if n_parts > 1:
                        part = partition_of(java_hash(key.bytes, 1), n_parts)
                    self.put_line(<Buffer>outs[part], key, count_cell(digits, record), True)
        while advance(&cursor, &record):
            if not (
                plain_cell(record.key, digits, &key)
                and plain_cell(record.payload, value_digits, &value)
            ):
                self.describe_cells(describe, record, &key, &value)
            if n_parts > 1:
                part = partition_of(java_hash(key.bytes, 1), n_parts)
            self.put_line(<Buffer>outs[part], key, value, False)
        if not (self.is_csv or self.is_json) and has_line_break(self.loops, parts, run.n_records):
            raise LineBreak
        return parts

    cdef int describe_cells(self, describe, Record record, Cell* key, Cell* value) except -1:
        """Have Python make the cells of a pair. They are valid until the next call."""
        from_key, from_value = describe(to_bytes(record.key), to_bytes(record.payload))
        self.described.size = 0
        append(self.described, utf8_of(from_key[0]))
        cdef size_t key_size = self.described.size
        append(self.described, utf8_of(from_value[0]))
        cdef const u8* data = self.described.data
        key[0] = Cell(bytes_at(data, key_size), from_key[1])
        value[0] = Cell(bytes_at(data + key_size, self.described.size - key_size), from_value[1])
        return 0

    cdef inline int put_line(self, Buffer out, Cell key, Cell value, bint is_count) except -1 nogil:
        if self.is_json or self.is_csv:
            return self.put_escaped(out, key, value, is_count)
        cdef u8* at = reserve(out, LINE_OVERHEAD + key.bytes.size + value.bytes.size)
        at = put_literal(copy_padded(at, key.bytes), b"\t", 1)
        at = put_literal(copy_padded(at, value.bytes), b"\n", 1)
        out.size = at - out.data
        return 0

    cdef int put_escaped(self, Buffer out, Cell key, Cell value, bint is_count) except -1 nogil:
        cdef size_t size = key.bytes.size + value.bytes.size
        cdef u8* at = reserve(out, LINE_OVERHEAD + (MAX_ESCAPE if self.is_json else 2) * size)
        if self.is_json:
            at = self.put_cell(put_literal(at, b'{"key": ', 8), key)
            at = put_literal(at, b', "count": ' if is_count else b', "value": ', 11)
        else:
            at = put_literal(self.put_cell(at, key), b",", 1)
        at = copy_padded(at, value.bytes) if is_count else self.put_cell(at, value)
        out.size = put_literal(at, b"}\n" if self.is_json else b"\r\n", 2) - out.data
        return 0

    cdef inline u8* put_cell(self, u8* out, Cell cell) except NULL nogil:
        cdef u32* specials = <u32*>reserve(self.positions, cell.bytes.size * sizeof(u32))
        cdef size_t n = self.loops.members(cell.bytes, &self.special, specials)
        if self.is_json:
            return put_json(out, cell, specials, n)
        return put_csv(out, cell, specials, n)


cdef inline Cell count_cell(u8* digits, Record record) noexcept nogil:
    return Cell(bytes_at(digits, put_decimal(digits, record.count) - digits), False)


cdef inline bint plain_cell(Bytes encoded, u8* digits, Cell* cell) noexcept nogil:
    """Make the cell of a `str` or an `int`, and say whether the value was one."""
    cdef const u8* at = encoded.data + 1
    cdef i64 number
    cdef u8* end
    if encoded.data[0] == TEXT:
        cell[0] = Cell(take_sized(&at), True)
    elif encoded.data[0] == INTEGER:
        number = take_integer(&at)
        digits[0] = b"-"
        end = put_decimal(digits + (number < 0), -<u64>number if number < 0 else <u64>number)
        cell[0] = Cell(bytes_at(digits, end - digits), False)
    else:
        return False
    return True


cdef bint has_line_break(Loops loops, list parts, size_t n_lines) except -1:
    """Say whether a key or a value has brought a line break of its own into `n_lines` of TSV."""
    cdef Buffer part
    for part in parts:
        if memchr(part.data, b"\r", part.size):
            return True
        n_lines -= loops.count_line_ends(contents(part))
    return n_lines != 0
