"""The command line."""

import gc
import os
import signal
import sys
import warnings
from typing import NoReturn

from ..errors import DEBUGGER_ADVICE, Error, JobError, OptionError
from .arguments import as_flags, parse
lazy from ..results.display import visible
lazy from .commands import execute

FAILED, USAGE, INTERRUPTED = 1, 2, 130


class Terminated(KeyboardInterrupt):
    """The signal whose number this holds unwinds the job, as Ctrl-C does."""


def main() -> NoReturn:
    signal.signal(signal.SIGTERM, _terminate)
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:  # no nohup
        signal.signal(signal.SIGHUP, _terminate)
    gc.set_threshold(50_000)  # imports and listings make many objects, and no garbage
    warnings.showwarning = _show_warning
    status = run(sys.argv[1:])
    gc.freeze()  # or the collector goes through everything at exit
    sys.exit(status)


def run(argv: list[str]) -> int:
    """Run a command, and return its exit status."""
    try:
        options = parse(argv)
        execute(options)
    except BrokenPipeError:
        return 0
    except Terminated as terminated:
        return 128 + int(terminated.args[0])
    except KeyboardInterrupt:
        return INTERRUPTED
    except OptionError as error:
        return _report(as_flags(str(error)), USAGE)
    except JobError as error:
        message = str(error).replace(DEBUGGER_ADVICE, as_flags(DEBUGGER_ADVICE))
        return _report("\n".join(map(visible, message.splitlines())), FAILED, is_safe=True)
    except MemoryError as error:
        return _report(f"out of memory ({error}); a lower --memory spills to disk sooner", FAILED)
    except OSError as error:
        where = f"{os.fsdecode(error.filename)}: " if error.filename else ""
        return _report(f"{where}{error.strerror or error}", FAILED)
    except (Error, OverflowError) as error:
        return _report(as_flags(str(error)), FAILED)
    return 0


def _report(message: str, status: int, is_safe: bool = False) -> int:
    print(f"fastmr: {message if is_safe else visible(message)}", file=sys.stderr)
    return status


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    _report(as_flags(str(message)), 0)


def _terminate(number: int, _: object) -> NoReturn:
    raise Terminated(number)
