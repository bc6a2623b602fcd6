"""The files of this machine."""

from __future__ import annotations

import mmap
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, TYPE_CHECKING, Any, BinaryIO

from ..errors import InputError, StorageError
from .base import UNFINISHED, File, Store, is_hidden, not_found

if TYPE_CHECKING:
    from .._kernels.core.memory import Data

READ_ONLY = os.O_RDONLY | getattr(os, "O_BINARY", 0)
MAP_FROM = 1 << 18  # a smaller range is quicker to read than to map
MAP_WINDOW = 1 << 22  # each is unmapped once it is done with, so resident memory stays small
REUSE_FROM = 1 << 22
TAIL = 64  # bytes that tell a file that has grown from one that was written anew


class Local(Store):
    def exists(self, path: str) -> bool:
        return os.path.lexists(path)

    def is_folder(self, path: str) -> bool:
        return os.path.isdir(path)

    def glob(self, pattern: str) -> list[str]:
        from glob import glob

        return glob(pattern, recursive=True)

    def locate(self, path: str) -> str:
        return os.path.join(os.getcwd(), path)

    def files_at(self, path: str, skipped: list[str]) -> Iterator[File]:
        status, real = os.stat(path), os.path.realpath(path)
        if stat.S_ISDIR(status.st_mode):
            yield from self._walk(os.path.join(path, ""), real, skipped, {real})
        elif real.startswith(("/proc/", "/sys/", "/dev/fd/")) or not os.path.exists(real):
            yield File(path, path, -1, ())  # its size means nothing, or only this process has it
        else:
            yield _describe(path, real, status)

    def _walk(self, name: str, path: str, skipped: list[str], above: set[str]) -> Iterator[File]:
        with os.scandir(path) as scan:
            entries = {entry.name: entry for entry in scan}
        for child, entry in sorted(entries.items()):
            if is_hidden(child):
                skipped.append(child)
            elif not entry.is_dir():
                yield _describe(name + child, entry.path, os.stat(entry.path))
            elif (real := os.path.realpath(entry.path)) not in above:  # else a link leads back up
                yield from self._walk(name + child + os.sep, real, skipped, above | {real})

    def read(self, file: File, start: int, end: int, step: int, mapped: bool) -> Iterator[Data]:
        try:
            descriptor = os.open(file.path, READ_ONLY)
        except OSError as error:
            raise OSError(error.errno, error.strerror, file.name) from None
        try:
            mapped = mapped and end - start >= MAP_FROM
            read = _Spares().read if end - start > REUSE_FROM else os.read
            if mapped:
                _verify(file, descriptor)
            while start < end:
                chunk: Data | None = _map(descriptor, start, end) if mapped else None
                if chunk is None:
                    if start:
                        os.lseek(descriptor, start, os.SEEK_SET)
                    chunk = read(descriptor, min(step, end - start))
                start += len(chunk)
                if not mapped and (start == end or not chunk):
                    _verify(file, descriptor)
                if not chunk:
                    raise InputError(f"{file.name}: the file shrank while the job ran")
                yield chunk
            if mapped:
                _verify(file, descriptor)
        except OSError as error:
            raise OSError(error.errno, error.strerror, file.name) from None
        finally:
            os.close(descriptor)

    def open(self, file: File) -> BinaryIO:
        stream = open(file.path, "rb")  # noqa: SIM115
        if file.size >= 0:
            _verify(file, stream.fileno())
            stream.seek(0)
        widen_pipe(stream)
        return stream

    def is_same(self, path: str, file: File) -> bool:
        with suppress(OSError):
            return file.size >= 0 and os.path.samefile(path, file.path)
        return False

    @contextmanager
    def writing(self, path: str) -> Iterator[BinaryIO]:
        descriptor = _own_descriptor(path)
        if descriptor is not None or (os.path.exists(path) and not os.path.isfile(path)):
            with open(path if descriptor is None else os.dup(descriptor), "wb") as file:
                yield file
            return
        target = os.path.realpath(path)
        folder = os.path.dirname(target)
        unfinished = os.path.join(folder, f".{os.urandom(8).hex()}{UNFINISHED}")
        if not os.path.isdir(folder):
            raise not_found(path, "its folder does not exist")
        try:
            with naming_folder(folder), open(unfinished, "xb") as file:
                with suppress(FileNotFoundError):
                    os.chmod(unfinished, stat.S_IMODE(os.stat(target).st_mode))
                yield file
            os.replace(unfinished, target)
        finally:
            with suppress(OSError):
                os.unlink(unfinished)

    def make_folder(self, path: str) -> None:
        os.makedirs(path)

    def remove_unfinished(self, folder: str) -> None:
        for name in os.listdir(folder):
            if name.endswith(UNFINISHED):
                os.unlink(os.path.join(folder, name))

    def remove_folder(self, path: str) -> None:
        try:
            os.rmdir(path)  # if it is empty, shutil need not be imported
        except OSError:
            import shutil

            shutil.rmtree(path, ignore_errors=True)  # on Windows, a file that is mapped has to stay


LOCAL = Local()


class _Spares:
    """Reads into the memory of earlier chunks, since `malloc` may give each one fresh pages."""

    def __init__(self) -> None:
        self._buffers = [bytearray() for _ in range(3)]

    def read(self, descriptor: int, size: int) -> memoryview:
        buffer = self._buffers.pop(0)
        try:
            buffer.append(buffer.pop())  # refused while a view of it is in use
        except (BufferError, IndexError):
            buffer = bytearray(size)
        self._buffers.append(buffer)
        view = memoryview(buffer)[:size]
        with open(descriptor, "rb", buffering=0, closefd=False) as file:
            return view[: file.readinto(view)]


@contextmanager
def naming_folder(folder: str) -> Iterator[None]:
    """Name the folder in the errors of writing there, which come without a name or with ours."""
    try:
        yield
    except OSError as error:
        is_here = not error.filename or os.fspath(error.filename).startswith(folder)
        if is_here and error.errno and not isinstance(error, (BrokenPipeError, StorageError)):
            raise StorageError(
                error.errno, f"cannot write here: {error.strerror}", folder
            ) from None
        raise


def discard(path: str) -> None:
    with suppress(OSError):  # Windows refuses while it is mapped; the folder's removal tries again
        os.unlink(path)


def widen_pipe(file: IO[Any]) -> None:
    """If it is one. Its two ends then take turns less often."""
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError, TypeError, ValueError):
            fcntl.fcntl(file, fcntl.F_SETPIPE_SZ, 1 << 20)


def _own_descriptor(path: str) -> int | None:
    """What /dev/stdout and its like stand for. The file behind one is not ours to replace."""
    folder, _, name = path.rpartition("/")
    if folder in ("/dev/fd", "/proc/self/fd") and name.isdigit():
        return int(name)
    return {"/dev/stdout": 1, "/dev/stderr": 2}.get(path)


def _describe(name: str, path: str, status: os.stat_result) -> File:
    size = status.st_size
    if not stat.S_ISREG(status.st_mode):
        return File(name, path, -1, ())
    if size < MAP_FROM:
        return File(name, path, size, (status.st_ino, status.st_mtime_ns))
    with open(path, "rb", buffering=0) as file:
        return File(
            name, path, size, (status.st_ino, status.st_mtime_ns, _tail(file.fileno(), size))
        )


def _tail(descriptor: int, size: int) -> str:
    os.lseek(descriptor, size - TAIL, os.SEEK_SET)
    return os.read(descriptor, TAIL).hex()


def _verify(file: File, descriptor: int) -> None:
    """A file may only grow."""
    status = os.fstat(descriptor)
    inode, modified, *tail = file.stamp
    if status.st_ino != inode:
        change = "was replaced"
    elif status.st_size < file.size:
        change = "shrank"
    elif status.st_mtime_ns != modified and (
        status.st_size == file.size or (tail and tail != [_tail(descriptor, file.size)])
    ):
        change = "was rewritten"
    else:
        return
    raise InputError(f"{file.name}: the file {change} while the job ran")


def _map(descriptor: int, start: int, end: int) -> memoryview | None:
    """The rest of the window that `start` is in, or None where the file cannot be mapped."""
    offset = start - start % MAP_WINDOW
    size = min(end - offset, MAP_WINDOW)
    try:
        window = mmap.mmap(descriptor, size, access=mmap.ACCESS_READ, offset=offset)
    except (OSError, ValueError):
        return None
    return memoryview(window)[start - offset :]
