"""Chooses among the builds of loops.pyx, one for each instruction set."""

import os
from importlib import import_module

from fastmr.errors import OptionError

cdef extern from "platform.h":
    bint cpu_has_avx512()
    bint cpu_has_avx2()
    bint cpu_has_neon()


def levels():
    """The instruction sets that this CPU has, fastest first."""
    has = {"avx512": cpu_has_avx512(), "avx2": cpu_has_avx2(), "neon": cpu_has_neon()}
    return [name for name in has if has[name]] + ["portable"]


def level():
    """The instruction set in use."""
    available = levels()
    name = os.environ.get("FASTMR_SIMD") or available[0]
    if name not in available:
        raise OptionError(f"FASTMR_SIMD is {name!r}, but this CPU has {', '.join(available)}")
    return name


cdef Loops load_loops():
    return import_module(f"fastmr._kernels.core.loops_{level()}").LevelLoops()


cdef ByteSet byte_set(bytes members) noexcept:
    cdef ByteSet result
    cdef u8 byte
    result.rows[:] = bytes(16)
    for byte in members:
        result.rows[byte & 15] |= 1 << (byte >> 4)
    return result


cdef class Loops:
    """The loops that look at every byte or key. Text must be padded, and so must each `out`."""

    cdef Py_ssize_t validate_and_count_lines(self, Bytes text) noexcept nogil:
        """The number of line ends in the text, or -1 if it is not UTF-8."""

    cdef size_t count_line_ends(self, Bytes text) noexcept nogil:
        """CRLF counts once."""

    cdef size_t find(self, Bytes text, Bytes needle) noexcept nogil:
        """Where the needle, which is not empty, first occurs; or the size of the text."""

    cdef size_t members(self, Bytes text, ByteSet* wanted, u32* out) noexcept nogil:
        """Write the position of each wanted byte, and return how many there are."""

    cdef size_t characters(self, Bytes text, ByteSet* wanted, u32* out) noexcept nogil:
        """The same, and also for the first byte of each character beyond ASCII."""

    cdef size_t tokens(self, Bytes text, ByteSet* members, bint inside, Span* out) noexcept nogil:
        """The same for each run of bytes that are all inside the set, or all outside it."""

    cdef Span nth_token(self, Bytes text, ByteSet* separators, size_t n) noexcept nogil:
        """Of the runs between separators, counted from 0. It is empty if there are too few."""

    cdef size_t count_short(self, ShortTable* table, Spans keys, Span* long_keys) noexcept nogil:
        """Count up to BATCH keys, in a table with room for them. Hand back the long ones."""

    cdef void move_slots(self, ShortTable* table, const Slot* slots, size_t n) noexcept nogil:
        """Fill an empty table from the slots of a smaller one."""
