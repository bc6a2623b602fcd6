"""Parses JSON Lines: checks all of each line, and takes columns or a dict from it."""

cimport cython
from libc.string cimport memcmp

from ..core.base cimport Bytes, bytes_at, equal, i64, load_up_to_8, u8, u64
from ..core.memory cimport Buffer, View, reserve, to_bytes, utf8_of
from ..core.simd cimport ByteSet, Loops, byte_set, load_loops
from .cells cimport (
    Cells, add_item, append_u32, end_cell, end_item, end_row, first_item, keep_items, n_items,
    n_rows,
)
from .jsontext cimport Unescaped, is_digit, past_scalar, past_string, take_string
from .marks cimport Marked, decoded, ends_line, mark, next_mark, padded_lines, past_blanks

from fastmr.errors import RowFault, brief, holds_list, holds_objects

from .cells import NoRecord

cdef extern from "Python.h":
    double PyOS_string_to_double(const char* text, char** end, void* on_overflow) except? -1

cdef enum:
    MAX_DEPTH = 1000
    KEY_BITS = 8  # of the cache of keys

cdef struct Findings:  # of a column in one line
    bint is_found
    bint has_half_pair
    bint has_list
    const u8* an_object  # where text was wanted

cdef ByteSet SPECIAL = byte_set(b'"\\' + bytes(range(32)))
HALF_PAIR = (
    "a string has an escape for half of a surrogate pair, which is no character. "
    "`errors` 'replace' makes it U+FFFD"
)


@cython.final
cdef class JsonParser:
    """Parses blocks of lines. With `replaces`, half a surrogate pair is U+FFFD and no fault.

    Each line that is not blank is a row. Both ways to parse also return where each row starts, and
    the fault of each bad one.
    """

    cdef bint replaces
    cdef Loops loops
    cdef Buffer bits
    cdef Buffer scratch  # for a string whose escapes are undone
    cdef list keys  # recent ones, so that each is made and hashed once
    cdef Marked text
    cdef const char* cause  # of the last failure
    cdef const u8* failed_at
    cdef const u8* path_end  # of the column that is being taken, and one byte more
    cdef Findings findings

    def __cinit__(self, *, bint replaces):
        self.replaces, self.loops = replaces, load_loops()
        self.bits, self.scratch, self.keys = Buffer(), Buffer(), [""] * (1 << KEY_BITS)

    def column(self, lines, str name, *, bint allows_lists=True, bint keeps_empty=False):
        """Take a column. Also return the first row that has it, or None."""
        cdef View view = self.begin(lines)
        cdef Buffer starts = Buffer(), path = Buffer(name.encode() + b".")
        cdef Cells out = Cells()
        cdef const u8* at = view.data
        cdef const u8* start
        cdef Py_ssize_t first_found = -1
        faults = {}
        self.path_end = path.data + path.size
        with nogil:
            reserve(out.own, view.size)
            while (start := self.next_row(at, starts)) != NULL:
                at = self.walk_row(start, path.data, out)
                if not at or self.findings.an_object or self.has_refused_half_pair():
                    keep_items(out, first_item(out, n_rows(out)))
                    with gil:
                        faults[n_rows(out)] = self.fault(start, at, name)
                elif self.findings.has_list and not allows_lists:
                    with gil:
                        faults[n_rows(out)] = RowFault(holds_list(name), may_skip=False)
                if first_found < 0 and at and self.findings.is_found:
                    first_found = n_rows(out)
                end_row(out) if keeps_empty else end_cell(out)
                at = at if at else self.line_end(start)
        return out, starts, faults, first_found if first_found >= 0 else None

    def rows(self, lines):
        """Make a dict of each row, or NoRecord of a bad one."""
        cdef View view = self.begin(lines)
        cdef Buffer starts = Buffer()
        cdef const u8* at = view.data
        cdef const u8* start
        cdef const u8* cursor
        rows, faults = [], {}
        while (start := self.next_row(at, starts)) != NULL:
            at, cursor = self.walk_row(start, NULL, None), start
            try:
                row = self.take_value(&cursor) if at else NoRecord
            except ValueError:
                at = self.fail(cursor, "a number is too long")
            if not at or self.has_refused_half_pair():
                row, faults[len(rows)] = NoRecord, self.fault(start, at, None)
            rows.append(row)
            at = at if at else self.line_end(start)
        return rows, starts, faults

    cdef View begin(self, lines):
        cdef View view = padded_lines(lines)
        mark(&self.text, self.loops, bytes_at(view.data, view.size), &SPECIAL, self.bits)
        reserve(self.scratch, view.size)
        return view

    cdef inline const u8* next_row(self, const u8* at, Buffer starts) except? NULL nogil:
        """Pass blank lines, note where the next line starts, and return its first character."""
        while at < self.text.text + self.text.size:
            if not ends_line(past_blanks(at)[0]):
                append_u32(starts, at - self.text.text)
                return past_blanks(at)
            at = past_blanks(at) + 1
        return NULL

    cdef const u8* line_end(self, const u8* at) noexcept nogil:
        while not ends_line(at[0]):
            at = next_mark(&self.text, at + 1)
        return at

    cdef inline bint has_refused_half_pair(self) noexcept nogil:
        return self.findings.has_half_pair and not self.replaces

    cdef object fault(self, const u8* start, const u8* end, name):
        """Describe what is wrong with a row. `end` is NULL unless it is valid JSON."""
        cdef const u8* at = self.findings.an_object
        if end and at:
            return RowFault(holds_objects(name, self.take_value(&at)), may_skip=False)
        if end:
            return RowFault(HALF_PAIR)
        cause = self.cause.decode()
        size = self.line_end(self.failed_at) - self.failed_at
        rest = to_bytes(bytes_at(self.failed_at, min(size, 120))).decode(errors="replace")
        detail = f"{cause}, at {brief(rest, 40)}" if rest else "the line ends too soon"
        return RowFault(f"it is not one JSON object a line: {detail}")

    cdef const u8* fail(self, const u8* at, const char* cause) noexcept nogil:
        self.failed_at, self.cause = at, cause
        return NULL

    # The walk checks a value, and adds to `out` what lies at the end of `path`. That is the rest of
    # the column's name, or NULL in a value that cannot hold the column.

    cdef const u8* walk_row(self, const u8* at, const u8* path, Cells out) except? NULL nogil:
        self.findings = Findings(False, False, False, NULL)
        if at[0] != b"{":
            return self.fail(at, "expected {")
        at = self.walk_object(at, path, out, 0)
        if at and not ends_line(past_blanks(at)[0]):
            return self.fail(past_blanks(at), "more follows the object")
        return at

    cdef inline const u8* walk(
        self, const u8* at, const u8* path, Cells out, size_t depth
    ) except? NULL nogil:
        cdef const u8* end
        cdef bint is_wanted = path and path == self.path_end
        if at[0] == b'"':
            end = self.add_string(at, out) if is_wanted else past_string(&self.text, at)
            return end if end else self.fail_in_string(at)
        if at[0] in b"{[":
            if depth == MAX_DEPTH:
                return self.fail(at, "it is nested too deeply")
            if at[0] == b"[":
                end = self.walk_array(at, path, out, depth + 1)
                self.findings.has_list |= path != NULL and self.findings.is_found
                return end
            if is_wanted and not self.findings.an_object:
                self.findings.an_object = at
            return self.walk_object(at, NULL if is_wanted else path, out, depth + 1)
        end = past_scalar(at)
        if end and is_wanted and at[0] not in b"nN":
            add_item(out, bytes_at(at, end - at))
        return end if end else self.fail(at, "expected a value")

    cdef const u8* walk_array(
        self, const u8* at, const u8* path, Cells out, size_t depth
    ) except? NULL nogil:
        at = past_blanks(at + 1)
        if at[0] == b"]":
            return at + 1
        while (at := self.walk(at, path, out, depth)) != NULL:
            at = past_blanks(at)
            if at[0] != b",":
                return at + 1 if at[0] == b"]" else self.fail(at, "expected , or ]")
            at = past_blanks(at + 1)
        return NULL

    cdef const u8* walk_object(
        self, const u8* at, const u8* path, Cells out, size_t depth
    ) except? NULL nogil:
        """Of the keys that begin the path, follow the longest; and of equal ones, the last."""
        cdef Findings before = self.findings
        cdef size_t n_before = n_items(out) if path else 0
        cdef const u8* furthest = path
        cdef const u8* key_end
        cdef const u8* rest
        at = past_blanks(at + 1)
        if at[0] == b"}":
            return at + 1
        while at[0] == b'"':
            if (key_end := past_string(&self.text, at)) == NULL:
                return self.fail_in_string(at)
            rest = self.path_after(at, key_end, path) if path else NULL
            if rest and rest >= furthest:
                keep_items(out, n_before)
                self.findings, furthest = before, rest
                self.findings.is_found |= rest == self.path_end
            else:
                rest = NULL
            at = past_blanks(key_end)
            if at[0] != b":":
                return self.fail(at, "expected :")
            if (at := self.walk(past_blanks(at + 1), rest, out, depth)) == NULL:
                return NULL
            at = past_blanks(at)
            if at[0] != b",":
                return at + 1 if at[0] == b"}" else self.fail(at, "expected , or }")
            at = past_blanks(at + 1)
        return self.fail(at, "expected a key in double quotes")

    cdef inline const u8* path_after(
        self, const u8* start, const u8* end, const u8* path
    ) noexcept nogil:
        """Return the rest of a path that begins with this key and a dot, or NULL."""
        cdef Bytes key = bytes_at(start + 1, end - start - 2)
        cdef Unescaped plain = Unescaped(self.scratch.data, False)
        if next_mark(&self.text, start + 1) < end - 1:
            take_string(&self.text, start, &plain)
            key = bytes_at(self.scratch.data, plain.end - self.scratch.data)
        if key.size < <size_t>(self.path_end - path) and path[key.size] == b".":
            if equal(key, bytes_at(path, key.size)):
                return path + key.size + 1
        return NULL

    cdef inline const u8* add_string(self, const u8* at, Cells out) except? NULL nogil:
        cdef size_t start = out.own.size
        cdef Unescaped plain = Unescaped(out.own.data + start, False)
        at = take_string(&self.text, at, &plain)
        if at:
            self.findings.has_half_pair |= plain.has_half_pair
            out.own.size = plain.end - out.own.data
            end_item(out, start)
        return at

    cdef const u8* fail_in_string(self, const u8* at) noexcept nogil:
        return self.fail(at, "a string is not closed, or holds a control or a wrong escape")

    # Objects are made only of a row that the walk has found to be valid.

    cdef object take_value(self, const u8** cursor):
        cdef const u8* at = past_blanks(cursor[0])
        cdef Bytes text
        cdef dict members
        cdef list items
        if at[0] == b'"':
            text = self.take_text(at, cursor)
            return decoded(text)
        if at[0] not in b"{[":
            cursor[0] = past_scalar(at)
            return scalar_of(bytes_at(at, cursor[0] - at))
        cursor[0] = at
        if at[0] == b"[":
            items = []
            while has_more(cursor):
                items.append(self.take_value(cursor))
            return items
        members = {}
        while has_more(cursor):
            key = self.key_of(self.take_text(cursor[0], cursor))
            cursor[0] = past_blanks(cursor[0]) + 1
            members[key] = self.take_value(cursor)
        return members

    cdef inline Bytes take_text(self, const u8* at, const u8** cursor) noexcept:
        cdef const u8* special = next_mark(&self.text, at + 1)
        if special[0] == b'"':
            cursor[0] = special + 1
            return bytes_at(at + 1, special - at - 1)
        cdef Unescaped plain = Unescaped(self.scratch.data, False)
        cursor[0] = take_string(&self.text, at, &plain)
        self.findings.has_half_pair |= plain.has_half_pair
        return bytes_at(self.scratch.data, plain.end - self.scratch.data)

    cdef inline str key_of(self, Bytes text):
        cdef u64 mixed = (load_up_to_8(text.data, text.size) + text.size) * <u64>0x9E3779B97F4A7C15
        cdef size_t slot = mixed >> 64 - KEY_BITS
        cdef str key = <str>self.keys[slot]
        cdef Bytes known = utf8_of(key)
        if known.size != text.size or memcmp(known.data, text.data, text.size):
            key = decoded(text)
            self.keys[slot] = key
        return key


cdef inline bint has_more(const u8** cursor) noexcept:
    """Pass the bracket or comma before the next member, or else pass the closing bracket."""
    cdef const u8* at = past_blanks(cursor[0])
    if at[0] not in b"]}":
        at = past_blanks(at + 1)
    cdef bint is_closed = at[0] in b"]}"
    cursor[0] = at + is_closed
    return not is_closed


cdef object scalar_of(Bytes text):
    if text.data[0] in b"tfn":
        return None if text.data[0] == b"n" else text.data[0] == b"t"
    cdef bint is_negative = text.data[0] == b"-"
    cdef u64 number = 0
    cdef size_t i
    cdef char* end
    for i in range(is_negative, text.size):
        if not is_digit(text.data[i]):
            return PyOS_string_to_double(<const char*>text.data, &end, NULL)
        number = 10 * number + text.data[i] - 48
    if text.size > 18:
        return int(to_bytes(text))
    return -<i64>number if is_negative else <i64>number
