"""One key from each line, made of some of its fields."""

cimport cython
from libc.string cimport memcmp

from ..core.base cimport Bytes, Span, Spans, bytes_at, span_bytes, u8, u32
from ..core.memory cimport Buffer, append, contents, reserve
from ..core.simd cimport ByteSet, byte_set
from .filters cimport KeyFilter
from .scanners cimport LineScanner, add_span, reserve_positions, reserve_tokens
from .unicode cimport append_folded

cdef u32 TO_THE_END = 0xFFFFFFFF
cdef ByteSet BLANKS = byte_set(b" \t")


cdef inline bint is_blank(u8 byte) noexcept nogil:
    return byte == b" " or byte == b"\t"


@cython.final
cdef class Fields(LineScanner):
    """`ranges` are (first, last) from 1, with None for the end of the line; none is the whole line.

    Keys are lower-cased here, field by field, and those without the filter's literals are dropped.
    `needle` is text that a line must hold if its key is to pass.
    """

    cdef readonly size_t n_complete  # lines seen that have all the fields
    cdef readonly size_t n_lacking
    cdef Buffer ranges  # spans of field numbers from 0
    cdef size_t n_needed  # the fields that a line must have
    cdef size_t n_used  # the fields that matter
    cdef size_t reach  # how far into a line those have been seen to go
    cdef Buffer separator  # empty for runs of blanks
    cdef Buffer joiner
    cdef ByteSet separator_set
    cdef bint is_one_word  # one field between blanks, which is found without the others
    cdef bint quoted
    cdef bint lower
    cdef KeyFilter key_filter
    cdef Buffer positions
    cdef Buffer fields
    cdef Buffer unquoted

    def __init__(self, ranges, *, sep, quoted, lower, KeyFilter key_filter, str needle):
        self.ranges, self.positions = Buffer(), Buffer()
        self.fields, self.unquoted = Buffer(), Buffer()
        for first, last in ranges:
            (<Span*>reserve(self.ranges, sizeof(Span)))[0] = Span(first - 1, last or TO_THE_END)
            self.ranges.size += sizeof(Span)
            self.n_needed = max(self.n_needed, last or first)
            self.n_used = max(self.n_used, last or TO_THE_END)
        self.separator = Buffer((sep or "").encode())
        self.joiner = Buffer((sep or " ").encode())
        if self.separator.size == 1:
            self.separator_set = byte_set(sep.encode())
        self.quoted, self.lower, self.key_filter = quoted, lower, key_filter
        self.needle = Buffer(needle.encode())
        is_one_field = len(ranges) == 1 and ranges[0][0] == ranges[0][1]
        self.is_one_word = is_one_field and not (sep or quoted)
        contiguous = not ranges or is_one_field or len(ranges) == 1 and sep
        self.slices = contiguous and not (lower or quoted or self.separator.size > 1)

    cdef int scan_line(self, Bytes line) except -1 nogil:
        cdef size_t first = 0
        while first < line.size and is_blank(line.data[first]):
            first += 1
        if first == line.size:
            return 0

        cdef Span only = Span(0, line.size), everything = Span(0, 1)
        cdef Spans fields = Spans(line.data, &only, 1)
        cdef Spans ranges = Spans(NULL, &everything, 1)
        cdef bint is_complete = True
        if self.is_one_word:
            only = self.loops.nth_token(line, &BLANKS, self.n_needed - 1)
            is_complete = only.start < only.end
        elif self.ranges.size:
            ranges = Spans(NULL, <const Span*>self.ranges.data, self.ranges.size // sizeof(Span))
            self.split(line, &fields)
            is_complete = fields.n >= self.n_needed
        if not is_complete:
            self.n_lacking += 1
            return 0
        self.n_complete += 1
        self.may_skip = self.needle.size  # only now, since a field that no line has is an error
        return self.add_slice(fields, ranges.items[0]) if self.slices else self.join(fields, ranges)

    cdef inline int add_slice(self, Spans fields, Span chosen) except -1 nogil:
        cdef size_t offset = fields.text - self.text
        cdef Span key = Span(
            fields.items[chosen.start].start, fields.items[min(chosen.end, fields.n) - 1].end
        )
        if self.key_filter is None or self.key_filter.has_literals(span_bytes(fields.text, key)):
            add_span(self, offset + key.start, offset + key.end)
        return 0

    cdef int join(self, Spans fields, Spans ranges) except -1 nogil:
        cdef size_t i, field, start = self.keys.size
        for i in range(ranges.n):
            for field in range(ranges.items[i].start, min(ranges.items[i].end, fields.n)):
                if i or field > ranges.items[0].start:
                    append(self.keys, contents(self.joiner))
                append_folded(
                    self.keys, span_bytes(fields.text, fields.items[field]), self.lower, False
                )
        if self.key_filter is None or self.key_filter.has_literals(
            bytes_at(self.keys.data + start, self.keys.size - start)
        ):
            return add_span(self, start, self.keys.size)
        self.keys.size = start
        return 0

    cdef inline int split(self, Bytes line, Spans* fields) except -1 nogil:
        cdef Span* spans
        if self.quoted or self.separator.size > 1:
            return self.split_bytewise(line, fields)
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

    cdef int split_bytewise(self, Bytes line, Spans* fields) except -1 nogil:
        """A quote opens only at the start of a field. One that never closes ends with the line."""
        cdef Span* spans = <Span*>reserve(self.fields, (line.size + 1) * sizeof(Span))
        cdef u8* copy = reserve(self.unquoted, line.size)
        cdef const u8* at = line.data
        cdef const u8* end = line.data + line.size
        cdef size_t n = 0, size = 0
        while n < self.n_used and at <= end:
            if not self.separator.size:
                while at < end and is_blank(at[0]):
                    at += 1
                if at == end:
                    break
            spans[n].start = size
            if self.quoted and at < end and at[0] == b'"':
                at += 1
                while at < end:
                    if at + 1 < end and at[1] == b'"' and (at[0] == b'"' or at[0] == b"\\"):
                        at += 1
                    elif at[0] == b'"':
                        at += 1
                        break
                    copy[size] = at[0]
                    size += 1
                    at += 1
            while at < end and not self.separates(at, end):
                copy[size] = at[0]
                size += 1
                at += 1
            spans[n].end = size
            n += 1
            at += self.separator.size
        fields[0] = Spans(copy, spans, n)
        return 0

    cdef inline bint separates(self, const u8* at, const u8* end) noexcept nogil:
        cdef Bytes separator = contents(self.separator)
        if not separator.size:
            return is_blank(at[0])
        return (
            at[0] == separator.data[0]
            and at + separator.size <= end
            and memcmp(at, separator.data, separator.size) == 0
        )
