"""Whole jobs against the reference, on drawn text. These also run under the sanitizers."""

import random
import re

import pytest
import reference
from helpers import write
from hypothesis import given, settings
from hypothesis import strategies as st
from strategies import fragments, in_caller, in_workers, lengths, levels, run, short, texts

import fastmr

PATTERN_ATOMS = r"a b A ing . \w \W \s \S \d [a-z] [^a] [^\s] é ' , \b \B ^ $ \A \Z (?=a) (?<!b) \1"
pattern_atoms = st.sampled_from([*PATTERN_ATOMS.split(), " "])
patterns = st.builds(
    str.__add__,
    st.sampled_from(["", "", "(?i)", "(?a)", "(?s)"]),
    st.recursive(
        pattern_atoms,
        lambda inner: st.one_of(
            st.lists(inner, min_size=2, max_size=3).map("".join),
            st.builds("({})".format, inner),
            st.builds("(?:{}|{})".format, inner, inner),
            st.builds("(?i:{})".format, inner),
            st.builds(
                "{}{}".format,
                st.sampled_from([r"a", r"\w", r"\S", r".", r"[a-z]"]),
                st.sampled_from(["+", "*", "?", "+?"]),
            ),
        ),
        max_leaves=4,
    ),
).filter(lambda pattern: is_pattern(pattern))
filters = st.fixed_dictionaries(
    {},
    optional={
        "lower": st.booleans(),
        "stopwords": st.lists(short, max_size=3),
        "min_count": st.integers(1, 2),
    },
)
one_filter = st.dictionaries(
    st.sampled_from(["prefix", "suffix", "contains"]), short, max_size=1
) | st.fixed_dictionaries({"matching": patterns})


def is_pattern(pattern):
    try:
        return bool(re.compile(pattern))
    except re.error:
        return False


@settings(max_examples=max(settings().max_examples // 3, 1))
@given(texts, st.sampled_from(list(reference.TOKENIZERS)), in_workers, levels)
def test_workers(text, tokens, resources, level):
    counts = run(fastmr.word_count, level, text, tokens=tokens, **resources)
    assert list(counts.items()) == sorted(reference.word_count(text, tokens).items())
    assert counts.counters["map_input_records"] == len(reference.lines_of(text))


@settings(max_examples=settings().max_examples * 5)
@given(
    texts,
    st.sampled_from(list(reference.TOKENIZERS)),
    lengths,
    filters,
    one_filter,
    in_caller,
    levels,
)
def test_scanners(text, tokens, ngrams, common, chosen, resources, level):
    options = {"tokens": tokens, "ngrams": ngrams, **common, **chosen}
    counts = run(fastmr.word_count, level, text, **options, **resources)
    assert dict(counts) == reference.word_count(text, **options)


@settings(max_examples=settings().max_examples * 5)
@given(texts, patterns, lengths, filters, in_caller, levels)
def test_pattern_shortcuts(text, pattern, ngrams, common, resources, level):
    options = {"pattern": pattern, "ngrams": ngrams, **common}
    counts = run(fastmr.word_count, level, text, **options, **resources)
    assert dict(counts) == reference.word_count(text, **options)


@settings(max_examples=settings().max_examples * 5)
@given(
    texts,
    st.sampled_from([None, 1, 2, 3, "2-", "1-2", "2,1", "1,3-", "1-", "last", "last,1"]),
    st.sampled_from([None, ",", ":", "::", " ", "\t", "上", "A"]),
    st.booleans(), filters, one_filter, in_caller, levels,
)  # fmt: skip
def test_fields(text, field, sep, quoted, common, chosen, resources, level):
    options = {**({"sep": sep, "quoted": quoted} if field else {}), **common, **chosen}
    try:
        expected = reference.field_count(text, field, **options)
    except reference.OpenQuote as line:
        with pytest.raises(fastmr.Error, match=f"input.txt, line {line}: a quote is still open"):
            run(fastmr.field_count, level, text, field, **options, **resources)
        return
    if expected is None:
        with pytest.raises(fastmr.Error, match="no line has field"):
            run(fastmr.field_count, level, text, field, **options, **resources)
    else:
        assert dict(run(fastmr.field_count, level, text, field, **options, **resources)) == expected


@pytest.mark.parametrize("sep", [None, " ", ",", "::"])
@pytest.mark.parametrize("field", ["3", "4,2,4", "5,1,3,2", "2-"])
@pytest.mark.filterwarnings("ignore:skipped")
def test_fields_and_escapes_that_span_several_vectors(field, sep):
    draw, parts = random.Random(0), ["a", "é" * 9, "b" * 70, " ", ",", "::", '""', "\\\\", "\\x"]

    def any_field():
        inside = "".join(draw.choices(parts, k=draw.randrange(6)))
        return draw.choice([f'"{inside}"', f'"{inside}"c', "d" * draw.randrange(90)])

    lines = [(sep or " ").join(any_field() for _ in range(draw.randrange(8))) for _ in range(300)]
    for quoted in (False, True):
        options = {"field": field, "sep": sep, "quoted": quoted}
        counts = fastmr.field_count(fastmr.texts(lines), **options, workers=0)
        assert dict(counts) == reference.field_count(lines, **options)


@settings(max_examples=settings().max_examples * 3)
@given(
    st.lists(fragments, max_size=6).map(b"".join),
    st.sampled_from(list(reference.TOKENIZERS)), in_caller, levels,
)  # fmt: skip
def test_bad_bytes_mean_what_they_mean_to_python(data, tokens, resources, level):
    data = b"a" + data  # so that it never looks compressed
    counts = run(fastmr.word_count, level, data, tokens=tokens, errors="replace", **resources)
    assert dict(counts) == reference.word_count(data.decode(errors="replace"), tokens)
    try:
        data.decode()
    except UnicodeDecodeError as error:
        line = len(reference.lines_of(data[: error.start].decode() + "x"))
        with pytest.raises(fastmr.Error, match=f"line {line}:"):
            run(fastmr.word_count, level, data, tokens=tokens, **resources)


@given(texts, st.sampled_from(["utf-16", "utf-32-le", "gb18030", "utf-8-sig"]), in_caller)
def test_encodings(text, encoding, resources):
    text = "a" + text
    counts = fastmr.word_count(
        write("input.txt", text.encode(encoding)), encoding=encoding, **resources
    )
    assert dict(counts) == reference.word_count(text)


@given(texts, st.sampled_from(["utf-8", "utf-16", "utf-32-be", "gb18030"]), in_caller)
def test_a_mapper_sees_each_line_once_with_its_offset(text, encoding, resources):
    text = text.lstrip("\ufeff") if encoding == "utf-16" else text  # which adds a BOM itself
    found = fastmr.map_reduce(
        write("input.txt", text.encode(encoding)),
        lambda line: [(fastmr.context().offset, line)],
        encoding=encoding,
        **resources,
    )
    ends = [len(text[: end.end()].encode(encoding)) for end in re.finditer(r"\r\n|\r|\n", text)]
    assert list(found) == list(zip([0, *ends], reference.lines_of(text), strict=False))
