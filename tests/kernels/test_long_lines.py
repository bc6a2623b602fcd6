"""What is counted in lines that are longer than a scanner's window."""

import random
from collections import Counter

import pytest
import reference
import rjieba
from helpers import write

import fastmr

WINDOW = 1 << 15
ALPHABETS = {
    "spaced": [*"ab  A,é上'", "stop ", '"x y" '],
    "no ASCII": [*"жЖ上海，’\u200d\xad\u0301"],
    "only links": [*"ж’\u200d"],
}


def long_lines(alphabet):
    draw = random.Random(0)
    first, second = ("".join(draw.choices(alphabet, k=n)) for n in (50_000, 25_000))
    return f"a b\n\n{first}  \r\nb a\r{' ' * 2 * WINDOW}\na {'b' * 2 * WINDOW} c\n{second}"


@pytest.mark.parametrize("alphabet", ALPHABETS)
@pytest.mark.parametrize("rest", [{}, {"ngrams": 2}, {"ngrams": 4, "stopwords": ["stop", "上"]}])
@pytest.mark.parametrize(
    "tokens",
    [{"tokens": name} for name in reference.TOKENIZERS]
    + [{"pattern": pattern} for pattern in [r"\w\w?", r"(\w)\b", r"\b.[^a]", "b a", "(?<=.)(.) ?"]],
    ids=str,
)
def test_tokens_of_long_lines(tokens, rest, alphabet):
    text = long_lines(ALPHABETS[alphabet])
    counts = fastmr.word_count(write("a.txt", text), workers=0, **tokens, **rest)
    assert dict(counts) == reference.word_count(text, **tokens, **rest)


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("size", range(WINDOW - 2, WINDOW + 2))
def test_a_line_about_as_long_as_a_window(size, ending):
    text = ending.join([("ab c" * WINDOW)[:size], "", "d e"])
    for options in ({"tokens": "single-space"}, {"ngrams": 2}, {"pattern": ". ?"}):
        counts = fastmr.word_count(write("a.txt", text), workers=0, **options)
        assert dict(counts) == reference.word_count(text, **options)


def test_ngrams_of_tokens_that_are_windows_apart():
    text = (" " * 2 * WINDOW).join("abcde")
    assert fastmr.word_count(write("a.txt", text), ngrams=4) == {"a b c d": 1, "b c d e": 1}


@pytest.mark.filterwarnings("ignore:skipped")
@pytest.mark.parametrize("field", [None, 2, "2-3", "3-", "90,2-"])
@pytest.mark.parametrize(
    "options", [{}, {"sep": ","}, {"sep": "A", "lower": True}, {"sep": "ab"}, {"quoted": True}]
)
def test_fields_of_long_lines(field, options):
    text, options = long_lines(ALPHABETS["spaced"]), options if field else {}
    counts = fastmr.field_count(write("a.txt", text), field, workers=0, **options)
    assert dict(counts) == reference.field_count(text, field, **options)


@pytest.mark.parametrize("gap", ["，", ""])
def test_jieba_cuts_a_long_line_as_it_would_all_at_once(gap):
    clauses = ["我们在上海工作", "研究生命的起源", "他来到了网易杭研大厦"]
    text = gap.join(random.Random(0).choices(clauses, k=12_000))
    expected = Counter(filter(str.isalnum, rjieba.cut(text)))
    assert fastmr.word_count(write("a.txt", text), tokens="jieba", workers=0) == expected


def test_a_tokenizer_that_fails_late_in_a_long_line():
    path = write("a.txt", "1\n" + "1 " * WINDOW + "x")
    with pytest.raises(fastmr.JobError, match=r"a\.txt, line 2"):
        fastmr.word_count(path, tokens=lambda line: map(str, map(int, line.split())), workers=0)
