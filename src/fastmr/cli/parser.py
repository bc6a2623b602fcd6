"""argparse, with examples first in its help, and errors that are raised rather than printed."""

import argparse
from collections.abc import Callable
from typing import Any, NoReturn

from ..errors import OptionError
from ..version import VERSION
lazy from .._kernels.core.simd import level

type Add = Callable[..., Any]


class Parser(argparse.ArgumentParser):
    def __init__(self, command: str, usage: str, about: str) -> None:
        super().__init__(
            f"fastmr {command}".strip(),
            f"%(prog)s {usage}",
            argument_default=argparse.SUPPRESS,
            allow_abbrev=False,
            conflict_handler="resolve",  # an mrjob job's flags take the place of ours
            # Asking the terminal for its width is slow, so that waits until help is wanted.
            formatter_class=lambda prog: argparse.HelpFormatter(prog, width=80),
        )
        self.about = about
        self.add_argument("--version", action=Version, nargs=0, help="with the instruction set")

    def format_help(self, formatter: argparse.HelpFormatter | None = None) -> str:
        self.formatter_class = argparse.HelpFormatter
        return f"examples:\n{self.about}\n{super().format_help(formatter)}"

    def error(self, message: str) -> NoReturn:
        raise OptionError(f"{message} (see {self.prog} --help)")

    def flags(self) -> list[str]:
        return list(self._option_string_actions)

    def first_operand(self, words: list[str]) -> str | None:
        """Return the first word that is no flag or flag's value, if no unknown flag precedes it."""
        rest = iter(words)
        for word in rest:
            if not word.startswith("-"):
                return word
            action = self._option_string_actions.get(word)
            if action and action.nargs != 0:
                next(rest, None)
            elif not action and "=" not in word and word != "--":
                return None
        return None

    def group(self, title: str) -> Add:
        return self.add_argument_group(title).add_argument


class Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any) -> None:
        print(f"fastmr {VERSION} ({level()})")
        parser.exit()


def assignments(flag: str, words: list[str]) -> list[tuple[str, str]]:
    for word in words:
        if word.find("=") < 1:
            raise OptionError(f"{flag} takes NAME=VALUE, not {word!r}")
    return [word.partition("=")[::2] for word in words]
