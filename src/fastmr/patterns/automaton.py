"""The three passes over a text that find a pattern's matches, with no going back.

1. Forwards, `Reading` tells a character's kind, and which anchors and lookbehinds hold before it.
2. Backwards, `Foresight` works out from which steps the rest of the text lets a match be finished.
   So it knows, at each choice, the first branch that will succeed: the one that `re` ends up in.
3. Forwards, `Walk` follows those branches, and marks where tokens start and end.

Each pass is a state and a `move` from it. The kernel asks for a move once, and keeps it in a table.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from heapq import heappop, heappush
from typing import Any

from .._kernels.scan.matches import CLOSES, EDGE, OPENS
from .._kernels.scan.transducer import NOTHING
from .steps import END, Graph

MAX_STATES = (1 << 16) - 1  # and outputs, as the kernel holds them in 16 bits
SPARE_STATES = 1 << 12  # a pattern that needs this many, beyond a few for each step, has no bound

type Subjects = frozenset[Any]  # of the steps that take a character, or whose fact holds
type Live = tuple[tuple[int, bool], ...]  # steps, and whether the group opens again after each


class Numbering(dict[Any, int]):
    """Gives each new thing the next number, from 1."""

    def __init__(self, *first: Any) -> None:
        super().__init__((thing, number) for number, thing in enumerate(first, 1))
        self.things: list[Any] = [None, *first]

    def __missing__(self, thing: Any) -> int:
        self[thing] = number = len(self.things)
        self.things.append(thing)
        return number


class Reading:
    """From bytes to what is true of each character, which is given at its last byte.

    A state has a character like the last one, the steps that lookbehinds have come to, and the
    bytes so far of the next character.
    """

    max_states = MAX_STATES

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._literals = {step.subject for step in graph.steps if isinstance(step.subject, str)}
        self._anchors = {anchor: re.compile(*anchor) for anchor in graph.anchors}
        self._states, self.outputs = Numbering(("", frozenset(), b"")), Numbering()
        self._kind_of, self._take = cache(self._find_kind), cache(self._take_kind)

    def move(self, state: int, byte: int) -> tuple[int, int]:
        before, behind, begun = self._states.things[state]
        if byte == EDGE:
            return self._take(before, behind, "", frozenset())
        begun += bytes([byte])
        if begun[0] & 0xC0 == 0x80:  # the kernel may start in the middle of a character
            return state, NOTHING
        if len(begun) < 1 + (begun[0] >= 0xC0) + (begun[0] >= 0xE0) + (begun[0] >= 0xF0):
            return self._states[before, behind, begun], NOTHING
        return self._take(before, behind, *self._kind_of(begun.decode()))

    def _find_kind(self, character: str) -> tuple[str, Subjects]:
        """Return a character that is the same to the anchors, and the subjects that take it."""
        classes = self._graph.classes.items()
        subjects: set[Any] = {number for node, number in classes if node.test.match(character)}
        subjects |= self._literals & {character}
        if not self._anchors:
            return " ", frozenset(subjects)
        if re.match(r"\w", character):  # under ASCII, only some of these are in a word
            return "a" if character.isascii() else "é", frozenset(subjects)
        return "\n" if character == "\n" else " ", frozenset(subjects)

    def _take_kind(
        self, before: str, behind: frozenset[int], like: str, subjects: Subjects
    ) -> tuple[int, int]:
        pair = before + like
        facts: set[Any] = {a for a, test in self._anchors.items() if test.match(pair, len(before))}
        following: set[int] = set()
        waiting, seen = [*behind, *self._graph.lookbehinds], set()
        while waiting:
            if (number := waiting.pop()) not in seen:
                seen.add(number)
                kind, then, subject = self._graph.steps[number]
                if kind == "found":
                    facts.add(number)
                elif kind == "take":
                    following.update(then if subject in subjects else ())
                elif kind == "choose" or subject in facts:
                    waiting += then
        state = like if self._anchors else "", frozenset(following), b""
        return self._states[state], self.outputs[subjects, frozenset(facts)]


class Foresight:
    """From what is true of a character to the branch that each choice takes just before it.

    A state has the live steps: those from which a match can be finished.
    """

    def __init__(self, graph: Graph, reading: Reading, routes: Sequence[int]) -> None:
        self.max_states = min(SPARE_STATES + 4 * len(graph.steps), MAX_STATES)
        self._graph, self._inputs = graph, reading.outputs.things
        self._ranks, self._routes = graph.order(), routes
        self._takers: dict[int, dict[Any, int]] = defaultdict(dict)  # before a step, by subject
        self._leaders: dict[int, list[int]] = defaultdict(list)  # the others just before a step
        for number, (kind, then, subject) in enumerate(graph.steps):
            for following in then:
                if kind == "take":
                    self._takers[following][subject] = number
                else:
                    self._leaders[following].append(number)
        self._states, self.outputs = Numbering(()), Numbering()
        self._settle = cache(self._settle_from)

    def move(self, state: int, symbol: int) -> tuple[int, int]:
        if symbol == NOTHING:
            return state, NOTHING
        subjects, facts = self._inputs[symbol]
        takers = self._takers
        taken = [
            (takers[number][subject], reopens)
            for number, reopens in self._states.things[state]
            for subject in subjects
            if subject in takers[number]
        ]
        return self._settle(tuple(sorted(taken)), facts)

    def extremes(self) -> tuple[int, int]:
        """Return the state with the fewest live steps that there can be, and that with the most."""
        sure = {END}  # steps that lead to the end with no test
        for number in self._ranks:
            kind, then, _ = self._graph.steps[number]
            if kind in ("choose", "open", "close") and not sure.isdisjoint(then):
                sure.add(number)
        most = tuple((number, False) for number in sorted(self._takers))
        return self._states[tuple(item for item in most if item[0] in sure)], self._states[most]

    def _settle_from(self, taken: Live, facts: Subjects) -> tuple[int, int]:
        """Given the live steps that take the character, find those that lead to them."""
        live, branches = dict([(END, False), *taken]), {}
        waiting: list[tuple[int, int]] = []

        def wake_leaders(number: int) -> None:
            for leader in self._leaders.get(number, ()):
                heappush(waiting, (self._ranks[leader], leader))

        for number in live:
            wake_leaders(number)
        while waiting:
            if (number := heappop(waiting)[1]) in live:
                continue
            kind, then, subject = self._graph.steps[number]
            if kind in ("if", "unless") and (subject in facts or subject in live) != (kind == "if"):
                continue
            following = next(filter(live.__contains__, then))
            live[number] = live[following] or kind == "open"
            if kind == "choose" or (kind == "open" and not live[following]):
                branches[number] = self._routes[following]
            wake_leaders(number)
        if self._graph.first in live:
            branches[END] = self._routes[self._graph.first]
        state = tuple(sorted(item for item in live.items() if item[0] in self._takers))
        return self._states[state], self.outputs[frozenset(branches.items())]


class Walk:
    """From the branches to take before a character to the marks of tokens that end or start.

    A state has the next step, which is END between matches, and whether a token is open. A group
    that matches again and again opens a token only the last time, when it has a branch.
    """

    max_states = MAX_STATES

    def __init__(self, graph: Graph, foresight: Foresight, routes: Sequence[int]) -> None:
        self._steps, self._routes = graph.steps, routes
        self._inputs, self._states = foresight.outputs.things, Numbering((END, False))

    def move(self, state: int, symbol: int) -> tuple[int, int]:
        if symbol == NOTHING:
            return state, NOTHING
        is_open, branches = self._states.things[state][1], dict(self._inputs[symbol])
        marks = 0
        for number in self.path(state, symbol):
            kind, then, _ = self._steps[number]
            if kind == "open" and number in branches:
                marks, is_open = marks | OPENS, True
            elif kind == "close" and is_open:
                marks, is_open = marks ^ (OPENS if marks & OPENS else CLOSES), False
        return self._states[self._routes[then[0]] if then else END, is_open], marks

    def path(self, state: int, symbol: int) -> list[int]:
        """List the steps up to the one that takes the character, or to END if none does."""
        if symbol == NOTHING:
            return []
        path, branches = [number := self._states.things[state][0]], dict(self._inputs[symbol])
        while (step := self._steps[number]).kind != "take" and (step.then or number in branches):
            number = branches[number] if number in branches else self._routes[step.then[0]]
            path.append(number)
        return path


def _routes(graph: Graph) -> list[int]:
    """Return for each step the first one that is the same to `Walk`.

    That tests nothing, since it is only ever on a path that succeeds. So all phrases of one length
    are one route, and its table stays small.
    """
    routes: list[int] = []
    firsts: dict[tuple[str, int], int] = {}
    for number, (kind, then, _) in enumerate(graph.steps):
        if kind in ("if", "unless"):
            routes.append(routes[then[0]])
        elif kind in ("take", "close"):
            routes.append(firsts.setdefault((kind, routes[then[0]]), number))
        else:
            routes.append(number)
    return routes


def passes_of(graph: Graph) -> tuple[Reading, Foresight, Walk]:
    reading, routes = Reading(graph), _routes(graph)
    foresight = Foresight(graph, reading, routes)
    return reading, foresight, Walk(graph, foresight, routes)
