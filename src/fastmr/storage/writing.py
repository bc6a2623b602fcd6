"""Writes local files: whole or not at all, and with errors that name their folder."""

import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from ..errors import StorageError
from .base import UNFINISHED, not_found

OWN_DESCRIPTORS = "/proc/self/fd"


@contextmanager
def open_output(path: str) -> Iterator[BinaryIO]:
    """Open a file that is replaced only at the end, or else a device or a pipe as it is."""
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


def _own_descriptor(path: str) -> int | None:
    """Return what /dev/stdout or its like stands for. The file behind it must stay."""
    folder, _, name = path.rpartition("/")
    if folder in ("/dev/fd", OWN_DESCRIPTORS) and name.isdigit():
        return int(name)
    return {"/dev/stdout": 1, "/dev/stderr": 2}.get(path)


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
