"""Scanners find the keys in a slice of text. Everything after that is shared between jobs.

A slice is valid UTF-8, is padded, and ends at one of its scanner's cuts. It is usually a few KB,
but can be as long as a line. So its keys are handed on a window at a time, and what a scanner
holds does not grow with the line.

A scanner can be given records instead: spans of such a text, with white space between them. To a
LineScanner each is then one line, whatever line breaks it holds.
"""

cimport cython

from ..core.base cimport Bytes, Spans, bytes_at, span_bytes
from ..core.memory cimport Buffer, View, append, contents, to_str, utf8_of
from ..core.simd cimport ByteSet, byte_set, load_loops

from itertools import islice

from fastmr.errors import RecordFailed

cdef enum:
    TOKENS_AT_ONCE = 1 << 12  # of a long line, from a Python function

LINE_CUTS = Cuts(b"\n\r")
cdef ByteSet LINE_ENDS = byte_set(b"\n\r")


cdef inline bint ends_line(u8 byte) noexcept nogil:
    return byte == b"\n" or byte == b"\r"


cdef class Scanner:
    """The base of scanners. One whose keys never span a cut has only to define `scan`."""

    def __cinit__(self):
        self.cuts = LINE_CUTS
        self.loops = load_loops()
        self.spans, self.keys = Buffer(), Buffer()

    cdef int start(self, Bytes text) except -1 nogil:
        """Begin on a slice, whose keys `next_keys` then gives."""
        self.rest = text
        return 0

    cdef int start_records(self, Spans records) except -1 nogil:
        """Begin on one record or more. No key here holds white space, so they are one slice."""
        return self.start(extent(records))

    cdef int next_keys(self, Spans* found) except -1 nogil:
        """Find the keys in the next window of the slice, or return False at its end."""
        cdef size_t size = self.window_size()
        if size:
            self.scan(take(&self.rest, size), found)
        return size > 0

    cdef size_t window_size(self) noexcept nogil:
        """Return how much of `rest` to scan next."""
        return self.cuts.first_from(self.rest, WINDOW)

    cdef int scan(self, Bytes text, Spans* found) except -1 nogil:
        """Find all the keys of a window. They stay valid until the next call."""


@cython.final
cdef class ByteTokens(Scanner):
    """Finds tokens made of the given ASCII bytes or, unless `inside`, of all other bytes."""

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


@cython.final
cdef class WithFallback(Scanner):
    """Scans with `usual`, but gives `fallback` each window that a long token has drawn out."""

    cdef Scanner usual
    cdef Scanner fallback

    def __init__(self, Scanner usual not None, *, Scanner fallback not None):
        self.usual, self.fallback, self.cuts = usual, fallback, usual.cuts

    cdef int next_keys(self, Spans* found) except -1 nogil:
        return self.fallback.next_keys(found) or Scanner.next_keys(self, found)

    cdef int scan(self, Bytes text, Spans* found) except -1 nogil:
        if text.size <= 2 * WINDOW:
            return self.usual.scan(text, found)
        found.n = 0
        return self.fallback.start(text)


cdef class LineScanner(Scanner):
    """The base of scanners that take one line at a time."""

    def __cinit__(self):
        self.line_ends = Buffer()

    cdef int scan_line(self, Bytes line) except -1 nogil:
        """Add a span for each key of a line, which comes without its ending."""

    cdef int start_long_line(self) except -1 nogil:
        """Get ready for `long_line`, which is longer than a window."""

    cdef int continue_long_line(self) except -1 nogil:
        """Add spans for the next keys of `long_line`, and return whether more may follow."""
        self.scan_line(self.long_line)
        return False

    cdef int start(self, Bytes text) except -1 nogil:
        self.rest, self.has_records = text, False
        return 0

    cdef int start_records(self, Spans records) except -1 nogil:
        self.records, self.has_records = records, True
        return 0

    cdef bint next_window(self, Bytes* text) noexcept nogil:
        """Take the whole lines that fit a window, or return False if the first does not."""
        if self.has_records:
            self.window = take_records(&self.records, WINDOW)
            text[0] = extent(self.window)
            return text.size <= WINDOW
        cdef size_t size = self.rest.size
        text[0] = take(&self.rest, size if size <= WINDOW else self.cuts.last_to(self.rest, WINDOW))
        return text.size > 0

    cdef int next_keys(self, Spans* found) except -1 nogil:
        cdef Bytes text
        if not self.long_line.size:
            if not (self.records.n if self.has_records else self.rest.size):
                return False
            if self.next_window(&text):
                self.scan(text, found)
                return True
            self.take_long_line()
        self.spans.size = self.keys.size = 0
        if self.long_line.size and not self.continue_long_line():
            self.long_line.size = 0
        found[0] = self.found_keys()
        return True

    cdef int take_long_line(self) except -1 nogil:
        cdef Bytes line
        if self.has_records:
            line = extent(self.window)
            self.record_start = line.data
        else:
            line = take(&self.rest, self.cuts.first_from(self.rest, WINDOW))
            while ends_line(line.data[line.size - 1]):
                line.size -= 1
        if self.may_skip and self.loops.find(line, contents(self.needle)) == line.size:
            return 0
        self.text, self.long_line = line.data, line
        return self.start_long_line()

    cdef int scan(self, Bytes text, Spans* found) except -1 nogil:
        self.text = text.data
        self.spans.size = self.keys.size = 0
        if self.has_records:
            self.scan_records()
        elif self.may_skip:
            self.scan_candidates(text)
        else:
            self.scan_all(text)
        found[0] = self.found_keys()
        return 0

    cdef Spans found_keys(self) noexcept nogil:
        cdef const u8* text = self.text if self.keys_are_in_text else self.keys.data
        return Spans(text, <const Span*>self.spans.data, self.spans.size // sizeof(Span))

    cdef int scan_records(self) except -1 nogil:
        cdef Bytes record
        cdef size_t i
        for i in range(self.window.n):
            record = span_bytes(self.window.text, self.window.items[i])
            self.record_start = record.data
            if not self.may_skip or self.loops.find(record, contents(self.needle)) < record.size:
                self.scan_line(record)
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
    """Finds whole lines, for the kernels that take records rather than count keys."""

    cdef int scan_line(self, Bytes line) except -1 nogil:
        return add_span(self, line.data - self.text, line.data - self.text + line.size)

    cdef Spans split(self, block) except *:
        """Return the lines of any buffer, in a padded copy that is valid until the next call."""
        cdef View view = View(block)
        cdef Spans lines
        self.keys.size = 0
        append(self.keys, bytes_at(view.data, view.size))
        self.scan(contents(self.keys), &lines)
        return lines


cdef class Callback(LineScanner):
    """Takes a line's keys from `tokenize(line)`. Lines without `needle` are known to have none."""

    def __init__(self, tokenize, *, str needle=""):
        self.tokenize = tokenize
        self.needle = Buffer(needle.encode())
        self.may_skip = bool(needle)

    cdef int scan(self, Bytes text, Spans* found) except -1 nogil:
        with gil:  # once, not for each line
            return LineScanner.scan(self, text, found)

    cdef int scan_line(self, Bytes line) except -1 nogil:
        with gil:
            record = to_str(line)
            self.add_tokens(self.tokens_of(record), record)
        return 0

    cdef int start_long_line(self) except -1 nogil:
        with gil:
            self.record = to_str(self.long_line)
            self.pending = self.tokens_of(self.record)
        return 0

    cdef int continue_long_line(self) except -1 nogil:
        with gil:
            if self.add_tokens(islice(self.pending, TOKENS_AT_ONCE), self.record):
                return True
            self.record = self.pending = None
        return False

    cdef object tokens_of(self, str record):
        try:
            tokens = self.tokenize(record)
            if tokens is None or isinstance(tokens, (str, bytes)):
                raise TypeError(f"a tokenizer returns an iterable of str, not {tokens!r:.60}")
            return iter(tokens)
        except (Exception, SystemExit) as error:
            raise RecordFailed("tokenizer", record) from error

    cdef Py_ssize_t add_tokens(self, tokens, str record) except -1:
        """Copy some of a record's tokens to `keys`, and return how many there were."""
        cdef size_t start, n_tokens = 0
        try:
            for token in tokens:
                if not isinstance(token, str):
                    raise TypeError(f"a token must be a str, not {token!r:.60}")
                start = self.keys.size
                append(self.keys, utf8_of(token))
                add_span(self, start, self.keys.size)
                n_tokens += 1
        except (Exception, SystemExit) as error:
            raise RecordFailed("tokenizer", record) from error
        return n_tokens
