"""The map and reduce tasks of a Streaming job."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

from ..._kernels.hadoop.keyfields import KeyFields
from ..._kernels.hadoop.streaming import Protocol, Shuffle
from ..._kernels.scan.cuts import count_line_ends
from ..._kernels.scan.scanners import LINE_CUTS
from ...engine.runs import KeyRange, StoredRun
from ...engine.scratch import new_path
from ...engine.workspace import Workspace
from ...errors import JobError, LineFault
from ...inputs.blocks import Text, blocks_of
from ...inputs.reader import InputFormat, MapInput
from ...results.formats.parts import Partition, prefix_of, write_part
from ...storage import LOCAL
from ...storage.local import discard, naming_folder
from ..base import READ_SIZE, Outcome, reader_in
from .aggregate import aggregate
from .programs import Program, Setting
from .properties import LineFormat, Properties, environment

if TYPE_CHECKING:
    from ..._kernels.core.memory import Data


class MapSplit(MapInput):
    """One split, and so one mapper process."""

    number: int
    properties: dict[str, str]


class Tasks(NamedTuple):
    mapper: list[str]
    combiner: list[str] | None
    reducer: list[str] | None  # None copies, and an empty list is `aggregate`
    properties: Properties
    variables: dict[str, str]
    files: dict[str, bytes]
    working_folder: str | None  # None for the one with the files
    output: str
    is_lazy: bool
    input_format: InputFormat
    stderr_reaches_user: bool
    job_id: str

    def map(self, workspace: Workspace, split: MapSplit) -> Outcome:
        counters: dict[str, int] = {}
        reader = reader_in(workspace, self.input_format, LINE_CUTS, READ_SIZE)
        n_lines = 0

        def lines() -> Iterator[bytes]:
            nonlocal n_lines
            for block in reader.blocks(split[0]):
                data = bytes(block.data)
                if b"\r" in data:
                    data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
                n_lines += count_line_ends(data)
                yield data

        runs: list[StoredRun] = []
        with self._setting(
            workspace, "m", split.number, split.properties, str(split), counters
        ) as setting:
            printed = _run("mapper", self.mapper, setting, lines())
            if self.properties.n_reducers:
                protocol = self._protocol(self.properties.from_mapper)
                runs = self._shuffle(workspace, setting, protocol, printed)
            else:
                protocol = Protocol(*self.properties.from_mapper)
                self._write(split.number, map(protocol.rewrite, printed))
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

        blocks = filter(None, partition.blocks(counters))
        with self._setting(
            workspace, "r", partition.number, {}, str(partition), counters
        ) as setting:
            output: Iterable[Data] = blocks
            if self.reducer:
                first = bytes(next(blocks, b""))
                printed = _run("reducer", self.reducer, setting, chain([first], blocks))
                protocol = Protocol(*self.properties.from_reducer)
                # Hadoop discards what a reducer prints if it had no input.
                output = (protocol.rewrite(block) for block in printed if first)
            elif self.reducer is not None:
                output = aggregate(blocks, self.properties.to_reducer, self.properties.to_file)
            self._write(partition.number, counted(output))
        return Outcome([], counters | {"reduce_output_records": n_lines})

    def _protocol(self, lines: LineFormat) -> Protocol:
        """For lines that go into the shuffle."""
        has_reader = self.reducer is not None or self.combiner
        return Protocol(*lines._replace(joiner=self.properties.to_reducer) if has_reader else lines)

    def _shuffle(
        self, workspace: Workspace, setting: Setting, protocol: Protocol, printed: Iterable[Data]
    ) -> list[StoredRun]:
        properties = self.properties
        runs: list[StoredRun] = []
        budget = workspace.budget // (2 if self.combiner else 1)

        def new_shuffle(protocol: Protocol, take: Callable[[StoredRun], object]) -> Shuffle:
            partitioner = properties.partitioner
            return Shuffle(
                budget,
                lambda fill: take(workspace.write_run(fill)),
                protocol,
                properties.n_reducers,
                None if partitioner is None else KeyFields(partitioner, properties.key_separator),
                KeyFields(properties.comparator, properties.key_separator),
            )

        def combine(run: StoredRun) -> None:
            assert self.combiner
            lines = properties.from_reducer
            joiner = lines.joiner if self.reducer is None else properties.to_reducer
            combined = new_shuffle(Protocol(*lines._replace(joiner=joiner)), runs.append)
            for number in range(properties.n_reducers):
                key_range = KeyRange([run.held], run.size, prefix_of(number), prefix_of(number + 1))
                blocks = Partition(number, [key_range]).blocks({})
                if first := bytes(next(blocks)):
                    for block in _run("combiner", self.combiner, setting, chain([first], blocks)):
                        combined.feed(block, number)
            combined.flush()
            if isinstance(run.held, str):
                discard(run.held)

        shuffle = new_shuffle(protocol, combine if self.combiner else runs.append)
        for block in printed:
            shuffle.feed(block)
        shuffle.flush()
        return runs

    def _write(self, number: int, blocks: Iterable[Data]) -> None:
        rest = filter(None, blocks)
        if (first := bytes(next(rest, b""))) or not self.is_lazy:
            write_part(f"{self.output}/part-{number:05}", chain([first], rest))

    @contextmanager
    def _setting(
        self, workspace: Workspace, phase: str, number: int, own: dict[str, str], place: str,
        counters: dict[str, int],
    ) -> Iterator[Setting]:  # fmt: skip
        task_id = f"{self.job_id}_{phase}_{number:06}"
        folder = new_path(workspace.folder())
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
        with naming_folder(workspace.folder()):
            os.mkdir(folder)
            for name, contents in self.files.items():
                os.makedirs(os.path.dirname(path := os.path.join(folder, name)), exist_ok=True)
                with open(path, "xb") as file:
                    file.write(contents)
                os.chmod(path, 0o700)
        is_reachable = self.working_folder and os.path.isdir(self.working_folder)
        try:
            yield Setting(
                self.working_folder if is_reachable else folder,
                folder,
                environment(properties) | self.variables,
                place,
                counters,
                self.properties.exit_is_failure,
                self.stderr_reaches_user,
            )
        finally:
            LOCAL.remove_folder(folder)


def _run(role: str, words: list[str], setting: Setting, blocks: Iterable[Data]) -> Iterator[Data]:
    """The whole lines that a program prints."""
    program = Program(role, words, setting)
    try:
        for block in blocks_of(Text(program.filter(blocks)), LINE_CUTS):
            yield block.data
    except LineFault as fault:
        raise JobError(f"{program.name}, on {setting.place}: {fault.cause}") from None
