"""The engine on Dask.

A task's runs stay in files on its worker, which last as long as its result, and only a summary
goes to the client. A task that reads a key range depends on small tasks that cut that range out of
those results. So Dask moves the runs between workers, and makes them again if it loses any.
"""

from __future__ import annotations

import io
import os
import pickle
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from threading import Event
from typing import TYPE_CHECKING, Any, NamedTuple

from .. import extras
from .._kernels.runs.run import RunWriter
from ..errors import WorkerError
from ..shipping import Failure
from ..version import VERSION
from . import costs
from .base import Engine, R, W
from .cluster_runs import Bounds, Limits, RunFile, cut_out, joined, part_of
from .resources import Resources, budget_from
from .runs import Holder, InMemory, KeyRange, StoredRun
from .workspace import MAX_INLINE_BYTES, Workspace

if TYPE_CHECKING:
    from .._kernels.core.memory import Data

CONNECT_TIMEOUT = 5  # seconds
WORKER_TIMEOUT = 60
TICK = 0.1
TASKS_AHEAD = 3  # for each thread

# Sent as text, since a worker that lacks fastmr could not unpickle a function of ours.
ASK_VERSION = (
    "__import__('importlib.util').util.find_spec('fastmr') and __import__('fastmr').__version__"
)


class _Settings(NamedTuple):
    """What all the tasks of one call of `run` have in common."""

    function: bytes  # pickled
    limits: Limits
    topic: str  # under which progress is reported
    version: str  # of the client's fastmr


class OnCluster(Holder):
    """A run that is part of a task's outcome, as the client sees it."""

    def __init__(self, outcome: Any, index: int, size: int) -> None:
        self.outcome, self.index, self.size = outcome, index, size

    def fetch(self) -> Data:
        run: Data = _beside(self.outcome, _whole_run, self.index).result()
        return run

    def __reduce__(self) -> tuple[Any, ...]:
        return InMemory, (bytes(self.fetch()),)


class Connection:
    """Holds a Dask client. One of our own is closed once no result needs it."""

    def __init__(self, cluster: Any) -> None:
        distributed = extras.need("distributed")
        if isinstance(cluster, distributed.Client):
            self.client = cluster
            return
        import weakref

        try:
            self.client = distributed.Client(cluster, timeout=CONNECT_TIMEOUT, set_as_default=False)
        except (OSError, ValueError, TypeError) as error:
            raise WorkerError(f"no Dask scheduler answers at {cluster}: {error}") from None
        weakref.finalize(self, self.client.close)


class ClusterEngine(Engine):
    shares_files = False
    min_task_bytes = costs.CLUSTER_TASK

    def __init__(self, resources: Resources, *, needs_workers: bool) -> None:
        super().__init__(resources, needs_workers=needs_workers)
        self._connection = Connection(resources.cluster)
        self._client = self._connection.client
        self._running: deque[tuple[Any, Any, Any]] = deque()
        # An adaptive cluster starts a worker only for a task, and keeps one that holds a result.
        self._demand = self._client.submit(int, pure=False)
        self._wait_for_a_worker()
        workers = self._check_workers()
        self.n_workers = sum(worker["nthreads"] for worker in workers)
        per_thread = min(
            (worker["memory_limit"] or 8 << 30) // worker["nthreads"] for worker in workers
        )
        self.budget = budget_from(
            resources.memory or per_thread // 2 * self.n_workers, self.n_workers
        )
        self.max_task_bytes = min(per_thread // 4, 512 << 20)
        self.max_range_bytes = min(self.budget // 8, 64 << 20)

    def _wait_for_a_worker(self) -> None:
        """Wait for as long as a worker is on order, as in a batch queue, or else for a while."""
        while True:
            with suppress(extras.need("distributed").TimeoutError):
                self._client.wait_for_workers(1, timeout=WORKER_TIMEOUT)
                return
            if not getattr(self._client.cluster, "requested", None):
                raise WorkerError(f"the cluster has had no workers for {WORKER_TIMEOUT} s")

    def _check_workers(self) -> list[dict[str, Any]]:
        for address, version in self._client.run(eval, ASK_VERSION, {}, on_error="ignore").items():
            if version != VERSION:
                has = f"fastmr {version}" if version else "no fastmr"
                raise WorkerError(f"the worker at {address} has {has}, and needs fastmr {VERSION}")
        return list(self._client.sync(self._client.scheduler.identity)["workers"].values())

    def keep(self, runs: Iterable[StoredRun]) -> Any:
        return self._connection

    def run(
        self, function: Callable[[Workspace, W], R], works: Iterable[W], cost: float = 1
    ) -> Iterator[R]:
        topic = f"fastmr-{os.urandom(8).hex()}"
        limits = Limits(self.budget, self.resources.temp_dir)
        settings = _Settings(pickle.dumps(function), limits, topic, VERSION)
        # As a task of its own, it is sent once. The function may hold much data.
        shared = self._client.submit(bytes, pickle.dumps(settings), pure=False)
        reports: deque[int] = deque()
        self._client.subscribe_topic(topic, lambda event: reports.append(event[1]))
        try:
            for work in works:
                packer = _WorkPickler(file := io.BytesIO(), self._client, limits)
                packer.dump(work)
                outcome = self._client.submit(
                    _perform, shared, file.getvalue(), *packer.needs, pure=False
                )
                self._running.append((work, outcome, _beside(outcome, _summary)))
                if self._has_enough_tasks():
                    yield self._next_result(reports)
            while self._running:
                yield self._next_result(reports)
        finally:
            with suppress(Exception):
                self._client.unsubscribe_topic(topic)

    def _has_enough_tasks(self) -> bool:
        """Return whether every thread has tasks waiting. The cluster may have grown."""
        n_each = len(self._running) // TASKS_AHEAD
        return n_each >= self.n_workers and n_each >= sum(self._client.nthreads().values())

    def _next_result(self, reports: deque[int]) -> Any:
        # Not `result(timeout)`, which can fail in other ways if time runs out during its fetch.
        is_done = Event()
        work, outcome, summary = self._running[0]
        summary.add_done_callback(lambda _: is_done.set())
        while not is_done.wait(TICK):
            self._advance(reports)
            for other_work, _, other in self._running:  # any failure ends the job at once
                if other.status in ("error", "cancelled"):
                    _fetch(other_work, other)
        pickled = _fetch(work, summary)
        self._advance(reports)
        self._running.popleft()
        return _ResultUnpickler(io.BytesIO(pickled), outcome).load()

    def _advance(self, reports: deque[int]) -> None:
        self.progress.advance(sum(reports.popleft() for _ in range(len(reports))))

    def stop(self) -> None:
        if self._running:
            with suppress(Exception):
                self._client.cancel([outcome for _, outcome, _ in self._running])
            self._running.clear()


def _beside(outcome: Any, function: Callable[..., Any], *arguments: Any) -> Any:
    """Submit a task that should run where an outcome is, since moving that would move its runs.

    No idle worker steals a task of this name, nor is it given one that is alone in its group.
    """
    key = f"split-shuffle-{os.urandom(16).hex()}", 0
    return outcome.client.submit(function, outcome, *arguments, key=key)


class _TaskFailed(Exception):
    """Carries a Failure, in a form that Dask can pickle whatever the user's exception holds."""


def _fetch(work: Any, summary: Any) -> bytes:
    try:
        return bytes(summary.result())
    except _TaskFailed as failed:
        error: BaseException = failed.args[0].exception()
        if isinstance(error, FileNotFoundError):
            error.strerror = f"{error.strerror}, on one of the cluster's workers"
        raise error from error.__cause__
    except Exception as other:
        raise WorkerError(f"the cluster could not finish {work}: {other}") from None


class _WorkPickler(pickle.Pickler):
    """Leaves out the runs of key ranges, and lists the futures that will supply their parts."""

    def __init__(self, file: io.BytesIO, client: Any, limits: Limits) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self.client, self.limits = client, limits
        self.needs: list[Any] = []

    def persistent_id(self, thing: Any) -> Any:
        if not isinstance(thing, KeyRange):
            return None
        places = []  # of each run's parts in `needs`
        for run in thing.holders:
            first = len(self.needs)
            self.needs += self._parts(run, thing)
            places.append(slice(first, len(self.needs)))
        return places, *thing[1:]

    def _parts(self, run: Holder, key_range: KeyRange) -> list[Any]:
        bounds = None if key_range.is_reduced else (key_range.low, key_range.high)
        if isinstance(run, OnCluster) and run.outcome.client is self.client:
            records = _beside(run.outcome, _cut_out, run.index, bounds, self.limits)
            # Only the values of one key can make a key range this large.
            n_parts = 1 + min(run.size, key_range.size) // (self.limits.budget // 4)
            if n_parts == 1:
                return [records]
            return [_beside(records, part_of, number, n_parts) for number in range(n_parts)]
        if bounds is None:
            return [InMemory(bytes(run.fetch()))]
        run.open().copy_to(out := RunWriter(), *bounds)
        return [InMemory(bytes(out.finish()))]


class _WorkUnpickler(pickle.Unpickler):
    """Puts back the runs that `_WorkPickler` left out."""

    def __init__(self, file: io.BytesIO, parts: tuple[Holder, ...], limits: Limits) -> None:
        super().__init__(file)
        self.parts, self.limits = parts, limits

    def persistent_load(self, place: Any) -> KeyRange:
        return KeyRange([joined(self.parts[at], self.limits) for at in place[0]], *place[1:])


class _ResultPickler(pickle.Pickler):
    """Leaves out the contents of stored runs, and lists them."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self.runs: list[Holder] = []

    def persistent_id(self, thing: Any) -> Any:
        if not isinstance(thing, StoredRun):
            return None
        self.runs.append(thing.holder)
        return len(self.runs) - 1, *thing[1:]


class _ResultUnpickler(pickle.Unpickler):
    def __init__(self, file: io.BytesIO, outcome: Any) -> None:
        super().__init__(file)
        self.outcome = outcome

    def persistent_load(self, place: Any) -> StoredRun:
        index, n_records, size, *rest = place
        return StoredRun(OnCluster(self.outcome, index, size), n_records, size, *rest)


Outcome = tuple[bytes, list[Holder]]  # the pickled result, and the runs left out of it


def _perform(pickled_settings: bytes, work: bytes, *parts: Holder) -> Outcome:
    """Run one task on a worker."""
    function, limits, topic, version = pickle.loads(pickled_settings)
    scratch = limits.scratch()
    reporter = _Reporter(topic)
    kept: set[str] = set()
    try:
        if version != VERSION:  # it joined after the workers were checked
            raise WorkerError(f"a worker has fastmr {VERSION}, and needs fastmr {version}")
        workspace = Workspace(
            limits.budget, scratch.folder, MAX_INLINE_BYTES, may_map=False, advance=reporter.advance
        )
        unpickler = _WorkUnpickler(io.BytesIO(work), parts, limits)
        pickler = _ResultPickler(file := io.BytesIO())
        pickler.dump(pickle.loads(function)(workspace, unpickler.load()))
        reporter.report()
        kept = {run.temp_file for run in pickler.runs if run.temp_file}
        return file.getvalue(), [
            RunFile.whole(run.temp_file, scratch, limits.temp_dir) if run.temp_file else run
            for run in pickler.runs
        ]
    except Exception as error:
        failure = Failure(error)
    finally:
        scratch.keep_only(kept)
    raise _TaskFailed(failure)


def _summary(outcome: Outcome) -> bytes:
    return outcome[0]


def _whole_run(outcome: Outcome, index: int) -> Data:
    return memoryview(outcome[1][index].fetch())  # which Dask sends without a copy


def _cut_out(outcome: Outcome, index: int, bounds: Bounds, limits: Limits) -> Holder:
    return cut_out(outcome[1][index], bounds, limits)


class _Reporter:
    """Tells the client of progress, and stops a task that it has cancelled."""

    def __init__(self, topic: str) -> None:
        self.worker = extras.need("distributed").get_worker()
        self.task = self.worker.state.tasks[self.worker.get_current_task()]
        self.topic = topic
        self.n_unreported = 0
        self.report_at = time.monotonic() + 3 * TICK

    def advance(self, n_bytes: int) -> None:
        self.n_unreported += n_bytes
        if time.monotonic() >= self.report_at:
            self.report_at = time.monotonic() + 3 * TICK
            self.report()
            if self.task.state == "cancelled":
                raise WorkerError("the job was cancelled")

    def report(self) -> None:
        if self.n_unreported:
            self.worker.log_event(self.topic, self.n_unreported)
            self.n_unreported = 0
