"""Starts and ends one worker process."""

import gc
import os
import signal
import sys
import time
from contextlib import suppress
from typing import Any
lazy import msvcrt
lazy import subprocess

from ..storage.local import widen_pipe
from . import worker
from .channel import readable, receive, send

# Nothing of the caller's script is imported, so it needs no `__main__` guard.
BOOT = """
import sys
_, orders, replies, *sys.path[:] = sys.argv
from fastmr.engine.worker import main
main(int(orders), int(replies))
"""


class Process:
    """A worker. It leads a process group, so Ctrl-C misses it and its children die with it."""

    def __init__(self, *, fork: bool, siblings: list[Process]) -> None:
        fill_standard_streams()
        their_orders, self.orders = os.pipe()
        self.replies, their_replies = os.pipe()
        widen_pipe(self.replies)
        self.status: int | None = None
        self._popen: Any = None
        self._function: bytes | None = None
        try:
            if fork and sys.platform == "linux":
                self.pid = os.fork()
                if not self.pid:
                    _serve_forked(their_orders, their_replies, [*siblings, self])
            else:
                self._popen = _start_interpreter(their_orders, their_replies)
                self.pid = self._popen.pid
        except OSError:
            self.close_pipes()
            raise
        finally:
            os.close(their_orders)
            os.close(their_replies)

    def tell(self, *orders: Any) -> None:
        with suppress(OSError):  # if it has died, that is noticed when its reply is awaited
            self._wake()
            send(self.orders, orders)

    def tell_task(self, function: bytes, works: list[bytes]) -> None:
        """Begin a task. A function may hold much data, so it is not sent twice in a row."""
        self.tell(worker.SAME_FUNCTION if function is self._function else function, *works)
        self._function = function

    def answers_within(self, seconds: float) -> bool:
        """Wait for a reply that says nothing, but that an order has been carried out."""
        with suppress(EOFError):
            return bool(readable([self.replies], seconds)) and receive(self.replies) is None
        return False

    def keep_going(self) -> bool:
        """Wake it if it was suspended along with the caller, and say whether it is alive."""
        self._wake()
        return not self.has_ended()

    def _wake(self) -> None:
        if sys.platform == "linux":  # the signal does nothing to a worker that is running
            with suppress(OSError):
                os.killpg(self.pid, signal.SIGCONT)

    def has_ended(self, wait: bool = False) -> bool:
        if self._popen:
            self.status = self._popen.wait() if wait else self._popen.poll()
        elif self.status is None and sys.platform != "win32":
            try:
                pid, status = os.waitpid(self.pid, 0 if wait else os.WNOHANG)
                self.status = os.waitstatus_to_exitcode(status) if pid else None
            except ChildProcessError:  # the caller ignores SIGCHLD
                self.status = 0
        return self.status is not None

    def kill(self) -> None:
        with suppress(OSError):
            if self.status is None:
                os.kill(self.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
            if sys.platform != "win32":
                os.killpg(self.pid, signal.SIGKILL)

    def wait(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline and not self.has_ended():
            time.sleep(0.001)

    def end(self) -> None:
        self.kill()
        self.has_ended(wait=True)
        self.close_pipes()

    def close_pipes(self) -> None:
        os.close(self.orders)
        os.close(self.replies)


def _start_interpreter(orders: int, replies: int) -> Any:
    """Start a fresh worker. Its pipes are not its standard streams, which start-up may print to."""
    inherited: dict[str, Any]
    if sys.platform == "win32":
        pipes = [msvcrt.get_osfhandle(pipe) for pipe in (orders, replies)]
        for handle in pipes:
            os.set_handle_inheritable(handle, True)
        inherited = {"startupinfo": subprocess.STARTUPINFO(lpAttributeList={"handle_list": pipes})}
    else:
        pipes = [orders, replies]
        inherited = {"pass_fds": pipes}
    return subprocess.Popen(
        [sys.executable, "-c", BOOT, *map(str, pipes), *map(os.path.abspath, sys.path)],
        stdin=subprocess.DEVNULL,
        stdout=2,
        start_new_session=True,
        **inherited,
    )


def fill_standard_streams() -> None:
    """Open any that is closed, or the next file to be opened would be taken for it."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)


def how_it_ended(status: int) -> str:
    if status >= 0:
        return f"exited with status {status}"
    names = {number.value: number.name for number in signal.Signals}
    return f"was killed by {names.get(-status, f'signal {-status}')}"


if sys.platform == "linux":

    def _serve_forked(orders: int, replies: int, family: list[Process]) -> None:
        try:
            os.setsid()
            gc.freeze()  # the caller's objects are not ours to finalize
            os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # they would spin, if Arrow loads it
            for process in family:
                process.close_pipes()
            worker.serve(orders, replies)
        finally:
            os._exit(0)
