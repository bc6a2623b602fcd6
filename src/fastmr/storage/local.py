"""The files of this machine."""

from __future__ import annotations

import io
import mmap
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, TYPE_CHECKING, Any, BinaryIO

from ..errors import InputError, StorageError
from .base import UNFINISHED, File, Store, not_found
from .stamps import fully_stamped, open_to_read, stamped, verify

if TYPE_CHECKING:
    from .._kernels.core.memory import Data
    from .walk import Found

MIN_MAPPED_BYTES = 1 << 18  # a smaller range is quicker to read than to map
MAP_WINDOW = 1 << 22  # each is unmapped once it is done with, so resident memory stays small
MIN_RECYCLED_BYTES = 1 << 22  # the smallest range that is read into recycled buffers
MAX_FULL_STAMPS = 1000  # for the small files of one source, since each has to be opened
PSEUDO_FILES = ("/proc/", "/sys/", "/dev/fd/")  # their sizes mean nothing
OWN_DESCRIPTORS = "/proc/self/fd"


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
            from .walk import files_under

            yield from _describe_all(files_under(path, skipped))
        else:
            file = _describe(path, _resolve(path), status)
            yield file if file.size < 0 else fully_stamped(file.name, file.path)

    def files_matching(self, pattern: str, skipped: list[str]) -> list[File]:
        from .walk import files_matching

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

    @contextmanager
    def writing(self, path: str) -> Iterator[BinaryIO]:
        descriptor = _own_descriptor(path)
        if descriptor is not None or (os.path.exists(path) and not os.path.isfile(path)):
            with open(path if descriptor is None else os.dup(descriptor), "wb") as file:
                yield file
            return
        target = os.path.realpath(path)
        if not os.path.isdir(folder := os.path.dirname(target)):
            raise not_found(path, "its folder does not exist")
        with naming_folder(folder), _replacing(target) as file:
            yield file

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
        except (BufferError, IndexError):
            buffer = bytearray(size)
        self._buffers.append(buffer)
        view = memoryview(buffer)[:size]
        with open(descriptor, "rb", buffering=0, closefd=False) as file:
            return view[: file.readinto(view)]


@contextmanager
def _replacing(target: str) -> Iterator[BinaryIO]:
    """Write a file that becomes `target` once it is whole.

    Until then it has no name, so a killed writer leaves nothing behind. Where the system has no
    such files, it has a hidden name.
    """
    folder = os.path.dirname(target)
    hidden = os.path.join(folder, f".{os.urandom(8).hex()}{UNFINISHED}")
    nameless = _open_nameless(folder)
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
    try:
        with open(os.open(hidden, flags, 0o666) if nameless is None else nameless, "wb") as file:
            with suppress(FileNotFoundError):
                mode = stat.S_IMODE(os.stat(target).st_mode)
                os.chmod(hidden if nameless is None else nameless, mode)
            yield file
            file.flush()
            if nameless is not None:
                with suppress(FileExistsError):
                    _give_name(nameless, target)
                    return
            if os.path.exists(target):  # else a power cut could lose the old file and the new
                os.fsync(file.fileno())
            if nameless is not None:
                _give_name(nameless, hidden)  # only a rename can replace a file
        os.replace(hidden, target)
    finally:
        discard(hidden)


def _open_nameless(folder: str) -> int | None:
    """Return the descriptor of a new file that has no name yet, if the system can make one."""
    if sys.platform == "linux" and os.path.isdir(OWN_DESCRIPTORS):
        with suppress(OSError, AttributeError):
            return os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o666)
    return None


def _give_name(descriptor: int, path: str) -> None:
    # An absolute path ignores `src_dir_fd`, but without one Python would not follow the link.
    os.link(f"{OWN_DESCRIPTORS}/{descriptor}", path, src_dir_fd=descriptor)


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
    """Remove a temporary file, if it is there and can be removed."""
    with suppress(OSError):  # Windows refuses while it is mapped; the folder's removal tries again
        os.unlink(path)


def widen_pipe(file: IO[Any] | int) -> None:
    """Enlarge the buffer of a file that is a pipe, so that its two ends take turns less often."""
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError, TypeError, ValueError):
            fcntl.fcntl(file, fcntl.F_SETPIPE_SZ, 1 << 20)


def _own_descriptor(path: str) -> int | None:
    """Return what /dev/stdout or its like stands for. The file behind it must stay."""
    folder, _, name = path.rpartition("/")
    if folder in ("/dev/fd", OWN_DESCRIPTORS) and name.isdigit():
        return int(name)
    return {"/dev/stdout": 1, "/dev/stderr": 2}.get(path)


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
    except (OSError, ValueError):
        return None
    return memoryview(window)[start - offset :]
