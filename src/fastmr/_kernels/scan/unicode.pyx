"""Scanners and case folding that need Unicode's properties, which all come from Python."""

cimport cython
from libc.string cimport memcpy

from ..core.base cimport Span, Spans, load64, load_up_to_8, span_bytes, store64, u8, u32, u64
from ..core.memory cimport append, contents, reserve, to_str, utf8_of
from ..core.simd cimport ByteSet, byte_set
from ..core.utf8 cimport is_continuation, take_code_point, width_at
from .cuts cimport Cuts
from .scanners cimport WINDOW, Scanner, reserve_positions, reserve_tokens

import unicodedata

cdef enum Role:  # those after HAN can be a part of a longer word
    UNKNOWN, SPACE, OTHER, HAN, APOSTROPHE, JOINER, MARK, LETTER

cdef u8 ROLES[0x110000]  # filled in as characters are met
cdef u64 TOP_BITS = 0x8080808080808080
cdef ByteSet ASCII_SET = byte_set(bytes(range(128)))
cdef ByteSet APOSTROPHE_SET = byte_set(b"'")

# The letters and numbers of the Han script, by the starts of their names.
HAN_NAMES = (
    "CJK UNIFIED IDEOGRAPH", "CJK COMPATIBILITY IDEOGRAPH", "HANGZHOU NUMERAL", "OLD CHINESE",
    "IDEOGRAPHIC NUMBER ZERO", "IDEOGRAPHIC ITERATION MARK", "VERTICAL IDEOGRAPHIC ITERATION MARK",
)


cdef Role classify(u32 code_point) noexcept with gil:
    character = chr(code_point)
    category = unicodedata.category(character)[0]
    if category in "LN" or character == "_":
        role = HAN if unicodedata.name(character, "").startswith(HAN_NAMES) else LETTER
    elif category == "M":
        role = MARK
    elif character in "'’":
        role = APOSTROPHE
    elif character in "\u200c\u200d\u2060\xad":  # the three joiners, and the soft hyphen
        role = JOINER
    else:
        role = SPACE if character.isspace() else OTHER
    ROLES[code_point] = role
    return role


cdef inline Role role_at(const u8* text) noexcept nogil:
    cdef u32 code_point = take_code_point(&text)
    return <Role>ROLES[code_point] if ROLES[code_point] else classify(code_point)


cdef bytes ascii_of_role(Role role):
    return bytes([code_point for code_point in range(128) if classify(code_point) == role])


cdef bint is_ascii(Bytes text) noexcept nogil:
    cdef u64 seen = 0
    cdef size_t at
    for at in range(0, text.size, 8):
        seen |= load_up_to_8(text.data + at, text.size - at)
    return not seen & TOP_BITS


cdef int append_lower_by_python(Buffer out, Bytes text) except -1 with gil:
    lowered = to_str(text).lower()
    return append(out, utf8_of(lowered))


cdef int append_lower(Buffer out, Bytes text) except -1 nogil:
    """Append the text as `str.lower` gives it."""
    if not is_ascii(text):
        return append_lower_by_python(out, text)
    cdef u8* copy = reserve(out, text.size)
    cdef u64 word, capitals, ones = TOP_BITS >> 7
    cdef size_t at
    for at in range(0, text.size, 8):  # a sum sets the top bit of each byte from A on, or past Z
        word = load64(text.data + at)
        capitals = (word + ones * (128 - 65)) & ~(word + ones * (127 - 90)) & TOP_BITS
        store64(copy + at, word | capitals >> 2)
    out.size += text.size
    return 0


cpdef str normalize_word(str word):
    """Give a word the spelling of its key: in NFC, with ASCII apostrophes and no soft hyphens."""
    cdef Py_UCS4 character
    for character in word:
        if character in "’\xad\u2060":
            word = word.replace("’", "'").replace("\xad", "").replace("\u2060", "")
            break
    return unicodedata.normalize("NFC", word)


cdef inline size_t next_character(Bytes text, size_t at) noexcept nogil:
    """Return where the first character from `at` on starts, or the size of the text."""
    while at < text.size and is_continuation(text.data[at]):
        at += 1
    return min(at, text.size)


cdef inline size_t end_of_link(Bytes text, size_t start) noexcept nogil:
    """Return the end of the apostrophe at `start`, or of the joiners that begin there."""
    cdef size_t end = start + width_at(text.data + start)
    if role_at(text.data + start) == JOINER:
        while end < text.size and role_at(text.data + end) == JOINER:
            end += width_at(text.data + end)
    return end


cdef inline bint continues_word(Bytes text, size_t at) noexcept nogil:
    return at < text.size and role_at(text.data + at) >= MARK


@cython.final
cdef class Chars(Scanner):
    """Finds each code point that is not a space."""

    def __init__(self):
        self.cuts = Cuts(bytes(range(128)))

    cdef size_t window_size(self) noexcept nogil:
        return next_character(self.rest, WINDOW)

    cdef int scan(self, Bytes text, Spans* found) except -1 nogil:
        cdef Span* spans = <Span*>reserve(self.spans, text.size * sizeof(Span))
        cdef u32* starts = reserve_positions(self.keys, text)
        cdef size_t i, n = 0, n_characters = self.loops.characters(text, &ASCII_SET, starts)
        starts[n_characters] = text.size
        for i in range(n_characters):
            spans[n] = Span(starts[i], starts[i + 1])
            n += role_at(text.data + starts[i]) != SPACE
        found[0] = Spans(text.data, spans, n)
        return 0


@cython.final
cdef class Words(Scanner):
    """Finds words of letters, marks and numbers, and single Han characters.

    An apostrophe, or any number of joiners, links two parts of a word. In a copy of the text,
    every character that is in no word is made an ASCII separator. The words are then what lies
    between the separators.
    """

    cdef ByteSet separators
    cdef Buffer positions
    cdef Buffer han

    def __init__(self):
        separators = ascii_of_role(SPACE) + ascii_of_role(OTHER)
        self.separators = byte_set(separators)
        self.cuts = Cuts(separators)
        self.positions, self.han = Buffer(), Buffer()

    def split_at_non_ascii_words(self, str line):
        """Split a line as `re.split` with a group does, at the words that are not ASCII or Han."""
        cdef Buffer padded = Buffer()
        append(padded, utf8_of(line))
        cdef Spans words
        self.scan(contents(padded), &words)
        cdef size_t i, done = 0
        cdef Bytes word
        parts = []
        for i in range(words.n):
            word = span_bytes(words.text, words.items[i])
            if role_at(word.data) != HAN and not is_ascii(word):
                if not to_str(word).replace("’", "'").isascii():
                    between = span_bytes(words.text, Span(done, words.items[i].start))
                    parts += to_str(between), to_str(word)
                    done = words.items[i].end
        parts.append(to_str(span_bytes(words.text, Span(done, padded.size))) if done else line)
        return parts

    cdef size_t window_size(self) noexcept nogil:
        """End the window at a character that is in no longer word, which need not be ASCII."""
        cdef size_t at = next_character(self.rest, WINDOW)
        cdef Role role
        while at < self.rest.size:
            role = role_at(self.rest.data + at)
            if role <= HAN:
                break
            if role >= MARK:
                at += width_at(self.rest.data + at)
            else:
                at = end_of_link(self.rest, at)
                if not continues_word(self.rest, at):
                    break
        return at

    cdef int scan(self, Bytes text, Spans* found) except -1 nogil:
        cdef u8* copy = reserve(self.keys, text.size + 1) + 1
        cdef Span* spans = <Span*>reserve(self.spans, (text.size + 1) * sizeof(Span))
        cdef Span* han = reserve_tokens(self.han, text)
        self.keys.data[0] = b" "  # so that every character has one before it
        memcpy(copy, text.data, text.size)
        cdef size_t n_han = self.blank_out(text, copy, han)
        cdef Bytes blanked = Bytes(copy, text.size)
        cdef size_t n_words = self.loops.tokens(blanked, &self.separators, False, spans)
        found[0] = Spans(text.data, spans, n_words + n_han)
        while n_han:  # merge from the back
            if n_words and spans[n_words - 1].start > han[n_han - 1].start:
                spans[n_words + n_han - 1] = spans[n_words - 1]
                n_words -= 1
            else:
                spans[n_words + n_han - 1] = han[n_han - 1]
                n_han -= 1
        return 0

    cdef Py_ssize_t blank_out(self, Bytes text, u8* copy, Span* han) except -1 nogil:
        """Blank what is in no word, list the Han characters, and return how many there are."""
        cdef u32* starts = reserve_positions(self.positions, text)
        cdef size_t i, start, end, link_end = 0, n_han = 0
        cdef bint follows_word
        cdef Role role
        for i in range(self.loops.characters(text, &APOSTROPHE_SET, starts)):
            start = starts[i]
            role = role_at(text.data + start)
            if role == LETTER:
                continue
            end = start + width_at(text.data + start)
            if role == HAN:
                han[n_han] = Span(start, end)
                n_han += 1
            elif role >= APOSTROPHE:
                follows_word = (copy + start - 1)[0] >= 0x80 or role_at(copy + start - 1) > HAN
                if follows_word and role == MARK:
                    continue
                if follows_word:
                    if start >= link_end:
                        link_end = end_of_link(text, start)
                    if continues_word(text, link_end):
                        continue
            # These four places cover any width, with no loop to mispredict.
            copy[start] = copy[(start + end - 1) // 2] = b" "
            copy[(start + end) // 2] = copy[end - 1] = b" "
        return n_han
