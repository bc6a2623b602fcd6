"""The caller's side of a job on Dask: connects, submits tasks and awaits them."""

import io
import os
import pickle
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import repeat
from threading import Event
from typing import Any
lazy import weakref

from ... import extras
from ...errors import WorkerError
from ...version import VERSION
from .. import costs
from ..base import Engine, Work
from ..resources import Resources, budget_from
from ..runs import StoredRun
from ..workspace import Workspace
from .run_files import Limits
from .task import Settings, TaskFailed, perform, summary_of
from .transfer import ResultUnpickler, WorkPickler, beside

CONNECT_TIMEOUT = 5  # seconds
WORKER_TIMEOUT = 60
TICK = 0.1
TASKS_AHEAD = 3  # for each thread
MAX_REPEATED_BYTES = 1 << 18  # of settings; larger ones are sent once, as a task

# Sent as text, since a worker that lacks fastmr could not unpickle a function of ours.
ASK_VERSION = (
    "__import__('importlib.util').util.find_spec('fastmr') and __import__('fastmr').__version__"
)


class Connection:
    """Holds a Dask client. One of our own is closed once no result needs it."""

    def __init__(self, cluster: Any) -> None:
        distributed = extras.need("distributed")
        if isinstance(cluster, distributed.Client):
            self.client = cluster
            return
        try:
            self.client = distributed.Client(cluster, timeout=CONNECT_TIMEOUT, set_as_default=False)
        except (OSError, ValueError, TypeError) as error:
            raise WorkerError(f"no Dask scheduler answers at {cluster}: {error}") from None
        weakref.finalize(self, self.client.close)


class ClusterEngine(Engine):
    """Runs tasks on Dask's workers, with a share of their memory for each thread."""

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

    def run[W: Work, R](
        self, function: Callable[[Workspace, W], R], works: Iterable[W], cost: float = 1
    ) -> Iterator[R]:
        topic = f"fastmr-{os.urandom(8).hex()}"
        limits = Limits(self.budget, self.resources.temp_dir)
        settings = pickle.dumps(Settings(pickle.dumps(function), limits, topic, VERSION))
        homes: Iterator[str | None] = repeat(None)
        if len(settings) > MAX_REPEATED_BYTES:
            settings = self._client.submit(bytes, settings, key=f"settings-{topic}")
            homes = self._workers_in_turn()  # or Dask gives every task to the one that has them
        reports: deque[int] = deque()
        self._client.subscribe_topic(topic, lambda event: reports.append(event[1]))
        try:
            for work in works:
                packer = WorkPickler(file := io.BytesIO(), self._client, limits)
                packer.dump(work)
                home = None if packer.needs else next(homes)
                hint = {"workers": home, "allow_other_workers": True} if home else {}
                outcome = self._client.submit(
                    perform, settings, file.getvalue(), *packer.needs, pure=False, **hint
                )
                self._running.append((work, outcome, beside(outcome, summary_of)))
                if self._has_enough_tasks():
                    yield self._next_result(reports)
            while self._running:
                yield self._next_result(reports)
        finally:
            with suppress(Exception):
                self._client.unsubscribe_topic(topic)

    def _workers_in_turn(self) -> Iterator[str | None]:
        """Yield each worker's address once for each of its threads, round after round."""
        while True:
            n_threads = self._client.nthreads() or {None: 1}
            for thread in range(max(n_threads.values())):
                yield from (address for address, n in n_threads.items() if thread < n)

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
        return ResultUnpickler(io.BytesIO(pickled), outcome).load()

    def _advance(self, reports: deque[int]) -> None:
        self.progress.advance(sum(reports.popleft() for _ in range(len(reports))))

    def stop(self) -> None:
        if self._running:
            with suppress(Exception):
                self._client.cancel([outcome for _, outcome, _ in self._running])
            self._running.clear()


def _fetch(work: Any, summary: Any) -> bytes:
    try:
        return bytes(summary.result())
    except TaskFailed as failed:
        error: BaseException = failed.args[0].exception()
        if isinstance(error, FileNotFoundError):
            error.strerror = f"{error.strerror}, on one of the cluster's workers"
        raise error from error.__cause__
    except Exception as other:
        raise WorkerError(f"the cluster could not finish {work}: {other}") from None
