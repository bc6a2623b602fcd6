"""The counting job, whatever its keys are."""

from __future__ import annotations

import os
import re
from abc import abstractmethod
from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from ..._kernels.count.buckets import SECRETS_SIZE, Buckets
from ..._kernels.count.counter import Counter
from ..._kernels.runs.sort import write_counts
from ...engine import Engine
from ...engine.runs import Piece, Segment
from ...engine.shuffle import as_chain, merge, shuffle
from ...engine.workspace import Workspace
from ...errors import LineFault, OptionError, RecordFailed, brief, whole_number
from ...inputs.blocks import Block
from ...inputs.plan import Policy
from ...inputs.reader import Form, Pack, Split
from ...results.formats.text import COUNTS
from ..base import SLOW_READ_SIZE, Job, Options, Outcome, reader_in

if TYPE_CHECKING:
    from ..._kernels.core.table import Entries
    from ..._kernels.runs.run import RunWriter
    from ..._kernels.scan.cuts import Cuts
    from ..._kernels.scan.filters import Sieve
    from ..._kernels.scan.scanners import Scanner
    from ...inputs.sources import Source

STRIPE = 16 << 20
FIRST_BUCKETS, MOST_BUCKETS = 32 << 20, 1 << 30
FILTER_CACHE = 64 << 20  # for keys that have yet to be judged


class CountOptions(Options, total=False):
    """The keywords that both counting jobs take."""

    lower: bool
    stopwords: Iterable[str] | None
    prefix: str | None
    suffix: str | None
    contains: str | None
    matching: str | re.Pattern[str] | None
    min_count: int


class Filters(NamedTuple):
    lower: bool
    stopwords: frozenset[str]
    literals: dict[str, str]  # the prefix, the suffix and what a key contains, by these names
    matching: re.Pattern[str] | None

    @property
    def drop_keys(self) -> bool:
        return bool(self.literals or self.matching)

    def composed(self) -> Filters:
        """For keys that are in NFC."""
        from unicodedata import normalize

        return self._replace(
            stopwords=frozenset(normalize("NFC", word) for word in self.stopwords),
            literals={name: normalize("NFC", text) for name, text in self.literals.items()},
        )

    def test(self, *others: Callable[[str], Any] | None) -> Callable[[str], Any] | None:
        """One function for `matching` and any other tests of a key."""
        return all_of(self.matching.search if self.matching else None, *others)


def all_of(*maybe_tests: Callable[[str], Any] | None) -> Callable[[str], Any] | None:
    tests = [test for test in maybe_tests if test]
    if len(tests) > 1:
        return lambda key: all(test(key) for test in tests)
    return tests[0] if tests else None


def not_among(words: frozenset[str]) -> Callable[[str], bool] | None:
    return (lambda word: word not in words) if words else None


def sieve_of(**steps: Any) -> Sieve | None:
    if not any(steps.values()):
        return None
    from ..._kernels.scan.filters import Sieve

    return Sieve(**steps)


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


class Keys(Protocol):
    """How text becomes keys. It travels to the workers, which make the kernels."""

    @property
    def cost(self) -> float:
        """Next to that of plain counting."""

    @property
    def cuts(self) -> Cuts: ...

    def kernels(self, filters: Filters) -> tuple[Scanner, Sieve | None]: ...

    def counters(self, scanner: Any) -> dict[str, int]: ...


class TallyJob(Job):
    """A job whose runs hold counts."""

    kind = COUNTS
    min_count = 1

    @abstractmethod
    def runs(self, engine: Engine) -> list[Piece]: ...

    def segments(self, engine: Engine) -> list[Segment]:
        return self._shuffled(engine, self.runs(engine))

    def pieces(self, engine: Engine) -> list[Piece]:
        pieces = self.runs(engine)
        self.counters["map_output_records"] += sum(run.total for run in pieces)
        if self.min_count <= 1 and (chain := as_chain(engine, pieces)):
            pieces, n_groups = chain, sum(piece.n_records for piece in chain)
        else:
            pieces, n_groups = merge(engine, self._shuffled(engine, pieces))
        self.counters["reduce_input_groups"] = (
            self.counters.get("reduce_input_groups", 0) + n_groups
        )
        self.counters["reduce_output_records"] = sum(piece.n_records for piece in pieces)
        return pieces

    def _shuffled(self, engine: Engine, runs: list[Piece]) -> list[Segment]:
        return [segment._replace(min_count=self.min_count) for segment in shuffle(engine, runs)]

    def policy(self, engine: Engine, cost: float) -> Policy:
        """Each task pays for a table and a sort, so there are as few as can keep all busy."""
        least, is_quick = int(engine.least_task / cost), cost < 10
        return Policy(least, engine.most_task, 1 if is_quick else 4, STRIPE, False, feeds=is_quick)


class CountingJob(TallyJob):
    def __init__(
        self,
        source: Source,
        keys: Keys,
        *,
        lower: bool = False,
        stopwords: Iterable[str] | None = None,
        prefix: str | None = None,
        suffix: str | None = None,
        contains: str | None = None,
        matching: str | re.Pattern[str] | None = None,
        min_count: int = 1,
        **options: Any,
    ) -> None:
        if isinstance(stopwords, (str, bytes)):
            raise OptionError(f"`stopwords` must be a list of words, not {brief(stopwords, 40)}")
        fold = str.lower if lower else str
        literals = {"prefix": prefix, "suffix": suffix, "contains": contains}
        self.keys = keys
        self.filters = Filters(
            bool(lower),
            frozenset(
                fold(checked_text("stopwords", word))
                for word in ([] if stopwords is None else stopwords)
            ),
            {name: fold(checked_text(name, text)) for name, text in literals.items() if text},
            None if matching is None else compiled("matching", matching),
        )
        self.min_count = whole_number("min_count", min_count, least=0)
        self.buckets: list[Piece] = []
        super().__init__(source, **options)

    def runs(self, engine: Engine) -> list[Piece]:
        cost = self.keys.cost * (
            1 if self.form.column is None and self.form.decoding.is_utf8 else 3
        )
        planner = self.planner(engine, self.policy(engine, cost), self.keys.cuts)
        task = Counting(
            self.keys,
            self.filters,
            self.form,
            SLOW_READ_SIZE if self.has_user_code else None,
            os.urandom(SECRETS_SIZE),
            drops_rare_keys=self.min_count > 1 or self.top > 0,
        )
        runs = self.map(engine, task.run, planner.packs(self.sources), cost)
        if self.buckets:
            from .recounting import recount

            for outcome in recount(engine, self.buckets, self.min_count, self.top):
                runs += self.take(outcome)
        return runs

    def take(self, outcome: Outcome) -> list[Piece]:
        self.buckets += outcome.buckets
        return super().take(outcome)


class Counting(NamedTuple):
    """The map task."""

    keys: Keys
    filters: Filters
    form: Form
    step: int | None
    secrets: bytes
    drops_rare_keys: bool  # then all keys go to buckets, where that can be done before any sort

    def run(self, workspace: Workspace, pack: Pack) -> Outcome:
        scanner, sieve = self.keys.kernels(self.filters)
        budget = workspace.budget
        if sieve:  # it makes a second copy of the keys
            budget = min(budget // 2, FILTER_CACHE if self.filters.drop_keys else budget)
        runs: list[Piece] = []
        dealt: list[Piece] = []

        def sort(entries: Entries) -> None:
            runs.append(workspace.write_run(partial(write_counts, entries)))

        def deal(fill: Callable[[RunWriter], None]) -> None:
            dealt.append(workspace.write_run(fill))

        if self.drops_rare_keys:
            buckets = Buckets(self.secrets, FIRST_BUCKETS, min(budget // 3, MOST_BUCKETS), deal)
            counter = Counter(scanner, sieve, budget * 2 // 3, buckets.take, buckets.take)
        else:  # they are used only once the table has become small
            buckets = Buckets(self.secrets, MOST_BUCKETS, min(budget * 2 // 3, MOST_BUCKETS), deal)
            counter = Counter(scanner, sieve, budget, sort, buckets.take)
        reader = reader_in(workspace, self.form, self.keys.cuts, self.step)
        reader.read(pack, partial(self._feed, counter))
        counter.flush()
        buckets.flush()
        counters = {"map_input_records": counter.n_lines, **self.keys.counters(scanner)}
        return Outcome(runs, counters, dealt)

    def _feed(self, counter: Counter, _: Split, block: Block) -> int:
        before, data = counter.n_lines, block.data
        try:
            while not counter.feed(data):
                data = self.form.decoding.checked(data[counter.position :])
        except LineFault as fault:
            if isinstance(fault, RecordFailed):
                rest = bytes(data[counter.position :])
                fault.line = rest.splitlines().index(fault.record.encode())
            fault.line = (fault.line or 0) + counter.n_lines - before
            raise
        return counter.n_lines - before
