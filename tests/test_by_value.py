"""What a script defines reaches the workers, whichever of Python's features it uses."""

from pathlib import Path

import pytest
from helpers import cli, python, write

import fastmr

RUN = """
import fastmr
result = fastmr.map_reduce(fastmr.texts(["a"]), mapper, "list", workers=1)
(key, (value,)), = result
"""


@pytest.mark.parametrize(
    ("imports", "expression", "expected"),
    [
        ("lazy import shlex", "shlex.quote('a b')", "'a b'"),
        ("lazy from shlex import quote", "(lambda: quote('a b'))()", "'a b'"),
        ("lazy import xml.sax.saxutils", "xml.sax.saxutils.escape('<')", "&lt;"),
        ("lazy import xml.sax.saxutils\nxml.__name__", "xml.sax.saxutils.escape('<')", "&lt;"),
        ("lazy import not_installed", "line", "a"),
    ],
)
def test_lazy_imports(imports, expression, expected):
    script = f"{imports}\ndef mapper(line):\n    yield line, {expression}\n{RUN}print(value)"
    assert python(script) == f"{expected}\n"


def test_a_job_file_may_import_its_mapper_lazily():
    write("library.py", "def mapper(line):\n    yield line, 1\n")
    job = write("job.py", "lazy from library import mapper\nreducer = 'sum'\n")
    assert cli("run", job, write("a.txt", "a\na\n")).stdout == b"a\t2\n"


def test_a_sentinel_comes_home_as_itself():
    script = f"""
MISSING = sentinel("MISSING")
def mapper(line):
    yield line, [MISSING, {{}}.get(line, MISSING) is MISSING]
{RUN}print(value[0] is MISSING, value[1])"""
    assert python(script) == "True True\n"


def test_annotations_may_name_what_only_a_type_checker_sees():
    script = f"""
from dataclasses import dataclass
@dataclass
class Box:
    contents: Unseen
    def doubled(self, n: Unseen = 2, *, extra: Unseen = 1) -> Unseen:
        return self.contents * n + extra
def mapper(line: Unseen) -> Unseen[str]:
    yield line, Box(3).doubled()
{RUN}print(value)"""
    assert python(script) == "7\n"


def test_type_aliases_keep_their_values():
    script = f"""
type Tree[T] = T | list[Tree[T]]
type Pairs = list[tuple[str, Tree[int]]]
def mapper[T](line: T) -> Pairs:
    (branch,) = Tree.__value__.__args__[1].__args__
    return [(line, (str(Pairs.__value__), branch.__origin__ is Tree))]
{RUN}print(value)"""
    assert python(script) == "('list[tuple[str, Tree[int]]]', True)\n"


def test_a_frozendict_that_the_script_put_in_a_module():
    write("rules.py", "SCORES = frozendict()\ndef mapper(line):\n    yield line, SCORES.get(line)")
    script = f"import rules\nrules.SCORES = frozendict(a=5)\nmapper = rules.mapper{RUN}print(value)"
    assert python(script) == "5\n"


def test_a_frozendict_is_saved_as_a_dict_is():
    def saved(mapping_type, name):
        pairs = [("a", mapping_type(x=1, y=mapping_type(z="b")))]
        fastmr.map_reduce(fastmr.texts(["a"]), lambda _: pairs, workers=0).save(name)
        return Path(name).read_bytes()

    for name in ("a.tsv", "a.jsonl", "a.parquet"):
        assert saved(frozendict, name) == saved(dict, name)


@pytest.mark.parametrize(
    "heading",
    ["class Row:", "@dataclass\nclass Row:", "class Row(NamedTuple):", "class Row(TypedDict):"],
)
def test_a_class_keeps_its_annotations(heading):
    script = f"""
from dataclasses import dataclass
from typing import NamedTuple, TypedDict, get_type_hints
{heading}
    n: int
def mapper(line):
    yield line, str(get_type_hints(Row))
{RUN}print(value)"""
    assert python(script) == "{'n': <class 'int'>}\n"
