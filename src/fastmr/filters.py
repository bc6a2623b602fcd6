"""The options that fold keys and choose among them."""

import re
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypedDict

from .errors import OptionError, brief
lazy from ._kernels.scan.filters import KeyFilter
lazy from ._kernels.scan.scanners import Scanner
lazy from ._kernels.scan.steps import Stepped
lazy from ._kernels.scan.vocabulary import Vocabulary
lazy from .patterns.shortcuts import required_text
lazy from .patterns.spelling import with_properties


class FilterOptions(TypedDict, total=False):
    """The keywords that the counting jobs and `Counts.filter` share."""

    lower: bool
    stopwords: Iterable[str] | None
    prefix: str | None
    suffix: str | None
    contains: str | None
    matching: str | re.Pattern[str] | None
    vocabulary: Iterable[str] | None
    min_count: int


class Filters(NamedTuple):
    lower: bool
    stopwords: frozenset[str]
    literals: dict[str, str]  # the prefix, the suffix and what a key contains, by these names
    matching: re.Pattern[str] | None
    vocabulary: frozenset[str] | None

    @classmethod
    def of(
        cls,
        *,
        lower: bool = False,
        stopwords: Iterable[str] | None = None,
        prefix: str | None = None,
        suffix: str | None = None,
        contains: str | None = None,
        matching: str | re.Pattern[str] | None = None,
        vocabulary: Iterable[str] | None = None,
    ) -> Filters:
        """Check the options, and fold their text as the keys will be."""
        fold = str.lower if lower else str
        literals = {"prefix": prefix, "suffix": suffix, "contains": contains}
        return cls(
            bool(lower),
            frozenset(() if stopwords is None else map(fold, _words("stopwords", stopwords))),
            {name: fold(checked_text(name, text)) for name, text in literals.items() if text},
            None if matching is None else compiled("matching", matching),
            None if vocabulary is None else frozenset(map(fold, _words("vocabulary", vocabulary))),
        )

    @property
    def drop_keys(self) -> bool:
        return bool(self.literals or self.matching)

    @property
    def required(self) -> dict[str, str]:
        """The literals, and any text that `matching` needs: it is far quicker to look for."""
        if not self.matching:
            return self.literals
        return {"contains": required_text(self.matching)} | self.literals

    def key_filter(self) -> KeyFilter | None:
        """Return a kernel that applies all the filters to whole keys, or None if there are none."""
        tests = {"stopwords": self.stopwords, "vocabulary": self.known(), "keep": self.test()}
        return key_filter_of(lower=self.lower, **tests, **self.required)

    def known(self) -> Vocabulary | None:
        """Return a kernel that has the vocabulary, if there is one."""
        if self.vocabulary is None:
            return None
        return Vocabulary(self.vocabulary)

    def within_vocabulary(self, scanner: Scanner) -> Scanner:
        """Return a scanner of only those folded keys that the vocabulary, if any, has."""
        if not (known := self.known()):
            return scanner
        return Stepped(scanner, known)

    def test(self, *others: Callable[[str], Any] | None) -> Callable[[str], Any] | None:
        """Return one function for `matching` and any other tests of a key."""
        return all_of(self.matching.search if self.matching else None, *others)


def all_of(*maybe_tests: Callable[[str], Any] | None) -> Callable[[str], Any] | None:
    tests = [test for test in maybe_tests if test]
    if len(tests) > 1:
        return lambda key: all(test(key) for test in tests)
    return tests[0] if tests else None


def key_filter_of(**steps: Any) -> KeyFilter | None:
    if not any(steps.values()):
        return None
    return KeyFilter(**steps)


def _words(option: str, words: Any) -> list[str]:
    if isinstance(words, (str, bytes)) or not isinstance(words, Iterable):
        raise OptionError(f"`{option}` must be a list of words, not {brief(words, 40)}")
    listed = list(words)
    try:
        "".join(listed).encode()  # much quicker than a check of each
    except TypeError, UnicodeEncodeError:
        return [checked_text(option, word) for word in listed]
    return listed


def checked_text(option: str, text: Any) -> str:
    if not isinstance(text, str):
        raise OptionError(f"`{option}` must be text, not {brief(text)}")
    try:
        text.encode()
    except UnicodeEncodeError:
        raise OptionError(f"`{option}` is not valid Unicode: {text!r}") from None
    return text


def compiled(option: str, pattern: str | re.Pattern[str]) -> re.Pattern[str]:
    r"""Compile an option's pattern, which may have `\p{...}` and `\P{...}` in it."""
    source = checked_text(option, pattern.pattern if isinstance(pattern, re.Pattern) else pattern)
    try:
        if isinstance(pattern, str) and r"\p" in source.lower():
            pattern = with_properties(source)
        return re.compile(pattern)
    except (re.error, OverflowError, ValueError) as error:
        raise OptionError(f"`{option}` is not a regular expression: {error}") from None
