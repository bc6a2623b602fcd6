"""`term_matrix`, against the reference's count of each record by itself."""

import gzip
import json
import re
from collections import Counter

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import reference
from helpers import many_words, python, write
from hypothesis import given
from hypothesis import strategies as st
from strategies import in_caller, levels, run, short, texts

import fastmr

DOCUMENTS = ["b a b", "a c", "a b d d d", "e"]
SPREAD = [{}, {"workers": 0, "chunk_size": 9}, {"workers": 2, "chunk_size": 9}]


def rows_of(result):
    matrix, terms = result
    assert (matrix.format, matrix.dtype, matrix.shape[1]) == ("csr", "int64", len(terms))
    assert terms == sorted(set(terms), key=str.encode)
    matrix.check_format()
    rows = []
    for start, end in zip(matrix.indptr, matrix.indptr[1:], strict=False):
        columns = matrix.indices[start:end].tolist()
        assert columns == sorted(set(columns))
        rows.append(dict(zip((terms[i] for i in columns), matrix.data[start:end], strict=True)))
    return rows


word_options = st.fixed_dictionaries(
    {},
    optional={
        "lower": st.booleans(),
        "stopwords": st.lists(short, max_size=3),
        "ngrams": st.integers(1, 3),
        "contains": st.sampled_from("abé"),
    },
)
tokenizers = st.builds(dict, tokens=st.sampled_from(list(reference.TOKENIZERS))) | st.builds(
    dict, pattern=st.sampled_from([r"\w\w+", r"a(\S*)", r"^.|b ", r"(.)\1"])
)


@given(
    texts, tokenizers, word_options, st.sampled_from([None, "paragraph", "file"]), in_caller, levels
)
def test_each_row_counts_one_record(text, tokenizer, options, records, resources, level):
    options |= tokenizer
    result = run(fastmr.term_matrix, level, text, records=records, **options, **resources)
    expected = [
        reference.word_count([record], **options) if record else {}
        for record in reference.records_of(text, records)
    ]
    assert rows_of(result) == expected
    assert set(result[1]) == set().union(*expected)


@pytest.mark.parametrize("resources", SPREAD)
def test_rows_line_up_with_those_of_a_table(resources):
    table = [("a b", "en"), (None, "en"), ("", "en"), ("z", "de"), ("b\nb", "en"), (None, None)]
    rows = [{"text": text, "lang": lang} for text, lang in table]
    lines = "".join(f"{json.dumps(row)}\n" for row in rows)
    pq.write_table(pa.Table.from_pylist(rows), "a.parquet", row_group_size=2)
    sources = [
        write("a.jsonl", lines),
        write("a.jsonl.gz", gzip.compress(lines.encode())),
        write("a.csv", 'text,lang\na b,en\n,en\n"",en\nz,de\n"b\nb",en\n,\n'),
        "a.parquet",
    ]
    result = fastmr.term_matrix(sources, column="text", where={"lang": "en"}, **resources)
    assert rows_of(result) == [{"a": 1, "b": 1}, {}, {}, {}, {"b": 2}, {}] * len(sources)


@pytest.mark.parametrize("resources", SPREAD)
def test_a_bad_record_is_an_error_or_an_empty_row(resources):
    path = write("a.jsonl", '{"t": "a"}\n{"t": "b", oops}\n{"t": "c"}\n')
    with pytest.raises(fastmr.Error, match=r"a\.jsonl, line 2"):
        fastmr.term_matrix(path, column="t", **resources)
    with pytest.warns(UserWarning, match="skipped 1 bad record"):
        result = fastmr.term_matrix(path, column="t", max_bad_records=1, **resources)
    assert rows_of(result) == [{"a": 1}, {}, {"c": 1}]


@pytest.mark.parametrize("resources", SPREAD)
@pytest.mark.parametrize("column", [list, iter, pa.array])
def test_strings_and_files_keep_their_order(column, resources):
    sources = [write("b", "x\n\n"), fastmr.texts(column([None, "y\ny", "", None])), write("a", "z")]
    result = fastmr.term_matrix(sources, **resources)
    assert rows_of(result) == [{"x": 1}, {}, {}, {"y": 2}, {}, {}, {"z": 1}]


def test_limit_and_no_records():
    assert rows_of(fastmr.term_matrix(write("a", "a\n\nb\n"), limit=2)) == [{"a": 1}, {}]
    for source in (write("empty", ""), fastmr.texts([])):
        assert fastmr.term_matrix(source)[0].shape == (0, 0)
    assert fastmr.term_matrix(fastmr.texts([None, " "]))[0].shape == (2, 0)


@pytest.mark.parametrize(
    ("limits", "kept"),
    [
        ({"min_df": 2}, "ab"),
        ({"min_df": 0.51}, "a"),
        ({"min_df": 10**30}, ""),
        ({"max_df": 1}, "cde"),
        ({"max_df": 0.5}, "bcde"),
        ({"max_df": 10**30}, "abcde"),
        ({"max_features": 2}, "ab"),
        ({"max_features": 4}, "abcd"),
        ({"max_features": 2, "max_df": 2}, "bd"),
        ({"min_count": 3}, "abd"),
    ],
)
def test_limits(limits, kept):
    result = fastmr.term_matrix(write("a", "\n".join(DOCUMENTS)), workers=0, chunk_size=5, **limits)
    assert result[1] == list(kept)
    assert rows_of(result) == [Counter(filter(kept.count, text.split())) for text in DOCUMENTS]


def test_once_per_record():
    result = fastmr.term_matrix(fastmr.texts(DOCUMENTS), once_per_record=True, min_count=2)
    assert rows_of(result) == [{"a": 1, "b": 1}, {"a": 1}, {"a": 1, "b": 1}, {}]


@pytest.mark.parametrize("resources", SPREAD)
def test_a_vocabulary_is_the_terms_found_or_not(resources):
    source = write("a", "Don’t go\ngo GO home\n")
    options = {"tokens": "words", "lower": True, "ngrams": (1, 2), "min_df": 2} | resources
    options["vocabulary"] = ["zebra", "GO", "go", "don’t go"]
    result = fastmr.term_matrix(source, **options)
    assert result[1] == ["don't go", "go", "zebra"]
    assert rows_of(result) == [{"don't go": 1, "go": 1}, {"go": 2}]
    assert rows_of(fastmr.term_matrix(source, min_count=2, **options)) == [{"go": 1}, {"go": 2}]
    assert fastmr.term_matrix(source, vocabulary=[], **resources)[0].shape == (2, 0)


def test_a_tokenizer_function_and_its_failure():
    result = fastmr.term_matrix(fastmr.texts(["a,b c", "a,a"]), tokens=lambda t: t.split(","))
    assert rows_of(result) == [{"a": 1, "b c": 1}, {"a": 2}]
    with pytest.raises(fastmr.JobError, match=r"tokenizer failed on a, line 3: 'x'"):
        fastmr.term_matrix(write("a", "1\n\nx\n"), tokens=lambda t: [str(int(t))], workers=0)


def test_a_small_budget_makes_many_bands_of_the_same_matrix():
    lines = many_words(40_000, 200_000).splitlines()
    lines[7] = " ".join(lines[:9000])  # far longer than a scanner's window
    result = fastmr.term_matrix(write("a", "\n".join(lines)), workers=1, memory="16M")
    assert rows_of(result) == [Counter(line.split()) for line in lines]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_df": 0}, "`min_df` must be"),
        ({"min_df": "2"}, "`min_df` must be"),
        ({"max_df": 1.5}, "`max_df` must be"),
        ({"max_df": float("nan")}, "`max_df` must be"),
        ({"max_features": 0}, "`max_features` must be"),
        ({"min_df": 3, "max_df": 0.5}, "of 4 records, `max_df` 0.5 is fewer than `min_df` 3"),
        ({"records": "line"}, "each string of `texts`, so `records` cannot cut it"),
        ({"record_start": "a"}, "each string of `texts`, so `record_start` cannot cut it"),
        ({"where": {"a": "b"}}, "`where` names a column here, so it needs `column`"),
    ],
)
def test_wrong_options(options, message):
    with pytest.raises(fastmr.Error, match=re.escape(message)):
        fastmr.term_matrix(fastmr.texts(DOCUMENTS), **options)


def test_cells_cannot_be_cut():
    with pytest.raises(fastmr.Error, match="each cell of `column`, so `records` cannot cut it"):
        fastmr.term_matrix(write("a.csv", "t\na\n"), column="t", records="paragraph")


def test_without_the_extra_the_error_names_it():
    script = """
import sys
sys.modules["scipy"] = sys.modules["sklearn"] = None
import fastmr
for use in (lambda: fastmr.term_matrix("a"), lambda: __import__("fastmr.sklearn")):
    try:
        use()
    except ImportError as error:
        print(error)
"""
    assert python(script).count("fastmr[sklearn]") == 2
