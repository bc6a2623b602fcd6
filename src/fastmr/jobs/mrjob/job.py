"""Makes steps of an mrjob job's stages, and runs them."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from ...contexts import Context
from ...engine import Engine
from ...engine.base import Batch
from ...engine.workspace import Workspace
from ...errors import OptionError, OutputError
from ...inputs.iterables import items
from ...inputs.sources import Source
from ...inputs.splits import WholeFile
from ...results.formats.text import RecordType
from ...results.output import Output
from ..base import Job
from ..python.job import ChainJob
from ..python.step import Step, unchanged
from .stages import Mapper, RawMapper, Reducer, Stage
lazy from ..._kernels.aliases import Data
lazy from ..._kernels.runs.run import Run


class MrJob(ChainJob):
    """Its result has a key for each line that mrjob would print."""

    def __init__(self, source: Source, stages: list[Stage], **options: Any) -> None:
        if options.get("records") == "row":
            raise OptionError("`records` row cannot go with an mrjob job, which reads lines")
        files = Job(source, **options).sources if stages[0].takes_files else None
        if files is not None:
            if not all(isinstance(split, WholeFile) for split in files.splits):
                raise OptionError("mapper_raw needs files, so it cannot read a stream")
            source = items(files.files)
        super().__init__(source, list(_steps(stages)), **options)
        if files is not None:
            self.sources.files += files.files
        elif "errors" not in options and not self.input_format.reads_tables:
            self.input_format.decoding.pass_bad_bytes()  # they are a matter for the job's protocol

    def run(self, engine: Engine) -> Output:
        return Output.of_runs(engine, super().run(engine).store(), _Lines(is_counts=False))


class _Step(Step):
    """Runs a mapper, and then a combiner or a reducer. Either may be absent."""

    def __init__(self, mapping: Stage | None, reducing: Stage | None) -> None:
        mapper_class = RawMapper if mapping and mapping.takes_files else Mapper
        super().__init__(
            partial(mapper_class, mapping) if mapping else unchanged,
            partial(Reducer, reducing) if reducing else None,
            sort_values=bool(reducing and reducing.sorts),
        )
        self.has_one_reducer = bool(reducing and reducing.has_hooks)
        self.program = next(filter(None, [mapping, reducing])).program

    @contextmanager
    def running(self, workspace: Workspace, work: Batch[Any]) -> Iterator[Context]:
        with (
            self.program.in_task(workspace, work.number),
            super().running(workspace, work) as context,
        ):
            yield context


def _steps(stages: list[Stage]) -> Iterator[Step]:
    """Pair each mapper with the stage after it, if that needs a shuffle."""
    rest = stages[::-1]
    while rest:
        mapping = rest.pop() if rest[-1].role == "mapper" else None
        yield _Step(mapping, rest.pop() if rest and rest[-1].role != "mapper" else None)


class _Lines(RecordType):
    """Pairs whose keys are lines, which may hold bytes that are refused in other jobs' TSV."""

    def lines(self, run: Run, style: str = "tsv") -> Data:
        try:
            return super().lines(run, style)
        except OutputError:
            if style != "tsv":
                raise
        text = "".join(f"{line}\n" for line, _ in self.items(run))
        return text.encode("utf-8", "surrogateescape")
