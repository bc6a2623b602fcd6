"""Messages through pipes: a pickle, with any large buffers after it so that they are not copied."""

import io
import os
import pickle
import struct
import sys
from typing import IO, Any

HEADER = struct.Struct("<?Q")  # whether this part is the pickle, which comes last; and its size


def send(pipe: int, message: Any) -> None:
    buffers: list[pickle.PickleBuffer] = []
    pickled = pickle.dumps(message, pickle.HIGHEST_PROTOCOL, buffer_callback=buffers.append)
    for buffer in buffers:
        _write(pipe, HEADER.pack(False, len(buffer.raw())))
        _write(pipe, buffer.raw())
    _write(pipe, memoryview(HEADER.pack(True, len(pickled)) + pickled))


def receive(pipe: int) -> Any:
    """Return the next message, or raise EOFError if the other end has gone."""
    buffers: list[bytes] = []
    with io.BufferedReader(io.FileIO(pipe, closefd=False), buffer_size=1) as file:  # no read-ahead
        while True:
            is_last, size = HEADER.unpack(_read(file, HEADER.size))
            if is_last:
                return pickle.loads(_read(file, size), buffers=buffers)
            buffers.append(_read(file, size))


def _write(pipe: int, data: bytes | memoryview) -> None:
    while data:
        data = data[os.write(pipe, data) :]


def _read(file: IO[bytes], size: int) -> bytes:
    if len(data := file.read(size)) < size:
        raise EOFError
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
        """Return the pipes that have a message or are closed, after waiting a while for one."""
        poll = select.poll()
        for pipe in pipes:
            poll.register(pipe, select.POLLIN)
        return [pipe for pipe, _ in poll.poll(1000 * timeout)]
