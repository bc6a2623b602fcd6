"""A stage is the mapper, the combiner or the reducer of one of mrjob's steps. Workers run them."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from ...contexts import context
from ...storage import is_url
from .program import Program
from .protocols import Pair, Protocols


class Stage(NamedTuple):
    program: Program
    step_number: int  # from 0, as in mrjob
    role: str
    has_hooks: bool  # an `_init` or a `_final`
    takes_files: bool  # it is a `mapper_raw`
    sorts: bool  # its values
    is_last: bool


class Task:
    """Runs a stage in one task: makes the user's job object, and calls its `_init` and `_final`."""

    def __init__(self, stage: Stage) -> None:
        self.stage = stage
        self.step: Any = None  # the MRStep, once it has begun

    def begin(self, jobconf: dict[str, Any]) -> Iterator[Pair]:
        program, number, role, *_ = self.stage
        job = program.job_for_task(number, role, jobconf)
        self.step = job.steps()[number]
        self.function = self.step[role]
        self.protocols = Protocols(*job.pick_protocols(number, role), is_last=self.stage.is_last)
        return self._call_hook("init")

    def finish(self) -> Iterator[Pair]:
        if self.step is None:
            yield from self.begin({})
        yield from self._call_hook("final")

    def _call_hook(self, name: str) -> Iterator[Pair]:
        hook = self.step[f"{self.stage.role}_{name}"]
        return self.protocols.write(hook and hook())


class Mapper(Task):
    """Begins again with each file, since a job may ask for its file's name in `mapper_init`."""

    def __init__(self, stage: Stage) -> None:
        super().__init__(stage)
        self.context = context()
        self.path: str | None = None

    def __call__(self, record: Any) -> Iterator[Pair]:
        if self.context.path != self.path:
            return self._enter_file(record)
        return self.protocols.write(self.function(*self.read(record)))

    def _enter_file(self, record: Any) -> Iterator[Pair]:
        if self.step is not None:
            yield from self.finish()
        self.path = self.context.path
        yield from self.begin(_input_jobconf(self.path or "", self.context.offset or 0))
        is_first = self.stage.step_number == 0
        self.read: Any = self.protocols.read_input if is_first else self.protocols.read_pair
        yield from self(record)


class RawMapper(Task):
    """Calls `mapper_raw` on each file, with a job object of its own."""

    def __call__(self, file: Any) -> Iterator[Pair]:
        if self.step is not None:
            yield from self.finish()
        yield from self.begin(_input_jobconf(file.name, 0))
        with self.stage.program.on_this_disk(file) as path:
            uri = file.name if is_url(file.path) else path
            yield from self.protocols.write(self.step["mapper_raw"](path, uri))


class Reducer(Task):
    """Serves for a combiner too, which thus runs once for each key, as if there were one mapper."""

    def __call__(self, key: str, rests: Iterator[str]) -> Iterator[Pair]:
        if self.step is None:
            return self._first(key, rests)
        return self.protocols.write(self.function(*self.protocols.read_group(key, rests)))

    def _first(self, key: str, rests: Iterator[str]) -> Iterator[Pair]:
        yield from self.begin({})
        yield from self(key, rests)


def _input_jobconf(name: str, start: int) -> dict[str, Any]:
    uri = name if is_url(name) else f"file://{name}"
    return {"mapreduce.map.input.file": uri, "mapreduce.map.input.start": start}
