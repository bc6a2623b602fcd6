"""A pattern as a tree, read from the parser inside `re`.

That parser is private, so no other module touches it. If it is missing or has changed, no pattern
has a tree, and `re` does all the matching.
"""

import re
from functools import cache, lru_cache
from importlib import import_module
from typing import Any, NamedTuple

CHARACTER_FLAGS = int(re.IGNORECASE | re.DOTALL | re.ASCII)
CATEGORIES = {
    "CATEGORY_DIGIT": r"\d", "CATEGORY_NOT_DIGIT": r"\D",
    "CATEGORY_SPACE": r"\s", "CATEGORY_NOT_SPACE": r"\S",
    "CATEGORY_WORD": r"\w", "CATEGORY_NOT_WORD": r"\W",
}  # fmt: skip
ANCHORS = {
    "AT_BEGINNING": "^", "AT_BEGINNING_STRING": r"\A", "AT_END": "$", "AT_END_STRING": r"\Z",
    "AT_BOUNDARY": r"\b", "AT_NON_BOUNDARY": r"\B",
}  # fmt: skip

type Node = str | Class | Anchor | Choice | Group | Repeat | Look | Other
type Tree = list[Node]  # one after another; a `str` is one literal character


class Class(NamedTuple):
    """Any one character that this small pattern matches."""

    test: re.Pattern[str]


class Anchor(NamedTuple):
    source: str
    flags: int


class Choice(NamedTuple):
    branches: list[Tree]


class Group(NamedTuple):
    body: Tree


class Repeat(NamedTuple):
    body: Tree
    least: int
    most: int | None
    manner: str  # "greedy", "lazy" or "possessive"


class Look(NamedTuple):
    body: Tree
    direction: str  # "ahead" or "behind"
    is_positive: bool


class Other(NamedTuple):
    """What only `re` can match, such as a back-reference."""


SAMPLE = r"^(?i:a)[^b-d\s](e.|\b)*?(?<!f)g{2,}"
SAMPLE_TREE: Tree = [
    Anchor("^", 0),
    Class(re.compile("[a]", re.IGNORECASE)),
    Class(re.compile(r"[^b-d\s]")),
    Repeat([Group([Choice([["e", Class(re.compile("."))], [Anchor(r"\b", 0)]])])], 0, None, "lazy"),
    Look(["f"], "behind", is_positive=False),
    Repeat(["g"], 2, None, "greedy"),
]


@lru_cache(maxsize=16)
def tree_of(pattern: re.Pattern[str]) -> Tree:
    """Return the pattern's tree. Only a pattern with exactly one group has a Group in it."""
    try:
        if _read(re.compile(SAMPLE)) == SAMPLE_TREE:
            return _read(pattern)
    except Exception:  # there is no knowing how a changed parser would fail
        pass
    return [Other()]


def can_be_empty(tree: Tree) -> bool:
    """Say whether a tree might match without taking a character."""
    return all(map(_can_be_empty, tree))


def _can_be_empty(node: Node) -> bool:
    match node:
        case Choice(branches):
            return any(map(can_be_empty, branches))
        case Repeat(body, least) if least:
            return can_be_empty(body)
        case Group(body):
            return can_be_empty(body)
    return not isinstance(node, (str, Class))


def _read(pattern: re.Pattern[str]) -> Tree:
    def tree(items: Any, flags: int) -> Tree:
        return [node for name, value in items for node in nodes(str(name), value, flags)]

    def nodes(name: str, value: Any, flags: int) -> Tree:
        match name, value:
            case "LITERAL", _ if not flags & ignoring_case:
                return [chr(value)]
            case "LITERAL" | "NOT_LITERAL" | "IN", _:
                return [class_of(f"[{_member(name, value)}]", flags & CHARACTER_FLAGS)]
            case "ANY", _:
                return [class_of(".", flags & CHARACTER_FLAGS)]
            case "AT", _:
                return [Anchor(ANCHORS[str(value)], flags & int(re.MULTILINE | re.ASCII))]
            case "BRANCH", (_, branches):
                return [Choice([tree(branch, flags) for branch in branches])]
            # `re` applies (?a:...) to a match, but not always to the search for its start.
            case "SUBPATTERN", (number, on, off, items) if not on & (re.ASCII | re.UNICODE):
                body = tree(items, (flags | on) & ~off)
                return [Group(body)] if number and pattern.groups == 1 else body
            case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT", (least, most, items):
                manner = {"MAX": "greedy", "MIN": "lazy", "POS": "possessive"}[name[:3]]
                most = None if str(most) == "MAXREPEAT" else most
                return [Repeat(tree(items, flags), least, most, manner)]
            case "ASSERT" | "ASSERT_NOT", (sign, items):
                direction = {1: "ahead", -1: "behind"}[sign]
                return [Look(tree(items, flags), direction, is_positive=name == "ASSERT")]
        return [Other()]

    ignoring_case = int(re.IGNORECASE)
    class_of = cache(lambda source, flags: Class(re.compile(source, flags)))
    return tree(import_module("re._parser").parse(pattern.pattern, pattern.flags), pattern.flags)


def _member(name: str, value: Any) -> str:
    """Write an item of the parser's as it stands between brackets."""
    match name:
        case "IN":
            return "".join(_member(str(name), item) for name, item in value)
        case "NEGATE":
            return "^"
        case "LITERAL":
            return re.escape(chr(value))
        case "NOT_LITERAL":
            return "^" + re.escape(chr(value))
        case "RANGE":
            return "-".join(re.escape(chr(end)) for end in value)
    return CATEGORIES[str(value)]
