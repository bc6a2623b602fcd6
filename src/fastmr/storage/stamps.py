"""Tells whether a local file still starts with the bytes that it had when the job began.

A stamp has the file's inode and time of change, which settle nearly every case. A full stamp also
has a checksum of both ends of the file. That tells a file that has grown from one that was written
anew, and another machine's copy from a file that has taken this one's place.
"""

import os
import time
from binascii import crc32

from ..errors import InputError
from .base import File

READ_ONLY = os.O_RDONLY | getattr(os, "O_BINARY", 0)
SAMPLE_BYTES = 1 << 12  # from each end
CLOCK_TICK_NS = 10_000_000  # how far the times of files may lag behind the clock


def stamped(name: str, path: str, status: os.stat_result) -> File:
    """Describe a regular file without opening it. It will be an error if the file grows."""
    return File(name, path, status.st_size, (status.st_ino, status.st_mtime_ns))


def fully_stamped(name: str, path: str) -> File:
    """Describe a regular file so that it may grow, or be read from a copy."""
    descriptor = open_to_read(name, path)
    try:
        status = os.fstat(descriptor)
        checksum = _checksum(descriptor, status.st_size)
    finally:
        os.close(descriptor)
    began = time.time_ns() - CLOCK_TICK_NS
    stamp = (status.st_ino, status.st_mtime_ns, checksum, status.st_dev, began)
    return File(name, path, status.st_size, stamp)


def open_to_read(name: str, path: str) -> int:
    """Return a descriptor, or raise an error that has the user's name for the file."""
    try:
        return os.open(path, READ_ONLY)
    except OSError as error:
        raise OSError(error.errno, error.strerror, name) from None


def verify(file: File, descriptor: int) -> None:
    """Raise an error unless the open file holds what `file` did, and perhaps more after it."""
    status = os.fstat(descriptor)
    is_same_inode = status.st_ino == file.stamp[0]
    is_as_it_was = status.st_size == file.size and status.st_mtime_ns == file.stamp[1]
    is_fully_stamped = len(file.stamp) > 2
    if is_as_it_was and (is_same_inode or not is_fully_stamped):
        return
    if is_fully_stamped and status.st_size >= file.size:
        checksum, device, began = file.stamp[2:]
        if status.st_size > file.size:  # another mount may number the same file differently
            may_be_intact = is_same_inode or status.st_dev != device
        else:
            predates_job = max(status.st_mtime_ns, status.st_ctime_ns) < int(began)
            may_be_intact = is_as_it_was or (predates_job and not is_same_inode)
        if may_be_intact and _checksum(descriptor, file.size) == checksum:
            return
    if not is_same_inode:
        change = "was replaced"
    elif status.st_size < file.size:
        change = "shrank"
    else:
        change = "was rewritten" if is_fully_stamped else "changed"
    raise InputError(f"{file.name}: the file {change} while the job ran")


def _checksum(descriptor: int, size: int) -> int:
    """Sum up both ends of the first `size` bytes, and leave the file's position as it was."""
    position, checksum = os.lseek(descriptor, 0, os.SEEK_CUR), 0
    for start in (0, size - SAMPLE_BYTES) if size > SAMPLE_BYTES else (0,):
        os.lseek(descriptor, start, os.SEEK_SET)
        checksum = crc32(os.read(descriptor, min(size, SAMPLE_BYTES)), checksum)
    os.lseek(descriptor, position, os.SEEK_SET)
    return checksum
