"""The ways to find the tokens in text."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

from ... import extras
from ..._kernels.scan.scanners import LINE_CUTS, ByteTokens, SingleSpace
from ...errors import OptionError, brief
from ...inputs.lists import read_lines
from .filters import compiled

if TYPE_CHECKING:
    from ..._kernels.scan.cuts import Cuts
    from ..._kernels.scan.scanners import Scanner

NAMES = ("whitespace", "single-space", "ascii", "words", "chars", "jieba")
JAVA_DELIMITERS = b" \t\n\f\r"
WORD_BYTES = bytes(byte for byte in range(128) if chr(byte).isalnum()) + b"_"


class Tokenizer:
    cost = 1.0
    composes = False  # whether tokens are put in NFC
    expand: Callable[[str], Iterable[str]] | None = None  # the tokens in one that was scanned
    keep: Callable[[str], Any] | None = None  # whether one that was scanned counts

    def scanner(self) -> Scanner:
        raise NotImplementedError

    @cached_property
    def cuts(self) -> Cuts:
        return self.scanner().cuts


class Native(Tokenizer):
    def __init__(self, name: str) -> None:
        self.name, self.composes = name, name == "words"

    def scanner(self) -> Scanner:
        if self.name == "whitespace":
            return ByteTokens(JAVA_DELIMITERS, inside=False)
        if self.name == "ascii":
            return ByteTokens(WORD_BYTES, inside=True)
        if self.name == "single-space":
            return SingleSpace()
        from ..._kernels.scan.unicode import Chars, Words

        return Words() if self.name == "words" else Chars()


class ByLine(Tokenizer):
    """A Python function of each line."""

    cost = 20.0
    cuts = LINE_CUTS
    needle = ""  # text that every line with a token has

    def tokenize(self) -> Callable[[str], Iterable[str]]:
        raise NotImplementedError

    def scanner(self) -> Scanner:
        from ..._kernels.scan.scanners import Callback

        return Callback(self.tokenize(), self.needle)


class UserFunction(ByLine):
    def __init__(self, function: Callable[[str], Iterable[str]]) -> None:
        from ...shipping import Shipment

        self.shipment = Shipment(function)
        self.cost = 500.0

    def tokenize(self) -> Callable[[str], Iterable[str]]:
        return self.shipment.contents


class PatternByLine(ByLine):
    def __init__(self, pattern: re.Pattern[str], needle: str) -> None:
        self.pattern, self.needle = pattern, needle

    def tokenize(self) -> Callable[[str], Iterable[str]]:
        return matcher(self.pattern)


class PatternByAutomaton(PatternByLine):
    """The kernel finds whole matches. A group is taken from each distinct one, by `re`."""

    cost = 4.0

    def scanner(self) -> Scanner:
        from ..._kernels.scan.matches import Matches
        from .automaton import automaton_of

        return Matches(matcher(self.pattern, whole=True), self.needle, automaton_of(self.pattern))

    @property
    def expand(self) -> Callable[[str], Iterable[str]] | None:  # type: ignore[override]
        fullmatch: Any = self.pattern.fullmatch
        return (lambda text: filter(None, fullmatch(text).groups())) if self.has_group else None

    @property
    def has_group(self) -> bool:
        return self.pattern.groups == 1

    def suits(self, in_order: bool) -> bool:
        from .automaton import automaton_of

        if (automaton := automaton_of(self.pattern)) is None:
            return False
        # In a match taken alone, anchors would miss the line around it.
        return not (self.has_group and (in_order or automaton.has_anchors))


class PatternByWord(Tokenizer):
    """No match can hold a delimiter, so the pattern runs once for each distinct stretch between."""

    def __init__(self, pattern: re.Pattern[str], delimiters: bytes) -> None:
        self.pattern, self.delimiters = pattern, delimiters

    def scanner(self) -> Scanner:
        return ByteTokens(self.delimiters, inside=False)

    @property
    def expand(self) -> Callable[[str], Iterable[str]]:  # type: ignore[override]
        return matcher(self.pattern)


def matcher(pattern: re.Pattern[str], whole: bool = False) -> Callable[[str], Iterable[str]]:
    findall, finditer = pattern.findall, pattern.finditer
    if pattern.groups > 1 or (pattern.groups and whole):
        return lambda text: filter(None, [match[0] for match in finditer(text)])
    return lambda text: filter(None, findall(text))


class Jieba(ByLine):
    cost = 50.0
    DICTIONARY_LINE = r"(.+?)(?:\s+([0-9]+))?(?:\s+([a-zA-Z]+))?"

    def __init__(self, user_dict: str | os.PathLike[str] | None) -> None:
        extras.check("rjieba")
        lines = [] if user_dict is None else read_lines(os.fspath(user_dict))
        self.entries = [
            match.groups() for line in lines if (match := re.fullmatch(self.DICTIONARY_LINE, line))
        ]

    @cached_property
    def segmenter(self) -> Any:
        rjieba = extras.need("rjieba")
        if not self.entries:
            return rjieba
        segmenter = rjieba.Jieba()
        for word, frequency, tag in self.entries:
            segmenter.add_word(word, frequency and int(frequency), tag)
        return segmenter

    def __getstate__(self) -> dict[str, Any]:
        return {"entries": self.entries}

    def tokenize(self) -> Callable[[str], Iterable[str]]:
        cut: Callable[[str], list[str]] = self.segmenter.cut
        return cut

    def keep(self, piece: str) -> bool:
        return any(map(str.isalnum, piece))


def choose_tokenizer(tokens: Any, pattern: Any, user_dict: Any, in_order: bool) -> Tokenizer:
    """`in_order` asks for one that yields each line's tokens as they come."""
    if user_dict is not None and tokens != "jieba":
        raise OptionError("`user_dict` goes only with `tokens` 'jieba'")
    if pattern is not None:
        if tokens != "whitespace":
            raise OptionError("`pattern` takes the place of `tokens`, so give only one of them")
        return _for_pattern(compiled("pattern", pattern), in_order)
    if callable(tokens):
        return UserFunction(tokens)
    if tokens not in NAMES:
        raise OptionError(f"`tokens` must be one of {', '.join(NAMES)}, not {brief(tokens)}")
    return Jieba(user_dict) if tokens == "jieba" else Native(tokens)


@lru_cache(maxsize=16)
def _for_pattern(pattern: re.Pattern[str], in_order: bool) -> Tokenizer:
    from .patterns import delimiters_of, required_text

    if not in_order and (delimiters := delimiters_of(pattern)):
        return PatternByWord(pattern, delimiters)
    native = PatternByAutomaton(pattern, needle := required_text(pattern))
    return native if native.suits(in_order) else PatternByLine(pattern, needle)
