"""Finds shortcuts for a regular expression that cannot change what it matches.

It reads the tree that `re` itself parses. Whatever it does not know rules a shortcut out.
"""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from importlib import import_module
from typing import Any

_parser = import_module("re._parser" if sys.version_info >= (3, 11) else "sre_parse")
_compiler = import_module("re._compiler" if sys.version_info >= (3, 11) else "sre_compile")

ASCII = "".join(map(chr, range(128)))
CHARACTERS = ("LITERAL", "NOT_LITERAL", "IN", "ANY")
REPEATS = ("MAX_REPEAT", "MIN_REPEAT", "POSSESSIVE_REPEAT")


def delimiters_of(pattern: re.Pattern[str]) -> bytes:
    """Return the ASCII characters at which text can be cut, if they include its white space."""
    tree = tree_of(pattern)
    used: set[str] = set()
    for operator, argument in _leaves(tree):
        if str(operator) in CHARACTERS:
            used.update(filter(character_test(tree, (operator, argument)).match, ASCII))
        elif str(operator) == "AT" and str(argument) in ("AT_BOUNDARY", "AT_NON_BOUNDARY"):
            used.update(re.findall(r"\w", ASCII))
        elif str(operator) != "GROUPREF":
            return b""
    if pattern.flags & re.IGNORECASE:  # a back-reference can match the other case
        used.update("".join(used).swapcase())
    if used.intersection(" \t\n\r"):
        return b""
    return "".join(c for c in ASCII if c not in used).encode()


def required_text(pattern: re.Pattern[str]) -> str:
    """Return the longest literal that every match holds, or nothing."""
    if pattern.flags & re.IGNORECASE:
        return ""
    literals = [""]
    for operator, argument in sequence(tree_of(pattern)):
        if str(operator) == "LITERAL" and chr(argument).isprintable():
            literals[-1] += chr(argument)
        else:
            literals.append("")
    return max(literals, key=len)


def with_ascii_apostrophes(pattern: re.Pattern[str]) -> re.Pattern[str]:
    """Return the pattern with ' for each literal ’, however that is written."""

    def replaced(node: Any) -> Any:
        if isinstance(node, _parser.SubPattern):
            return _parser.SubPattern(node.state, replaced(node.data))
        if not isinstance(node, (list, tuple)):
            return node
        if len(node) == 2 and node[1] == ord("’") and str(node[0]) in ("LITERAL", "NOT_LITERAL"):
            return node[0], ord("'")
        return type(node)(map(replaced, node))

    changed: re.Pattern[str] = _compiler.compile(replaced(tree_of(pattern)))
    return changed


def tree_of(pattern: re.Pattern[str]) -> Any:
    return _parser.parse(pattern.pattern, pattern.flags)


def character_test(tree: Any, item: tuple[Any, Any]) -> re.Pattern[str]:
    """Compile one of the tree's CHARACTERS as a pattern of its own, under the same flags."""
    test: re.Pattern[str] = _compiler.compile(_parser.SubPattern(tree.state, [item]))
    return test


def is_ascii(tree: Any, item: tuple[Any, Any]) -> bool:
    """Say whether one of the tree's CHARACTERS plainly matches nothing else."""
    operator, argument = str(item[0]), item[1]
    if operator == "IN":
        return all(is_ascii(tree, member) for member in argument)
    last = argument if operator == "LITERAL" else argument[1] if operator == "RANGE" else 128
    return bool(last < 128 and not tree.state.flags & re.IGNORECASE)


def _is_plain_group(operator: Any, argument: Any) -> bool:
    return str(operator) == "SUBPATTERN" and not argument[1] and not argument[2]  # sets no flags


def sequence(tree: Any) -> Iterator[tuple[Any, Any]]:
    """Yield a tree's items, with those of its groups in their place."""
    for operator, argument in tree:
        if _is_plain_group(operator, argument):
            yield from sequence(argument[3])
        else:
            yield operator, argument


def _leaves(tree: Any) -> Iterator[tuple[Any, Any]]:
    for operator, argument in sequence(tree):
        if str(operator) in REPEATS:
            yield from _leaves(argument[2])
        elif str(operator) == "BRANCH":
            for branch in argument[1]:
                yield from _leaves(branch)
        else:
            yield operator, argument
