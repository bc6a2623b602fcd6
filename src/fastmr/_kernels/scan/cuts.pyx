"""Finds where text may be cut in two without changing what is counted."""

cimport cython

from ..core.base cimport PADDING, bytes_at, u8
from ..core.memory cimport Buffer, View, contents, to_bytes
from ..core.simd cimport Loops, load_loops
from ..core.utf8 cimport is_continuation


@cython.final
cdef class Cuts:
    """A cut may come after any of the given bytes, but not inside CRLF.

    Whether a CR at the very end of a buffer may be followed by a cut cannot be told, so
    the end of a buffer never counts as one.
    """

    def __cinit__(self, bytes after):
        cdef u8 byte
        self.after = after
        for byte in after:
            self.allowed[byte] = True

    def __reduce__(self):
        return Cuts, (self.after,)

    def first(self, data, u8 previous):
        """Return the first cut in a buffer that comes after the byte `previous`, or None."""
        cdef View view = View(data)
        if view.size and is_cut(self, previous, view.data[0]):
            return 0
        cdef size_t at = self.first_from(bytes_at(view.data, view.size), 1)
        return at if at < view.size else None

    def last(self, data):
        """Return the last cut in a buffer, or 0."""
        cdef View view = View(data)
        return self.last_to(bytes_at(view.data, view.size), max(view.size, <size_t>1) - 1)

    cdef size_t last_to(self, Bytes text, size_t end) noexcept nogil:
        """Return the last cut up to `end`, which lies inside the text; or 0."""
        while end and not is_cut(self, text.data[end - 1], text.data[end]):
            end -= 1
        return end

    cdef size_t first_from(self, Bytes text, size_t start) noexcept nogil:
        """Return the first cut from `start` on, which is at least 1; or the size of the text."""
        while start < text.size and not is_cut(self, text.data[start - 1], text.data[start]):
            start += 1
        return min(start, text.size)


cdef inline bint is_cut(Cuts cuts, u8 before, u8 after) noexcept nogil:
    return cuts.allowed[before] and not (before == b"\r" and after == b"\n")


cdef Buffer split_off_tail(Bytes* text):
    """Shorten a text so that its own tail serves as its padding, and return a copy of the tail.

    No CRLF or character is cut.
    """
    cdef size_t size = text.size
    text.size -= min(size, <size_t>PADDING)
    for _ in range(3):
        text.size -= text.size and is_continuation(text.data[text.size])
    text.size -= text.size and text.data[text.size - 1] == b"\r"
    return Buffer(to_bytes(bytes_at(text.data + text.size, size - text.size)))


cdef Loops LOOPS = None


cdef Loops shared_loops():
    """Load the loops only once, since that takes longer than a small block does."""
    global LOOPS
    if LOOPS is None:
        LOOPS = load_loops()
    return LOOPS


def count_line_ends(data):
    """Count the line ends in a buffer. CRLF counts once."""
    cdef View view = View(data)
    cdef Bytes body = bytes_at(view.data, view.size)
    cdef Buffer tail = split_off_tail(&body)
    cdef Loops loops = shared_loops()
    return loops.count_line_ends(body) + loops.count_line_ends(contents(tail))


def count_valid_lines(data):
    """Do as `count_line_ends` does, but return None unless the buffer is UTF-8."""
    cdef View view = View(data)
    cdef Bytes body = bytes_at(view.data, view.size)
    cdef Buffer tail = split_off_tail(&body)
    cdef Loops loops = shared_loops()
    cdef Py_ssize_t n_in_body = loops.validate_and_count_lines(body)
    cdef Py_ssize_t n_in_tail = loops.validate_and_count_lines(contents(tail))
    return n_in_body + n_in_tail if min(n_in_body, n_in_tail) >= 0 else None
