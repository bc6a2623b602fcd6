"""Checks the user's mapper, reducer and combiner, and makes instances of those that are classes."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from ..._kernels.objects.pairs import Sink
from ...contexts import Context
from ...errors import OWN_FAILURES, REDUCER_SIGNATURE, JobError, OptionError, brief

# Functions of the values alone, and the named reducer that does the work of each.
NAME_FOR = {
    "sum": "sum", "fsum": "sum", "len": "count", "min": "min", "max": "max", "list": "list",
    "mean": "mean", "fmean": "mean",
}  # fmt: skip
LIBRARIES = ("builtins", "math", "statistics", "numpy")


def check(role: str, given: Any, names: Collection[str] = ()) -> None:
    """Raise unless this can serve in its role, as a function, a class or one of the names."""
    if isinstance(given, str) and given in names:
        return
    if not callable(given):
        choices = "".join(f" or {name!r}" for name in names)
        raise OptionError(f"`{role}` must be a function{choices}, not {brief(given)}")
    if role != "mapper":
        _refuse_other_signatures(role, given, names)
    if its_class := class_of(given):
        _check_class(role, its_class)
    elif callable(getattr(given, "finish", None)):
        raise OptionError(
            f"`{role}` is an instance, whose finish() would never run: give its class, or "
            f"functools.partial({type(given).__name__}, ...)"
        )


def _refuse_other_signatures(role: str, given: Any, names: Collection[str]) -> None:
    module, name = getattr(given, "__module__", None), getattr(given, "__name__", "")
    if module in LIBRARIES and NAME_FOR.get(name) in names:
        raise OptionError(f'for {name}, give `{role}` the name "{NAME_FOR[name]}", in quotes')
    if module in ("builtins", "_operator") and not hasattr(given, "__code__"):
        raise OptionError(f"`{role}` cannot be {name}: {REDUCER_SIGNATURE}")


def _check_class(role: str, its_class: type) -> None:
    name = its_class.__name__
    if role == "combiner":
        raise OptionError(f"`combiner` cannot be a class, as {name} is: it may run on any values")
    if not any("__call__" in vars(base) for base in its_class.__mro__):
        raise OptionError(f"`{role}` is the class {name}, so it needs a __call__ method")
    cleanup = getattr(getattr(its_class, "cleanup", None), "__code__", None)
    if cleanup and cleanup.co_argcount == 1 and not hasattr(its_class, "finish"):
        raise OptionError(f"{name} defines cleanup, which fastmr would not use: name it finish")


def class_of(given: Any) -> type | None:
    """Return the class that this is, or that it binds arguments for. A function has none."""
    while isinstance(given, partial):
        given = given.func
    return given if isinstance(given, type) else None


@contextmanager
def in_task(role: str, given: Any, sink: Sink, context: Context) -> Iterator[Callable[..., Any]]:
    """Give a task the function to call. That of a class is a new instance, which then finishes."""
    if not class_of(given):
        yield given
        return
    with blamed(f"the {role} could not be made"):
        instance = given()
    yield instance.__call__  # bound once, and not for each call
    if hasattr(instance, "finish"):
        context.leave_input()
        with blamed(f"the {role} failed in finish()"):
            sink.extend(instance.finish())


@contextmanager
def blamed(what_happened: str) -> Iterator[None]:
    """Report what the user's code raises in this block as its own failure."""
    try:
        yield
    except (*OWN_FAILURES, OptionError):
        raise
    except (Exception, SystemExit) as error:
        raise JobError.caused_by(error, what_happened) from error
