"""Makes one key from each record, out of some of its fields."""

cimport cython
from libc.string cimport memchr

from ..core.base cimport Bytes, Span, Spans, bytes_at, copy_padded, span_bytes, u8, u32
from ..core.memory cimport Buffer, append, contents, reserve
from ..core.simd cimport ByteSet, byte_set
from ..records.cells cimport Cells, append_u32, items_of, lend_text, n_rows, text_of
from ..records.marks cimport Marked, mark, next_mark
from .filters cimport KeyFilter
from .scanners cimport (
    WINDOW, LineScanner, add_span, copy_short, reserve_positions, reserve_tokens,
)
from .unicode cimport append_lower

from fastmr.errors import LineFault

cdef enum:
    MAX_PICKED = 3  # fields that are quicker to find one by one than to split a line for

OPEN_QUOTE = (
    "a quote is still open at the end of the line. "
    "To read CSV whose cells hold line breaks, use `column`"
)
LAST = (0, 0)  # the range of a line's last field
cdef u32 TO_THE_END = 0xFFFFFFFF
cdef ByteSet BLANKS = byte_set(b" \t\n\r")  # only a record can hold a line break


cdef inline bint is_blank(u8 byte) noexcept nogil:
    return byte in b" \t\n\r"


cdef inline int append_short(Buffer buffer, Bytes source) except -1 nogil:
    copy_short(reserve(buffer, source.size), source)
    buffer.size += source.size
    return 0


@cython.final
cdef class Fields(LineScanner):
    """Joins the fields in `ranges` into a key, or takes the whole line if there are no ranges.

    A range is (first, last), from 1, with None for the end of the line; or it is LAST.
    Keys are lower-cased here, field by field, and those that the filter does not admit are dropped.
    `needle` is text that a line must hold if its key is to pass.
    """

    cdef readonly size_t n_complete  # lines seen that have all the fields
    cdef readonly size_t n_lacking
    cdef Buffer ranges  # spans of field numbers from 0
    cdef Buffer lasts  # the numbers of the ranges that are LAST, which are set for each line
    cdef size_t n_needed  # the fields that a line must have
    cdef size_t n_used  # the fields that matter
    cdef size_t reach  # how far into a line those have been seen to go
    cdef Buffer separator  # empty if blanks separate the fields
    cdef Buffer joiner
    cdef ByteSet separator_set  # unless the separator is long
    cdef ByteSet quote_set  # what has a meaning inside quotes
    cdef size_t n_picked  # single fields between blanks, which are found without the others; or 0
    cdef bint quoted
    cdef bint is_csv  # else quotes follow the rules of logs
    cdef bint lower
    cdef KeyFilter key_filter
    cdef Buffer positions
    cdef Buffer fields
    cdef Buffer unquoted
    cdef Marked separators, quotes  # of the line that is being walked
    cdef Buffer separator_bits, quote_bits
    cdef const u8* slice_start  # where an error's line number counts from

    def __init__(self, ranges, *, sep, quoted, lower=False, KeyFilter key_filter=None, needle=""):
        self.ranges, self.lasts, self.positions = Buffer(), Buffer(), Buffer()
        self.fields, self.unquoted = Buffer(), Buffer()
        self.separator_bits, self.quote_bits = Buffer(), Buffer()
        for number, (first, last) in enumerate(ranges):
            if (first, last) == LAST:
                append_u32(self.lasts, number)
                first, last = 1, None
            (<Span*>reserve(self.ranges, sizeof(Span)))[0] = Span(first - 1, last or TO_THE_END)
            self.ranges.size += sizeof(Span)
            self.n_needed = max(self.n_needed, last or first)
            self.n_used = max(self.n_used, last or TO_THE_END)
        self.separator = Buffer((sep or "").encode())
        self.joiner = Buffer((sep or " ").encode())
        self.separator_set = byte_set(sep.encode()) if self.separator.size == 1 else BLANKS
        self.quoted, self.lower, self.key_filter = quoted, lower, key_filter
        self.is_csv = quoted and (sep or " ") != " "
        self.quote_set = byte_set(b'"' if self.is_csv else b'"\\')
        self.needle = Buffer(needle.encode())
        are_single = all(first == last for first, last in ranges)
        if are_single and len(ranges) <= MAX_PICKED and not (sep or quoted or self.lasts.size):
            self.n_picked = len(ranges)
        contiguous = not ranges or len(ranges) == 1 and (are_single or sep)
        self.keys_are_in_text = contiguous and not (lower or quoted or self.separator.size > 1)

    def keys_of(self, Cells records not None):
        """Return cells with a key for each item that has one. A fault's line is its row."""
        cdef Cells out = Cells()
        cdef Spans items
        cdef size_t row, i
        self.has_records, self.text = True, text_of(records)
        self.spans.size = self.keys.size = 0
        try:
            with nogil:
                for row in range(n_rows(records)):
                    items = items_of(records, row)
                    for i in range(items.n):
                        self.scan_item(span_bytes(items.text, items.items[i]))
                    append_u32(out.ends, self.spans.size // sizeof(Span))
        except LineFault as fault:
            fault.line = n_rows(out)
            raise
        append(out.items, contents(self.spans))
        if self.keys_are_in_text:
            lend_text(records, out)
        else:
            append(out.own, contents(self.keys))
        return out

    cdef inline int scan_item(self, Bytes line) except -1 nogil:
        """Do as `scan_line` does, but with no call for the commonest label: one word of a log."""
        cdef Span word
        if self.n_picked == 1 and self.keys_are_in_text:
            word = self.loops.nth_token(line, &BLANKS, self.n_needed - 1)
            if word.start < word.end:
                self.n_complete += 1
                return self.add_part(line, word)
        return self.scan_line(line)

    cdef int start(self, Bytes text) except -1 nogil:
        self.slice_start = text.data
        return LineScanner.start(self, text)

    cdef int scan_line(self, Bytes line) except -1 nogil:
        cdef size_t i, first = 0
        while first < line.size and is_blank(line.data[first]):
            first += 1
        if first == line.size:
            return 0

        cdef Span picked[MAX_PICKED]
        cdef Span everything = Span(0, MAX_PICKED)
        picked[0] = Span(0, line.size)
        cdef Spans fields = Spans(line.data, &picked[0], self.n_picked or 1)
        cdef Spans ranges = Spans(NULL, &everything, 1)
        cdef bint is_complete = True
        if self.n_picked:
            for i in range(self.n_picked):
                picked[i] = self.loops.nth_token(line, &BLANKS, (<Span*>self.ranges.data)[i].start)
                is_complete &= picked[i].start < picked[i].end
        elif self.ranges.size:
            ranges = Spans(NULL, <const Span*>self.ranges.data, self.ranges.size // sizeof(Span))
            if self.quoted or self.separator.size > 1 or line.size > WINDOW:
                return self.walk(line, ranges)
            self.split(line, &fields)
            self.place_lasts(fields.n)
            is_complete = fields.n >= self.n_needed
        if not self.count_line(is_complete):
            return 0
        if not self.keys_are_in_text:
            return self.join(fields, ranges)
        cdef Span chosen = ranges.items[0]
        return self.add_part(
            line,
            Span(fields.items[chosen.start].start, fields.items[min(chosen.end, fields.n) - 1].end),
        )

    cdef inline void place_lasts(self, size_t n_fields) noexcept nogil:
        cdef size_t i
        for i in range(self.lasts.size // sizeof(u32)):
            (<Span*>self.ranges.data)[(<u32*>self.lasts.data)[i]] = Span(n_fields - 1, n_fields)

    cdef inline bint count_line(self, bint is_complete) noexcept nogil:
        """Count a line as having all the fields or not, and return which."""
        if is_complete:
            self.n_complete += 1
            self.may_skip = self.needle.size  # only now, since a field that no line has is an error
        else:
            self.n_lacking += 1
        return is_complete

    cdef inline int add_part(self, Bytes line, Span key) except -1 nogil:
        """Add a key that stands in the line as it is."""
        cdef size_t offset = line.data - self.text
        if self.key_filter is None or self.key_filter.admits(span_bytes(line.data, key)):
            add_span(self, offset + key.start, offset + key.end)
        return 0

    cdef inline int add_joined(self, size_t start) except -1 nogil:
        """Add the key that has been written to `keys` from `start` on."""
        if self.key_filter is None or self.key_filter.admits(
            bytes_at(self.keys.data + start, self.keys.size - start)
        ):
            return add_span(self, start, self.keys.size)
        self.keys.size = start
        return 0

    cdef inline int append_field(self, Bytes field) except -1 nogil:
        return append_lower(self.keys, field) if self.lower else append_short(self.keys, field)

    cdef inline int join(self, Spans fields, Spans ranges) except -1 nogil:
        cdef size_t i, field, start = self.keys.size
        for i in range(ranges.n):
            for field in range(ranges.items[i].start, min(ranges.items[i].end, fields.n)):
                if i or field > ranges.items[0].start:
                    append_short(self.keys, contents(self.joiner))
                self.append_field(span_bytes(fields.text, fields.items[field]))
        return self.add_joined(start)

    cdef inline int split(self, Bytes line, Spans* fields) except -1 nogil:
        cdef Span* spans
        if not self.separator.size:
            return self.split_at_blanks(line, fields)
        cdef u32* ends = reserve_positions(self.positions, line)
        cdef size_t i, start = 0, n = self.loops.members(line, &self.separator_set, ends)
        ends[n] = line.size
        n = min(n + 1, self.n_used)
        spans = <Span*>reserve(self.fields, n * sizeof(Span))
        for i in range(n):
            spans[i] = Span(start, ends[i])
            start = ends[i] + 1
        fields[0] = Spans(line.data, spans, n)
        return 0

    cdef inline int split_at_blanks(self, Bytes line, Spans* fields) except -1 nogil:
        cdef Span* spans = reserve_tokens(self.fields, line)
        cdef Bytes start = bytes_at(line.data, min(line.size, self.reach))
        cdef size_t n = self.loops.tokens(start, &BLANKS, False, spans)
        if start.size < line.size and n <= self.n_used:  # the last that matters may be cut short
            self.reach += 64
            n = self.loops.tokens(line, &BLANKS, False, spans)
        fields[0] = Spans(line.data, spans, n)
        return 0

    cdef int walk(self, Bytes line, Spans ranges) except -1 nogil:
        """Make the key a field at a time: for quotes, long separators and long lines."""
        cdef size_t i, number = 0, n_fields = 0, at = 0, start = self.keys.size
        cdef Span chosen, key = Span(0, 0)
        cdef Bytes field
        mark(&self.separators, self.loops, line, &self.separator_set, self.separator_bits)
        if self.quoted:
            mark(&self.quotes, self.loops, line, &self.quote_set, self.quote_bits)
        while self.lasts.size and self.take_field(line, &at, &field):
            number += 1
        self.place_lasts(number)
        for i in range(ranges.n):
            chosen = ranges.items[i]
            if chosen.start < number:
                number = at = 0
            while number < chosen.end and self.take_field(line, &at, &field):
                if number >= chosen.start and self.keys_are_in_text:
                    key.start = field.data - line.data if number == chosen.start else key.start
                    key.end = field.data - line.data + field.size
                elif number >= chosen.start:
                    if i or number > chosen.start:
                        append_short(self.keys, contents(self.joiner))
                    self.append_field(field)
                number += 1
            n_fields = max(n_fields, number)
        if self.is_csv and at < line.size and memchr(line.data + at, b'"', line.size - at):
            while self.take_field(line, &at, &field):  # a later field may leave a quote open
                pass
        if not self.count_line(n_fields >= self.n_needed):
            self.keys.size = start
            return 0
        return self.add_part(line, key) if self.keys_are_in_text else self.add_joined(start)

    cdef inline int take_field(self, Bytes line, size_t* cursor, Bytes* field) except -1 nogil:
        """Read the field at the cursor and move past it, or return False if there is none.

        A quote opens only at the start of a field. The field is valid until the next call.
        """
        cdef const u8* at = line.data + cursor[0]
        cdef const u8* end = line.data + line.size
        if not self.separator.size:
            while at < end and is_blank(at[0]):
                at += 1
        if at > end or at == end and not self.separator.size:
            return False
        cdef bint is_quoted = self.quoted and at < end and at[0] == b'"'
        if is_quoted:
            at = self.unquote(at + 1, end)
        field.data = at
        if self.separator.size > 1:
            at += self.loops.find(bytes_at(at, end - at), contents(self.separator))
        else:
            at = next_mark(&self.separators, at)
        field.size = at - field.data
        if is_quoted:
            append_short(self.unquoted, field[0])
            field[0] = contents(self.unquoted)
        cursor[0] = at - line.data + self.separator.size
        return True

    cdef const u8* unquote(self, const u8* at, const u8* end) except NULL nogil:
        """Copy quoted text to `unquoted` without its escapes, and return what follows it.

        In a log, a backslash escapes a quote or a backslash, and an open quote ends with the line.
        """
        self.unquoted.size = 0
        cdef u8* out = reserve(self.unquoted, end - at)
        cdef const u8* special
        cdef bint escapes
        while True:
            special = next_mark(&self.quotes, at)
            out, at = copy_padded(out, bytes_at(at, special - at)), special
            escapes = at + 1 < end and (at[1] == b'"' or at[1] == at[0])
            if at == end or at[0] == b'"' and not escapes:
                break
            out[0] = at[escapes]
            out, at = out + 1, at + 1 + escapes
        self.unquoted.size = out - self.unquoted.data
        if at == end and self.is_csv:
            with gil:
                if self.has_records:
                    raise LineFault("a quote is still open at the end of the record")
                before = bytes_at(self.slice_start, end - self.slice_start)
                raise LineFault(OPEN_QUOTE, line=self.loops.count_line_ends(before))
        return at + (at < end)
