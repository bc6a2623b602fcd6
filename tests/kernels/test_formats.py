"""Saved counts and tables, on drawn input. These also run under the sanitizers."""

import csv
import io
import json
import re
from collections import Counter

import pytest
import reference
from helpers import write
from hypothesis import example, given, settings
from hypothesis import strategies as st
from strategies import in_caller, short, texts

import fastmr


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
@example('a,1\n"a,1\n""",2\n\r\n,1\n', {"workers": 0})
def test_load_takes_no_csv_that_python_reads_otherwise(text, resources):
    path = write("counts.csv", f"key,count\n{text}")
    key_pattern = r'"([^"]|"")*"|[^",\r\n]*'
    is_well_formed = re.fullmatch(rf"((({key_pattern}),[12])?\r?\n)*", text)
    try:
        counts = fastmr.load(path, **resources)
    except fastmr.Error:
        assert not is_well_formed
    else:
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
    counts = fastmr.field_count(write("a.jsonl", "\n".join(rows)), column="text", errors="replace")
    read = (re.sub("[\ud800-\udfff]", "\ufffd", json.loads(row)["text"] or "") for row in rows)
    assert counts == Counter(cell for cell in read if cell.strip(" \t\r\n"))
