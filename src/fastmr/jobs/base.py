"""What all jobs share: their sources, and the map phase."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypedDict, TypeVar

from ..engine import Engine, Resources, open_engine
from ..engine.runs import Piece, Segment
from ..engine.scratch import new_path
from ..engine.workspace import Workspace
from ..errors import OptionError
from ..inputs.decoding import Decoding
from ..inputs.plan import Planner, Policy
from ..inputs.reader import Form, Pack, Reader
from ..inputs.sources import Source, Sources
from ..inputs.spool import Spool
from ..results.formats.text import Kind
from ..results.stored import Origin

if TYPE_CHECKING:
    from .._kernels.scan.cuts import Cuts

P = TypeVar("P", bound=Pack)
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

    pieces: list[Piece]
    counters: dict[str, int]
    buckets: Sequence[Piece] = ()  # of keys that a counting job has yet to add up


class Job(ABC):
    """Made with all of its options checked and its input found, and then run once."""

    kind: Kind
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
        self.form = Form(Decoding(encoding, errors), column)
        self.resources = Resources(**resources)
        self.sources = Sources(source, self.form)
        self.counters = {"map_input_records": 0, "map_output_records": 0}
        self.n_bytes_read = 0

    def engine(self) -> Engine:
        return open_engine(self.resources, user_code=self.has_user_code)

    @abstractmethod
    def pieces(self, engine: Engine) -> list[Piece]:
        """Run the job."""

    def segments(self, engine: Engine) -> list[Segment]:
        """Run the job, but for any last merge, which whatever reads the segments will do."""
        return [piece.segment() for piece in self.pieces(engine)]

    def finish(self) -> tuple[list[Piece], dict[str, int], Origin]:
        """Run the job, for a result to be made of it."""
        with self.engine() as engine:
            pieces = self.pieces(engine)
            origin = Origin(self.resources, self.sources.files, engine.keep(pieces))
        return pieces, self.counters, origin

    def planner(self, engine: Engine, policy: Policy, cuts: Cuts) -> Planner:
        spool = Spool(
            new_path=(lambda: new_path(engine.scratch.folder())) if engine.shares_files else None,
            most_inline=min(engine.budget // 16, 2 << 20),
            n_threads=engine.n_workers if engine.budget >= BZIP2_THREADS_FROM else 1,
            attend=engine.attend,
        )
        reader = Reader(self.form, cuts, engine.progress.advance, False, READ_SIZE)
        return Planner(policy, engine.n_workers, self.resources.chunk_size, reader, spool)

    def map(
        self,
        engine: Engine,
        task: Callable[[Workspace, P], Outcome],
        packs: Iterable[P],
        cost: float = 1,
    ) -> list[Piece]:
        started: deque[P] = deque()

        def starting() -> Iterator[P]:
            for pack in packs:
                started.append(pack)
                yield pack

        engine.progress.expect(self.sources.n_bytes)
        pieces = []
        for outcome in engine.run(task, starting(), cost):
            pieces += self.take(outcome)
            started.popleft().release()
        self.n_bytes_read = engine.progress.n_done
        engine.progress.enter("reducing")
        return pieces

    def take(self, outcome: Outcome) -> list[Piece]:
        for name, n in outcome.counters.items():
            self.counters[name] = self.counters.get(name, 0) + n
        return outcome.pieces


def reader_in(workspace: Workspace, form: Form, cuts: Cuts, step: int | None = None) -> Reader:
    """It reads `step` bytes at a time. Without one, it maps files where that is safe."""
    return Reader(form, cuts, workspace.advance, workspace.may_map and not step, step or READ_SIZE)
