"""The three passes of automaton.py as one, for patterns whose choices are soon settled.

With no backward pass, what follows a character is not known. So `Foresight` is run over the last
few characters twice: as if what follows suited every step, and as if it suited none. Where `Walk`
takes the same path both times, it would take that path for any text.
"""

from functools import cache

from .._kernels.scan.matches import MAX_DELAY
from .._kernels.scan.transducer import START
from .automaton import MAX_STATES, Foresight, Numbering, Reading, Walk
from .steps import Graph

MAX_STEPS = 400  # the moves of a larger graph take too long to learn
MAX_LEARNED = 512  # states; a pattern that has to wait long needs very many
GIVE_UP = MAX_STATES + 1, 0  # a move that outgrows the kernel's table


class OnePass:
    """From bytes to the marks of earlier bytes. A mark is multiplied by how far back it lies.

    A state has those of `Reading` and `Walk`, and the symbols that the walk has yet to take.
    """

    max_states = MAX_STATES

    def __init__(self, graph: Graph, reading: Reading) -> None:
        routes = range(len(graph.steps))  # paths that differ must not be taken for one
        foresight = Foresight(graph, reading, routes)
        walk, self._extremes = Walk(graph, foresight, routes), foresight.extremes()
        self._read, self._foresee = cache(reading.move), cache(foresight.move)
        self._path, self._walk = cache(walk.path), cache(walk.move)
        self._catch_up = cache(self._walk_while_sure)
        self._states = Numbering((START, START, ()))

    def move(self, state: int, byte: int) -> tuple[int, int]:
        reading, walk, waiting = self._states.things[state]
        reading, symbol = self._read(reading, byte)
        walk, waiting, marks = self._catch_up(walk, (*waiting, symbol))
        if len(waiting) >= MAX_DELAY or len(self._states) > MAX_LEARNED:
            return GIVE_UP
        return self._states[reading, walk, waiting], marks

    def _walk_while_sure(
        self, walk: int, symbols: tuple[int, ...]
    ) -> tuple[int, tuple[int, ...], int]:
        """Walk as far as the first marks. Return the state, the symbols left, and those marks."""
        at_worst, at_best = (self._branches(state, symbols) for state in self._extremes)
        for branches, others in zip(at_worst, at_best, strict=True):
            if self._path(walk, branches) != self._path(walk, others):
                break
            walk, marks = self._walk(walk, branches)
            if marks:
                return walk, symbols[1:], marks * len(symbols)
            symbols = symbols[1:]
        return walk, symbols, 0

    def _branches(self, state: int, symbols: tuple[int, ...]) -> list[int]:
        """Return what `Foresight` gives for each symbol, if it comes to the last in this state."""
        outputs = []
        for symbol in reversed(symbols):
            state, output = self._foresee(state, symbol)
            outputs.append(output)
        return outputs[::-1]


def one_pass_of(graph: Graph, reading: Reading) -> OnePass | None:
    return OnePass(graph, reading) if graph.is_monotone and len(graph.steps) <= MAX_STEPS else None
