"""Messages through pipes: a size and then a pickle."""

from __future__ import annotations

import os
import pickle
import sys
from typing import Any


def send(pipe: int, message: Any) -> None:
    data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    for part in (len(data).to_bytes(8, "little"), data):
        view = memoryview(part)
        while view:
            view = view[os.write(pipe, view) :]


def receive(pipe: int) -> Any:
    """Raises EOFError if the other end has gone."""
    return pickle.loads(_read(pipe, int.from_bytes(_read(pipe, 8), "little")))


def _read(pipe: int, size: int) -> bytearray:
    view = memoryview(data := bytearray(size))
    with open(pipe, "rb", buffering=0, closefd=False) as file:
        while view:
            if not (n_read := file.readinto(view)):
                raise EOFError
            view = view[n_read:]
    return data


if sys.platform == "win32":
    import _winapi
    import msvcrt
    import time

    def readable(pipes: list[int], timeout: float) -> list[int]:
        deadline = time.monotonic() + timeout
        while not (ready := list(filter(_has_news, pipes))) and time.monotonic() < deadline:
            time.sleep(0.001)
        return ready

    def _has_news(pipe: int) -> bool:
        try:
            return bool(_winapi.PeekNamedPipe(msvcrt.get_osfhandle(pipe))[0])
        except BrokenPipeError:
            return True

else:
    import select

    def readable(pipes: list[int], timeout: float) -> list[int]:
        """Those that have a message or are closed, after waiting a while for there to be one."""
        poll = select.poll()
        for pipe in pipes:
            poll.register(pipe, select.POLLIN)
        return [pipe for pipe, _ in poll.poll(1000 * timeout)]
