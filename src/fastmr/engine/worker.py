"""The life of a worker process.

A job's first order is its Settings. Then, for each task, come the pickled function, the pickled
works and END_OF_WORKS. In a pool, END_OF_JOB follows, and then another job. None tells it to end.
A message is a tuple of orders.
"""

from __future__ import annotations

import gc
import io
import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, partial
from queue import SimpleQueue
from typing import Any, NamedTuple, NoReturn
lazy import ctypes
lazy import msvcrt
lazy from bdb import BdbQuit

from .._kernels.core.memory import keep_spare_pages
from ..storage import LOCAL
from . import machine
from .channel import readable, receive, send
from .scratch import made
from .surroundings import Surroundings
from .workspace import MAX_INLINE_BYTES, Workspace
lazy from ..shipping import Failure, forget_arrivals

SAME_FUNCTION = b"same"  # as that of the last task
END_OF_WORKS = b""
END_OF_JOB = b"end"
TICK = 0.1  # seconds between reports of progress, and between looks at the caller
MAX_SPARE_BYTES = 32 << 20
RARE_COLLECTION = 50_000  # new objects between runs of the cycle collector
BUFFERED_FILES = {io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom}


class Settings(NamedTuple):
    budget: int
    folder: str  # for temporary files
    argv: list[str]
    caller: int  # its process id
    surroundings: Surroundings | None

    @classmethod
    def of_caller(cls, budget: int, folder: str, *, is_in_pool: bool) -> Settings:
        surroundings = Surroundings.as_they_are() if is_in_pool else None
        return cls(budget, folder, sys.argv, os.getpid(), surroundings)


class Reply(NamedTuple):
    """How far a task has got."""

    n_read: int  # bytes
    n_taken: int  # works
    is_done: bool = False
    result: Any = None
    failure: Failure | None = None


def main(orders: int, replies: int) -> None:
    """Serve as a fresh interpreter, which has inherited these ends of its pipes."""
    if sys.platform == "win32":
        orders, replies = msvcrt.open_osfhandle(orders, 0), msvcrt.open_osfhandle(replies, 0)
    for pipe in (orders, replies):
        os.set_inheritable(pipe, False)
    serve(orders, replies)


def serve(orders: int, replies: int) -> None:
    """Run tasks until told to stop."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # what user code prints must not mix with a result
    sys.stdout = sys.stderr
    gc.set_threshold(RARE_COLLECTION)
    if "PYTHONBREAKPOINT" not in os.environ:
        sys.breakpointhook = _refuse_debugger
    Worker(orders, replies).work()


def _refuse_debugger(*_: object, **__: object) -> NoReturn:
    raise BdbQuit("breakpoint() was called")


class Worker:
    def __init__(self, orders: int, replies: int) -> None:
        self.orders, self.replies = orders, replies
        self.settings: Settings = receive(orders)[0]
        self.inbox: SimpleQueue[Any] = SimpleQueue()
        self.n_read = self.n_taken = 0  # by the current task
        self.report_at = 0.0
        self.replying = threading.Lock()  # to suspend in mid-message would leave the caller stuck

    def work(self) -> None:
        """Serve one job, or in a pool one after another."""
        threading.Thread(target=self._listen, daemon=True).start()
        while self._serve_job():
            _forget_job()
            with suppress(BrokenPipeError):  # the listener sees to that
                send(self.replies, None)
            if (settings := self.inbox.get()) is None:
                return
            self.settings = settings
        _flush_files()

    def _serve_job(self) -> bool:
        """Run a job's tasks, and say whether another job may follow."""
        sys.argv = self.settings.argv
        keep_spare_pages(min(self.settings.budget // 8, MAX_SPARE_BYTES))
        if self.settings.surroundings:
            self.settings.surroundings.enter()
        workspace = Workspace(
            budget=self.settings.budget,
            folder=cache(partial(made, self.settings.folder)),
            max_inline_bytes=MAX_INLINE_BYTES,
            may_map=True,
            advance=self._advance,
        )
        function: Any = None
        while (pickled := self.inbox.get()) not in (None, END_OF_JOB):
            try:
                if pickled != SAME_FUNCTION:
                    function = pickle.loads(pickled)
                self._reply(is_done=True, result=function(workspace, self._works()))
            except BaseException as error:
                self._reply(failure=Failure(error))
                threading.Event().wait()  # the job is over, and the caller ends this process
        return pickled is not None

    def _works(self) -> Iterator[Any]:
        while pickled := self.inbox.get():
            self.n_taken += 1
            if self.n_taken > 1:  # it is a fold, in which the caller waits to send more
                self._reply()
            yield pickle.loads(pickled)

    def _advance(self, n_bytes: int) -> None:
        self.n_read += n_bytes
        if time.monotonic() >= self.report_at:
            self.report_at = time.monotonic() + TICK
            self._reply()

    def _reply(self, **ending: Any) -> None:
        try:
            with self.replying:
                send(self.replies, Reply(self.n_read, self.n_taken, **ending))
                if ending:
                    self.n_read = self.n_taken = 0
        except BrokenPipeError:
            self._abandon()

    def _listen(self) -> None:
        """Take in orders, in a thread, so that the caller's fate is noticed during a task."""
        try:
            while True:
                if readable([self.orders], TICK):
                    for order in receive(self.orders):
                        self.inbox.put(order)
                elif machine.is_suspended(self.settings.caller) and self.replying.acquire(False):
                    if self.n_taken:  # else it is idle anyway
                        _suspend()
                    self.replying.release()
        except EOFError:
            self._abandon()

    def _abandon(self) -> NoReturn:
        """Clear up for a caller that was killed, and end along with any programs of ours."""
        for _ in range(3):  # tasks may still be adding files
            LOCAL.remove_folder(self.settings.folder)
        if sys.platform != "win32":
            os.killpg(0, signal.SIGKILL)
        os._exit(1)


def _forget_job() -> None:
    """Free a job's functions, classes and globals, and so close any files that they hold."""
    _flush_files()
    forget_arrivals()
    gc.collect()
    gc.freeze()  # what is left belongs to modules, which the next collection need not go through


def _flush_files() -> None:
    """Write out what user code has left in buffers. The collector may close their files first."""
    for thing in gc.get_objects():
        if type(thing) in BUFFERED_FILES:
            with suppress(OSError, ValueError):
                thing.flush()


def _suspend() -> None:
    """Stop, with any programs of ours, since Ctrl-Z reaches only the caller's process group.

    The caller wakes us when it goes on, and the kernel does if it dies.
    """
    if sys.platform == "linux":
        set_parent_death_signal = 1  # PR_SET_PDEATHSIG
        ctypes.CDLL(None).prctl(set_parent_death_signal, signal.SIGCONT)
        os.killpg(0, signal.SIGSTOP)
