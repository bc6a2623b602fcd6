"""The command line."""

from __future__ import annotations

import io
import os
import signal
import sys
from contextlib import suppress
from typing import NoReturn

from ..errors import Error, JobError, OptionError
from ..results.display import visible
from .arguments import as_flags, parse
from .commands import execute

FAILED, USAGE, INTERRUPTED = 1, 2, 130


class Terminated(KeyboardInterrupt):
    """SIGTERM unwinds the job as Ctrl-C does."""


def main() -> NoReturn:
    signal.signal(signal.SIGTERM, _terminate)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    sys.exit(run(sys.argv[1:]))


def run(argv: list[str]) -> int:
    """The exit status."""
    try:
        execute(parse(argv))
        sys.stdout.flush()
    except BrokenPipeError:
        _drop_output()
    except Terminated:
        return 128 + signal.SIGTERM
    except KeyboardInterrupt:
        return INTERRUPTED
    except OptionError as error:
        return _report(as_flags(str(error)), USAGE)
    except JobError as error:
        return _report("\n".join(map(visible, str(error).splitlines())), FAILED, is_safe=True)
    except MemoryError as error:
        return _report(f"out of memory ({error}); a lower --memory spills to disk sooner", FAILED)
    except OSError as error:
        _drop_output()
        where = f"{os.fsdecode(error.filename)}: " if error.filename else ""
        return _report(f"{where}{error.strerror or error}", FAILED)
    except (Error, OverflowError) as error:
        return _report(as_flags(str(error)), FAILED)
    return 0


def _report(message: str, status: int, is_safe: bool = False) -> int:
    print(f"fastmr: {message if is_safe else visible(message)}", file=sys.stderr)
    return status


def _drop_output() -> None:
    """So that Python does not try to write it again at exit, and complain."""
    with suppress(OSError, ValueError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _terminate(*_: object) -> NoReturn:
    raise Terminated
