"""Hands one job's tasks to worker processes, and runs one again if its worker dies.

The caller needs no threads for this, which keeps start-up short and forking safe.
"""

import pickle
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from ..errors import WorkerError
from .base import Batch
from .channel import readable, receive
from .pool import GRACE, Pool, dismiss
from .process import Process, how_it_ended
from .progress import Progress
from .worker import END_OF_JOB, END_OF_WORKS, Reply, Settings

MAX_DEATHS = 3
TICK = 0.1  # seconds between checks on workers that are silent
MAX_BACKLOG = 4  # works that may wait for one task of a fold
MAX_FOLD_BYTES = 512 << 20  # of one task's works, which are all kept until it ends

type Dumps = Callable[[Any], bytes]  # pickles a work


class Task:
    """A function and its works. More can be added for as long as it is open.

    It keeps every work that it was given, so another worker can start it again from the first.
    """

    def __init__(self, function: bytes, works: list[Any], dumps: Dumps, *, is_open: bool) -> None:
        self._dumps = dumps
        self.function, self.works, self.is_open = function, Batch(works), is_open
        self.process: Process | None = None
        self.n_taken = 0  # works that its worker has begun
        self.n_read = 0  # bytes that it has reported
        self.n_deaths = 0
        self.is_done = False
        self.result: Any = None

    def start_on(self, process: Process) -> None:
        self.process, self.n_taken = process, 0
        works = [self._dumps(work) for work in self.works]
        process.tell_task(self.function, works if self.is_open else [*works, END_OF_WORKS])

    def add(self, work: Any) -> None:
        self.works.append(work)
        if self.process:
            self.process.tell(self._dumps(work))

    def close(self) -> None:
        if self.is_open and self.process:
            self.process.tell(END_OF_WORKS)
        self.is_open = False

    def has_room(self) -> bool:
        return self.is_open and len(self.works) - self.n_taken < MAX_BACKLOG


class Crew:
    """Has the workers of one job. Given a pool, it borrows them from that, and hands them back."""

    def __init__(
        self,
        n_workers: int,
        settings: Settings,
        progress: Progress,
        *,
        pool: Pool | None,
        may_fork: Callable[[], bool],
        has_user_code: bool,
        dumps: Dumps,
    ) -> None:
        self._n_workers, self._settings, self._progress = n_workers, settings, progress
        self._pool, self._may_fork, self._has_user_code = pool, may_fork, has_user_code
        self._dumps = dumps
        self._workers: dict[Process, Task | None] = {}
        self._unassigned: deque[Task] = deque()

    def run(self, function: Callable[..., Any], works: Iterable[Any]) -> Iterator[Any]:
        pickled, rest = pickle.dumps(_OnOneWork(function)), iter(works)
        in_order: deque[Task] = deque()
        has_more = True
        while has_more or in_order:
            if in_order and in_order[0].is_done:
                yield in_order.popleft().result
            elif has_more and len(in_order) <= 2 * self._n_workers:
                if has_more := (work := next(rest, None)) is not None:
                    in_order.append(self._submit(Task(pickled, [work], self._dumps, is_open=False)))
            else:
                self._poll(TICK)

    def fold(
        self, function: Callable[..., Any], works: Iterable[Any]
    ) -> Iterator[tuple[Batch[Any], Any]]:
        """Give the works to as few tasks as can keep up, since each pays for a table."""
        pickled = pickle.dumps(function)
        tasks: list[Task] = []
        for work in works:
            self._poll(0)
            while not (task := next(filter(Task.has_room, tasks), None)):
                if sum(not task.is_done for task in tasks) < self._n_workers:
                    task = Task(pickled, [work], self._dumps, is_open=True)
                    tasks.append(self._submit(task))
                    break
                self._poll(TICK)
            else:
                task.add(work)
            if task.works.size >= MAX_FOLD_BYTES:
                task.close()
            yield from ((task.works, task.result) for task in tasks if task.is_done)
            tasks = [task for task in tasks if not task.is_done]
        for task in tasks:
            task.close()
        for task in tasks:
            while not task.is_done:
                self._poll(TICK)
            yield task.works, task.result

    def stop(self) -> None:
        idle = [process for process, task in self._workers.items() if not task]
        try:
            if self._pool:
                self._pool.keep(self._released(idle))
            elif self._has_user_code and len(idle) == len(self._workers):
                self._workers.clear()
                dismiss(idle)
        finally:
            for process in self._workers:
                process.kill()
            while self._workers:
                self._workers.popitem()[0].end()

    def _released(self, idle: list[Process]) -> list[Process]:
        """Have workers drop the job's objects, and return those that have done so in time."""
        for process in idle:
            process.tell(END_OF_JOB)
        released = [process for process in idle if process.answers_within(GRACE)]
        for process in released:
            del self._workers[process]
        return released

    def _submit(self, task: Task) -> Task:
        self._unassigned.append(task)
        self._poll(0)
        return task

    def _poll(self, timeout: float) -> None:
        """Wait a while for news from the workers, and give tasks to those that are idle."""
        busy = {process: task for process, task in self._workers.items() if task}
        ready = readable([process.replies for process in busy], timeout)
        self._progress.advance(0)
        for process, task in busy.items():
            try:
                if process.replies in ready:
                    self._take(receive(process.replies), process, task)
                elif timeout and not process.keep_going():  # a child may hold its pipe open
                    raise EOFError
            except EOFError:
                self._bury(process, task)
        while self._unassigned and (idle := self._idle_worker()):
            self._workers[idle] = task = self._unassigned.popleft()
            task.start_on(idle)

    def _idle_worker(self) -> Process | None:
        for process, task in self._workers.items():
            if task is None:
                return process
        if len(self._workers) == self._n_workers:
            return None
        lent = self._pool.lend() if self._pool else None
        process = lent or Process(fork=self._may_fork(), siblings=list(self._workers))
        self._workers[process] = None
        process.tell(self._settings)
        return process

    def _take(self, reply: Reply, process: Process, task: Task) -> None:
        self._progress.advance(reply.n_read - task.n_read)
        task.n_read, task.n_taken = reply.n_read, reply.n_taken
        if reply.failure:
            error = reply.failure.exception()
            raise WorkerError(f"a worker failed: {error!r}") if type(error) is EOFError else error
        if reply.is_done:
            task.is_done, task.result = True, reply.result
            self._workers[process] = None

    def _bury(self, process: Process, task: Task) -> None:
        del self._workers[process]
        process.wait(TICK)
        process.end()
        task.process, task.n_deaths = None, task.n_deaths + 1
        if task.n_deaths == MAX_DEATHS:
            ending = how_it_ended(process.status or 0)
            raise WorkerError(f"{MAX_DEATHS} workers died on {task.works}; the last {ending}")
        self._unassigned.appendleft(task)


class _OnOneWork:
    """Makes a function of one work into what a worker calls: a function of a task's works."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function

    def __call__(self, workspace: Any, works: Iterable[Any]) -> Any:
        (work,) = works
        return self.function(workspace, work)
