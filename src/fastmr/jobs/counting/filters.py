"""The options that fold keys and choose among them."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from ...errors import OptionError, brief

if TYPE_CHECKING:
    from ..._kernels.scan.filters import KeyFilter


class Filters(NamedTuple):
    lower: bool
    stopwords: frozenset[str]
    literals: dict[str, str]  # the prefix, the suffix and what a key contains, by these names
    matching: re.Pattern[str] | None

    @property
    def drop_keys(self) -> bool:
        return bool(self.literals or self.matching)

    def normalized(self) -> Filters:
        """Return the filters in the spelling that the keys of `tokens="words"` have."""
        from ..._kernels.scan.unicode import normalize_word

        matching = self.matching
        if matching:
            from .patterns import with_ascii_apostrophes

            matching = with_ascii_apostrophes(matching)
        return self._replace(
            stopwords=frozenset(map(normalize_word, self.stopwords)),
            literals={name: normalize_word(text) for name, text in self.literals.items()},
            matching=matching,
        )

    def test(self, *others: Callable[[str], Any] | None) -> Callable[[str], Any] | None:
        """Return one function for `matching` and any other tests of a key."""
        return all_of(self.matching.search if self.matching else None, *others)


def all_of(*maybe_tests: Callable[[str], Any] | None) -> Callable[[str], Any] | None:
    tests = [test for test in maybe_tests if test]
    if len(tests) > 1:
        return lambda key: all(test(key) for test in tests)
    return tests[0] if tests else None


def not_among(words: frozenset[str]) -> Callable[[str], bool] | None:
    return (lambda word: word not in words) if words else None


def key_filter_of(**steps: Any) -> KeyFilter | None:
    if not any(steps.values()):
        return None
    from ..._kernels.scan.filters import KeyFilter

    return KeyFilter(**steps)


def checked_text(option: str, text: Any) -> str:
    if not isinstance(text, str):
        raise OptionError(f"`{option}` must be text, not {brief(text)}")
    try:
        text.encode()
    except UnicodeEncodeError:
        raise OptionError(f"`{option}` is not valid Unicode: {text!r}") from None
    return text


def compiled(option: str, pattern: str | re.Pattern[str]) -> re.Pattern[str]:
    checked_text(option, pattern.pattern if isinstance(pattern, re.Pattern) else pattern)
    try:
        return re.compile(pattern)
    except (re.error, OverflowError, ValueError) as error:
        raise OptionError(f"`{option}` is not a regular expression: {error}") from None
