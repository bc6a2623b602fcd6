"""Hadoop's job properties and class names, as far as they bear on a result."""

import os
import re
from typing import NamedTuple

from ...errors import OptionError

type KeySpec = tuple[int, int, int, int, bool, bool]  # as in keyfields.pxd
WHOLE_KEY = (1, 1, 0, 0)
MAX_JAVA_LONG = 2**63 - 1

OLD_NAMES = {
    "map.input.file": "mapreduce.map.input.file",
    "map.input.length": "mapreduce.map.input.length",
    "map.input.start": "mapreduce.map.input.start",
    "map.output.key.field.separator": "mapreduce.map.output.key.field.separator",
    "mapred.job.id": "mapreduce.job.id",
    "mapred.job.name": "mapreduce.job.name",
    "mapred.min.split.size": "mapreduce.input.fileinputformat.split.minsize",
    "mapred.output.compress": "mapreduce.output.fileoutputformat.compress",
    "mapred.output.key.comparator.class": "mapreduce.job.output.key.comparator.class",
    "mapred.partitioner.class": "mapreduce.job.partitioner.class",
    "mapred.reduce.tasks": "mapreduce.job.reduces",
    "mapred.task.id": "mapreduce.task.attempt.id",
    "mapred.task.is.map": "mapreduce.task.ismap",
    "mapred.task.partition": "mapreduce.task.partition",
    "mapred.text.key.comparator.options": "mapreduce.partition.keycomparator.options",
    "mapred.text.key.partitioner.options": "mapreduce.partition.keypartitioner.options",
    "mapred.textoutputformat.separator": "mapreduce.output.textoutputformat.separator",
    "mapred.tip.id": "mapreduce.task.id",
    "mapred.work.output.dir": "mapreduce.task.output.dir",
}
# Of the properties that nothing here reads, these would change the result. The rest only tune.
CHANGES_RESULT = (
    r"stream\.(?!stderr|jobLog|addenv|tmpdir).*|.*\.class|textinputformat\..*|.*line\.maxlength"
    r"|.*linerecordreader.*|.*linespermap|.*output\.basename|mapred\.output\.value\.groupfn.*"
    r"|.*pathFilter.*|.*nonrecursive.*|.*\.skip\.(map\.|reduce\.)?max.*|.*\.failures\.(max)?percent"
)


class LineFormat(NamedTuple):
    """Says how a program's lines are split, and what joins key and value for the next stage."""

    separator: bytes
    n_key_fields: int
    joiner: bytes


class Properties:
    """Reads and checks the -D options of a job."""

    def __init__(self, given: list[tuple[str, str]]) -> None:
        self.all = {OLD_NAMES.get(name, name): value for name, value in given}  # the last wins
        self._unread = set(self.all)
        self.n_reducers = self._number("mapreduce.job.reduces", default=1)
        self.min_split_size = self._number(
            "mapreduce.input.fileinputformat.split.minsize", default=0, max_value=MAX_JAVA_LONG
        )
        self.exit_is_failure = not self._is_false("stream.non.zero.exit.is.failure", default="true")
        self.key_separator = self._separator("mapreduce.map.output.key.field.separator")
        self.partitioner, self.comparator = self._partitioner(), self._comparator()

        self.to_reducer = self._separator("stream.reduce.input.field.separator")
        self.to_file = self._separator("mapreduce.output.textoutputformat.separator")
        self.from_mapper, self.from_reducer = (
            LineFormat(
                self._separator(f"stream.{stage}.output.field.separator"),
                self._number(f"stream.num.{stage}.output.key.fields", default=1, min_value=1),
                self.to_file,
            )
            for stage in ("map", "reduce")
        )
        self._get("stream.map.input.field.separator", "")  # a mapper is given no key
        if not self._is_false("mapreduce.output.fileoutputformat.compress", default="false"):
            raise unsupported("the property mapreduce.output.fileoutputformat.compress")
        for name in sorted(self._unread):
            if re.fullmatch(CHANGES_RESULT, name):
                raise unsupported(f"the property {name}")

    def _get(self, name: str, default: str) -> str:
        self._unread.discard(name)
        return self.all.get(name, default)

    def _separator(self, name: str) -> bytes:
        separator = self._get(name, "\t")
        if not separator or "\n" in separator or "\r" in separator:
            raise OptionError(f"{name} must be some text within a line, not {separator!r}")
        return os.fsencode(separator)

    def _is_false(self, name: str, *, default: str) -> bool:
        return self._get(name, default).strip().lower() == "false"

    def _number(
        self, name: str, *, default: int, min_value: int = 0, max_value: int = 100_000
    ) -> int:
        text = self._get(name, str(default)).strip()
        if not (text.isdecimal() and min_value <= int(text) <= max_value):
            raise OptionError(
                f"{name} must be a number from {min_value} to {max_value}, not {text!r}"
            )
        return int(text)

    def _partitioner(self) -> list[KeySpec] | None:
        """Return the fields to hash, or None for the whole key."""
        name = self._get("mapreduce.job.partitioner.class", "HashPartitioner")
        options = self._get("mapreduce.partition.keypartitioner.options", "")
        n_fields = self._number("num.key.fields.for.partition", default=0)
        if is_class(name, "HashPartitioner"):
            return None
        if not is_class(name, "KeyFieldBasedPartitioner"):
            raise unsupported(f"the partitioner {name}")
        return key_specs(f"-k1,{n_fields}" if n_fields else options)

    def _comparator(self) -> list[KeySpec]:
        name = self._get("mapreduce.job.output.key.comparator.class", "")
        if name and not is_class(name, "KeyFieldBasedComparator"):
            raise unsupported(f"the comparator {name}")
        return key_specs(self._get("mapreduce.partition.keycomparator.options", "")) if name else []


def environment(properties: dict[str, str]) -> dict[str, str]:
    """Make a variable of each property, under its old name too."""
    old = {name: properties[new] for name, new in OLD_NAMES.items() if new in properties}
    return {re.sub("[^0-9A-Za-z]", "_", name): value for name, value in (old | properties).items()}


def key_specs(options: str) -> list[KeySpec]:
    """Parse options like those of `sort`. A lone -n or -r applies to each -k with no letters."""
    position = r"([1-9][0-9]{0,5})(?:\.([0-9]{1,6}))?([nr]*)"
    keys, shared = [], ""
    for option in re.sub(r"-k\s+", "-k", options).split():
        if re.fullmatch("-[nr]+", option):
            shared += option
        elif key := re.fullmatch(f"-k{position}(?:,{position})?", option):
            first, first_char, letters, last, last_char, more_letters = key.groups("")
            span = int(first), int(first_char or 0) or 1, int(last or 0), int(last_char or 0)
            keys.append((span, letters + more_letters))
        else:
            raise unsupported(f"the key option {option}")
    keys = keys or [(WHOLE_KEY, "")] * bool(shared)
    return [(*span, "n" in (own or shared), "r" in (own or shared)) for span, own in keys]


def is_class(name: str, simple_name: str) -> bool:
    return bool(re.fullmatch(rf"(org\.apache\.hadoop\.[a-z.]+)?{simple_name}", name))


def unsupported(what: str) -> OptionError:
    return OptionError(f"{what} is not supported, and leaving it out would change the result")
