"""The exceptions that users see, and the inner ones that become them once their place is known."""

from collections.abc import Iterable
from typing import Any, NamedTuple
lazy import traceback

REDUCER_SIGNATURE = (
    "a reducer is called as reducer(key, values), where values is an iterator, and yields "
    "(key, value) pairs"
)
MAX_TOTAL = 2**63 - 1  # of the counts in a result
DEBUGGER_ADVICE = "a debugger cannot run in a worker: use `workers=0`"


class Error(Exception):
    """The base of fastmr's own exceptions.

    >>> try:
    ...     fastmr.word_count("book.txt", ngrams=0)
    ... except fastmr.Error as error:
    ...     print(error)
    `ngrams` must be a whole number from 1 up, not 0
    """


class OptionError(Error, ValueError):
    """An option that is wrong, alone or with another. Messages put its name in backticks."""


class SourceError(Error, TypeError):
    """Something that was given as a source, and is none."""


class InputError(Error, ValueError):
    """An input that cannot be read as it was asked to be."""


class OutputError(Error, ValueError):
    """A result that cannot be written as it was asked to be."""


class StorageError(Error, OSError):
    """A disk or a server failed."""


class MissingExtraError(Error, ImportError):
    """A feature needs a package that is not installed."""


class WorkerError(Error):
    """Workers keep dying, or a cluster cannot do the job."""


class JobError(Error):
    """User code failed. The message says where, and `__cause__` is what it raised.

    >>> try:
    ...     fastmr.map_reduce(fastmr.texts(["x"]), lambda line: [(int(line), 1)])
    ... except fastmr.JobError as error:
    ...     type(error.__cause__)
    <class 'ValueError'>
    """

    @classmethod
    def caused_by(cls, cause: BaseException | None, what_happened: str) -> JobError:
        """Make an error whose message ends with the user's own part of the traceback."""
        assert cause is not None
        report = traceback.TracebackException.from_exception(cause)
        report.stack[:] = [frame for frame in report.stack if not _is_ours(frame.filename)]
        error = cls(f"{what_happened}\n{''.join(report.format()).rstrip()}")
        error.__cause__ = cause
        return error


class LineFault(Exception):
    """Something is wrong in the text being read. `line` counts from 0; each layer adds its own."""

    def __init__(self, cause: str, line: int | None = None) -> None:
        self.cause, self.line = cause, line

    def placed(self, place: str) -> Error:
        return InputError(f"{place}: {self.cause}")


class RecordFailed(LineFault):
    """User code raised `__cause__` on a record."""

    def __init__(self, stage: str, record: Any) -> None:
        super().__init__(f"the {stage} failed", 0)
        self.record = record

    def placed(self, place: str) -> Error:
        return JobError.caused_by(self.__cause__, f"{self.cause} on {place}: {brief(self.record)}")


class RowFault(NamedTuple):
    """What a parser found wrong with one row. It goes on, since the row may never be asked for."""

    cause: str
    may_skip: bool = True  # under `max_bad_records`
    n_lines_down: int = 0  # from the first line of the row


def holds_objects(column: str, keys: Iterable[str]) -> str:
    """Say that a column has objects where text was wanted."""
    names = list(keys)
    example = f". Name one of them, as in {brief(f'{column}.{names[-1]}', 80)}" if names else ""
    return f"the column {column!r} holds an object, with the keys {brief(names, 600)}{example}"


def holds_list(column: str) -> str:
    return f"the column {column!r} holds a list, but `where`, `weight` and `by` need one value"


def too_heavy() -> InputError:
    return InputError(f"the amounts that `weight` adds come to more than {MAX_TOTAL:,}")


class KeyFailed(Exception):
    """User code raised `__cause__` on a key."""

    def __init__(self, stage: str, key: Any) -> None:
        self.stage, self.key = stage, key

    def placed(self) -> Error:
        what_happened = f"the {self.stage} failed on the key {brief(self.key)}"
        if isinstance(self.__cause__, TypeError) and "iterator of values" in str(self.__cause__):
            what_happened += f": {REDUCER_SIGNATURE}"
        return JobError.caused_by(self.__cause__, what_happened)


class LineBreak(Exception):
    """A key or a value cannot be a part of one line."""


# These can surface inside a call to user code, as it emits, and are not that call's fault.
OWN_FAILURES = (StorageError, KeyFailed, MemoryError)


def brief(thing: Any, limit: int = 200) -> str:
    text = repr(thing)
    return text if len(text) <= limit else f"{text[:limit]}..."


def whole_number(option: str, value: Any, least: int = 1) -> int:
    """Check an option's value, and return it as an int."""
    if isinstance(value, bool) or not hasattr(value, "__index__") or not least <= value < 2**63:
        raise OptionError(f"`{option}` must be a whole number from {least} up, not {brief(value)}")
    return int(value)


def _is_ours(filename: str) -> bool:
    """Say whether a frame is fastmr's. A kernel's has the path that it was compiled from."""
    is_kernel = "fastmr/_kernels/" in filename.replace("\\", "/") and filename.endswith(
        (".pyx", ".pxd")
    )
    return is_kernel or filename.startswith(__file__.removesuffix("errors.py"))
