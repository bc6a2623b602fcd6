"""What all jobs share: their sources, and the map phase."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, TypedDict

from ..engine import Engine, Resources, open_engine
from ..engine.base import Batch
from ..engine.runs import StoredRun
from ..engine.workspace import Workspace
from ..errors import OptionError
from ..inputs.decoding import Decoding
from ..inputs.plan import Planner, SplitPolicy, Stage
from ..inputs.reader import InputFormat, Reader, Split
from ..inputs.sources import Source, Sources
from ..inputs.spool import Spool
from ..results.output import Output
from ..results.stored import Contents

if TYPE_CHECKING:
    from .._kernels.scan.cuts import Cuts
    from ..storage import File

READ_SIZE = 1 << 18  # small enough to stay in the cache between reading and scanning
SLOW_READ_SIZE = 1 << 14  # for user code, so that progress keeps moving
MAX_SPOOLED_BYTES = 4 << 20  # of one split of a stream
MAX_SPOOLED_WORK = 256 << 20  # the same in plain bytes, so that slow work is shared evenly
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
    """What one task has made."""

    runs: list[StoredRun]
    counters: dict[str, int]


MapTask: TypeAlias = Callable[[Workspace, Iterable[Split]], Outcome]
Finished: TypeAlias = Iterator[tuple[Iterable[Split], Outcome]]  # each task's input and outcome


class Job:
    """Made with all of its options checked and its input found, and then run once."""

    has_user_code = False  # Python, which gets fresh interpreters
    needs_offsets = False  # of records in their files, which take work in another encoding
    runs_programs = False  # which only a worker can take along when it dies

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
        self.input_format = InputFormat(Decoding(encoding, errors), column, self.needs_offsets)
        self.resources = Resources(**resources)
        self.sources = Sources(source, self.input_format)
        self.counters = {"map_input_records": 0, "map_output_records": 0}
        self.n_bytes_read = self.n_tasks_done = 0

    @property
    def splits(self) -> list[Split]:
        """The files and streams that it reads."""
        return self.sources.splits

    @property
    def inputs(self) -> list[File]:
        """The files that its output may not replace."""
        return self.sources.files

    def open_engine(self) -> Engine:
        needs_workers = self.runs_programs or self.resources.asks_for_workers
        return open_engine(
            self.resources, needs_workers=needs_workers, has_user_code=self.has_user_code
        )

    def planner(self, engine: Engine, policy: SplitPolicy) -> Planner:
        return Planner(
            self.input_format,
            policy,
            n_workers=engine.n_workers,
            chunk_size=self.resources.chunk_size,
            may_spool_files=engine.shares_files,
        )

    def spool(self, engine: Engine, cuts: Cuts) -> Spool:
        reader = Reader(
            self.input_format,
            cuts,
            advance=engine.progress.advance,
            step=READ_SIZE,
            n_threads=engine.n_workers if engine.budget >= BZIP2_THREADS_FROM else 1,
        )
        new_path = engine.scratch.new_path if engine.shares_files else None
        return Spool(reader, new_path, max_inline_bytes=min(engine.budget // 16, 2 << 20))

    def map(
        self, engine: Engine, task: MapTask, policy: SplitPolicy, cuts: Cuts, cost: float
    ) -> list[StoredRun]:
        """Run the map phase over all the sources, and return its runs."""
        planner, spool = self.planner(engine, policy), self.spool(engine, cuts)
        max_bytes = planner.chunk_size or min(MAX_SPOOLED_BYTES, int(MAX_SPOOLED_WORK / cost))
        min_bytes = planner.chunk_size or policy.min_task_bytes

        def run(stage: Stage) -> Finished:
            if stage.tasks:
                yield from engine.run_each(task, map(Batch, stage.tasks), cost)
            if stage.streams:
                splits = chain.from_iterable(
                    spool.splits(stream, min_bytes=min_bytes, max_bytes=max_bytes)
                    for stream in stage.streams
                )
                share_out = engine.run_in_batches if policy.is_ordered else engine.fold
                yield from share_out(task, splits, cost)

        stages = planner.stages(self.splits)
        return self.await_maps(engine, chain.from_iterable(map(run, stages)))

    def await_maps(self, engine: Engine, finished: Finished) -> list[StoredRun]:
        """Take in the map tasks as they finish, and return their runs."""
        engine.progress.begin("reading", self.sources.n_bytes)
        runs = []
        for splits, outcome in finished:
            runs += self.take(outcome)
            for split in splits:
                split.release()
        self.n_bytes_read = engine.progress.n_done
        engine.progress.begin("reducing", sum(run.size for run in runs))
        return runs

    def take(self, outcome: Outcome) -> list[StoredRun]:
        """Add a task's counters to the job's, and return its runs."""
        self.n_tasks_done += 1
        for name, n in outcome.counters.items():
            self.counters[name] = self.counters.get(name, 0) + n
        return outcome.runs


class ResultJob(Job, ABC):
    """A job that makes a result. The command writes its output, and the API stores it."""

    @abstractmethod
    def run(self, engine: Engine) -> Output: ...

    def finish(self) -> Contents:
        """Run the job, and store its output for a result to be made of it."""
        with self.open_engine() as engine:
            output = self.run(engine)
            runs = output.store()
            return Contents(
                runs,
                output.record_type,
                self.counters,
                self.resources,
                inputs=self.inputs,
                keeper=engine.keep(runs),
            )


def reader_in(
    workspace: Workspace, input_format: InputFormat, cuts: Cuts, *, step: int | None = None
) -> Reader:
    """Return a task's reader. It reads `step` bytes at a time, or else maps files where it may."""
    may_map = workspace.may_map and not step
    return Reader(input_format, cuts, workspace.advance, step=step or READ_SIZE, may_map=may_map)
