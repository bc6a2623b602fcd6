"""A regular expression as a deterministic automaton, whose states are made as they are reached.

A state lists the steps of the pattern that are still possible, in the order in which `re` would
try them, so both find the same match. Which characters a step accepts is left to `re` itself.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from threading import Lock
from typing import Any, NamedTuple

from ..._kernels.scan.matches import DEAD, EDGE, FIRST_TRY, NEXT_TRY
from .patterns import ASCII, CHARACTERS, character_test, is_ascii, sequence, tree_of

MAX_STEPS = 1000
MATCH = 0  # the number of the step that ends a match
WORD = 0  # the number of the test for a word character


class Unsupported(Exception):
    """The pattern looks around or back, can match nothing at all, or is very large."""


class Step(NamedTuple):
    operator: str  # "CHARACTER", "CHOICE", or an anchor's name in `re`
    then: list[int]  # the steps that can follow, the preferred one first
    test: int | None = None


class State(NamedTuple):
    steps: tuple[int, ...]
    follows_word: bool | None  # None at the start of a line


@lru_cache(maxsize=16)
def automaton_of(pattern: re.Pattern[str]) -> Automaton | None:
    """Return the pattern's automaton, if it can have one. Scanners share it and its states."""
    try:
        return Automaton(pattern)
    except Unsupported:
        return None


class Automaton:
    def __init__(self, pattern: re.Pattern[str]) -> None:
        self._tree = tree_of(pattern)
        self._tests = [re.compile(r"\w", pattern.flags)]
        self._ascii_tests: set[re.Pattern[str]] = set()
        self._test_numbers: dict[str, int] = {}
        self._steps = [Step("MATCH", [])]
        self._start = self._add_all(_never_empty(self._tree), MATCH)
        self._leading_repeat = self._test_of_leading_repeat()
        self.has_anchors = any(step.operator.startswith("AT_") for step in self._steps)
        self._classes: Numbering = Numbering(EDGE + 1)  # each is the set of tests that it passes
        self._states: Numbering = Numbering(NEXT_TRY + 1)
        self.class_of, self.move = lru_cache(1 << 12)(self._class_of), cache(self._move)
        self.openers = self._openers()

    def _class_of(self, character: str) -> int:
        return self._classes[
            frozenset(n for n, test in enumerate(self._tests) if test.match(character))
        ]

    def _move(self, number: int, char_class: int) -> tuple[int, bool]:
        """Return the next state, and whether a match ends just before this character."""
        passed = self._classes.things[char_class] or frozenset()
        is_word = None if char_class == EDGE else WORD in passed
        following: list[int] = []
        has_matched = False
        if number not in (FIRST_TRY, NEXT_TRY):
            for step in self._reached(self._states.things[number], is_word):
                if has_matched := step.operator == "MATCH":
                    break  # `re` would not try the rest
                following += step.then if step.test in passed else []
        elif number == FIRST_TRY or self._leading_repeat not in passed:
            following = [self._start]
        state = State(tuple(dict.fromkeys(following)), self.has_anchors and is_word)
        return self._states[state] if following else DEAD, has_matched

    def _openers(self) -> tuple[bytes, bool]:
        """Return the ASCII characters that can begin a match, and whether any other can."""
        sides = (None, False, True) if self.has_anchors else (False,)
        tests = [
            self._tests[step.test]
            for before in sides
            for after in sides
            for step in self._reached(State((self._start,), before), after)
            if step.test
        ]
        found = {character for test in tests for character in filter(test.match, ASCII)}
        return "".join(found).encode(), not self._ascii_tests.issuperset(tests)

    def _reached(self, state: State, precedes_word: bool | None) -> Iterator[Step]:
        """Yield the steps that take a character or end a match, in order of preference."""
        seen, waiting = set(), list(reversed(state.steps))
        while waiting:
            if (number := waiting.pop()) not in seen:
                seen.add(number)
                step = self._steps[number]
                if step.operator in ("CHARACTER", "MATCH"):
                    yield step
                elif step.operator == "CHOICE" or _holds(step, state.follows_word, precedes_word):
                    waiting += reversed(step.then)

    def _add(self, step: Step) -> int:
        if len(self._steps) == MAX_STEPS:
            raise Unsupported
        self._steps.append(step)
        return len(self._steps) - 1

    def _add_all(self, tree: Any, then: int) -> int:
        """Add a part of the pattern, given the step after it. Returns its own first step."""
        for item in reversed(list(sequence(tree))):
            operator, argument = str(item[0]), item[1]
            if operator in CHARACTERS:
                then = self._add(Step("CHARACTER", [then], self._test_of(item)))
            elif operator == "AT":
                then = self._add(Step(str(argument), [then]))
            elif operator == "BRANCH":
                then = self._add(Step("CHOICE", [self._add_all(b, then) for b in argument[1]]))
            elif operator in ("MAX_REPEAT", "MIN_REPEAT"):
                then = self._add_repeat(argument, then, is_greedy=operator == "MAX_REPEAT")
            else:
                raise Unsupported
        return then

    def _add_repeat(self, repeat: tuple[int, int, Any], after: int, *, is_greedy: bool) -> int:
        min_times, max_times, body = repeat
        body, first = _never_empty(body), after
        is_endless = str(max_times) == "MAXREPEAT"
        for _ in range(1 if is_endless else max_times - min_times):
            choice = self._add(Step("CHOICE", []))
            again = self._add_all(body, choice if is_endless else first)
            self._steps[choice].then.extend([again, after] if is_greedy else [after, again])
            first = choice
        for _ in range(min_times):
            first = self._add_all(body, first)
        return first

    def _test_of(self, item: tuple[Any, Any]) -> int:
        if repr(item) not in self._test_numbers:
            self._test_numbers[repr(item)] = len(self._tests)
            self._tests.append(character_test(self._tree, item))
            if is_ascii(self._tree, item):
                self._ascii_tests.add(self._tests[-1])
        return self._test_numbers[repr(item)]

    def _test_of_leading_repeat(self) -> int | None:
        """Return the test for x, if the pattern is like `x+y`.

        Where that does not match at an x, neither will it at the next character.
        """
        operator, argument = next(sequence(self._tree))
        if str(operator) in ("MAX_REPEAT", "MIN_REPEAT") and str(argument[1]) == "MAXREPEAT":
            item, *others = sequence(argument[2])
            if str(item[0]) in CHARACTERS and not others:
                return self._test_of(item)
        return None


class Numbering(dict[Any, int]):
    """Gives each new thing the next number."""

    def __init__(self, first: int) -> None:
        self.things: list[Any] = [None] * first
        self._lock = Lock()

    def __missing__(self, thing: Any) -> int:
        with self._lock:
            self.things.append(thing)
            return self.setdefault(thing, len(self.things) - 1)


def _never_empty(tree: Any) -> Any:
    """Refuse a tree that can match nothing, since `re` has special rules for what follows."""
    if not tree.getwidth()[0]:
        raise Unsupported
    return tree


def _holds(anchor: Step, follows_word: bool | None, precedes_word: bool | None) -> bool:
    if anchor.operator.startswith("AT_BEGINNING"):
        return follows_word is None
    if anchor.operator.startswith("AT_END"):
        return precedes_word is None
    return (bool(follows_word) != bool(precedes_word)) == (anchor.operator == "AT_BOUNDARY")
