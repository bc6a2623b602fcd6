"""The result of counting by group."""

from collections.abc import Iterator, Mapping
from functools import cached_property, partial
from itertools import islice
from typing import Any

from .._kernels.runs import export, grouped
from .._kernels.runs.run import RunWriter
from ..engine import costs, open_engine
from ..engine.runs import Holder, StoredRun
from ..engine.workspace import Workspace
from .counts import PICKLE_VERSION, Counts, pickled, unpickled
from .formats.text import COUNTS, GROUPS
from .output import Output
from .stored import PREVIEW, Contents, Stored, in_memory
lazy from .._kernels.runs.run import Run
lazy from .display import html_table
lazy from .ranking import group_totals

MAX_RUNS_IN_CALLER = 2  # a small group can lie across the edge between two


class Groups(Stored, Mapping[str, Counts]):
    """A read-only mapping from each group's text, in UTF-8 byte order, to its `Counts`.

    It makes a `Counts` only when one is asked for. A group that has no keys is absent.

    >>> _ = open("years.csv", "w").write("group,key,count\\n2019,a,1\\n2019,b,2\\n2020,a,3\\n")
    >>> years = fastmr.load("years.csv")
    >>> list(years), years["2019"].most_common(1)
    (['2019', '2020'], [('b', 2)])
    """

    def __init__(self, contents: Contents) -> None:
        super().__init__(contents)
        self._last_opened: tuple[Holder, Run] | None = None

    def __len__(self) -> int:
        return len(self._totals)

    def __iter__(self) -> Iterator[str]:
        return iter(self._totals)

    def __contains__(self, group: object) -> bool:
        return group in self._totals

    def __getitem__(self, group: str) -> Counts:
        if isinstance(group, str) and (counts := self._counts_between(*grouped.bounds_of(group))):
            return counts
        raise KeyError(group)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Groups):
            return export.same_counts(self._runs(), other._runs())
        if not isinstance(other, Mapping):
            return NotImplemented
        return len(self) == len(other) and all(self[group] == other.get(group) for group in self)

    def __reduce__(self) -> tuple[Any, ...]:
        return restore, (PICKLE_VERSION, pickled(self._runs()), self.counters)

    def __repr__(self) -> str:
        shown = [repr(group[:40]) for group in islice(self, 5)] + ["..."] * (len(self) > 5)
        return f"<Groups of {self._extent()}: [{', '.join(shown)}]>"

    def _repr_html_(self) -> str:
        rows = islice(self._totals.items(), PREVIEW)
        return html_table(["group", "total"], rows, self._extent())

    def _extent(self) -> str:
        return f"{len(self):,} groups, {super().__len__():,} keys, {self._totals.total():,} in all"

    @cached_property
    def _totals(self) -> Counts:
        """The sum of each group's counts, which serves as the list of groups."""
        with self._output() as output:
            return Counts(self._derived(output.engine, group_totals(output).store(), counters={}))

    def _counts_between(self, low: bytes, high: bytes) -> Counts:
        """Copy out one group's counts. Tasks do that for a large group, so that it can spill."""
        sources = [run for run in self._stored_runs if run.overlaps(low, high)]
        if len(sources) <= MAX_RUNS_IN_CALLER:
            runs = [self._copy_in_memory(source.holder, low, high) for source in sources]
            resources = self._contents.resources
            contents = Contents(runs, COUNTS, {}, resources, self._files, keeper=None)
        else:
            with open_engine(self._contents.resources) as engine:
                output = Output.of_runs(engine, sources, GROUPS)
                runs = list(output.map(partial(_copy_group, low, high), costs.MERGE))
                contents = self._derived(engine, runs, counters={})
        bounded = [
            run._replace(low=_within(low, source.low) or b"", high=_within(low, source.high))
            for run, source in zip(runs, sources, strict=True)
        ]
        return Counts(contents._replace(runs=bounded))

    def _copy_in_memory(self, holder: Holder, low: bytes, high: bytes) -> StoredRun:
        opened = self._last_opened  # groups are mostly asked for in order
        if opened is None or opened[0] is not holder:
            opened = self._last_opened = holder, holder.open()
        grouped.write_group(opened[1], low, high, out := RunWriter())
        return in_memory(out.finish())


def _copy_group(low: bytes, high: bytes, workspace: Workspace, _: int, run: Run) -> StoredRun:
    return workspace.write_run(partial(grouped.write_group, run, low, high))


def _within(prefix: bytes, bound: bytes | None) -> bytes | None:
    """Return a run's bound without a group's prefix, or None if it lies outside that group."""
    return bound[len(prefix) :] if bound and bound.startswith(prefix) else None


def counted(contents: Contents) -> Counts | Groups:
    """Return the result of a job whose record type is COUNTS or GROUPS."""
    return Groups(contents) if contents.record_type.is_grouped else Counts(contents)


def restore(
    version: int, parts: list[tuple[bytes, bytes, bytes]], counters: dict[str, int]
) -> Groups:
    """Unpickle groups. Pickles name this function, so it keeps its name and its module."""
    return Groups(Contents.in_memory(unpickled(version, parts), GROUPS, counters))
