"""Runs one program, with blocks of bytes going in and coming out."""

import errno
import os
import re
import shutil
import subprocess
import sys
import time
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from threading import Thread
from typing import IO, NamedTuple

from ...engine.channel import readable
from ...engine.process import how_it_ended
from ...errors import JobError, OptionError
lazy from ..._kernels.aliases import Data

UNREAD_ALLOWED = 128 << 10  # Hadoop buffers this much, so it would not notice either
COUNTER = re.compile(rb"reporter:counter:([^,]*),([^,]*),\s*([-+]?[0-9]{1,18})\s*")
N_LAST_LINES = 15  # of its stderr, for the message if it fails
TRICKLE = 1 << 11  # a read of fewer bytes shows that the program does not buffer
TICK = 0.1  # seconds between checks that a silent program is alive
LINGER = 3.0  # seconds to wait for the pipes of one that has ended


def split_command(command: str) -> list[str]:
    """Cut a command into words as Hadoop does, with no shell and no escape character.

    A word ends at a space or at a quote, an open quote runs to the end, and no word is empty.
    """
    matches = re.findall(r"""'([^']*)'?|"([^"]*)"?|([^ '"]+)""", command)
    if words := [word for groups in matches for word in groups if word]:
        return words
    raise OptionError(f"the command {command!r} is empty")


class TaskEnvironment(NamedTuple):
    """Says where and how the programs of one task run."""

    working_folder: str | None
    shipped_folder: str
    variables: dict[str, str]
    place: str  # of the task in the job, for messages
    counters: dict[str, int]
    exit_is_failure: bool
    stderr_reaches_user: bool  # whether the user sees this process's stderr


class Program:
    """Runs a mapper, a combiner or a reducer, and blames it if it fails."""

    def __init__(self, role: str, words: list[str], task: TaskEnvironment) -> None:
        self.name, self.words, self.task = f"the {role} `{' '.join(words)}`", words, task
        if os.path.isfile(shipped := os.path.join(task.shipped_folder, words[0])):
            self.words = [shipped, *words[1:]]
        self._failure: BaseException | None = None
        self._last_lines: deque[bytes] = deque(maxlen=N_LAST_LINES)
        self._left_input = False

    def filter(self, blocks: Iterable[Data]) -> Iterator[bytes]:
        """Feed the program these blocks, and yield the chunks that it prints."""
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
            pipe, environment = subprocess.PIPE, os.environ | self.task.variables
            return subprocess.Popen(
                words,
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                cwd=self.task.working_folder,
                env=environment,
            )

        try:
            return start(self.words)
        except OSError as error:
            if error.errno == errno.ENOEXEC:  # as Java does with a script that has no #! line
                return start(["/bin/sh", *self.words])
            cause = _interpreter_fault(self.words[0], error) or error.strerror
            raise JobError(f"{self.name} cannot be started: {cause}") from None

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
                del block  # a long line need not wait in memory for the next one
        except BaseException as error:
            self._failure = error
            process.kill()
        finally:
            with suppress(OSError):
                process.stdin.close()

    def _listen(self, stderr: IO[bytes]) -> None:
        counters = self.task.counters
        with stderr:
            while line := stderr.readline(1 << 16):
                if counter := COUNTER.fullmatch(line):
                    name = b".".join(counter.group(1, 2)).decode(errors="replace")
                    counters[name] = counters.get(name, 0) + int(counter[3])
                elif not line.startswith(b"reporter:status:"):
                    self._last_lines.append(line)
                    with suppress(OSError, ValueError):
                        sys.stderr.write(line.decode(errors="replace"))

    def _check(self, status: int) -> None:
        if self._failure:
            raise self._failure
        if status < 0 or (status and self.task.exit_is_failure):
            problem = how_it_ended(status)
        elif self._left_input and self.task.exit_is_failure:
            problem = "exited without reading all of its input"
        else:
            return
        said = (
            ""
            if self.task.stderr_reaches_user
            else b"".join(self._last_lines).decode(errors="replace")
        )
        raise JobError(f"{self.name} {problem}, on {self.task.place}\n{said}".rstrip())


def _interpreter_fault(program: str, error: OSError) -> str | None:
    """Say what is wrong with a script's #! line, for which the system blames the script itself."""
    try:
        with open(shutil.which(program) or program, "rb") as file:
            found = re.match(rb"#![ \t]*([^ \t\n]+)", file.read(1 << 12))
    except OSError:
        return None
    if not found:
        return None
    if found[1].endswith(b"\r"):
        return "its #! line ends in a carriage return (was it saved with Windows line ends?)"
    return f"its #! line names the interpreter {os.fsdecode(found[1])!r}: {error.strerror}"
