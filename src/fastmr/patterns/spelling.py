r"""Respells a regular expression before `re` sees it: `\p{...}`, and curly apostrophes.

To learn what part a piece of a pattern plays, it asks `re` to compile something else in its place.
"""

import re
import unicodedata
from functools import cache
from itertools import groupby

PROPERTY = re.compile(r"\\([pP])(?:\{([^{}]*)\}|([A-Z]))|\\.", re.DOTALL)
APOSTROPHE = re.compile(
    r"(\\?’|\\u2019|\\U00002019|\\N\{(?i:right single quotation mark)\})|\\.", re.DOTALL
)
CATEGORIES = (
    "Lu Ll Lt Lm Lo Mn Mc Me Nd Nl No Pc Pd Ps Pe Pi Pf Po Sm Sc Sk So Zs Zl Zp Cc Cf Cs Co Cn"
)
# Stretches of code points in which Unicode has, or has planned, only one category.
UNIFORM = {0x40000: 0xE0000, 0xE1000: 0xF0000, 0xF0000: 0xFFFFE, 0x100000: 0x10FFFE}
N_CODE_POINTS = 0x110000


def with_properties(source: str) -> str:
    r"""Return the pattern with the characters of each `\p{...}` and `\P{...}` written out."""
    properties = [found for found in PROPERTY.finditer(source) if found[1]]

    def replaced(texts: dict[re.Match[str], str]) -> str:
        pieces: list[str] = []
        done = 0
        for found in properties:
            pieces += source[done : found.start()], texts.get(found, r"\w")
            done = found.end()
        return "".join(pieces) + source[done:]

    def written_out(found: re.Match[str]) -> str:
        categories, is_negated = _categories(found), found[1] == "P"
        is_in_class = "[" in source[: found.start()] and not _compiles(replaced({found: r"\A."}))
        if is_in_class:
            return _ranges(frozenset(CATEGORIES.split()) - categories if is_negated else categories)
        return f"[{'^' * is_negated}{_ranges(categories)}]"

    try:
        re.compile(replaced({}))
    except re.error as error:  # its position would not be one in the user's pattern
        raise re.error(error.msg) from None
    return replaced({found: written_out(found) for found in properties})


def with_ascii_apostrophes(pattern: re.Pattern[str]) -> re.Pattern[str]:
    """Return the pattern with ' for each ’, however that is written, unless it bounds a range."""

    def replaced(found: re.Match[str]) -> str:
        if not found[1]:
            return found[0]
        probe = found.string[: found.start()] + r"\w" + found.string[found.end() :]
        return "'" if _compiles(probe, pattern.flags) else found[0]

    return re.compile(APOSTROPHE.sub(replaced, pattern.pattern), pattern.flags)


def _compiles(source: str, flags: int = 0) -> bool:
    try:
        return bool(re.compile(source, flags))
    except re.error:
        return False


def _categories(found: re.Match[str]) -> frozenset[str]:
    name = found[2] or found[3]
    named = {category for category in CATEGORIES.split() if name in (category, category[0])}
    if not (named or name == "LC"):
        raise re.error(f"{found[0]} is not one of Unicode's general categories, such as L or Nd")
    return frozenset(named or {"Lu", "Ll", "Lt"})


@cache
def _ranges(categories: frozenset[str]) -> str:
    """Write the characters of some categories as they stand between brackets."""
    pieces = []
    for is_wanted, group in groupby(_stretches(), key=lambda stretch: stretch[0] in categories):
        if is_wanted:
            stretches = list(group)
            pieces.append(f"{_written(stretches[0][1])}-{_written(stretches[-1][2] - 1)}")
    return "".join(pieces)


def _written(code_point: int) -> str:
    is_plain = code_point > 0x7F and not 0xD800 <= code_point < 0xE000
    return chr(code_point) if is_plain else rf"\u{code_point:04x}"


@cache
def _stretches() -> list[tuple[str, int, int]]:
    """Return the category, start and end of each stretch of code points, in order."""
    stretches, start = [], 0
    for uniform_start, uniform_end in [*UNIFORM.items(), (N_CODE_POINTS, 0)]:
        characters = map(chr, range(start, uniform_start))
        for category, group in groupby(map(unicodedata.category, characters)):
            stretches.append((category, start, start := start + len(list(group))))
        if uniform_end:
            stretches.append((unicodedata.category(chr(start)), start, start := uniform_end))
    return stretches
