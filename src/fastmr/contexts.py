"""Readies a worker for user code, and tells that code about the record that it was given."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from operator import index
from threading import Lock
from typing import Any

from .errors import Error, JobError, OptionError, brief
lazy from .module_globals import ModuleGlobals

BUILT_IN_COUNTERS = (
    "map_input_records", "map_output_records", "reduce_input_groups", "reduce_output_records",
)  # fmt: skip


class Context:
    """Holds a job's `params`, a task's counters, and the place of its current record.

    `path`, `offset` and `source_index` describe a mapper's record; elsewhere they are None.
    """

    def __init__(self, params: dict[str, Any]) -> None:
        self.params = params
        self.counters: dict[str, int] = {}
        self.leave_input()

    def leave_input(self) -> None:
        """Note that no record is being mapped."""
        self.path: str | None = None
        self.source_index: int | None = None
        self.find_offset: Callable[[], int | None] = lambda: None

    @property
    def offset(self) -> int | None:
        """Where the line starts in its file, in bytes after decompression."""
        return self.find_offset()

    def count(self, name: str, n: int = 1) -> None:
        """Add to a counter of the job's, which its result has in `counters`."""
        if not isinstance(name, str) or name in BUILT_IN_COUNTERS:
            raise ValueError(f"a counter's name is a str that fastmr does not use, not {name!r}")
        self.counters[name] = self.counters.get(name, 0) + index(n)


CURRENT: ContextVar[Context] = ContextVar("fastmr.context")


class Setup:
    """Readies each worker once for a job's user code, and gives each task a Context.

    Put it in the same Shipment as the job's functions, so that they share their globals, and run
    them inside `running()`. When it is pickled, it takes the caller's ModuleGlobals along.
    """

    def __init__(
        self,
        function: Callable[[], object] | None,
        params: Mapping[str, Any] | None = None,
        module_globals: ModuleGlobals | None = None,
    ) -> None:
        if function is not None and not callable(function):
            raise OptionError(f"`setup` must be a function, not {brief(function)}")
        if params is not None and not isinstance(params, Mapping):
            raise OptionError(f"`params` must be a dict, not {brief(params)}")
        self._function, self._params = function, dict(params or {})
        self._module_globals = module_globals
        self._is_ready = False
        self._lock = Lock()  # a cluster's worker can run several tasks at once, and all must wait

    def __reduce__(self) -> tuple[Any, ...]:
        return Setup, (self._function, self._params, self._module_globals or ModuleGlobals())

    @contextmanager
    def running(self) -> Iterator[Context]:
        """Run `setup` if this worker has not, and make `context()` work until the block ends."""
        token = CURRENT.set(context := Context(self._params))
        try:
            with self._lock:
                if not self._is_ready:
                    self._ready_worker()
                    context.counters.clear()  # they would depend on the number of workers
            yield context
        finally:
            CURRENT.reset(token)

    def _ready_worker(self) -> None:
        if self._module_globals:
            self._module_globals.install()
        try:
            if self._function:
                self._function()
        except (Exception, SystemExit) as error:
            raise JobError.caused_by(error, "setup failed") from error
        self._is_ready = True


def context() -> Context:
    """Return what a job's own functions can know and do.

    That is the job's `params`; the record's `path`, `offset` and `source_index`; and
    `count(name, n=1)`.

    >>> def mapper(line):
    ...     fastmr.context().count("lines seen")
    ...     yield line, fastmr.context().offset
    >>> list(fastmr.map_reduce(fastmr.texts(["ab", "c"]), mapper))
    [('ab', 0), ('c', 3)]
    """
    try:
        return CURRENT.get()
    except LookupError:
        raise Error("fastmr.context() works only inside a job's own functions") from None
