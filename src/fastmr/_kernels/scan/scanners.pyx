"""Scanners find the keys in a piece of text. Everything after that is shared between jobs.

A piece is valid UTF-8, is padded, and ends at one of its scanner's cuts.
"""

cimport cython

from ..core.base cimport Bytes, Spans, bytes_at
from ..core.memory cimport Buffer, View, append, contents, to_str, utf8_of
from ..core.simd cimport ByteSet, byte_set, load_loops

from fastmr.errors import RecordFailed

LINE_CUTS = Cuts(b"\n\r")
cdef ByteSet LINE_ENDS = byte_set(b"\n\r")


cdef inline bint ends_line(u8 byte) noexcept nogil:
    return byte == b"\n" or byte == b"\r"


cdef class Scanner:
    def __cinit__(self):
        self.cuts = LINE_CUTS
        self.loops = load_loops()
        self.spans, self.keys = Buffer(), Buffer()

    cdef int start(self, Bytes text) except -1 nogil:
        """Begin on a slice, whose keys `next_keys` then gives."""
        self.rest = text
        return 0

    cdef int next_keys(self, Spans* found) except -1 nogil:
        """Find the keys in the next window of the slice, or return False at its end."""
        cdef Bytes window = bytes_at(self.rest.data, self.cuts.first_from(self.rest, WINDOW))
        if not window.size:
            return False
        self.rest = bytes_at(window.data + window.size, self.rest.size - window.size)
        self.scan(window, found)
        return True

    cdef int scan(self, Bytes text, Spans* found) except -1 nogil:
        """What is found stays valid until the next call."""


@cython.final
cdef class ByteTokens(Scanner):
    """Runs of the given ASCII bytes or, unless `inside`, of all other bytes."""

    cdef ByteSet members
    cdef bint inside

    def __init__(self, bytes members, *, bint inside):
        self.members = byte_set(members)
        self.inside = inside
        self.cuts = Cuts(bytes(range(128)).translate(None, members) if inside else members)

    cdef int scan(self, Bytes text, Spans* found) except -1 nogil:
        cdef Span* spans = reserve_tokens(self.spans, text)
        cdef size_t n = self.loops.tokens(text, &self.members, self.inside, spans)
        found[0] = Spans(text.data, spans, n)
        return 0


cdef class LineScanner(Scanner):
    """The base of scanners that take one line at a time."""

    def __cinit__(self):
        self.line_ends = Buffer()

    cdef int scan_line(self, Bytes line) except -1 nogil:
        """Add a span for each key of a line, which comes without its ending."""

    cdef int scan(self, Bytes text, Spans* found) except -1 nogil:
        self.text = text.data
        self.spans.size = self.keys.size = 0
        if self.may_skip:
            self.scan_candidates(text)
        else:
            self.scan_all(text)
        found.text = text.data if self.slices else self.keys.data
        found.items = <const Span*>self.spans.data
        found.n = self.spans.size // sizeof(Span)
        return 0

    cdef int scan_all(self, Bytes text) except -1 nogil:
        cdef u32* ends = reserve_positions(self.line_ends, text)
        cdef size_t i, end, start = 0
        for i in range(self.loops.members(text, &LINE_ENDS, ends)):
            end = ends[i]
            if end >= start:  # else it is the LF of a CRLF
                self.scan_line(bytes_at(text.data + start, end - start))
                start = end + 1
                if text.data[end] == b"\r" and start < text.size and text.data[start] == b"\n":
                    start += 1
        if start < text.size:
            self.scan_line(bytes_at(text.data + start, text.size - start))
        return 0

    cdef int scan_candidates(self, Bytes text) except -1 nogil:
        cdef size_t start, end = 0
        while end < text.size:
            start = end + self.loops.find(
                bytes_at(text.data + end, text.size - end), contents(self.needle)
            )
            if start == text.size:
                break
            end = start + 1
            while start and not ends_line(text.data[start - 1]):
                start -= 1
            while end < text.size and not ends_line(text.data[end]):
                end += 1
            self.scan_line(bytes_at(text.data + start, end - start))
        return 0


@cython.final
cdef class Lines(LineScanner):
    """Whole lines, for the kernels that take records rather than count keys."""

    cdef int scan_line(self, Bytes line) except -1 nogil:
        return add_span(self, line.data - self.text, line.data - self.text + line.size)

    cdef Spans split(self, block) except *:
        """The lines of any buffer, in a padded copy that stays valid until the next call."""
        cdef View view = View(block)
        cdef Spans lines
        self.keys.size = 0
        append(self.keys, bytes_at(view.data, view.size))
        self.scan(contents(self.keys), &lines)
        return lines


@cython.final
cdef class SingleSpace(LineScanner):
    """Java's `line.split(" ")`: empty pieces count, but for those at the end of a line."""

    cdef Buffer positions
    cdef ByteSet space

    def __init__(self):
        self.slices = True
        self.positions = Buffer()
        self.space = byte_set(b" ")

    cdef int scan_line(self, Bytes line) except -1 nogil:
        cdef size_t i, offset = line.data - self.text, start = offset
        if line.size:
            while line.size and line.data[line.size - 1] == b" ":
                line.size -= 1
            if not line.size:
                return 0
        cdef u32* spaces = reserve_positions(self.positions, line)
        for i in range(self.loops.members(line, &self.space, spaces)):
            add_span(self, start, offset + spaces[i])
            start = offset + spaces[i] + 1
        return add_span(self, start, offset + line.size)


cdef class Callback(LineScanner):
    """What `tokenize(line)` returns. Lines without `needle` are known to have no tokens."""

    def __init__(self, tokenize, str needle=""):
        self.tokenize = tokenize
        self.needle = Buffer(needle.encode())
        self.may_skip = bool(needle)

    cdef int scan(self, Bytes text, Spans* found) except -1 nogil:
        with gil:  # once, not for each line
            return LineScanner.scan(self, text, found)

    cdef int scan_line(self, Bytes line) except -1 nogil:
        cdef size_t start
        with gil:
            record = to_str(line)
            try:
                tokens = self.tokenize(record)
                if tokens is None or isinstance(tokens, (str, bytes)):
                    raise TypeError(f"a tokenizer returns an iterable of str, not {tokens!r:.60}")
                for token in tokens:
                    if not isinstance(token, str):
                        raise TypeError(f"a token must be a str, not {token!r:.60}")
                    start = self.keys.size
                    append(self.keys, utf8_of(token))
                    add_span(self, start, self.keys.size)
            except (Exception, SystemExit) as error:
                raise RecordFailed("tokenizer", record) from error
        return 0
