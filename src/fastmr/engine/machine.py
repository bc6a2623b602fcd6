"""What this machine, and the container if there is one, lets a job use."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
lazy import tempfile

lazy import psutil

CGROUP_ROOT = "/sys/fs/cgroup"
OWN_CGROUPS = "/proc/self/cgroup"


def n_cpus() -> int:
    if sys.platform == "linux":
        allowed = len(os.sched_getaffinity(0))
    else:
        allowed = os.cpu_count() or 1
    return min(allowed, cpu_quota() or allowed)


@cache
def cpu_quota() -> int | None:
    quotas = []
    for folder in _cgroups("cpu"):
        words = _words(folder, "cpu.max") or (
            _words(folder, "cpu.cfs_quota_us") + _words(folder, "cpu.cfs_period_us")
        )
        if len(words) == 2 and words[0].isdigit():
            quotas.append(-(-int(words[0]) // int(words[1])))
    return min(quotas, default=None)


@cache
def memory_size() -> int:
    if sys.platform == "win32":
        return int(psutil.virtual_memory().total)
    limits = [
        int(word)
        for folder in _cgroups("memory")
        for word in _words(folder, "memory.max") + _words(folder, "memory.limit_in_bytes")
        if word.isdigit()
    ]
    return min([os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), *limits])


def max_open_files() -> int:
    if sys.platform == "win32":
        return 2048
    limit = os.sysconf("SC_OPEN_MAX")
    return limit if limit > 0 else 1024


def temp_dir() -> str:
    """Return the system's temporary folder, unless it is memory in disguise and nobody chose it."""
    usual = tempfile.gettempdir()
    is_chosen = usual != "/tmp" or "TMPDIR" in os.environ
    if not is_chosen and _is_tmpfs(usual) and not _is_tmpfs("/var/tmp"):
        return "/var/tmp" if os.access("/var/tmp", os.W_OK) else usual
    return usual


def has_threads() -> bool:
    """Ask the kernel, since libraries start threads that `threading` does not see."""
    with suppress(OSError):
        return sys.platform != "linux" or len(os.listdir("/proc/self/task")) > 1
    return True


def is_suspended(pid: int) -> bool:
    """Say whether a signal has stopped a process. Only Linux tells."""
    return " ".join(_words(f"/proc/{pid}", "stat")).rpartition(")")[2].startswith(" T")


@cache
def _is_tmpfs(path: str) -> bool:
    words = _words("/proc/self", "mounts")
    return dict(zip(words[1::6], words[2::6], strict=False)).get(path) == "tmpfs"


def _cgroups(controller: str) -> Iterator[str]:
    """Yield the folders of this process's groups and of all above them, in version 1 or 2."""
    for line in _words("", OWN_CGROUPS):
        _, _, rest = line.partition(":")
        controllers, _, path = rest.partition(":")
        if not controllers or controller in controllers.split(","):
            parts = [CGROUP_ROOT + (f"/{controller}" if controllers else ""), *path.split("/")]
            yield from ("/".join(parts[:n]) for n in range(1, len(parts) + 1) if parts[n - 1])


def _words(folder: str, name: str) -> list[str]:
    try:
        with open(os.path.join(folder, name), "rb") as file:
            return os.fsdecode(file.read()).split()
    except OSError:
        return []
