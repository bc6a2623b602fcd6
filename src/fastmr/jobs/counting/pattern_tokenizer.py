"""Chooses the fastest scanner that can find a pattern's tokens."""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from operator import itemgetter

from ..._kernels.scan.matches import Matches
from ..._kernels.scan.scanners import Callback, WithFallback
from ..._kernels.scan.streaks import FramedStreaks, Streaks
from ...engine import costs
from ...patterns.automaton import passes_of
from ...patterns.one_pass import one_pass_of
from ...patterns.shortcuts import delimiters_of, required_text, streak_of
from ...patterns.steps import Graph, Unsupported
from ...patterns.syntax import tree_of
from .tokenizers import MAX_LISTED, Tokenizer
lazy from ..._kernels.scan.scanners import Scanner


class PatternTokenizer(Tokenizer):
    """Finds a pattern's matches, or their group if it has just one. None is empty."""

    def __init__(self, pattern: re.Pattern[str]) -> None:
        self.pattern = pattern
        self.cost = costs.AUTOMATON if _graph_of(pattern) else costs.PATTERN_IN_RE
        if streak_of(tree_of(pattern)):
            self.cost = costs.PLAIN

    def scanner(self) -> Scanner:
        streak = streak_of(tree_of(self.pattern))
        if not streak:
            return self._for_any_pattern()
        if streak.before:
            return FramedStreaks(**streak._asdict())
        streaks = Streaks(test=streak.test, least=streak.least)
        return WithFallback(streaks, fallback=self._for_any_pattern())

    def _for_any_pattern(self) -> Scanner:
        tokenize, needle = _with_re(self.pattern), required_text(self.pattern)
        if not (graph := _graph_of(self.pattern)):
            return Callback(tokenize, needle=needle)
        passes = passes_of(graph)
        is_in_most_lines = needle.isspace() or (len(needle) == 1 and needle.islower())
        return Matches(
            tokenize,
            needle="" if is_in_most_lines else needle,
            delimiters=delimiters_of(tree_of(self.pattern)),
            passes=passes,
            one_pass=one_pass_of(graph, passes[0]),
        )


@lru_cache(maxsize=16)
def _graph_of(pattern: re.Pattern[str]) -> Graph | None:
    try:
        return Graph(tree_of(pattern), has_group=pattern.groups == 1)
    except Unsupported:
        return None


def _with_re(pattern: re.Pattern[str]) -> Callable[[str], Iterable[str]]:
    """Make a function that gives a text's tokens."""
    findall, finditer = pattern.findall, pattern.finditer
    of_match = itemgetter(int(pattern.groups == 1))
    if pattern.groups > 1:  # `findall` would give the groups
        return lambda text: filter(None, map(of_match, finditer(text)))
    return lambda text: filter(
        None, findall(text) if len(text) <= MAX_LISTED else map(of_match, finditer(text))
    )
