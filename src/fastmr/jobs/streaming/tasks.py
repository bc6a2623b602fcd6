"""The map and reduce tasks of a Streaming job."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from typing import Literal, NamedTuple

from ..._kernels.hadoop.keyfields import KeyFields
from ..._kernels.hadoop.streaming import Protocol, Shuffle
from ..._kernels.scan.cuts import count_line_ends
from ..._kernels.scan.scanners import LINE_CUTS
from ...engine.base import Tagged
from ...engine.runs import KeyRange, StoredRun
from ...engine.workspace import Workspace
from ...errors import JobError, LineFault
from ...inputs.blocks import Text, blocks_of
from ...inputs.options import InputFormat
from ...inputs.reader import Split
from ...results.formats.parts import Partition, prefix_of, write_part
from ..base import READ_SIZE, Outcome, reader_in
from ..shipped_files import unpacked
from .aggregate import aggregate
from .programs import Program, TaskEnvironment
from .properties import LineFormat, Properties, environment
lazy from ..._kernels.aliases import Data

MAX_COMBINED_AT_ONCE = 1 << 20  # after a larger block, the combiner waits for it to be freed

# The one split that a mapper reads, with the task's number and the properties that describe it.
type MapSplit = Tagged[Split, tuple[int, dict[str, str]]]


class Tasks(NamedTuple):
    """Holds all that a worker needs to run any task of one job."""

    mapper: list[str]
    combiner: list[str] | None
    reducer: list[str] | Literal["aggregate"] | None  # None copies its input
    properties: Properties
    variables: dict[str, str]
    files: dict[str, bytes]
    working_folder: str | None  # None for the one with the files
    output: str
    is_lazy: bool
    input_format: InputFormat
    stderr_reaches_user: bool
    job_id: str

    def map(self, workspace: Workspace, tagged: MapSplit) -> Outcome:
        split, (number, own) = tagged.work, tagged.tag
        counters: dict[str, int] = {}
        reader = reader_in(workspace, self.input_format, LINE_CUTS, step=READ_SIZE)
        n_lines = 0

        def lines() -> Iterator[Data]:
            nonlocal n_lines
            for block in reader.blocks(split):
                n_lines += count_line_ends(block.data)
                yield from _with_newlines(block.data)

        runs: list[StoredRun] = []
        with self._environment(
            workspace, counters, phase="m", number=number, own=own, place=str(split)
        ) as task:
            printed = _run("mapper", self.mapper, task, lines())
            if self.properties.n_reducers:
                protocol = self._protocol(self.properties.from_mapper)
                runs = self._shuffle(workspace, task, protocol, printed)
            else:
                protocol = Protocol(**self.properties.from_mapper._asdict())
                self._write(number, map(protocol.rewrite, printed))
        counted = {"map_input_records": n_lines, "map_output_records": protocol.n_lines}
        return Outcome(runs, counters | counted)

    def reduce(self, workspace: Workspace, partition: Partition) -> Outcome:
        counters: dict[str, int] = {}
        n_lines = 0

        def counted(blocks: Iterable[Data]) -> Iterator[Data]:
            nonlocal n_lines
            for block in blocks:
                workspace.advance(0)
                n_lines += count_line_ends(block)
                yield block

        def reported(blocks: Iterable[Data]) -> Iterator[Data]:
            for block in filter(None, blocks):
                workspace.advance(len(block))
                yield block

        blocks = reported(partition.blocks(counters))
        with self._environment(
            workspace, counters, phase="r", number=partition.number, own={}, place=str(partition)
        ) as task:
            output: Iterable[Data] = blocks
            if self.reducer == "aggregate":
                output = aggregate(
                    blocks, separator=self.properties.to_reducer, joiner=self.properties.to_file
                )
            elif self.reducer:
                first = bytes(next(blocks, b""))
                printed = _run("reducer", self.reducer, task, chain([first], blocks))
                protocol = Protocol(**self.properties.from_reducer._asdict())
                # Hadoop discards what a reducer prints if it had no input.
                output = (protocol.rewrite(block) for block in printed if first)
            self._write(partition.number, counted(output))
        return Outcome([], counters | {"reduce_output_records": n_lines})

    def _protocol(self, lines: LineFormat) -> Protocol:
        """Make the protocol for the mapper's lines, which go into the shuffle."""
        if self.reducer or self.combiner:
            lines = lines._replace(joiner=self.properties.to_reducer)
        return Protocol(**lines._asdict())

    def _shuffle(
        self,
        workspace: Workspace,
        task: TaskEnvironment,
        protocol: Protocol,
        printed: Iterable[Data],
    ) -> list[StoredRun]:
        properties = self.properties
        runs: list[StoredRun] = []
        budget = workspace.budget // (2 if self.combiner else 1)

        def new_shuffle(protocol: Protocol, take: Callable[[StoredRun], object]) -> Shuffle:
            partitioner, separator = properties.partitioner, properties.key_separator
            return Shuffle(
                budget,
                lambda fill: take(workspace.write_run(fill)),
                protocol=protocol,
                n_parts=properties.n_reducers,
                partitioner=None if partitioner is None else KeyFields(partitioner, separator),
                comparator=KeyFields(properties.comparator, separator),
            )

        def combine(run: StoredRun) -> None:
            assert self.combiner
            lines = properties.from_reducer
            joiner = lines.joiner if self.reducer is None else properties.to_reducer
            combined = new_shuffle(Protocol(**lines._replace(joiner=joiner)._asdict()), runs.append)
            for number in range(properties.n_reducers):
                key_range = KeyRange(
                    [run.holder], run.size, prefix_of(number), prefix_of(number + 1)
                )
                blocks = Partition(number, [key_range]).blocks({})
                if first := bytes(next(blocks)):
                    for block in _run("combiner", self.combiner, task, chain([first], blocks)):
                        combined.feed(block, partition=number)
            combined.flush()
            run.holder.discard()

        uncombined: list[StoredRun] = []
        shuffle = new_shuffle(protocol, uncombined.append if self.combiner else runs.append)
        for block in printed:
            shuffle.feed(block)
            while uncombined and len(block) <= MAX_COMBINED_AT_ONCE:
                combine(uncombined.pop(0))
            del block
        shuffle.flush()
        for run in uncombined:
            combine(run)
        return runs

    def _write(self, number: int, blocks: Iterable[Data]) -> None:
        rest = filter(None, blocks)
        if (first := next(rest, b"")) or not self.is_lazy:
            write_part(f"{self.output}/part-{number:05}", chain([first], rest))

    @contextmanager
    def _environment(
        self, workspace: Workspace, counters: dict[str, int], *, phase: Literal["m", "r"],
        number: int, own: dict[str, str], place: str,
    ) -> Iterator[TaskEnvironment]:  # fmt: skip
        """Unpack the shipped files for one task, and add its `own` properties to the job's."""
        task_id = f"{self.job_id}_{phase}_{number:06}"
        properties = self.properties.all | own
        properties |= {
            "mapreduce.job.id": f"job_{self.job_id}",
            "mapreduce.job.reduces": str(self.properties.n_reducers),
            "mapreduce.task.attempt.id": f"attempt_{task_id}_0",
            "mapreduce.task.id": f"task_{task_id}",
            "mapreduce.task.ismap": "true" if phase == "m" else "false",
            "mapreduce.task.output.dir": f"file:{self.output}"
            if self.output[0] == "/"
            else self.output,
            "mapreduce.task.partition": str(number),
        }
        is_reachable = self.working_folder and os.path.isdir(self.working_folder)
        with unpacked(self.files, workspace) as folder:
            yield TaskEnvironment(
                working_folder=self.working_folder if is_reachable else folder,
                shipped_folder=folder,
                variables=environment(properties) | self.variables,
                place=place,
                counters=counters,
                exit_is_failure=self.properties.exit_is_failure,
                stderr_reaches_user=self.stderr_reaches_user,
            )


def _with_newlines(block: Data) -> Iterator[bytes]:
    """Yield a block with LF for each line end, a part at a time, so as not to copy a long line."""
    view, follows_cr = memoryview(block), False
    for start in range(0, len(view), READ_SIZE):
        data = bytes(view[start : start + READ_SIZE])
        if follows_cr:
            data = data.removeprefix(b"\n")
        follows_cr = data.endswith(b"\r")
        yield data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data


def _run(
    role: str, words: list[str], task: TaskEnvironment, blocks: Iterable[Data]
) -> Iterator[Data]:
    """Run a program, and yield what it prints as blocks of whole lines."""
    program = Program(role, words, task)
    try:
        for block in blocks_of(Text(program.filter(blocks)), LINE_CUTS):
            yield block.data
    except LineFault as fault:
        raise JobError(f"{program.name}, on {task.place}: {fault.cause}") from None
