"""Whole jobs against the reference, on drawn input. These also run under the sanitizers."""

import contextlib
import csv
import datetime
import io
import json
import math
import re
from collections import Counter

import pytest
import reference
from helpers import write
from hypothesis import given, settings
from hypothesis import strategies as st

import fastmr
from fastmr._kernels.core import simd
from fastmr.jobs.counting.words import WordJob

ATOMS = [
    *"aaabAB_1  \t\n\n\r\f\v\0,:'’\"\\.=éÉΣσİ\u0301\xa0\u3000上海😀\ufeff",
    "\r\n", "ab", "ing", "x" * 11, "y" * 23, "ж" * 12, " " * 60, "::", '""',
]  # fmt: skip
BAD_BYTES = [
    b"\xff",
    b"\x80",
    b"\xc2",
    b"\xe0\x80",
    b"\xe4\xb8",
    b"\xed\xa0\x80",
    b"\xf4\x90\x80\x80",
]
texts = st.lists(st.sampled_from(ATOMS), max_size=120).map("".join)
fragments = texts.map(str.encode) | st.sampled_from(BAD_BYTES) | st.binary(max_size=3)
short = st.lists(st.sampled_from(ATOMS), min_size=1, max_size=2).map("".join)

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
in_caller = st.fixed_dictionaries({"workers": st.just(0), "chunk_size": st.integers(1, 300)})
in_workers = st.fixed_dictionaries({"workers": st.integers(1, 3), "chunk_size": st.integers(1, 99)})
levels = st.sampled_from(simd.levels())


def is_pattern(pattern):
    try:
        return bool(re.compile(pattern))
    except re.error:
        return False


def run(job, level, contents, *arguments, **options):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FASTMR_SIMD", level)
        return job(write("input.txt", contents), *arguments, **options)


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
    st.integers(1, 3),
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
@given(texts, patterns, st.integers(1, 2), filters, in_caller, levels)
def test_pattern_shortcuts(text, pattern, ngrams, common, resources, level):
    options = {"pattern": pattern, "ngrams": ngrams, **common}
    counts = run(fastmr.word_count, level, text, **options, **resources)
    assert dict(counts) == reference.word_count(text, **options)


@settings(max_examples=settings().max_examples * 5)
@given(st.text("aab  A\n1é", max_size=60), spacious_patterns, st.integers(1, 2), levels)
def test_the_automaton_finds_what_re_does(text, pattern, ngrams, level):
    counts = run(fastmr.word_count, level, text, pattern=pattern, ngrams=ngrams, workers=0)
    assert dict(counts) == reference.word_count(text, pattern=pattern, ngrams=ngrams)


@given(texts, st.integers(0, 4), st.integers(1, 3), in_caller)
def test_dropping_rare_keys_early_changes_nothing(text, top, min_count, resources):
    every = reference.word_count(text, "chars")
    job = WordJob(write("input.txt", text), tokens="chars", min_count=min_count, **resources)
    job.top = top
    counts = fastmr.Counts(*job.finish())
    commonest = sorted((-n, key) for key, n in every.items() if n >= min_count)[: top or None]
    assert counts.most_common(top or None) == [(key, -n) for n, key in commonest]
    assert counts.counters["reduce_input_groups"] == len(every)
    assert counts.counters["map_output_records"] == sum(every.values())


@given(
    st.lists(st.lists(st.sampled_from(["a", "\0", "b" * 5, "c" * 31, "d" * 48_000]), max_size=4)),
    st.integers(1, 40),
)
def test_merging_keys_that_share_their_starts(keys, chunk_size):
    keys = ["".join(parts) for parts in keys]
    found = over(list(enumerate(keys)), lambda pair: [pair[::-1]], "list", chunk_size)
    assert found == [(key, [i for i, k in enumerate(keys) if k == key]) for key in sorted({*keys})]


@settings(max_examples=settings().max_examples * 5)
@given(
    texts,
    st.sampled_from([None, 1, 2, 3, "2-", "1-2", "2,1", "1,3-", "1-"]),
    st.sampled_from([None, ",", ":", "::", " ", "\t", "上", "A"]),
    st.booleans(), filters, one_filter, in_caller, levels,
)  # fmt: skip
def test_fields(text, field, sep, quoted, common, chosen, resources, level):
    options = {**({"sep": sep, "quoted": quoted} if field else {}), **common, **chosen}
    expected = reference.field_count(text, field, **options)
    if expected is None:
        with pytest.raises(fastmr.Error, match="no line has field"):
            run(fastmr.field_count, level, text, field, **options, **resources)
    else:
        assert dict(run(fastmr.field_count, level, text, field, **options, **resources)) == expected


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


zones = st.integers(-600, 600).map(
    lambda minutes: datetime.timezone(datetime.timedelta(minutes=minutes))
)
edges = st.builds(
    int.__add__,
    st.sampled_from([2**53, -(2**53), 2**64, 10**400, -(10**400)]),
    st.integers(-300, 300),
)
reals = (
    st.booleans()
    | st.integers()
    | st.floats(allow_nan=False)
    | edges
    | st.sampled_from([2.0**53, 1.0, -0.0])
)
strings = st.text(st.sampled_from("a\0\1é\ud800\uffff😀"), max_size=4)
COMPARABLE = [
    reals, strings, st.binary(max_size=3), st.dates(), st.datetimes(), st.times(), st.timedeltas(),
    st.datetimes(timezones=zones), st.times(timezones=zones), st.tuples(strings, reals),
    st.lists(strings, max_size=3).map(tuple),
    st.tuples(st.lists(reals, max_size=2).map(tuple), st.binary(max_size=2)),
]  # fmt: skip
values = st.recursive(
    st.none() | reals | strings | st.binary(max_size=3) | st.dates() | st.just("a long value"),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.tuples(inner, inner)
        | st.dictionaries(strings, inner, max_size=2)
    ),
    max_leaves=6,
)


def over(items, mapper, reducer, chunk_size, **options):
    """A job with one record for each item."""
    path = write("input.txt", "".join(f"{i}\n" for i in range(len(items))))
    return list(
        fastmr.map_reduce(
            path,
            lambda i: mapper(items[int(i)]),
            reducer,
            workers=0,
            chunk_size=chunk_size,
            **options,
        )
    )


@settings(max_examples=settings().max_examples * 3)
@given(
    st.sampled_from(COMPARABLE).flatmap(lambda keys: st.lists(st.tuples(keys, values))),
    st.integers(1, 30),
)
def test_keys_group_and_sort_as_in_python(pairs, chunk_size):
    expected = reference.map_reduce(
        pairs, lambda pair: [pair], lambda key, values: [(key, list(values))]
    )
    assert repr(over(pairs, lambda pair: [pair], "list", chunk_size)) == repr(expected)


@given(st.lists(st.one_of(st.none(), *COMPARABLE)), st.integers(1, 30))
def test_keys_of_mixed_types_have_one_order(keys, chunk_size):
    found = over(keys, lambda key: [(key, 1)], "count", chunk_size)
    assert dict(found) == {key: keys.count(key) for key in keys}
    assert found == over(keys[::-1], lambda key: [(key, 1)], "count", 1000)


def exact_sum(numbers):
    return math.fsum(numbers) if any(isinstance(n, float) for n in numbers) else sum(numbers)


NAMED = {
    "sum": exact_sum, "mean": lambda numbers: exact_sum(numbers) / len(numbers),
    "count": len, "min": min, "max": max, "list": list,
}  # fmt: skip
addends = (
    st.integers(-(2**70), 2**70)
    | st.integers(-(2**31), 2**31)
    | st.floats(-1e300, 1e300)
    | st.booleans()
)


@settings(max_examples=settings().max_examples * 3)
@given(
    st.lists(st.tuples(st.integers(0, 2), addends)),
    st.sampled_from(list(NAMED)),
    st.integers(1, 30),
)
def test_named_reducers(pairs, name, chunk_size):
    expected = reference.map_reduce(
        pairs, lambda pair: [pair], lambda key, values: [(key, NAMED[name](list(values)))]
    )
    found = over(pairs, lambda pair: [pair], name, chunk_size)
    assert found == expected
    assert [type(value) for _, value in found] == [type(value) for _, value in expected]


@given(st.lists(st.tuples(st.integers(0, 2), reals)), st.integers(1, 30))
def test_sorted_values(pairs, chunk_size):
    expected = reference.map_reduce(
        pairs, lambda pair: [pair], lambda key, values: [(key, sorted(values))]
    )
    found = over(
        pairs,
        lambda pair: [pair],
        lambda key, values: [(key, list(values))],
        chunk_size,
        sort_values=True,
    )
    assert repr(found) == repr(expected)


@given(
    st.lists(short | st.text() | st.text('a",;\n1'), max_size=20),
    st.sampled_from([".tsv", ".csv", ".jsonl", ".tsv.gz"]),
    in_caller,
)
def test_load_gives_back_what_was_saved(keys, suffix, resources):
    if ".tsv" in suffix:
        keys = [key for key in keys if "\n" not in key and "\r" not in key]
    counts = fastmr.word_count(fastmr.texts(["a"]), tokens=lambda _: keys, workers=0)
    counts.save(f"counts{suffix}")
    loaded = fastmr.load(f"counts{suffix}", **resources)
    assert loaded == counts == {key: keys.count(key) for key in keys}
    assert loaded + counts == {key: 2 * loaded[key] for key in keys}


@given(
    st.lists(st.sampled_from(["a", "é", "\t", "\t", "\n", "\r", "0", "12", "-", "9" * 10])).map(
        "".join
    )
)
def test_load_takes_counts_and_nothing_else(text):
    rows = [line.rpartition("\t") for line in reference.lines_of(text) if line]
    path = write("counts.tsv", text)
    if (
        all(tab and n.isdigit() and len(n) < 20 for _, tab, n in rows)
        and sum(int(row[2]) for row in rows) < 2**63
    ):
        totals = {key: sum(int(n) for other, _, n in rows if other == key) for key, _, _ in rows}
        assert fastmr.load(path) == {key: n for key, n in totals.items() if n}
    else:
        with pytest.raises(fastmr.Error, match="not a key and its count"):
            fastmr.load(path)


@settings(max_examples=settings().max_examples * 3)
@given(
    st.lists(st.sampled_from(["a", '"', '""', ",", "\n", "\r\n", ",1\n", '",2\n'])).map("".join),
    in_caller,
)
def test_load_takes_no_csv_that_python_reads_otherwise(text, resources):
    with contextlib.suppress(fastmr.Error):
        counts = fastmr.load(write("counts.csv", f"key,count\n{text}"), **resources)
        rows = [row for row in csv.reader(io.StringIO(text, newline="")) if any(row)]
        assert counts == sum((Counter({key: int(n)}) for key, n in rows), Counter())


@given(st.dictionaries(texts | st.text(), st.integers(1, 2**40)), st.booleans(), st.booleans())
def test_load_takes_json_lines_however_they_are_spelt(counts, is_ascii, is_compact):
    spelling = {"ensure_ascii": is_ascii, "separators": (",", ":") if is_compact else None}
    lines = [json.dumps({"key": key, "count": n}, **spelling) for key, n in counts.items()]
    assert fastmr.load(write("counts.jsonl", "\n\n".join(lines))) == counts


@given(st.lists(st.tuples(texts, texts)), st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
def test_a_csv_column(rows, quoting):
    csv.writer(file := io.StringIO(newline=""), quoting=quoting).writerows(
        [("id", "text"), *((f"x{a}".replace("\0", ""), b.replace("\0", "")) for a, b in rows)]
    )
    cells = "\n".join(cell.replace("\0", "") for _, cell in rows)
    counts = fastmr.word_count(write("a.csv", file.getvalue()), column="text")
    assert counts == reference.word_count(f"\n{cells}")


@given(
    st.lists(st.none() | texts | st.text() | st.text(st.sampled_from("\ud83d\ude00a/"))),
    st.booleans(),
)
def test_a_json_column(cells, is_ascii):
    is_ascii |= any(re.search("[\ud800-\udfff]", cell or "") for cell in cells)
    rows = [json.dumps({"id": 1, "text": cell}, ensure_ascii=is_ascii) for cell in cells]
    text = "".join(f"\n{json.loads(row)['text'] or ''}" for row in rows)
    counts = fastmr.field_count(write("a.jsonl", "\n".join(rows)), column="text", errors="replace")
    assert counts == reference.field_count(
        text.encode(errors="surrogatepass").decode(errors="replace")
    )
