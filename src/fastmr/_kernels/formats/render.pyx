"""Writes runs as lines of TSV, CSV or JSON."""

cimport cython
from libc.string cimport memchr, memcpy

from ..core.base cimport Bytes, bytes_at, copy_padded, has_any, u8, u32, u64
from ..core.memory cimport Buffer, append_byte, append_padded, contents, reserve, to_str
from ..core.simd cimport ByteSet, Loops, byte_set, load_loops
from ..objects.encoded cimport NONE
from ..runs.prefix cimport enters_group, set_to_group, without_prefix
from ..runs.run cimport Cursor, Record, Run, advance
from .formulas cimport is_formula
from .spelling cimport Cell, key_cell, put_decimal, value_cell

from fastmr.errors import LineBreak, OutputError, brief

cdef enum:
    LINE_OVERHEAD = 64  # bytes for a line's punctuation, and for a count
    MAX_ESCAPE = 6  # the bytes that one byte can become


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
    """Renders runs in the style "tsv", "csv" or "jsonl"."""

    cdef bint is_csv
    cdef bint is_json
    cdef Loops loops
    cdef ByteSet special  # bytes that need quotes or an escape
    cdef Buffer positions
    cdef Buffer digits
    cdef Buffer head  # what the current group's lines start with

    def __cinit__(self, str style):
        self.is_csv, self.is_json = style == "csv", style == "jsonl"
        self.loops = load_loops()
        self.special = byte_set(b'"\\' + bytes(range(0x20)) if self.is_json else b'",;\t\r\n')
        self.positions, self.digits, self.head = Buffer(), Buffer(), Buffer()

    def counts(self, Run run not None):
        cdef Buffer out = room_for(run)
        cdef Cursor cursor = run.cursor()
        cdef Record record
        with nogil:
            while advance(&cursor, &record):
                self.put_count(out, record.key, record.count)
        return self.checked(out, run.n_records)

    def groups(self, Run run not None):
        """Render counts whose keys have a group's prefix, with the group as a first column."""
        cdef Buffer out = room_for(run), group = Buffer()
        cdef Cursor cursor = run.cursor()
        cdef Record record
        cdef Bytes prefix = bytes_at(NULL, 0)
        with nogil:
            while advance(&cursor, &record):
                if enters_group(record.key, &prefix):
                    set_to_group(group, prefix)
                    self.set_head(contents(group))
                append_padded(out, contents(self.head))
                self.put_count(out, without_prefix(record.key, prefix), record.count)
        return self.checked(out, run.n_records)

    def pairs(self, Run run not None, describe):
        """Render a result's pairs.

        `describe(key, value)` gets the encoded ones that only Python can spell. It returns the
        value's text, or the key's if `value` is None, and whether that is plain text and not JSON.
        """
        cdef Buffer out = room_for(run), key_text = Buffer(), value_text = Buffer()
        cdef Cursor cursor = run.cursor()
        cdef Record pair
        cdef Cell key
        cdef bint is_tsv = not (self.is_csv or self.is_json)
        while advance(&cursor, &pair):
            key = key_cell(key_text, pair, is_tsv, describe)
            if is_tsv and pair.payload.data[0] == NONE:
                append_padded(out, key.bytes)
                append_byte(out, b"\n")
            else:
                self.put_line(out, key, value_cell(value_text, pair, describe))
        return self.checked(out, run.n_records)

    cdef Buffer checked(self, Buffer lines, size_t n_lines):
        """Return the lines, unless they are TSV and a key or a value has a line break."""
        if not (self.is_csv or self.is_json) and (
            memchr(lines.data, b"\r", lines.size)
            or self.loops.count_line_ends(contents(lines)) != n_lines
        ):
            raise LineBreak
        return lines

    cdef int set_head(self, Bytes group) except -1 nogil:
        self.head.size = 0
        cdef u8* at = reserve(self.head, LINE_OVERHEAD + MAX_ESCAPE * group.size)
        if self.is_json:
            at = self.put_cell(put_literal(at, b'{"group": ', 10), Cell(group, True))
            at = put_literal(at, b", ", 2)
        elif self.is_csv:
            at = put_literal(self.put_cell(at, Cell(group, True)), b",", 1)
        elif has_any(group, b"\t\n\r", 3):
            with gil:
                raise OutputError(
                    f"the group {brief(to_str(group))} has a tab or a line break, which TSV "
                    f"cannot hold; save as .jsonl instead"
                )
        else:
            at = put_literal(copy_padded(at, group), b"\t", 1)
        self.head.size = at - self.head.data
        return 0

    cdef inline int put_count(self, Buffer out, Bytes key, u64 count) except -1 nogil:
        cdef u8* at
        if self.is_json or self.is_csv:
            at = reserve(self.digits, LINE_OVERHEAD)
            return self.put_escaped(
                out, Cell(key, True), Cell(bytes_at(at, put_decimal(at, count) - at), False), True
            )
        # The digits go straight to their place: to copy bytes just written one by one would stall.
        at = put_literal(copy_padded(reserve(out, LINE_OVERHEAD + key.size), key), b"\t", 1)
        out.size = put_literal(put_decimal(at, count), b"\n", 1) - out.data
        return 0

    cdef inline int put_line(self, Buffer out, Cell key, Cell value) except -1 nogil:
        if self.is_json or self.is_csv:
            return self.put_escaped(out, key, value, False)
        cdef u8* at = reserve(out, LINE_OVERHEAD + key.bytes.size + value.bytes.size)
        at = put_literal(copy_padded(at, key.bytes), b"\t", 1)
        at = put_literal(copy_padded(at, value.bytes), b"\n", 1)
        out.size = at - out.data
        return 0

    cdef int put_escaped(self, Buffer out, Cell key, Cell value, bint is_count) except -1 nogil:
        cdef size_t size = key.bytes.size + value.bytes.size
        cdef u8* at = reserve(out, LINE_OVERHEAD + (MAX_ESCAPE if self.is_json else 2) * size)
        if self.is_json:
            at = put_if(not self.head.size, at, b"{")  # a group's head has opened it already
            at = self.put_cell(put_literal(at, b'"key": ', 7), key)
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


cdef Buffer room_for(Run run):
    cdef Buffer out = Buffer()
    reserve(out, run.size + run.size // 8)
    return out
