"""Patterns against `re`. These also run under the sanitizers."""

import random
import re
from collections import Counter
from itertools import islice

import pytest
import reference
from helpers import write
from hypothesis import given, settings
from hypothesis import strategies as st
from strategies import levels, run

import fastmr
from fastmr.jobs.counting.pattern_tokenizer import PatternTokenizer

WINDOW = 1 << 15
ALPHABET = [*"aaabb  A1_-\n\n\réж上😀\xa0", "ab", "\r\n"]
CHARACTERS = [*"abAé上- .", r"\w", r"\W", r"\s", r"\S", r"\d", r"\n", "[^a]", r"[a\s]", "[a-ж]"]
ANCHORS = [r"\b", r"\B", "^", "$", r"\A", r"\Z"]
REPEATS = ["+", "*", "?", "+?", "*?", "??", "{2}", "{1,3}", "{2,}", "{0,2}?"]
POSSESSIVE = ["++", "*+", "?+", "{1,2}+"]
FLAGS = ["", "", "", "(?i)", "(?a)", "(?s)", "(?m)", "(?ms)"]


def any_pattern(draw):
    def part(depth):
        match draw.randrange(11 if depth else 4):
            case 0 | 1:
                return draw.choice(CHARACTERS)
            case 2:
                return draw.choice(CHARACTERS) + draw.choice(REPEATS + POSSESSIVE)
            case 3:
                behind = "".join(draw.choices(CHARACTERS * 2 + ANCHORS, k=draw.randint(1, 3)))
                return draw.choice([*ANCHORS, f"(?<={behind})", f"(?<!{behind})", "(?<!a|é|1b?)"])
            case 4 | 5 | 6:
                return "".join(part(depth - 1) for _ in range(draw.randint(2, 3)))
            case 7:
                return f"(?:{part(depth - 1)}|{part(depth - 1)}{draw.choice(['', '', '|'])})"
            case 8:
                return f"(?:{part(depth - 1)}){draw.choice(REPEATS)}"
            case 9:
                return f"({part(depth - 1)}){draw.choice(['', '', *REPEATS])}"
        return f"(?{draw.choice(['=', '!', 'i:', 's:', 'm:', '-i:', 'a:'])}{part(depth - 1)})"

    return draw.choice(FLAGS) + part(3) + part(2)


def streak_pattern(draw):
    kind = draw.choice([r"\w", r"\w", r"\S", r"\d", ".", "[a-z]", "[^a]", "[^ ]", "[aж上]"])
    streak = draw.choice(["", "", kind]) + kind + draw.choice(["+", "+", "*", "{2,}", "+?"])
    before, after = (draw.choice(["", "", "a", " ", "aa", "a ", "é", "-"]) for _ in range(2))
    frame = draw.choice(["{}{}{}", "{}({}){}", "(?<={}){}{}", "(?<={})({}){}", r"\b{}{}{}\b"])
    return draw.choice(FLAGS) + frame.format(before, streak, after)


def valid_patterns(make, draw):
    while True:
        try:
            yield re.compile(make(draw))
        except re.error:
            continue


def tokens_in(records, pattern, ngrams=1):
    group, keys = int(pattern.groups == 1), Counter()
    for record in records:
        tokens = [found[group] for found in pattern.finditer(record) if found[group]]
        keys.update(" ".join(tokens[i : i + ngrams]) for i in range(len(tokens) - ngrams + 1))
    return keys


@settings(max_examples=settings().max_examples * 5)
@given(st.integers(), st.sampled_from([any_pattern, any_pattern, streak_pattern]), levels)
def test_lines_and_records(seed, make, level):
    draw = random.Random(seed)
    pattern, ngrams = next(valid_patterns(make, draw)), draw.choice([1, 1, 1, 2])
    n_records = draw.choice([3, 40, 400])  # which take one lane, short lanes and long ones
    records = ["".join(draw.choices(ALPHABET, k=draw.randrange(14))) for _ in range(n_records)]
    options = {"pattern": pattern, "ngrams": ngrams, "workers": 0}
    text, chunk_size = "".join(records), draw.choice([7, 10_000])
    counts = run(fastmr.word_count, level, text, **options, chunk_size=chunk_size)
    assert dict(counts) == tokens_in(reference.lines_of(text), pattern, ngrams), pattern
    counts = fastmr.word_count(fastmr.texts(record + "\r\n" for record in records), **options)
    assert dict(counts) == tokens_in(records, pattern, ngrams), pattern


@pytest.mark.parametrize("anchor", [r"\b", r"\B"])
@pytest.mark.parametrize("others", ["x$", "x$|^y", r"x$|\Ay", r"x$|y\Z"])
@pytest.mark.parametrize("flag", "au")
def test_the_edge_of_a_word_follows_its_flag_beside_other_anchors(flag, others, anchor):
    pattern, lines = re.compile(rf"(?{flag}).{anchor}|{others}"), ["aé bb c dж", "éa"]
    counts = fastmr.word_count(fastmr.texts(lines), pattern=pattern, workers=0)
    assert dict(counts) == tokens_in(lines, pattern)


def test_matching_keeps_the_keys_that_re_finds():
    draw = random.Random(0)
    keys = Counter("".join(draw.choices(ALPHABET, k=draw.randrange(14))) for _ in range(300))
    counts = fastmr.Counts(keys)
    for pattern in islice(valid_patterns(any_pattern, draw), 300):
        assert set(counts.filter(matching=pattern)) == set(filter(pattern.search, keys)), pattern


def test_lower_case_of_each_ascii_character_at_each_place():
    keys = Counter("x" * place + chr(code) + "Y" for place in range(18) for code in range(128))
    assert dict(fastmr.Counts(keys).filter(lower=True)) == Counter(map(str.lower, keys))


@pytest.mark.parametrize(
    "pattern",
    [
        r"\w\w+", r"a(\S+)", r"(?<=a)\w+", r"a[^#]+", r"(?<=a.)\S", r"\S\s(?=.*é$)", r"(?s)上.*上",
        r"^.|.$", r"(?:(\w)-?)+", r"..", r"(.)\1",
    ],
)  # fmt: skip
@pytest.mark.parametrize("size", [2 * WINDOW - 1, 2 * WINDOW, 3 * WINDOW + 1])
def test_a_long_record(pattern, size):
    for alphabet in ([*"aab -éж上😀"] * 20 + ["\n"], "éж上，"):
        text = "".join(random.Random(size).choices(alphabet, k=size)).encode()[: size - 8]
        record = text.decode(errors="ignore")
        record += "a" * (size - 2 - len(record.encode())) + "é"
        counts = fastmr.word_count(fastmr.texts(["a b", record]), pattern=pattern, workers=0)
        assert dict(counts) == tokens_in(["a b", record], re.compile(pattern))
        line = record.replace("\n", " ")
        counts = fastmr.word_count(write("a.txt", f"{line}\r\n{line}"), pattern=pattern, workers=0)
        assert dict(counts) == tokens_in([line, line], re.compile(pattern))


@pytest.mark.parametrize("line_size", [200, 3 * WINDOW])
def test_a_pattern_that_outgrows_its_table(line_size):
    draw, pattern = random.Random(0), re.compile("[ab ]{16}a")
    lines = ["a" * line_size]
    lines += ["".join(draw.choices("ab ", k=line_size)) for _ in range(6 * WINDOW // line_size)]
    counts = fastmr.word_count(write("a.txt", "\n".join(lines)), pattern=pattern, workers=0)
    assert dict(counts) == tokens_in(lines, pattern)


@pytest.mark.parametrize(
    "pattern",
    [
        r"\w+(?:'\w+)?", r"'a|'bb| ?\w+| ?[^\s\w]+|\s+(?!\S)|\s+", r"a(?=bb)|ab'|a", r".",
        r"(?=abb)a|ab'|a", r"a(?!b')", r"(?:(a)b?)+", r"\b(?:ab|é上)+\b", r"[ab]+'",
    ],
)  # fmt: skip
def test_choices_that_later_characters_settle(pattern):
    """The run of letters is too long a wait for one pass, so three passes take over midway."""
    draw = random.Random(0)
    lines = ["".join(draw.choices("aabb'  é上", k=draw.randrange(20))) for _ in range(9000)]
    lines[6000] += "ab" * 40 + "'"
    counts = fastmr.word_count(write("a.txt", "\n".join(lines)), pattern=pattern, workers=0)
    assert dict(counts) == tokens_in(lines, re.compile(pattern))


@pytest.mark.parametrize("letters", ["abcdefgh", "абвгдежз", [chr(0x4E00 + n) for n in range(400)]])
def test_many_phrases(letters):
    draw = random.Random(0)
    words = ["".join(draw.choices(letters, k=draw.randint(1, 4))) for _ in range(60)]
    pattern = re.compile("|".join(" ".join(draw.choices(words, k=2)) for _ in range(500)))
    lines = [" ".join(draw.choices(words, k=9)) for _ in range(500)]
    counts = fastmr.word_count(write("a.txt", "\n".join(lines)), pattern=pattern, workers=0)
    assert dict(counts) == tokens_in(lines, pattern)


@pytest.mark.parametrize(
    ("pattern", "scanner"),
    [
        (r"(?u)\b\w\w+\b", "WithFallback"),
        (r'"GET (\S+) HTTP', "FramedStreaks"),
        (r"(?<=the )[a-z]+", "FramedStreaks"),
        (r"(?i:'s)|\s+(?!\S)|(?<!\bthe )\w*$", "Matches"),
        (r"^(\d+) .*? \bx", "Matches"),
        (r"(\w)\1", "Callback"),
    ],
)
def test_the_scanner_that_a_pattern_gets(pattern, scanner):
    """This also shows that the private parser is understood in this version of Python."""
    assert type(PatternTokenizer(re.compile(pattern)).scanner()).__name__ == scanner
