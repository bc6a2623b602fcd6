"""The files of this machine."""

import io
import mmap
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from typing import IO, Any, BinaryIO
lazy import fcntl
lazy import shutil

from ..errors import InputError
from .base import UNFINISHED, File, Store
from .stamps import fully_stamped, open_to_read, stamped, verify
from .writing import open_output
lazy from .._kernels.aliases import Data
lazy from .walk import Found, files_matching, files_under

MIN_MAPPED_BYTES = 1 << 18  # a smaller range is quicker to read than to map
MAP_WINDOW = 1 << 22  # each is unmapped once it is done with, so resident memory stays small
MIN_RECYCLED_BYTES = 1 << 22  # the smallest range that is read into recycled buffers
MAX_FULL_STAMPS = 1000  # for the small files of one source, since each has to be opened
PSEUDO_FILES = ("/proc/", "/sys/", "/dev/fd/")  # their sizes mean nothing


class Local(Store):
    def exists(self, path: str) -> bool:
        return os.path.lexists(path)

    def is_folder(self, path: str) -> bool:
        return os.path.isdir(path)

    def locate(self, path: str) -> str:
        return os.path.join(os.getcwd(), path)

    def files_at(self, path: str, skipped: list[str]) -> Iterator[File]:
        status = os.stat(path)
        if stat.S_ISDIR(status.st_mode):
            yield from _describe_all(files_under(path, skipped))
        else:
            file = _describe(path, _resolve(path), status)
            yield file if file.size < 0 else fully_stamped(file.name, file.path)

    def files_matching(self, pattern: str, skipped: list[str]) -> list[File]:
        return _describe_all(files_matching(pattern, skipped))

    def read(self, file: File, start: int, end: int, step: int, mapped: bool) -> Iterator[Data]:
        descriptor = open_to_read(file.name, file.path)
        try:
            mapped = mapped and end - start >= MIN_MAPPED_BYTES
            read = _RecycledBuffers().read if end - start > MIN_RECYCLED_BYTES else os.read
            if mapped:
                verify(file, descriptor)
            while start < end:
                chunk: Data | None = _map(descriptor, start, end) if mapped else None
                if chunk is None:
                    if start:
                        os.lseek(descriptor, start, os.SEEK_SET)
                    chunk = read(descriptor, min(step, end - start))
                start += len(chunk)
                if not mapped and (start == end or not chunk):
                    verify(file, descriptor)
                if not chunk:
                    raise InputError(f"{file.name}: the file shrank while the job ran")
                yield chunk
            if mapped:
                verify(file, descriptor)
        except OSError as error:
            raise OSError(error.errno, error.strerror, file.name) from None
        finally:
            os.close(descriptor)

    def open(self, file: File) -> BinaryIO:
        if file.size >= 0:
            return _VerifiedReader(file)
        stream = open(file.path, "rb")  # noqa: SIM115
        widen_pipe(stream)
        return stream

    def is_same(self, path: str, file: File) -> bool:
        with suppress(OSError):
            return file.size >= 0 and os.path.samefile(path, file.path)
        return False

    def writing(self, path: str) -> AbstractContextManager[BinaryIO]:
        return open_output(path)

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
            shutil.rmtree(path, ignore_errors=True)  # on Windows, a file that is mapped has to stay


LOCAL = Local()


class _VerifiedReader(io.BufferedReader):
    """Checks that an input is unchanged, at the start and at the end of a `with`."""

    def __init__(self, file: File) -> None:
        super().__init__(io.FileIO(open_to_read(file.name, file.path)))
        self._file = file

    def __enter__(self) -> _VerifiedReader:
        try:
            verify(self._file, self.fileno())
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        try:
            if error_type is None or issubclass(error_type, Exception):  # a change may be its cause
                verify(self._file, self.fileno())
        finally:
            self.close()


class _RecycledBuffers:
    """Reads into the memory of earlier chunks, since `malloc` may give each one fresh pages."""

    def __init__(self) -> None:
        self._buffers = [bytearray() for _ in range(3)]

    def read(self, descriptor: int, size: int) -> memoryview:
        buffer = self._buffers.pop(0)
        try:
            buffer.append(buffer.pop())  # refused while a view of it is in use
        except BufferError, IndexError:
            buffer = bytearray(size)
        self._buffers.append(buffer)
        view = memoryview(buffer)[:size]
        with open(descriptor, "rb", buffering=0, closefd=False) as file:
            return view[: file.readinto(view)]


def widen_pipe(file: IO[Any] | int) -> None:
    """Enlarge the buffer of a file that is a pipe, so that its two ends take turns less often."""
    if sys.platform == "linux":
        with suppress(OSError, TypeError, ValueError):
            fcntl.fcntl(file, fcntl.F_SETPIPE_SZ, 1 << 20)


def _resolve(path: str) -> str | None:
    """Return a path with no link in it, or None for a file that only this process can reach."""
    real = os.path.realpath(path)
    return real if os.path.exists(real) else None


def _describe(name: str, real: str | None, status: os.stat_result) -> File:
    if real is None or real.startswith(PSEUDO_FILES):
        return File(name, name, -1, ())
    return stamped(name, real, status) if stat.S_ISREG(status.st_mode) else File(name, real, -1, ())


def _describe_all(found: list[Found]) -> list[File]:
    """Stamp the large files fully, and the newest of the small: those are the ones that grow."""
    files = []
    for _, _, name, path, is_link in found:
        try:
            files.append(_describe(name, _resolve(path) if is_link else path, os.stat(path)))
        except OSError as error:
            raise OSError(error.errno, error.strerror, name) from None
    large = [index for index, file in enumerate(files) if file.size >= MIN_MAPPED_BYTES]
    small = [index for index, file in enumerate(files) if 0 <= file.size < MIN_MAPPED_BYTES]
    small.sort(key=lambda index: files[index].stamp[1])
    for index in large + small[-MAX_FULL_STAMPS:]:
        files[index] = fully_stamped(files[index].name, files[index].path)
    return files


def _map(descriptor: int, start: int, end: int) -> memoryview | None:
    """Map the rest of the window that `start` is in, or return None if that cannot be done."""
    offset = start - start % MAP_WINDOW
    size = min(end - offset, MAP_WINDOW)
    try:
        window = mmap.mmap(descriptor, size, access=mmap.ACCESS_READ, offset=offset)
    except OSError, ValueError:
        return None
    return memoryview(window)[start - offset :]
