"""Chooses among the builds of loops.pyx, one for each instruction set."""

import os
from importlib import import_module

from fastmr.errors import OptionError

cdef extern from "platform.h":
    bint cpu_has_avx512()
    bint cpu_has_avx2()
    bint cpu_has_neon()


def levels():
    """Return the instruction sets that this CPU has, fastest first."""
    has = {"avx512": cpu_has_avx512(), "avx2": cpu_has_avx2(), "neon": cpu_has_neon()}
    return [name for name in has if has[name]] + ["portable"]


def level():
    """Return the instruction set in use."""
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
        """Return the number of line ends in the text, or -1 if it is not UTF-8."""

    cdef size_t count_line_ends(self, Bytes text) noexcept nogil:
        """Return the number of line ends, of which CRLF is one."""

    cdef size_t find(self, Bytes text, Bytes needle) noexcept nogil:
        """Return where the needle, which is not empty, first occurs; or the size of the text."""

    cdef size_t members(self, Bytes text, ByteSet* wanted, u32* out) noexcept nogil:
        """Write the position of each wanted byte, and return how many there are."""

    cdef void mark(self, Bytes text, ByteSet* wanted, u64* out) noexcept nogil:
        """Write a bit for each byte, which is set if it is wanted. So are those past the end."""

    cdef size_t characters(self, Bytes text, ByteSet* wanted, u32* out) noexcept nogil:
        """Do as `members` does, and also want the first byte of each character beyond ASCII."""

    cdef size_t first_character(self, Bytes text, ByteSet* wanted) noexcept nogil:
        """Return the first position that `characters` would write, or the size of the text."""

    cdef size_t tokens(self, Bytes text, ByteSet* members, bint inside, Span* out) noexcept nogil:
        """Write the longest spans of bytes all inside the set, or all outside; return how many."""

    cdef Span nth_token(self, Bytes text, ByteSet* separators, size_t n) noexcept nogil:
        """Return the nth token between separators, from 0. It is empty if there are too few."""

    cdef size_t count_at_home(self, ShortTable* table, Spans keys, u32* misses) noexcept nogil:
        """Count those of up to BATCH keys that are in their home slots.

        Write the index of each of the others, and return how many those are.
        """

    cdef void count_by_probing(self, ShortTable* table, Weighted* batch) noexcept nogil:
        """Count short keys in a table that has room for them all."""

    cdef size_t count_by_evicting(
        self, ShortTable* table, Weighted* batch, Slot* evicted
    ) noexcept nogil:
        """Count short keys in their home slots. Write out the keys that were there instead."""

    cdef void move_slots(self, ShortTable* table, const Slot* slots, size_t n) noexcept nogil:
        """Fill an empty table from the slots of a smaller one."""

    cdef size_t look_up(self, LongTable* table, Arena* arena, Spans keys, u32* refs) noexcept nogil:
        """Find the entries of up to BATCH keys, and return how many of those it had to add."""

    cdef void rank(
        self, const u64* numbers, const u32* firsts, const u32* sizes, size_t n, u32* out
    ) noexcept nogil:
        """Write where each number goes when every range is sorted. No two in a range are equal.

        The range of `numbers[i]` starts at `firsts[i]`, and has `sizes[firsts[i]]` numbers.
        """
