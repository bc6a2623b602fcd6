"""Tokens from a Python function."""

from ..core.base cimport Bytes, Spans
from ..core.memory cimport Buffer, append, to_str, utf8_of
from .scanners cimport add_span

from fastmr.errors import RecordFailed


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
