"""Turns the options of a Streaming job into its tasks."""

import os
import re
import shutil
import time
from collections.abc import Iterator
from typing import Any

from ..._kernels.scan.scanners import LINE_CUTS
from ...engine import Engine
from ...engine.base import Tagged
from ...inputs.plan import Planner, SplitPolicy
from ...inputs.reader import Split
from ...inputs.splits import FileRange, WholeFile
from ...inputs.spool import Spool
from ...results.formats.parts import output_folder, partitions
from ...storage import is_url
from ...storage.base import not_found
from ..base import Job
from ..shipped_files import plain_path, read_shipped
from .programs import split_command
from .properties import Properties, is_class, unsupported
from .tasks import MapSplit, Tasks

SPLIT_SIZE = 32 << 20
SPLIT_SLOP = 1.1  # Hadoop lets a file's last split be this much larger
JAVA_CLASS = r"([a-z]\w*\.){2,}[A-Z]\w*"


class StreamJob(Job):
    runs_programs = True

    def __init__(
        self,
        inputs: list[str],
        output: str,
        *,
        mapper: str,
        combiner: str | None,
        reducer: str | None,
        files: list[str],
        variables: dict[str, str],
        properties: list[tuple[str, str]],
        lazy_output: bool,
        **resources: Any,
    ) -> None:
        if reducer == "NONE":
            properties, reducer = [*properties, ("mapreduce.job.reduces", "0")], None
        checked = Properties(properties)
        self.output = plain_path(output)
        self.files = dict(pair for name in files for pair in read_shipped(name))
        working_folder = None if self.files else os.getcwd()
        mapper_words = self._command("mapper", mapper)
        if mapper_words is None:
            raise unsupported(f"the mapper {mapper}")
        combiner_words = self._command("combiner", combiner)
        reducer_words = None if reducer == "aggregate" else self._command("reducer", reducer)
        super().__init__([path for name in inputs for path in _expand(name)], **resources)
        self.tasks = Tasks(
            mapper=mapper_words,
            combiner=combiner_words,
            reducer="aggregate" if reducer == "aggregate" else reducer_words,
            properties=checked,
            variables=variables,
            files=self.files,
            working_folder=working_folder,
            output=self.output,
            is_lazy=lazy_output,
            input_format=self.input_format,
            stderr_reaches_user=self.resources.cluster is None,
            job_id=f"{time.strftime('%Y%m%d%H%M%S')}_0001",
        )

    def run(self, engine: Engine) -> None:
        """Run the programs, which leave their result in the output folder."""
        with output_folder(engine, self.output) as folder:
            tasks = self.tasks._replace(output=folder)
            finished = engine.run_each(tasks.map, self._map_splits(engine))
            runs = self.await_maps(engine, (([split.work], done) for split, done in finished))
            if n_reducers := tasks.properties.n_reducers:
                for outcome in engine.run(tasks.reduce, partitions(engine, runs, n_reducers)):
                    self.take(outcome)

    def _map_splits(self, engine: Engine) -> Iterator[MapSplit]:
        size = max(self.resources.chunk_size or SPLIT_SIZE, self.tasks.properties.min_split_size)
        policy = SplitPolicy(
            min_task_bytes=size,
            max_task_bytes=size,
            max_split_bytes=size,
            tasks_per_worker=1,
            is_ordered=True,
        )
        planner, spool = self.planner(engine, policy), self.spool(engine, LINE_CUTS)
        splits = (part for split in self.splits for part in _cut(split, planner, spool, size))
        for number, split in enumerate(splits):
            yield Tagged(split, (number, _input_properties(split)))

    def _command(self, role: str, command: str | None) -> list[str] | None:
        """Split a command, and seek its program in the shipped files, this folder and PATH."""
        if command is None or is_class(command, "IdentityReducer"):
            return None
        program, *arguments = split_command(command)
        if self.files:  # then the working folder is another
            arguments = [self._from_anywhere(argument) for argument in arguments]
        if os.path.normpath(program) in self.files:
            return [os.path.normpath(program), *arguments]
        if os.path.isfile(program):
            if os.access(program, os.X_OK):
                return [os.path.abspath(program), *arguments]
            self.files.update(read_shipped(program))  # as a copy, it can be made executable
            return [os.path.basename(program), *arguments]
        if re.fullmatch(JAVA_CLASS, program):
            raise unsupported(f"the Java class {program}")
        if not shutil.which(program):
            raise not_found(program, f"the {role} is not in this folder, nor on PATH")
        return [program, *arguments]

    def _from_anywhere(self, word: str) -> str:
        is_local = os.path.isfile(word) and os.path.normpath(word) not in self.files
        return os.path.abspath(word) if is_local else word


def _input_properties(split: Split) -> dict[str, str]:
    """Describe a split to its mapper, as Hadoop would the split that has the same lines."""
    name, start, length = split.name, 0, split.size
    if isinstance(split, (FileRange, WholeFile)):
        name = name if is_url(split.file.path) else f"file:{os.path.abspath(name)}"
        length = split.file.size
    if isinstance(split, FileRange):
        start = max(split.start - 1, 0)
        length = split.end - (split.end < split.file.size) - start
    return {
        "mapreduce.map.input.file": name,
        "mapreduce.map.input.start": str(start),
        "mapreduce.map.input.length": str(length),
    }


def _cut(split: Split, planner: Planner, spool: Spool, size: int) -> Iterator[Split]:
    """Cut a split where Hadoop would."""
    if split.size < 0:
        yield from spool.splits(split, min_bytes=size, max_bytes=size)
    elif planner.is_splittable(split):
        # A split of Hadoop's has the lines that start after its first byte, up to its end.
        starts = [start + 1 for start in range(size, split.size, size)]
        if starts and split.size - (starts[-1] - 1 - size) <= SPLIT_SLOP * size:
            starts.pop()
        yield from planner.ranges(split, [0, *starts])
    else:
        yield split


def _expand(name: str) -> list[str]:
    """List the paths that Hadoop's `a,b` and `{a,b}` stand for."""
    name = plain_path(name)
    if os.path.exists(name) or name.startswith(("http://", "https://")):
        return [name]
    if len(members := re.split(r",(?![^{]*})", name)) > 1:
        return [path for member in members for path in _expand(member)]
    if braces := re.search(r"{([^{}]*)}", name):
        before, after = name[: braces.start()], name[braces.end() :]
        return [
            path for choice in braces[1].split(",") for path in _expand(before + choice + after)
        ]
    return [name]
