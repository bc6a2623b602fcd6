"""Runs one program, with blocks of bytes going in and coming out."""

from __future__ import annotations

import errno
import os
import re
import subprocess
import sys
import time
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from threading import Thread
from typing import IO, TYPE_CHECKING, NamedTuple

from ...engine.channel import readable
from ...engine.process import how_it_ended
from ...errors import JobError, OptionError

if TYPE_CHECKING:
    from ..._kernels.core.memory import Data

UNREAD_ALLOWED = 128 << 10  # Hadoop buffers this much, so it would not notice either
COUNTER = re.compile(rb"reporter:counter:([^,]*),([^,]*),\s*([-+]?[0-9]{1,18})\s*")
N_LAST_WORDS = 15
TRICKLE = 1 << 11  # bytes
TICK, LINGER = 0.1, 3.0  # seconds


def split_command(command: str) -> list[str]:
    """At spaces, minding quotes. There is no shell, and no escape character."""
    words = re.findall(r"""(?:'[^']*'|"[^"]*"|[^\s'"])+|['"]""", command)
    if not words or "'" in words or '"' in words:
        raise OptionError(f"the command {command!r} is empty or has an unclosed quote")
    return [re.sub(r"""(['"])(.*?)\1""", r"\2", word, flags=re.DOTALL) for word in words]


class Setting(NamedTuple):
    """What the programs of one task run in."""

    working_folder: str | None
    shipped_folder: str
    environment: dict[str, str]
    place: str  # of the task in the job, for messages
    counters: dict[str, int]
    exit_is_failure: bool
    stderr_reaches_user: bool  # whether the user sees this process's stderr


class Program:
    def __init__(self, role: str, words: list[str], setting: Setting) -> None:
        self.name, self.words, self.setting = f"the {role} `{' '.join(words)}`", words, setting
        if os.path.isfile(shipped := os.path.join(setting.shipped_folder, words[0])):
            self.words = [shipped, *words[1:]]
        self._failure: BaseException | None = None
        self._last_words: deque[bytes] = deque(maxlen=N_LAST_WORDS)
        self._left_input = False

    def filter(self, blocks: Iterable[Data]) -> Iterator[bytes]:
        process = self._start()
        assert process.stdin and process.stdout and process.stderr
        feeder = Thread(target=self._feed, args=(process, blocks), daemon=True)
        listener = Thread(target=self._listen, args=(process.stderr,), daemon=True)
        feeder.start()
        listener.start()
        pipe = process.stdout.fileno()
        try:
            # A program that fails may leave a child that holds its pipes open.
            while (is_ready := readable([pipe], TICK)) or not process.poll():
                if is_ready:
                    if not (output := os.read(pipe, 1 << 16)):
                        break
                    yield output
                    if len(output) < TRICKLE:  # it does not buffer, so let the pipe do that
                        time.sleep(0.001)
            process.wait()
        finally:
            process.kill()
            process.stdout.close()
            process.wait()
        feeder.join(LINGER if process.returncode else None)
        listener.join(LINGER)
        self._check(process.returncode)

    def _start(self) -> subprocess.Popen[bytes]:
        def start(words: list[str]) -> subprocess.Popen[bytes]:
            pipe, environment = subprocess.PIPE, os.environ | self.setting.environment
            return subprocess.Popen(
                words,
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                cwd=self.setting.working_folder,
                env=environment,
            )

        try:
            return start(self.words)
        except OSError as error:
            if error.errno == errno.ENOEXEC:  # as Java does with a script that has no #! line
                return start(["/bin/sh", *self.words])
            is_there = error.errno == errno.ENOENT and os.path.isfile(self.words[0])
            hint = ", in its #! line (was it saved with Windows line ends?)" if is_there else ""
            raise JobError(f"{self.name} cannot be started: {error.strerror}{hint}") from None

    def _feed(self, process: subprocess.Popen[bytes], blocks: Iterable[Data]) -> None:
        assert process.stdin
        n_bytes, is_closed = 0, False
        try:
            for block in blocks:
                n_bytes += len(block)
                try:
                    process.stdin.write(block)
                    process.stdin.flush()
                except OSError:
                    is_closed = True
                if is_closed and n_bytes > UNREAD_ALLOWED:
                    self._left_input = True
                    break
        except BaseException as error:
            self._failure = error
            process.kill()
        finally:
            with suppress(OSError):
                process.stdin.close()

    def _listen(self, stderr: IO[bytes]) -> None:
        counters = self.setting.counters
        with stderr:
            while line := stderr.readline(1 << 16):
                if counter := COUNTER.fullmatch(line):
                    name = b".".join(counter.group(1, 2)).decode(errors="replace")
                    counters[name] = counters.get(name, 0) + int(counter[3])
                elif not line.startswith(b"reporter:status:"):
                    self._last_words.append(line)
                    with suppress(OSError, ValueError):
                        sys.stderr.write(line.decode(errors="replace"))

    def _check(self, status: int) -> None:
        if self._failure:
            raise self._failure
        if status < 0 or (status and self.setting.exit_is_failure):
            problem = how_it_ended(status)
        elif self._left_input and self.setting.exit_is_failure:
            problem = "exited without reading all of its input"
        else:
            return
        said = (
            ""
            if self.setting.stderr_reaches_user
            else b"".join(self._last_words).decode(errors="replace")
        )
        raise JobError(f"{self.name} {problem}, on {self.setting.place}\n{said}".rstrip())
