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
from ...engine.runs import KeyRange, StoredRun
from ...engine.shuffle import as_chain, merge, shuffle
from ...engine.workspace import Workspace
from ...errors import LineFault, OptionError, RecordFailed, brief, whole_number
from ...inputs.blocks import Block
from ...inputs.plan import SplitPolicy
from ...inputs.reader import InputFormat, MapInput, Split
from ...results.formats.text import COUNTS
from ..base import SLOW_READ_SIZE, Job, Options, Outcome, reader_in
from .filters import Filters, checked_text, compiled

if TYPE_CHECKING:
    from ..._kernels.core.table import Entries
    from ..._kernels.runs.run import RunWriter
    from ..._kernels.scan.cuts import Cuts
    from ..._kernels.scan.filters import KeyFilter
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


class Keys(Protocol):
    """How text becomes keys. It travels to the workers, which make the kernels."""

    @property
    def cost(self) -> float:
        """Next to that of plain counting."""

    @property
    def cuts(self) -> Cuts: ...

    def kernels(self, filters: Filters) -> tuple[Scanner, KeyFilter | None]: ...

    def counters(self, scanner: Any) -> dict[str, int]: ...


class TallyJob(Job):
    """A job whose runs hold counts."""

    record_type = COUNTS
    min_count = 1

    @abstractmethod
    def runs(self, engine: Engine) -> list[StoredRun]: ...

    def key_ranges(self, engine: Engine) -> list[KeyRange]:
        return self._shuffled(engine, self.runs(engine))

    def pieces(self, engine: Engine) -> list[StoredRun]:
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

    def _shuffled(self, engine: Engine, runs: list[StoredRun]) -> list[KeyRange]:
        return [key_range._replace(min_count=self.min_count) for key_range in shuffle(engine, runs)]

    def policy(self, engine: Engine, cost: float) -> SplitPolicy:
        """Each task pays for a table and a sort, so there are as few as can keep all busy."""
        least, is_quick = int(engine.min_task_bytes / cost), cost < 10
        return SplitPolicy(
            least, engine.max_task_bytes, 1 if is_quick else 4, STRIPE, False, feeds=is_quick
        )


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
        self.buckets: list[StoredRun] = []
        super().__init__(source, **options)

    def runs(self, engine: Engine) -> list[StoredRun]:
        cost = self.keys.cost * (
            1 if self.input_format.column is None and self.input_format.decoding.is_utf8 else 3
        )
        planner = self.planner(engine, self.policy(engine, cost), self.keys.cuts)
        task = Counting(
            self.keys,
            self.filters,
            self.input_format,
            SLOW_READ_SIZE if self.has_user_code else None,
            os.urandom(SECRETS_SIZE),
            drops_rare_keys=self.min_count > 1 or self.top > 0,
        )
        runs = self.map(engine, task.run, planner.map_inputs(self.sources), cost)
        if self.buckets:
            from .recounting import recount

            for outcome in recount(engine, self.buckets, self.min_count, self.top):
                runs += self.take(outcome)
        return runs

    def take(self, outcome: Outcome) -> list[StoredRun]:
        self.buckets += outcome.buckets
        return super().take(outcome)


class Counting(NamedTuple):
    """The map task."""

    keys: Keys
    filters: Filters
    input_format: InputFormat
    step: int | None
    secrets: bytes
    drops_rare_keys: bool  # then all keys go to buckets, where that can be done before any sort

    def run(self, workspace: Workspace, splits: MapInput) -> Outcome:
        scanner, key_filter = self.keys.kernels(self.filters)
        budget = workspace.budget
        if key_filter:  # it makes a second copy of the keys
            budget = min(budget // 2, FILTER_CACHE if self.filters.drop_keys else budget)
        runs: list[StoredRun] = []
        dealt: list[StoredRun] = []

        def sort(entries: Entries) -> None:
            runs.append(workspace.write_run(partial(write_counts, entries)))

        def deal(fill: Callable[[RunWriter], None]) -> None:
            dealt.append(workspace.write_run(fill))

        if self.drops_rare_keys:
            buckets = Buckets(self.secrets, FIRST_BUCKETS, min(budget // 3, MOST_BUCKETS), deal)
            counter = Counter(scanner, key_filter, budget * 2 // 3, buckets.take, buckets.take)
        else:  # they are used only once the table has become small
            buckets = Buckets(self.secrets, MOST_BUCKETS, min(budget * 2 // 3, MOST_BUCKETS), deal)
            counter = Counter(scanner, key_filter, budget, sort, buckets.take)
        reader = reader_in(workspace, self.input_format, self.keys.cuts, self.step)
        reader.read(splits, partial(self._feed, counter))
        counter.flush()
        buckets.flush()
        counters = {"map_input_records": counter.n_lines, **self.keys.counters(scanner)}
        return Outcome(runs, counters, dealt)

    def _feed(self, counter: Counter, _: Split, block: Block) -> int:
        before, data = counter.n_lines, block.data
        try:
            while not counter.feed(data):
                data = self.input_format.decoding.checked(data[counter.position :])
        except LineFault as fault:
            if isinstance(fault, RecordFailed):
                rest = bytes(data[counter.position :])
                fault.line = rest.splitlines().index(fault.record.encode())
            fault.line = (fault.line or 0) + counter.n_lines - before
            raise
        return counter.n_lines - before
