"""Patterns against `re`. These also run under the sanitizers."""

import random

import reference
from helpers import write
from hypothesis import given, settings
from hypothesis import strategies as st
from strategies import levels, run

import fastmr

WINDOW = 1 << 15
REPEATS = ["+", "*", "?", "+?", "*?", "??", "{2}", "{1,3}", "{2,}", "{0,2}?"]
spacious_patterns = st.builds(
    "{}{}{}{}".format,
    st.sampled_from(["", "", "(?i)", "(?a)"]),
    parts := st.recursive(
        st.sampled_from(
            [
                *[
                    r"a",
                    r"b",
                    r"A",
                    r"é",
                    r".",
                    r"\w",
                    r"\S",
                    r"[^a]",
                    r"[a\s]",
                    r"\b",
                    r"\B",
                    r"^",
                    r"$",
                ],
                " ",
            ]
        ),
        lambda inner: st.one_of(
            st.lists(inner, min_size=2, max_size=3).map("".join),
            st.builds("(?:{}|{})".format, inner, inner),
            st.builds("({})".format, inner),
            st.builds("(?:{}){}".format, inner, st.sampled_from(REPEATS)),
        ),
        max_leaves=4,
    ),
    st.sampled_from([" ", " ?", ".", r"\s*"]),
    parts,
)


@settings(max_examples=settings().max_examples * 5)
@given(st.text("aab  A\n1é", max_size=60), spacious_patterns, st.integers(1, 2), levels)
def test_the_automaton_finds_what_re_does(text, pattern, ngrams, level):
    counts = run(fastmr.word_count, level, text, pattern=pattern, ngrams=ngrams, workers=0)
    assert dict(counts) == reference.word_count(text, pattern=pattern, ngrams=ngrams)


def test_a_pattern_with_too_many_states_or_kinds_of_character():
    draw = random.Random(0)
    text = "\n".join("".join(draw.choices("ab ", k=200)) for _ in range(300))
    letters = [chr(0x4E00 + n) for n in range(80)]
    for lines, pattern in [
        (text, "[ab ]*a[ab ]{14}"),
        (" ".join(letters * 2), "|".join(f"{letter} " for letter in letters)),
    ]:
        counts = fastmr.word_count(write("a.txt", lines), pattern=pattern)
        assert counts == reference.word_count(lines, pattern=pattern)


def test_an_automaton_that_is_outgrown_within_a_line():
    text = "a" * 3 * WINDOW + "".join(random.Random(0).choices("ab ", k=3 * WINDOW))
    pattern = "[ab ]{0,20}a[ab ]{14}"
    counts = fastmr.word_count(write("a.txt", f"{text}\n{text}"), pattern=pattern, workers=0)
    assert dict(counts) == reference.word_count(f"{text}\n{text}", pattern=pattern)
