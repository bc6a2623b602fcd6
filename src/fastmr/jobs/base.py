"""What all jobs share: their sources, and the map phase."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypedDict, TypeVar

from ..engine import Engine, Resources, open_engine
from ..engine.runs import KeyRange, StoredRun
from ..engine.scratch import new_path
from ..engine.workspace import Workspace
from ..errors import OptionError
from ..inputs.decoding import Decoding
from ..inputs.plan import Planner, SplitPolicy
from ..inputs.reader import InputFormat, MapInput, Reader
from ..inputs.sources import Source, Sources
from ..inputs.spool import Spool
from ..results.formats.text import RecordType
from ..results.stored import Origin

if TYPE_CHECKING:
    from .._kernels.scan.cuts import Cuts

P = TypeVar("P", bound=MapInput)
READ_SIZE = 1 << 18  # small enough to stay in the cache between reading and scanning
SLOW_READ_SIZE = 1 << 14  # for user code, so that progress keeps moving
BZIP2_THREADS_FROM = 128 << 20  # of budget; the threads keep many blocks in memory


class Options(TypedDict, total=False):
    """The keywords that every job takes."""

    encoding: str
    errors: str
    column: str | None
    workers: int | None
    memory: int | str | None
    chunk_size: int | str | None
    temp_dir: str | os.PathLike[str] | None
    cluster: Any
    progress: bool | None


class Outcome(NamedTuple):
    """Of one task."""

    pieces: list[StoredRun]
    counters: dict[str, int]
    buckets: Sequence[StoredRun] = ()  # of keys that a counting job has yet to add up


class Job(ABC):
    """Made with all of its options checked and its input found, and then run once."""

    record_type: RecordType
    has_user_code = False
    top = 0  # unless it is 0, the result may leave out all but this many of the commonest keys

    def __init__(
        self,
        source: Source,
        *,
        encoding: str = "utf-8",
        errors: str = "strict",
        column: str | None = None,
        **resources: Any,
    ) -> None:
        if unknown := resources.keys() - Options.__annotations__.keys():
            raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
        if not isinstance(column, (str, type(None))):
            raise OptionError(f"`column` must be a column's name, not {column!r}")
        self.input_format = InputFormat(Decoding(encoding, errors), column)
        self.resources = Resources(**resources)
        self.sources = Sources(source, self.input_format)
        self.counters = {"map_input_records": 0, "map_output_records": 0}
        self.n_bytes_read = 0

    def engine(self) -> Engine:
        return open_engine(self.resources, user_code=self.has_user_code)

    @abstractmethod
    def pieces(self, engine: Engine) -> list[StoredRun]:
        """Run the job."""

    def key_ranges(self, engine: Engine) -> list[KeyRange]:
        """Run the job, but for any last merge, which whatever reads the key ranges will do."""
        return [piece.key_range() for piece in self.pieces(engine)]

    def finish(self) -> tuple[list[StoredRun], dict[str, int], Origin]:
        """Run the job, for a result to be made of it."""
        with self.engine() as engine:
            pieces = self.pieces(engine)
            origin = Origin(self.resources, self.sources.files, engine.keep(pieces))
        return pieces, self.counters, origin

    def planner(self, engine: Engine, policy: SplitPolicy, cuts: Cuts) -> Planner:
        spool = Spool(
            new_path=(lambda: new_path(engine.scratch.folder())) if engine.shares_files else None,
            max_inline_bytes=min(engine.budget // 16, 2 << 20),
            n_threads=engine.n_workers if engine.budget >= BZIP2_THREADS_FROM else 1,
            attend=engine.attend,
        )
        reader = Reader(self.input_format, cuts, engine.progress.advance, False, READ_SIZE)
        return Planner(policy, engine.n_workers, self.resources.chunk_size, reader, spool)

    def map(
        self,
        engine: Engine,
        task: Callable[[Workspace, P], Outcome],
        map_inputs: Iterable[P],
        cost: float = 1,
    ) -> list[StoredRun]:
        started: deque[P] = deque()

        def starting() -> Iterator[P]:
            for splits in map_inputs:
                started.append(splits)
                yield splits

        engine.progress.expect(self.sources.n_bytes)
        pieces = []
        for outcome in engine.run(task, starting(), cost):
            pieces += self.take(outcome)
            started.popleft().release()
        self.n_bytes_read = engine.progress.n_done
        engine.progress.enter("reducing")
        return pieces

    def take(self, outcome: Outcome) -> list[StoredRun]:
        for name, n in outcome.counters.items():
            self.counters[name] = self.counters.get(name, 0) + n
        return outcome.pieces


def reader_in(
    workspace: Workspace, input_format: InputFormat, cuts: Cuts, step: int | None = None
) -> Reader:
    """It reads `step` bytes at a time. Without one, it maps files where that is safe."""
    return Reader(
        input_format, cuts, workspace.advance, workspace.may_map and not step, step or READ_SIZE
    )
