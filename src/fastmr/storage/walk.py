"""Finds the local files under a folder, or those that a glob matches.

A real folder is listed once however many links lead to it, under the name that has the fewest
links in it. A listing that fails is an error. `os.walk` and `glob` promise neither.
"""

import errno
import os
import sys
from heapq import heappop, heappush
from typing import NamedTuple
lazy import fnmatch

from .base import has_wildcard, is_hidden


class Found(NamedTuple):
    """A file that a walk has come to. These sort into input order."""

    match: str  # the name that the glob matched: the file's own, or that of a folder above it
    order: str  # its name, spelt so that a folder's contents sort together
    name: str
    path: str  # has no link in it, unless the file is one
    is_link: bool


class _Visit(NamedTuple):
    """A folder that is yet to be looked into. The lowest goes first."""

    n_links: int
    name: str  # is empty, or ends with a separator
    n_parts_left: int  # of the glob; with none left, all that the folder holds is wanted
    match: str
    path: str  # has no link in it


def files_under(folder: str, skipped: list[str]) -> list[Found]:
    """Return the files in and under a folder, and add the hidden names there to `skipped`."""
    return _Walk([], skipped).starting_at(os.path.join(folder, ""))


def files_matching(pattern: str, skipped: list[str]) -> list[Found]:
    """Return the files that a glob matches, and those under the folders that it matches."""
    parts = pattern.replace(os.sep, "/").split("/")
    n_plain = next(index for index, part in enumerate(parts) if has_wildcard(part))
    folder = pattern[: sum(len(part) + 1 for part in parts[:n_plain])]
    if parts[-1] == "**":
        parts[-1] = ""  # a folder stands for all that is under it anyway
    if not _exists(folder or os.curdir):
        return []
    return _Walk(parts[n_plain:], skipped).starting_at(folder)


class _Walk:
    def __init__(self, parts: list[str], skipped: list[str]) -> None:
        self.parts, self.skipped = parts, skipped
        self.hidden_parts = list(filter(is_hidden, parts))
        self.waiting: list[_Visit] = []  # a heap
        self.found: dict[str, Found] = {}  # by path

    def starting_at(self, folder: str) -> list[Found]:
        self.waiting.append(_Visit(0, folder, len(self.parts), "", os.path.realpath(folder)))
        seen = set()
        while self.waiting:
            visit = heappop(self.waiting)
            if (visit.path, visit.n_parts_left) in seen:
                continue
            seen.add((visit.path, visit.n_parts_left))
            try:
                self._look_into(visit)
            except OSError as error:
                raise OSError(error.errno, error.strerror, visit.name or os.curdir) from None
        return sorted(self.found.values())

    def _look_into(self, visit: _Visit) -> None:
        if not visit.n_parts_left:
            for entry in _entries(visit.path):
                if is_hidden(entry.name):
                    self.skipped.append(entry.name)
                else:
                    self._take(visit, entry, n_parts_left=0)
            return
        part, n_parts_after = self.parts[-visit.n_parts_left], visit.n_parts_left - 1
        if part == "**":
            heappush(self.waiting, visit._replace(n_parts_left=n_parts_after))
            for entry in self._matches(visit.path, "*"):
                if self._is_wanted(entry.name):
                    self._take(visit, entry, visit.n_parts_left)
        elif not part:
            heappush(self.waiting, visit._replace(n_parts_left=n_parts_after, match=visit.name))
        elif has_wildcard(part):
            for entry in self._matches(visit.path, part):
                if self._is_wanted(entry.name):
                    self._take(visit, entry, n_parts_after)
                elif not n_parts_after:
                    self.skipped.append(entry.name)
        elif _exists(path := os.path.join(visit.path, part)):
            self._take(visit, _Named(part, path), n_parts_after)

    def _matches(self, folder: str, part: str) -> list[os.DirEntry[str]]:
        """Return the entries that match. As in a shell, only a dot matches a leading dot."""
        entries = {entry.name: entry for entry in _entries(folder)}
        names = fnmatch.filter(entries, part)
        return [entries[name] for name in names if name[0] != "." or part[0] == "."]

    def _is_wanted(self, name: str) -> bool:
        """Say whether a name is in plain view, or the glob asks for it by its first mark."""
        if not is_hidden(name):
            return True
        return any(fnmatch.fnmatchcase(name, part) for part in self.hidden_parts)

    def _take(self, parent: _Visit, entry: os.DirEntry[str] | _Named, n_parts_left: int) -> None:
        """Put a folder in line for a visit, or keep a file if no part of the glob is left."""
        name, path, is_link = parent.name + entry.name, entry.path, entry.is_symlink()
        match = name if parent.n_parts_left else parent.match
        if _is_folder(entry):
            # Windows has junctions too, which are not reported as links.
            if is_link or entry.name in (os.curdir, os.pardir) or sys.platform == "win32":
                path = os.path.realpath(path)
            n_links = parent.n_links + (path != entry.path)
            heappush(self.waiting, _Visit(n_links, name + os.sep, n_parts_left, match, path))
        elif not n_parts_left and path not in self.found:
            self.found[path] = Found(match, name.replace(os.sep, "\0"), name, path, is_link)


class _Named(NamedTuple):
    """Stands in for the entry that a glob names outright, whose folder need not be listed."""

    name: str
    path: str

    def is_symlink(self) -> bool:
        return os.path.islink(self.path)

    def is_dir(self) -> bool:
        return _exists(os.path.join(self.path, "")) and os.path.isdir(self.path)


def _entries(folder: str) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as entries:
        return list(entries)


def _exists(path: str) -> bool:
    """Unlike `os.path.lexists`, raise an error if there is no telling."""
    try:
        os.lstat(path)
    except FileNotFoundError, NotADirectoryError:
        return False
    return True


def _is_folder(entry: os.DirEntry[str] | _Named) -> bool:
    try:
        return entry.is_dir()
    except OSError as error:
        if error.errno in (errno.ELOOP, errno.ENOTDIR):  # a link that leads nowhere
            return False
        raise
