"""Counting by record and by group, against the reference. These also run under the sanitizers."""

import csv
import json
import random
import re
from collections import Counter
from itertools import combinations

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import reference
from helpers import write
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from strategies import ATOMS, in_caller, lengths, levels, short

import fastmr


def commas(record):
    return record.split(",")


TOKENIZERS = [
    *({"tokens": name} for name in reference.TOKENIZERS),
    {"tokens": commas},
    *({"pattern": pattern} for pattern in (r"\w+", r"a(\S+)", r"[aA]b?|\s", r"(\w)\1")),
]
COLUMNS = ("text", "group", "amount")
WORDS = ["a", "A", "ab", "é", "É", "e\u0301", "a\0", "x" * 16, "X" * 17, "x" * 17, "\n\n", ","]
cells = st.one_of(
    st.lists(st.sampled_from(WORDS), min_size=6, max_size=20).map(" ".join),  # with repeats
    st.lists(st.sampled_from(ATOMS), max_size=25).map("".join),
)
rows = st.tuples(
    cells,
    st.sampled_from([None, "", "a", "A", "a\0", "a\1", "a\0b", "7", "é\n", "g" * 30]),
    st.sampled_from([None, "", "-", "0", "1", "007", "300", str(2**40)]),
)
filters = st.fixed_dictionaries(
    {"lower": st.booleans(), "once_per_record": st.booleans()},
    optional={"stopwords": st.lists(short, max_size=2), "min_count": st.integers(0, 2)},
)
rare_filters = st.sampled_from([{}] * 5 + [{"prefix": "a"}, {"contains": "A"}, {"matching": "^.$"}])


def labellings(names, weight):
    wanted = st.sampled_from(["a", "", 7, re.compile("^a"), re.compile("^$|[1é]")])
    optional = {
        "where": st.dictionaries(names, wanted, max_size=2),
        "by": names,
        "weight": st.just(weight),
    }
    return st.fixed_dictionaries({}, optional=optional)


def saved(table, suffix):
    """Write the rows to a file. JSON has only the members that are not null, after a first row."""
    objects = [dict(zip(COLUMNS, row, strict=True)) for row in [(None,) * 3, *table]]
    if suffix == "parquet":
        schema = pa.schema([(name, pa.string()) for name in COLUMNS])
        pq.write_table(pa.Table.from_pylist(objects, schema), "a.parquet", row_group_size=3)
    elif suffix == "csv":
        with open("a.csv", "w", newline="", encoding="utf-8") as file:
            csv.writer(file, quoting=csv.QUOTE_ALL).writerows([COLUMNS, *table])
    else:
        objects[1:] = [{name: row[name] for name in row if row[name]} for row in objects[1:]]
        write("a.jsonl", "".join(json.dumps(row) + "\n" for row in objects))
    return f"a.{suffix}"


def with_vocabulary(data, count, records, options):
    """Sometimes add a vocabulary: of keys that are there, in either case, and of some others."""
    keys = list(count([record for record, _ in records], **options) or ())
    known = st.sampled_from([*keys, *map(str.upper, keys), "absent"])
    return options | data.draw(st.fixed_dictionaries({}, optional={"vocabulary": st.lists(known)}))


def check(job, count, source, records, options, level="", /, **reading):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FASTMR_SIMD", level)
        found = job(source, **options, **reading)
    expected = reference.by_record(count, records, **options)
    assert list(found) == list(expected)
    assert found == expected


@settings(max_examples=settings().max_examples * 2)
@given(
    st.lists(rows, min_size=2, max_size=8), st.sampled_from(["jsonl", "csv", "parquet"]),
    st.sampled_from([{}, {}, {"records": "line"}, {"records": "paragraph"}]),
    st.sampled_from(TOKENIZERS), lengths, filters, rare_filters,
    labellings(st.sampled_from(COLUMNS[1:]), "amount"), in_caller, levels, st.data(),
)  # fmt: skip
def test_words_of_tables(
    table, suffix, division, tokenizer, ngrams, common, rare, labelling, resources, level, data
):
    records = [
        (record, {"group": group or "", "amount": amount or ""})
        for text, group, amount in table
        for record in reference.records_of_cells([text], **division)
    ]
    options = with_vocabulary(data, reference.word_count, records, tokenizer | {"ngrams": ngrams})
    check(
        fastmr.word_count, reference.word_count, saved(table, suffix), records,
        options | common | rare | labelling, level, column="text", **division, **resources,
    )  # fmt: skip


@given(
    st.lists(cells, min_size=1, max_size=3), st.sampled_from([None, "paragraph", "file"]),
    st.sampled_from(TOKENIZERS), lengths, filters, in_caller, levels, st.data(),
)  # fmt: skip
def test_words_by_file(texts, division, tokenizer, ngrams, common, resources, level, data):
    paths = [write(f"{n}.txt", text) for n, text in enumerate(texts)]
    records = [
        (record, {"path": path})
        for path, text in zip(paths, texts, strict=True)
        for record in reference.records_of(text, division)
    ]

    def by_file(source, by, **options):
        return fastmr.word_count(source, by_file=True, **options)

    options = with_vocabulary(data, reference.word_count, records, tokenizer | {"ngrams": ngrams})
    check(
        by_file, reference.word_count, paths, records, options | common | {"by": "path"}, level,
        records=division, **resources,
    )  # fmt: skip


@settings(max_examples=settings().max_examples * 2)
@given(
    st.lists(
        st.tuples(
            st.sampled_from(["-", "0", "1", "7", "300"]),
            st.lists(st.sampled_from(["a", "A", "é", "7", "", '"a b"', "x" * 70]), max_size=4),
        ),
        max_size=8,
    ),
    st.sampled_from([None, 2, "last", "3,2", "2-"]), st.sampled_from([None, ",", "::"]),
    st.booleans(), st.sampled_from(["\n", "\r\n", "\n \n"]), filters, rare_filters,
    labellings(st.sampled_from([1, 2, 3, "last"]), 1), st.booleans(), in_caller, levels, st.data(),
)  # fmt: skip
@pytest.mark.filterwarnings("ignore:skipped")
def test_fields_of_lines(
    table, field, sep, quoted, ending, common, rare, labelling, is_file, resources, level, data
):
    lines = [(sep or " ").join([amount, *rest]) for amount, rest in [*table, ("1", "aaa")]]
    records = []
    for line in lines:
        fields = reference.fields_of(line, 0, sep, quoted)
        records.append((line, dict(enumerate(fields, 1), last=fields[-1])))
    options = {"field": field, "sep": sep, "quoted": quoted}
    if not (field or any(labelling.values())):
        options = {}
    options = with_vocabulary(data, reference.field_count, records, options)
    source = write("a.txt", ending.join(lines)) if is_file else fastmr.texts(lines)
    chosen = reference.by_record(Counter, records, where=labelling.get("where", ()))
    assume(reference.field_count(list(chosen), field, sep, quoted) is not None)
    check(
        fastmr.field_count, reference.field_count, source, records,
        options | common | rare | labelling, level, **resources,
    )  # fmt: skip


every_tokenizer = pytest.mark.parametrize(
    "tokenizer", TOKENIZERS, ids=lambda options: str(*options.values())[:16]
)


@every_tokenizer
def test_every_combination_of_options(tokenizer):
    draw = random.Random(2)
    table = [(" ".join(draw.choices(WORDS, k=12)), "gh"[n % 3 % 2], str(n % 4)) for n in range(9)]
    records = [(text, {"group": group, "amount": amount}) for text, group, amount in table]
    options = {
        "where": {"amount": re.compile("[023]")}, "by": "group", "weight": "amount",
        "once_per_record": True, "ngrams": (1, 2),
        "vocabulary": ["A", "b", "e\u0301", "a a", "x", "X" * 17, "a \0"],
    }  # fmt: skip
    path, reading = saved(table, "jsonl"), {"column": "text", "workers": 0}
    for names in (names for n in range(7) for names in combinations(options, n)):
        chosen = tokenizer | {name: options[name] for name in names} | {"lower": True}
        check(fastmr.word_count, reference.word_count, path, records, chosen, **reading)


@every_tokenizer
def test_records_that_are_longer_than_a_window(tokenizer):
    draw = random.Random(1)
    words = ["a", "A", "Éa", "éa", "ab,", "aa\n", *(f"a{n}" for n in range(3000))]
    texts = [" ".join(draw.choices(words, k=n)) for n in (9000, 3, 9000)]
    texts.insert(1, f"a{'b' * 70_000} a")
    table = [(text, "g" * 70_000 * (len(text) < 99), "3") for text in texts]
    records = [(text, {"group": group, "amount": amount}) for text, group, amount in table]
    options = {"lower": True, "once_per_record": True, "by": "group", "weight": "amount"}
    for ngrams in (1, (1, 2)):
        check(
            fastmr.word_count, reference.word_count, saved(table, "jsonl"), records,
            tokenizer | options | {"ngrams": ngrams}, column="text", workers=0,
        )  # fmt: skip
