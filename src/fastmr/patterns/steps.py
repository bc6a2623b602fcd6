"""A pattern as a graph of numbered steps, each of which lists those that can follow it."""

import re
from functools import cache
from graphlib import TopologicalSorter
from typing import Any, NamedTuple

from .syntax import Anchor, Choice, Class, Group, Look, Node, Repeat, Tree, can_be_empty

MAX_STEPS = 200_000
END = 0  # the number of the step that ends a match, or the body of a lookahead
# Without MULTILINE, `$` also holds before a last line break.
DOLLAR = Look([Choice([[], ["\n"]]), Anchor(r"\Z", 0)], "ahead", is_positive=True)


class Unsupported(Exception):
    """The pattern has something that only `re` can match, or is very large."""


class Step(NamedTuple):
    """A step of one of these kinds, whose `subject` is as given.

    "take"          takes a character: the literal, or the number of a class
    "choose"        goes on to the first of `then` that leads to a match
    "if", "unless"  goes on according to a fact: an Anchor, or the first step of a lookaround
    "open", "close" marks an end of the token
    "end"           ends a match
    "found"         ends the body of a lookbehind
    """

    kind: str
    then: tuple[int, ...] = ()
    subject: Any = None


class Graph:
    """The steps of a pattern. They are made from last to first, so equal endings are shared."""

    def __init__(self, tree: Tree, *, has_group: bool) -> None:
        self.steps = [Step("end")]
        self.classes: dict[Class, int] = {}
        self.anchors: set[Anchor] = set()
        self.lookbehinds: list[int] = []  # their first steps
        self.is_monotone = True  # so a step that can be finished never rules out another
        self._numbers: dict[Step, int] = {}
        try:
            first = self._add_tree(tree if has_group else [Group(tree)], END, within=frozenset())
            self.first = self._without_empty_matches(first)
        except RecursionError:
            raise Unsupported from None

    def order(self) -> dict[int, int]:
        """Rank the steps that take no character, each after all that it depends on."""
        needs = {
            number: [*step.then, *[step.subject] * isinstance(step.subject, int)]
            for number, step in enumerate(self.steps)
            if step.kind != "take"
        }
        return {number: rank for rank, number in enumerate(TopologicalSorter(needs).static_order())}

    def _add(self, kind: str, *then: int, subject: Any = None) -> int:
        step = Step(kind, then, subject)
        number = self._numbers.setdefault(step, len(self.steps))
        if number == len(self.steps):
            self.steps.append(step)
            if number > MAX_STEPS:
                raise Unsupported
        return number

    def _add_unique(self, kind: str) -> int:
        self.steps.append(Step(kind))
        return len(self.steps) - 1

    def _add_tree(self, tree: Tree, then: int, within: frozenset[str]) -> int:
        """Add a tree that is followed by the step `then`, and return its own first step.

        `within` has "ahead", "behind" and "repeat" if the tree is inside such a node.
        """
        for node in reversed(tree):
            then = self._add_node(node, then, within)
        return then

    def _add_node(self, node: Node, then: int, within: frozenset[str]) -> int:
        match node:
            case str():
                return self._add("take", then, subject=node)
            case Class():
                number = self.classes.setdefault(node, len(self.classes))
                return self._add("take", then, subject=number)
            case Anchor("$", flags) if not flags & re.MULTILINE:
                return self._add_node(DOLLAR, then, within)
            case Anchor():
                self.anchors.add(node)
                return self._add("if", then, subject=node)
            case Choice(branches):
                return self._add("choose", *[self._add_tree(b, then, within) for b in branches])
            case Group(body) if within <= {"repeat"}:
                self.is_monotone &= not within  # a later round would take the token's place
                return self._add("open", self._add_tree(body, self._add("close", then), within))
            case Repeat():
                return self._add_repeat(node, then, within)
            case Look(body, direction, is_positive) if "behind" not in within:
                last = END if direction == "ahead" else self._add_unique("found")
                first = self._add_tree(body, last, within | {direction})
                self.lookbehinds += [first] * (direction == "behind")
                self.is_monotone &= is_positive or direction == "behind" or _is_character(body)
                fact = first if direction == "ahead" else last
                return self._add("if" if is_positive else "unless", then, subject=fact)
        raise Unsupported

    def _add_repeat(self, repeat: Repeat, after: int, within: frozenset[str]) -> int:
        body, least, most, manner = repeat
        if most != 1 and can_be_empty(body):  # `re` has special rules for an empty round
            raise Unsupported
        within |= {"repeat"}
        leave = after
        if manner == "possessive":  # of one character, it may stop only where it cannot go on
            if not _is_character(body):
                raise Unsupported
            leave = self._add_node(Look(body, "ahead", is_positive=False), after, within)

        def ways_on(then: int) -> tuple[int, int]:
            again = self._add_tree(body, then, within)
            return (leave, again) if manner == "lazy" else (again, leave)

        first = after
        if most is None:
            first = self._add_unique("choose")
            self.steps[first] = Step("choose", ways_on(first))
        for _ in range(least, most or 0):
            first = self._add("choose", *ways_on(first))
        for _ in range(least):
            first = self._add_tree(body, first, within)
        return first

    def _without_empty_matches(self, first: int) -> int:
        """Return a first step from which no match is empty.

        An empty match is not counted, and after it `re` seeks a longer one at the same place.
        """

        @cache
        def changed(number: int) -> int:
            kind, then, subject = self.steps[number]
            if kind == "take":
                return number
            if number == END:
                return self._add("choose")  # among nothing, so it fails
            following = tuple(map(changed, then))
            return number if following == then else self._add(kind, *following, subject=subject)

        return changed(first)


def _is_character(tree: Tree) -> bool:
    return len(tree) == 1 and isinstance(tree[0], (str, Class))
