"""What all jobs share: their sources, and the map phase."""

import os
import re
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, Literal, NamedTuple, TypedDict

from .._kernels.scan.scanners import LINE_CUTS
from ..engine import Engine, Resources, open_engine
from ..engine.base import Batch
from ..engine.runs import StoredRun
from ..engine.workspace import Workspace
from ..inputs.findings import Findings
from ..inputs.options import Consumer, InputFormat, RecordStart
from ..inputs.plan import Planner, SplitPolicy, Stage
from ..inputs.reader import Reader, Split
from ..inputs.sources import Source, Sources
from ..inputs.spool import Spool
from ..results.output import Output
lazy from .._kernels.scan.cuts import Cuts
lazy from ..filters import compiled
lazy from ..patterns.shortcuts import required_text
lazy from ..results.stored import Contents
lazy from ..storage import File

READ_SIZE = 1 << 18  # small enough to stay in the cache between reading and scanning
LARGE_READ_SIZE = 1 << 20  # where each step costs many calls, or a turn at a pipe
SLOW_READ_SIZE = 1 << 14  # for user code, so that progress keeps moving
MAX_SPOOLED_BYTES = 4 << 20  # of one split of a stream
MAX_SPOOLED_WORK = 256 << 20  # the same in plain bytes, so that slow work is shared evenly
BZIP2_THREADS_FROM = 128 << 20  # of budget; the threads keep many blocks in memory


class InputOptions(TypedDict, total=False):
    """The keywords that say what the records are."""

    encoding: str
    errors: str
    records: Literal["line", "paragraph", "file", "row"] | None
    record_start: str | re.Pattern[str] | None
    column: str | Sequence[str] | None
    format: Literal["jsonl", "csv", "tsv", "parquet"] | None
    max_bad_records: int
    limit: int | None


class Options(InputOptions, total=False):
    """The keywords that every job takes."""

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
    findings: Findings | None = None


type MapTask = Callable[[Workspace, Iterable[Split]], Outcome]
type Finished = Iterator[tuple[Iterable[Split], Outcome]]  # each task's input and outcome


class Job:
    """Made with all of its options checked and its input found, and then run once."""

    has_user_code = False  # Python, which gets fresh interpreters
    consumer: Consumer = "tokens"  # of its records
    runs_programs = False  # which only a worker can take along when it dies

    def __init__(self, source: Source, **options: Any) -> None:
        if unknown := options.keys() - Options.__annotations__.keys():
            raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
        reading = {
            name: options.pop(name) for name in InputOptions.__annotations__ & options.keys()
        }
        if reading.get("record_start") is not None:
            reading["record_start"] = _record_start(reading["record_start"])
        input_format = InputFormat.of(self.consumer, **reading)
        self.resources = Resources(**options)
        self.sources = Sources(source, input_format)
        self.input_format = input_format._replace(has_one_file=len(self.sources.splits) == 1)
        self.findings = Findings()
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
            has_slow_records=self.has_user_code and engine.n_workers > 1,
        )

    def spool(self, engine: Engine, cuts: Cuts) -> Spool:
        reader = Reader(
            self.input_format,
            cuts,
            advance=engine.progress.advance,
            step=READ_SIZE,
            n_threads=engine.n_workers if engine.budget >= BZIP2_THREADS_FROM else 1,
            folder=engine.scratch.folder,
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
        if min(min_bytes, max_bytes) >= MAX_SPOOLED_BYTES and self.input_format.limit is None:
            spool = spool._replace(reader=spool.reader._replace(step=LARGE_READ_SIZE))

        def run(stage: Stage) -> Finished:
            if stage.tasks:
                yield from engine.run_each(task, map(Batch, stage.tasks), cost)
            if stage.streams:
                parts = chain.from_iterable(
                    spool.splits(stream, min_bytes=min_bytes, max_bytes=max_bytes)
                    for stream in stage.streams
                )
                tasks, splits = planner.tasks_of_short(parts)
                if tasks:
                    yield from engine.run_each(task, map(Batch, tasks), cost)
                    return
                share_out = engine.run_in_batches if policy.is_ordered else engine.fold
                yield from share_out(task, splits, cost)

        stages = planner.stages(self.splits)
        return self.await_maps(engine, chain.from_iterable(map(run, stages)))

    def await_maps(self, engine: Engine, finished: Finished) -> list[StoredRun]:
        """Take in the map tasks as they finish, and return their runs."""
        engine.begin_phase("reading", self.sources.n_bytes)
        runs, reader = [], self.spool(engine, LINE_CUTS).reader
        for splits, outcome in finished:
            if outcome.findings:
                self.findings.add(outcome.findings)
                self.findings.check(reader)
            runs += self.take(outcome)
            for split in splits:
                split.release()
        self.n_bytes_read = engine.progress.n_done
        engine.progress.finish()
        if self.input_format.max_bad_records:
            self.counters["bad_records"] = self.counters.get("bad_records", 0) + self.findings.n_bad
        for message in list(self.findings.warnings(reader)):
            self.warn(engine, message)
        engine.begin_phase("reducing", sum(run.size for run in runs))
        return runs

    def warn(self, engine: Engine, message: str) -> None:
        engine.progress.close()  # or the bar would run into the message
        warnings.warn(message, stacklevel=1)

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
    return Reader(
        input_format,
        cuts,
        workspace.advance,
        step=step or READ_SIZE,
        may_map=may_map,
        folder=workspace.folder,
    )


def _record_start(pattern: str | re.Pattern[str]) -> RecordStart:
    regex = compiled("record_start", pattern)
    return RecordStart(regex, needle=required_text(regex))
