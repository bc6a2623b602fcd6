"""Scanners and case folding that need Unicode's properties, which all come from Python."""

cimport cython
from libc.string cimport memcpy

from ..core.base cimport Span, Spans, load_up_to_8, u8, u32, u64
from ..core.memory cimport append, reserve, to_str, utf8_of
from ..core.simd cimport ByteSet, byte_set
from ..core.utf8 cimport take_code_point, width_at
from .cuts cimport Cuts
from .scanners cimport Scanner, reserve_positions, reserve_tokens

import unicodedata

cdef enum Kind:
    UNKNOWN, SPACE, OTHER, HAN, APOSTROPHE, MARK, LETTER

cdef u8 KINDS[0x110000]  # filled in as characters are met
cdef u64 TOP_BITS = 0x8080808080808080
cdef ByteSet ASCII_SET = byte_set(bytes(range(128)))
cdef ByteSet APOSTROPHE_SET = byte_set(b"'")

# The letters and numbers of the Han script, by the starts of their names.
HAN_NAMES = (
    "CJK UNIFIED IDEOGRAPH", "CJK COMPATIBILITY IDEOGRAPH", "HANGZHOU NUMERAL", "OLD CHINESE",
    "IDEOGRAPHIC NUMBER ZERO", "IDEOGRAPHIC ITERATION MARK", "VERTICAL IDEOGRAPHIC ITERATION MARK",
)


cdef Kind classify(u32 code_point) noexcept with gil:
    character = chr(code_point)
    category = unicodedata.category(character)[0]
    if category in "LN" or character == "_":
        kind = HAN if unicodedata.name(character, "").startswith(HAN_NAMES) else LETTER
    elif category == "M":
        kind = MARK
    elif character in "'’":
        kind = APOSTROPHE
    else:
        kind = SPACE if character.isspace() else OTHER
    KINDS[code_point] = kind
    return kind


cdef inline Kind kind_at(const u8* text) noexcept nogil:
    cdef u32 code_point = take_code_point(&text)
    return <Kind>KINDS[code_point] if KINDS[code_point] else classify(code_point)


cdef bytes ascii_of_kind(Kind kind):
    return bytes([code_point for code_point in range(128) if classify(code_point) == kind])


cdef bint is_ascii(Bytes text) noexcept nogil:
    cdef u64 seen = 0
    cdef size_t at
    for at in range(0, text.size, 8):
        seen |= load_up_to_8(text.data + at, text.size - at)
    return not seen & TOP_BITS


cdef int append_folded(Buffer out, Bytes text, bint lower, bint compose) except -1 nogil:
    """Append the text after `str.lower` and then NFC, each if asked."""
    cdef u8* start
    cdef size_t i
    if (lower or compose) and not is_ascii(text):
        with gil:
            folded = to_str(text).lower() if lower else to_str(text)
            if compose:
                folded = unicodedata.normalize("NFC", folded)
            return append(out, utf8_of(folded))
    append(out, text)
    if lower:
        start = out.data + out.size - text.size
        for i in range(text.size):
            start[i] |= (<u8>(start[i] - 65) < 26) << 5
    return 0


@cython.final
cdef class Chars(Scanner):
    """Each code point that is not a space."""

    def __init__(self):
        self.cuts = Cuts(bytes(range(128)))

    cdef int scan(self, Bytes text, Spans* found) except -1 nogil:
        cdef Span* spans = <Span*>reserve(self.spans, text.size * sizeof(Span))
        cdef u32* starts = reserve_positions(self.keys, text)
        cdef size_t i, n = 0, n_characters = self.loops.characters(text, &ASCII_SET, starts)
        starts[n_characters] = text.size
        for i in range(n_characters):
            spans[n] = Span(starts[i], starts[i + 1])
            n += kind_at(text.data + starts[i]) != SPACE
        found[0] = Spans(text.data, spans, n)
        return 0


@cython.final
cdef class Words(Scanner):
    """Runs of letters, marks and numbers, with inner apostrophes; and single Han characters.

    In a copy of the text, every character that is in no such run is made an ASCII separator.
    The runs are then what lies between the separators.
    """

    cdef ByteSet separators
    cdef Buffer positions
    cdef Buffer han

    def __init__(self):
        separators = ascii_of_kind(SPACE) + ascii_of_kind(OTHER)
        self.separators = byte_set(separators)
        self.cuts = Cuts(separators)
        self.positions, self.han = Buffer(), Buffer()

    cdef int scan(self, Bytes text, Spans* found) except -1 nogil:
        cdef u8* copy = reserve(self.keys, text.size + 1) + 1
        cdef Span* spans = <Span*>reserve(self.spans, (text.size + 1) * sizeof(Span))
        cdef Span* han = reserve_tokens(self.han, text)
        self.keys.data[0] = b" "  # so that every character has one before it
        memcpy(copy, text.data, text.size)
        cdef size_t n_han = self.blank_out(text, copy, han)
        cdef Bytes blanked = Bytes(copy, text.size)
        cdef size_t n_runs = self.loops.tokens(blanked, &self.separators, False, spans)
        found[0] = Spans(text.data, spans, n_runs + n_han)
        while n_han:  # merge from the back
            if n_runs and spans[n_runs - 1].start > han[n_han - 1].start:
                spans[n_runs + n_han - 1] = spans[n_runs - 1]
                n_runs -= 1
            else:
                spans[n_runs + n_han - 1] = han[n_han - 1]
                n_han -= 1
        return 0

    cdef Py_ssize_t blank_out(self, Bytes text, u8* copy, Span* han) except -1 nogil:
        """Also write the spans of Han characters, and return how many there are."""
        cdef u32* starts = reserve_positions(self.positions, text)
        cdef size_t i, start, end, n_han = 0
        cdef bint follows_word
        cdef Kind kind
        for i in range(self.loops.characters(text, &APOSTROPHE_SET, starts)):
            start = starts[i]
            kind = kind_at(text.data + start)
            if kind == LETTER:
                continue
            end = start + width_at(text.data + start)
            if kind == HAN:
                han[n_han] = Span(start, end)
                n_han += 1
            elif kind >= APOSTROPHE:
                follows_word = (copy + start - 1)[0] >= 0x80 or kind_at(copy + start - 1) > HAN
                if follows_word and (
                    kind == MARK or end < text.size and kind_at(text.data + end) >= MARK
                ):
                    continue
            # These four places cover any width, with no loop to mispredict.
            copy[start] = copy[(start + end - 1) // 2] = b" "
            copy[(start + end) // 2] = copy[end - 1] = b" "
        return n_han
