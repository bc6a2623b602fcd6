"""What a pattern's tree says about where its matches can be. An `Other` rules a shortcut out."""

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from .syntax import Anchor, Choice, Class, Group, Look, Node, Repeat, Tree, tree_of

ASCII = "".join(map(chr, range(128)))
WHITE_SPACE = " \t\n\r\f\v"


class Streak(NamedTuple):
    """A pattern that takes all the characters of one class that there are, between two literals."""

    test: re.Pattern[str]
    least: int
    before: str
    after: str
    looks_behind: bool  # whether `before` is a lookbehind, and so may lie in the last match
    keeps_literals: bool  # whether the token has `before` and `after` in it


def required_text(pattern: re.Pattern[str]) -> str:
    """Return the longest literal that a text must hold for the pattern to match, or nothing."""
    return max(_literals(tree_of(pattern)), key=len)


def _literals(tree: Tree) -> Iterator[str]:
    literal = ""
    for node in _ungrouped(tree):
        if _is_literal(node):
            literal += str(node)
            continue
        yield literal
        literal = ""
        match node:
            case Look(body, is_positive=True):
                yield from _literals(body)
            case Repeat(body, least) if least:
                yield from _literals(body)
    yield literal


def delimiters_of(tree: Tree) -> bytes:
    """Return the ASCII characters that are to the pattern as the end of a line is."""
    used: set[str] = set()
    for node in _leaves(tree):
        match node:
            case str():
                used.add(node)
            case Class(test):
                used.update(filter(test.match, ASCII))
            case Anchor(r"\b" | r"\B"):
                used.update(re.findall(r"\w", ASCII))
            case _:
                return b"\n\r"
    return "".join(c for c in ASCII if c not in used or c in "\n\r").encode()


def streak_of(tree: Tree) -> Streak | None:
    r"""Describe a pattern such as `\b\w\w+\b`, `#\w+`, `"([^"]+)"` or `(?<=the )[a-z]+`."""
    only_class, looks_behind = None, False
    match tree:
        case [Anchor(r"\b", flags), *inner, Anchor(r"\b")] if len(inner) == len(
            _unframed(inner)[1]
        ):
            tree, only_class = inner, re.compile(r"[\w]", flags & re.ASCII)
        case [Look(body, "behind", True), *rest] if _unframed(rest)[1] == rest:
            if body and not _unframed(body)[1]:
                tree, looks_behind = body + rest, True
    before, middle, after = _unframed(tree)
    is_group = len(middle) == 1 and isinstance(middle[0], Group)
    match _ungrouped(middle) if is_group else middle:
        case [*firsts, Repeat([Class(test) as kind], least, None, "greedy" | "possessive")]:
            least += len(firsts)
            if least and firsts.count(kind) == len(firsts) and only_class in (None, test):
                # The streak must have no reason to give a character back.
                is_sure = not test.match(after) and (before or not after)
                keeps_literals = not (is_group or looks_behind)
                streak = Streak(test, least, before, after, looks_behind, keeps_literals)
                return streak if is_sure and (before or not test.search(WHITE_SPACE)) else None
    return None


def _unframed(tree: Tree) -> tuple[str, Tree, str]:
    """Split a tree into the literal at its start, what is between, and the literal at its end."""
    before = list(takewhile(_is_literal, tree))
    after = list(takewhile(_is_literal, reversed(tree[len(before) :])))[::-1]
    middle = tree[len(before) : len(tree) - len(after)]
    return "".join(map(str, before)), middle, "".join(map(str, after))


def _is_literal(node: Node) -> bool:
    """Say whether a node is a literal character that a line can hold."""
    return isinstance(node, str) and (node.isprintable() or node == "\t")


def _leaves(tree: Tree) -> Iterator[Node]:
    for node in tree:
        match node:
            case Choice(branches):
                for branch in branches:
                    yield from _leaves(branch)
            case Group(body) | Repeat(body) | Look(body):
                yield from _leaves(body)
            case _:
                yield node


def _ungrouped(tree: Tree) -> Tree:
    return [inner for node in tree for inner in (node.body if isinstance(node, Group) else [node])]
