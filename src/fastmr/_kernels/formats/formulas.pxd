# Which CSV cells a spreadsheet would run. Saving puts a ' before them, and loading takes it off.

from ..core.base cimport Bytes


cdef inline bint is_formula(Bytes text) noexcept nogil:
    """Say whether a spreadsheet could run this cell.

    Leading apostrophes are looked past, so that adding one in front can be undone.
    """
    cdef size_t i = 0
    while i < text.size and text.data[i] in b"' ":
        i += 1
    return i < text.size and text.data[i] in b"=+-@\t\r"
