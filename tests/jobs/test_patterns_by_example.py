"""Patterns as users write them. kernels/test_patterns.py draws others."""

import re
import sys
import unicodedata
from itertools import product

import pytest
from helpers import cli, python, refusal, write

import fastmr
from fastmr.patterns.spelling import CATEGORIES, with_ascii_apostrophes, with_properties

GPT2 = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"


def words(text, **options):
    return dict(fastmr.word_count(fastmr.texts([text]), **options))


def test_every_character_is_in_its_own_category():
    everything = "".join(map(chr, range(sys.maxunicode + 1)))
    n_found = 0
    for category in CATEGORIES.split():
        found = "".join(re.findall(with_properties(rf"\p{{{category}}}+"), everything))
        assert set(map(unicodedata.category, found)) == {category}
        n_found += len(found)
    assert n_found == len(everything)


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        (r"\p{L}+", ["Éa", "上", "p", "L"]),
        (r"\pN", ["1", "½"]),
        (r"\p{LC}{2}", ["Éa"]),
        (r"\P{L}{3}", ["1½ ", "-]\\"]),
        (r"[\p{Lu}\p{Nd}-]", ["É", "1", "-", "L"]),
        (r"[]\p{No}]", ["½", "]"]),
        (r"[^\P{Lo}]", ["上"]),
        (r"(?<=\p{Lu})\p{Ll}", ["a"]),
        (r"\\p{L}", [r"\p{L}"]),
        ("(?x) # [\n \\p{Lo} # ]", ["上"]),
    ],
)
def test_properties(pattern, expected):
    assert words(r"Éa1½ 上-]\p{L}", pattern=pattern) == dict.fromkeys(expected, 1)


def test_properties_on_the_command_line():
    path = write("a.txt", "Émile et Zoé, 3 fois")
    done = cli("words", path, "--pattern", r"\p{L}+", "--matching", r"^\p{Lu}", "--workers=2")
    assert done.stdout.decode() == "Zoé\t1\nÉmile\t1\n"
    assert r"\p{Han} is not one of" in refusal("words", path, "--pattern", r"\p{Han}", status=2)


@pytest.mark.parametrize("pattern", [r"\p{}", r"\p{L", r"\p", r"[\p{L}-z]", r"[\p{L}", r"\p{lu}"])
def test_a_bad_property(pattern):
    with pytest.raises(ValueError, match="`pattern` is not a regular expression"):
        words("a", pattern=pattern)


def test_pre_tokens_take_in_line_breaks():
    expected = {"It": 1, "'s": 1, " 42": 1, "!": 1, "\n\n ": 1, " мир": 1}
    assert words("It's 42!\n\n  мир", pattern=GPT2) == expected


def test_an_apostrophe_that_bounds_a_range_stays():
    pattern = re.compile(r"’\u2019[’-][‘-’]\\u2019")
    assert with_ascii_apostrophes(pattern).pattern == r"''['-][‘-’]\\u2019"


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [("a.*b", {}), ("a.*b|a", {"a": 10**6}), ("(?:a ?)+?c|(?<= )a(?! )", {"a": 1}), (" (.+)b", {})],
)
def test_a_line_on_which_re_would_take_hours(pattern, expected):
    assert words("b c" + " a" * 10**6, pattern=pattern) == expected


@pytest.mark.parametrize(
    "parser",
    [
        "None",
        "types.SimpleNamespace()",
        "types.SimpleNamespace(parse=lambda *_: [('LITERAL', 120)])",
    ],
)
def test_a_parser_that_is_missing_or_has_changed(parser):
    script = rf"""
import re, sys, types
sys.modules["re._parser"] = {parser}
import fastmr
text = fastmr.texts(["it's a k=1 k=1"])
print(dict(fastmr.word_count(text, pattern=r"k=(\p{{Nd}})")))
print(dict(fastmr.word_count(text, tokens="words", matching="\u2019")))
print(dict(fastmr.field_count(text, 3, matching="=1")))
"""
    assert python(script) == """{'1': 2}\n{"it's": 1}\n{'k=1': 1}\n"""


def test_a_literal_may_have_spaces_anywhere():
    lines = ["".join(each) for each in product("ab ", repeat=6)]
    path = write("a.txt", "\n".join(lines))
    for literal in ("".join(each) for n in range(1, 5) for each in product("ab ", repeat=n)):
        counts = fastmr.word_count(path, pattern=".+", contains=literal)
        assert set(counts) == {line for line in lines if literal in line}
