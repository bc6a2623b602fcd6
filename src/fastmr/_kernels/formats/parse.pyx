"""Reads saved counts back."""

cimport cython
from libc.string cimport memchr, memcmp

from ..core.base cimport Bytes, Spans, bytes_at, cell_at, has_any, i64, load64, span_bytes, u8, u64
from ..core.memory cimport (
    Buffer, append, append_padded, contents, reserve, to_bytes, to_str, utf8_of,
)
from ..core.table cimport Entries, add_entry
from ..runs.prefix cimport append_prefix
from ..scan.scanners cimport Lines
from .formulas cimport is_formula

cpdef enum:  # in place of a CSV file's delimiter
    TSV = 9
    JSON = 0

cdef u64 MAX_TOTAL = (<u64>1 << 63) - 1


cdef inline bint has_odd_number(Bytes text, u8 byte) noexcept nogil:
    """Say whether the byte occurs an odd number of times."""
    cdef size_t i, n = 0
    for i in range(text.size):
        n += text.data[i] == byte
    return n & 1


cdef inline bint strip_end(Bytes* text, const char* end, size_t size) noexcept nogil:
    """Take `end` off the text, and say whether the text ended with it."""
    if text.size < size or memcmp(text.data + text.size - size, end, size):
        return False
    text.size -= size
    return True


cdef inline bint is_all(Bytes text, u8 byte) noexcept nogil:
    while strip_end(&text, <const char*>&byte, 1):
        pass
    return not text.size


cdef inline bint strip_start(Bytes* text, const char* start, size_t size) noexcept nogil:
    """Take `start` off the text, and say whether the text started with it."""
    if text.size < size or memcmp(text.data, start, size):
        return False
    text[0] = bytes_at(text.data + size, text.size - size)
    return True


cdef inline Bytes strip_until(Bytes* text, u8 byte) noexcept nogil:
    """Take off and return all that is before a byte's first place in the text, if it has one."""
    cdef const u8* found = <const u8*>memchr(text.data, byte, text.size)
    cdef Bytes start = bytes_at(text.data, found - text.data if found else 0)
    text[0] = bytes_at(text.data + start.size, text.size - start.size)
    return start


cdef inline Bytes strip_cell(Bytes* row, u8 delimiter) noexcept nogil:
    """Take off and return a CSV row's first cell, as it is written."""
    cdef Bytes cell = bytes_at(row.data, 0)
    cdef bint in_quotes = False
    while cell.size < row.size and (in_quotes or row.data[cell.size] != delimiter):
        in_quotes ^= row.data[cell.size] == b'"'
        cell.size += 1
    row[0] = bytes_at(row.data + cell.size, row.size - cell.size)
    return cell


cdef inline bint strip_number(Bytes* text, u64* number) noexcept nogil:
    """Take a number off the end, and say whether it had 1 to 19 digits, which cannot overflow."""
    cdef size_t end = text.size
    cdef u64 power = 1
    number[0] = 0
    while text.size and b"0" <= text.data[text.size - 1] <= b"9":
        text.size -= 1
        number[0] += power * (text.data[text.size] - 48)
        power *= 10
    return 0 < end - text.size < 20


@cython.final
cdef class CountsParser:
    """Parses saved keys and counts into `entries`, with their groups' prefixes if `is_grouped`.

    A line is parsed from its end, since a key may hold the delimiter and a count cannot. Each
    `take` method returns False if its line is not a key and a count. `from_json(line)` returns the
    group, the key and the count of any JSON that is not spelt exactly as `save` spells it.
    """

    cdef readonly Entries entries
    cdef readonly size_t position  # where the line that `feed` stopped at starts in its block
    cdef object from_json
    cdef bint is_grouped
    cdef u64 total
    cdef Lines lines
    cdef Buffer key
    cdef Buffer prefixed  # the prefix of the row that is being taken, and then its key
    cdef readonly Buffer row  # the lines so far of a CSV row whose quote is still open

    def __cinit__(self, from_json, *, is_grouped):
        self.from_json, self.entries, self.lines = from_json, Entries(), Lines()
        self.is_grouped = is_grouped
        self.key, self.prefixed, self.row = Buffer(), Buffer(), Buffer()

    def feed(self, block, u8 delimiter):
        """Take whole lines. At one that is not a key and a count, stop and return False."""
        cdef Spans lines = self.lines.split(block)
        cdef Bytes line
        cdef size_t i, end, size = len(block)
        cdef bint is_taken = True
        with nogil:
            for i in range(lines.n):
                self.position = lines.items[i].start
                line = span_bytes(lines.text, lines.items[i])
                if delimiter == TSV:
                    is_taken = self.take_tsv(line)
                elif delimiter == JSON:
                    is_taken = self.take_json(line)
                elif self.is_unfinished(line):
                    end = lines.items[i + 1].start if i + 1 < lines.n else size
                    append(self.row, bytes_at(line.data, end - self.position))
                else:
                    is_taken = self.take_csv(line, delimiter)
                if not is_taken:
                    break
        return is_taken

    def feed_columns(self, numbers, keys, groups=(b"", b"")):
        """Take Arrow's buffers, and return the first row whose number is not a count, if any.

        `keys` and `groups` are each the offsets of a column's strings, and their text.
        """
        cdef Buffer counts = Buffer(numbers), key_ends = Buffer(keys[0]), text = Buffer(keys[1])
        cdef Buffer group_ends = Buffer(groups[0]), group_text = Buffer(groups[1])
        cdef Bytes key
        cdef size_t at
        with nogil:
            for at in range(0, counts.size, 8):
                if self.is_grouped:
                    self.enter(cell_at(group_text.data, group_ends.data + at))
                key = cell_at(text.data, key_ends.data + at)
                if not self.take(key, load64(counts.data + at)):
                    with gil:
                        return to_str(key), <i64>load64(counts.data + at)

    cdef inline bint is_unfinished(self, Bytes line) noexcept nogil:
        """Say whether a CSV line ends inside the quotes of its key or its group."""
        if self.row.size:
            return not has_odd_number(line, b'"')
        return (self.is_grouped or line.data[0] == b'"') and has_odd_number(line, b'"')

    cdef inline bint take_tsv(self, Bytes line) except -1 nogil:
        cdef u64 count
        return not line.size or (
            strip_number(&line, &count) and strip_end(&line, b"\t", 1) and self.take(line, count)
        )

    cdef inline bint take_csv(self, Bytes line, u8 delimiter) except -1 nogil:
        cdef u64 count
        cdef Bytes group
        if self.row.size:
            append(self.row, line)
            line, self.row.size = contents(self.row), 0
        if is_all(line, delimiter):  # a blank row
            return True
        cdef bint is_quoted = strip_end(&line, b'"', 1)
        if not (
            strip_number(&line, &count)
            and (not is_quoted or strip_end(&line, b'"', 1))
            and strip_end(&line, <const char*>&delimiter, 1)
        ):
            return False
        if self.is_grouped:
            group = strip_cell(&line, delimiter)
            if not (strip_start(&line, <char*>&delimiter, 1) and self.unquote(&group, delimiter)):
                return False
            self.enter(group)
        return self.unquote(&line, delimiter) and self.take(line, count)

    cdef inline bint unquote(self, Bytes* cell, u8 delimiter) except -1 nogil:
        """Turn a CSV cell into its text. Return False if it is not just one cell."""
        if strip_start(cell, b'"', 1):
            if not (strip_end(cell, b'"', 1) and self.unescape(cell, b'"')):
                return False
        elif has_any(cell[0], <const char*>&delimiter, 1):
            return False
        if cell.size and cell.data[0] == b"'" and is_formula(cell[0]):
            strip_start(cell, b"'", 1)
        return True

    cdef inline bint take_json(self, Bytes line) except -1 nogil:
        cdef Bytes key = line
        cdef u64 count
        if (
            strip_end(&key, b"}", 1)
            and strip_number(&key, &count)
            and strip_end(&key, b'", "count": ', 12)
            and (self.strip_group(&key) if self.is_grouped else strip_start(&key, b"{", 1))
            and strip_start(&key, b'"key": "', 8)
            and self.unescape(&key, b"\\")
        ):
            return self.take(key, count)
        with gil:
            return self.take_objects(self.from_json(to_bytes(line)))

    cdef inline bint strip_group(self, Bytes* line) except -1 nogil:
        """Enter the group that a JSON line starts with, if it has no escape but for a backslash."""
        if not strip_start(line, b'{"group": "', 11):
            return False
        cdef Bytes group = strip_until(line, b'"')
        if not (strip_start(line, b'", ', 3) and self.unescape(&group, b"\\")):
            return False
        self.enter(group)
        return True

    cdef bint take_objects(self, tuple row) except -1:
        group, key, count = row
        if type(key) is not str or type(count) is not int or not 0 <= count <= MAX_TOTAL:
            return False
        if count and not (type(group) is str if self.is_grouped else group is None):
            return False
        self.enter(utf8_of(group if type(group) is str else ""))
        self.key.size = 0
        append(self.key, utf8_of(key))
        return self.take(contents(self.key), count)

    cdef inline bint unescape(self, Bytes* text, u8 escape) except -1 nogil:
        """Drop each escape that is before a quote or another escape.

        Return False if the text has a bare quote, or an escape before anything else.
        """
        if not has_any(text[0], b'"\\', 1 + (escape != b'"')):
            return True
        self.key.size = 0
        cdef u8* out = reserve(self.key, text.size)
        cdef size_t i = 0
        cdef bint is_escaped
        while i < text.size:
            is_escaped = text.data[i] == escape
            i += is_escaped
            if i == text.size or is_escaped != (text.data[i] == escape or text.data[i] == b'"'):
                return False
            out[self.key.size] = text.data[i]
            self.key.size += 1
            i += 1
        text[0] = contents(self.key)
        return True

    cdef inline int enter(self, Bytes group) except -1 nogil:
        """Set the group of the next key that is taken."""
        self.prefixed.size = 0
        return append_prefix(self.prefixed, group)

    cdef inline bint take(self, Bytes key, u64 count) except -1 nogil:
        """Add an entry, unless its count is 0. Return False if the total would overflow."""
        if count > MAX_TOTAL - self.total:
            return False
        if self.is_grouped:
            append_padded(self.prefixed, key)
            key = contents(self.prefixed)
        if count:
            add_entry(self.entries, key, count)
            self.total += count
        return True
