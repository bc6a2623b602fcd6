"""The ways to find the tokens in text."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cached_property, lru_cache
from operator import itemgetter
from typing import TYPE_CHECKING, Any

from ..._kernels.scan.scanners import LINE_CUTS, ByteTokens, Callback, WithFallback
from ...engine import costs
from ...errors import OptionError, brief
from ...filters import compiled

if TYPE_CHECKING:
    from ..._kernels.scan.cuts import Cuts
    from ..._kernels.scan.scanners import Scanner

NAMES = ("whitespace", "single-space", "ascii", "words", "chars", "jieba")
JAVA_DELIMITERS = b" \t\n\f\r"
WORD_BYTES = bytes(byte for byte in range(128) if chr(byte).isalnum()) + b"_"
MAX_LISTED = 1 << 15  # the characters of a text whose tokens may all be held in a list


class Tokenizer:
    """Makes the scanner for one way of finding tokens, and says what is done to them later."""

    cost: float = costs.PLAIN
    normalizes = False  # whether tokens go through `normalize_word`
    expand: Callable[[str], Iterable[str]] | None = None  # the tokens in one that was scanned
    keep: Callable[[str], Any] | None = None  # whether one that was scanned counts

    def scanner(self) -> Scanner:
        raise NotImplementedError

    def running(self) -> AbstractContextManager[dict[str, int]]:
        """Ready a worker for the tokenizer. The block's value has the counters that it adds to."""
        return nullcontext({})

    @cached_property
    def cuts(self) -> Cuts:
        return self.scanner().cuts


class Native(Tokenizer):
    """Finds tokens with one of the kernels that need no Python."""

    def __init__(self, name: str) -> None:
        self.name, self.normalizes = name, name == "words"

    def scanner(self) -> Scanner:
        if self.name == "whitespace":
            return ByteTokens(JAVA_DELIMITERS, inside=False)
        if self.name == "ascii":
            return ByteTokens(WORD_BYTES, inside=True)
        if self.name == "single-space":
            from ..._kernels.scan.spaces import SingleSpace

            return SingleSpace()
        from ..._kernels.scan.unicode import Chars, Words

        return Words() if self.name == "words" else Chars()


class PythonTokenizer(Tokenizer):
    """Finds tokens by calling a Python function on each line."""

    cost = costs.PATTERN_IN_RE
    cuts = LINE_CUTS
    needle = ""  # text that every line with a token has

    def tokenize(self) -> Callable[[str], Iterable[str]]:
        raise NotImplementedError

    def scanner(self) -> Scanner:
        return Callback(self.tokenize(), needle=self.needle)


class UserFunction(PythonTokenizer):
    """Calls the function that the user gave as `tokens`."""

    cost = costs.USER_TOKENIZER

    def __init__(self, function: Callable[[str], Iterable[str]], setup: Any) -> None:
        from ...contexts import Setup
        from ...shipping import Shipment

        self.shipment = Shipment((function, Setup(setup)))

    def tokenize(self) -> Callable[[str], Iterable[str]]:
        return self.shipment.contents[0]

    @contextmanager
    def running(self) -> Iterator[dict[str, int]]:
        with self.shipment.contents[1].running() as context:
            yield context.counters


class PatternPerLine(PythonTokenizer):
    """Runs `re` on each line that holds the needle."""

    def __init__(self, pattern: re.Pattern[str], needle: str) -> None:
        self.pattern, self.needle = pattern, needle

    def tokenize(self) -> Callable[[str], Iterable[str]]:
        return matcher(self.pattern)


class PatternByAutomaton(PatternPerLine):
    """Finds whole matches in a kernel. `re` then takes the group from each distinct one."""

    cost = costs.AUTOMATON

    def scanner(self) -> Scanner:
        from ..._kernels.scan.matches import Matches
        from .automaton import automaton_of

        tokenize = matcher(self.pattern, whole=True)
        return Matches(tokenize, needle=self.needle, automaton=automaton_of(self.pattern))

    @property
    def expand(self) -> Callable[[str], Iterable[str]] | None:  # type: ignore[override]
        fullmatch: Any = self.pattern.fullmatch
        return (lambda text: filter(None, fullmatch(text).groups())) if self.has_group else None

    @property
    def has_group(self) -> bool:
        return self.pattern.groups == 1

    def suits(self, *, in_order: bool) -> bool:
        from .automaton import automaton_of

        if (automaton := automaton_of(self.pattern)) is None:
            return False
        # In a match taken alone, anchors would miss the line around it.
        return not (self.has_group and (in_order or automaton.has_anchors))


class PatternPerWord(Tokenizer):
    """Runs `re` once for each distinct word, for a pattern whose matches hold no delimiter.

    A very long word would give too many matches at once, so it is searched as it is scanned.
    Its matches are marked, so that they are not searched again.
    """

    MARK = "\n"  # no word holds it

    def __init__(self, pattern: re.Pattern[str], delimiters: bytes) -> None:
        self.pattern, self.delimiters = pattern, delimiters

    def scanner(self) -> Scanner:
        matches = matcher(self.pattern)
        marked = Callback(lambda text: map(self.MARK.__add__, matches(text)))
        return WithFallback(ByteTokens(self.delimiters, inside=False), fallback=marked)

    @property
    def expand(self) -> Callable[[str], Iterable[str]]:  # type: ignore[override]
        matches, mark = matcher(self.pattern), self.MARK
        return lambda word: (word[1:],) if word[0] == mark else matches(word)


def matcher(pattern: re.Pattern[str], *, whole: bool = False) -> Callable[[str], Iterable[str]]:
    """Make a function that gives a text's matches or, unless `whole`, their only group."""
    findall, finditer = pattern.findall, pattern.finditer
    group = int(pattern.groups == 1 and not whole)
    of_match = itemgetter(group)
    if pattern.groups > group:  # `findall` would give the groups
        return lambda text: filter(None, map(of_match, finditer(text)))
    return lambda text: filter(
        None, findall(text) if len(text) <= MAX_LISTED else map(of_match, finditer(text))
    )


def choose_tokenizer(
    tokens: Any, *, pattern: Any, user_dict: Any, setup: Any, in_order: bool
) -> Tokenizer:
    """Return the tokenizer for the options. With `in_order`, it keeps a line's tokens in order."""
    if user_dict is not None and tokens != "jieba":
        raise OptionError("`user_dict` goes only with `tokens` 'jieba'")
    if setup is not None and not callable(tokens):
        raise OptionError("`setup` goes only with a function as `tokens`")
    if pattern is not None:
        if tokens != "whitespace":
            raise OptionError("`pattern` takes the place of `tokens`, so give only one of them")
        return _for_pattern(compiled("pattern", pattern), in_order=in_order)
    if callable(tokens):
        return UserFunction(tokens, setup)
    if tokens not in NAMES:
        raise OptionError(f"`tokens` must be one of {', '.join(NAMES)}, not {brief(tokens)}")
    if tokens == "jieba":
        from .chinese import Jieba

        return Jieba(user_dict)
    return Native(tokens)


@lru_cache(maxsize=16)
def _for_pattern(pattern: re.Pattern[str], *, in_order: bool) -> Tokenizer:
    from .patterns import delimiters_of, required_text

    if not in_order and (delimiters := delimiters_of(pattern)):
        return PatternPerWord(pattern, delimiters)
    native = PatternByAutomaton(pattern, needle := required_text(pattern))
    return native if native.suits(in_order=in_order) else PatternPerLine(pattern, needle)
