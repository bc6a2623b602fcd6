"""Every kind of record against the reference, and the parsers against Python's own."""

import csv
import gzip
import io
import json
import re
import warnings

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import reference
from helpers import write
from hypothesis import given
from hypothesis import strategies as st
from strategies import ATOMS, fragments, in_caller, levels, run, texts

import fastmr
from fastmr._kernels.records.cells import NoRecord
from fastmr._kernels.records.delimited import DelimitedParser
from fastmr._kernels.records.jsonl import JsonParser
from fastmr.jobs import base
from fastmr.jobs.python import records as mapper_input

pages = st.lists(st.sampled_from([*ATOMS, *["\n", "\n\n", "\na", " \t\n"] * 4]), max_size=60)
pages = pages.map("".join)
STARTS = ["a", "^a", "^ab", r"^\s*$", "b$", r"\.", "^", "(?i)a", "[ab]b", "ж", "a|B"]
cuts = st.sampled_from([{"records": "line"}, {"records": "paragraph"}]) | st.fixed_dictionaries(
    {"record_start": st.sampled_from(STARTS)}
)
divisions = cuts | st.sampled_from([{"records": "paragraph"}, {"records": "file"}])
PATTERNS = [r"\S+", r"[^ ]+", r"^\w", r"\w$", r"(?m)^.", r"a\s+(\S)", r"\t", r"(?s)a.*b", r"\n."]
tokenizers = st.fixed_dictionaries(
    {"tokens": st.sampled_from(list(reference.TOKENIZERS)), "ngrams": st.integers(1, 3)}
) | st.fixed_dictionaries({"pattern": st.sampled_from(PATTERNS), "ngrams": st.integers(1, 2)})
steps = st.integers(1, 80)


def mapped(source, step=1 << 14, **options):
    """The records that a mapper gets, when files are read `step` bytes at a time."""
    with pytest.MonkeyPatch.context() as patch, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        patch.setattr(base, "READ_SIZE", step)
        patch.setattr(mapper_input, "SLOW_READ_SIZE", step)
        patch.setattr(mapper_input, "ROWS_READ_SIZE", step)
        result = fastmr.map_reduce(source, lambda record: [(0, record)], **{"workers": 0} | options)
    return [record for _, record in result]


def in_each_form(contents, suffix=".txt"):
    """A file that can be cut, one that cannot, and a stream."""
    stream = io.BytesIO(contents.encode())
    stream.name = f"stream{suffix}"
    packed = gzip.compress(contents.encode())
    return write(f"a{suffix}", contents), write(f"a{suffix}.gz", packed), stream


@given(pages, divisions, in_caller, steps, st.none() | st.integers(0, 5))
def test_a_mapper_gets_each_passage_once(text, division, resources, step, limit):
    for source in in_each_form(text):
        found = mapped(source, step, limit=limit, **division, **resources)
        assert found == reference.records_of(text, **division)[:limit]


@given(pages, divisions, tokenizers, in_caller, levels)
def test_keys_of_passages(text, division, tokenizer, resources, level):
    records = reference.records_of(text, **division)
    counts = run(fastmr.word_count, level, text, **division, **tokenizer, **resources)
    assert dict(counts) == reference.word_count(records, **tokenizer)
    assert counts.counters["map_input_records"] == len(records)


@pytest.mark.filterwarnings("ignore:skipped")
@given(
    pages, divisions, st.sampled_from([None, 1, 2, "2-", "2,1"]),
    st.sampled_from([None, ",", "::"]), in_caller, levels,
)  # fmt: skip
def test_fields_of_passages(text, division, field, sep, resources, level):
    options = {"field": field, "sep": sep if field else None}
    expected = reference.field_count(reference.records_of(text, **division), **options)
    if expected is not None:
        assert run(fastmr.field_count, level, text, **options, **division, **resources) == expected


@pytest.mark.parametrize("tokenizer", [*reference.TOKENIZERS, *PATTERNS[:6]])
@pytest.mark.parametrize("ngrams", [1, 3])
def test_records_longer_than_a_window(tokenizer, ngrams):
    records = ["a b\n\n é  c \n" * 4000, "x", "y " * 20_000 + "\n" + "z " * 20_000 + "\n"]
    options = {"tokens" if tokenizer in reference.TOKENIZERS else "pattern": tokenizer}
    source = fastmr.texts(record + "\n" for record in records)
    counts = fastmr.word_count(source, ngrams=ngrams, workers=0, **options)
    assert dict(counts) == reference.word_count(records, ngrams=ngrams, **options)


@given(st.lists(st.none() | pages, min_size=1, max_size=5), st.just({}) | cuts, in_caller, steps)
def test_cells_are_the_same_in_every_format(cells, division, resources, step):
    expected = reference.records_of_cells(cells, **division)
    csv.writer(rows := io.StringIO()).writerows([("id", "text"), *enumerate(cells)])
    lines = "".join(json.dumps({"text": cell}, ensure_ascii=step % 2) + "\n" for cell in cells)
    pq.write_table(pa.table({"text": pa.array(cells, pa.string())}), "a.parquet", 2)
    for source in (
        *in_each_form(rows.getvalue(), ".csv"),
        *in_each_form(lines, ".jsonl"),
        "a.parquet",
    ):
        assert mapped(source, step, column="text", **division, **resources) == expected
    if not division:
        expected = [re.sub(r"(\r\n|\r|\n)\Z", "", cell) for cell in expected]
    assert mapped(fastmr.texts(cells), step, **division, **resources) == expected


keys = st.sampled_from(["a", "b", "a.b", "é", '"', ""])
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | texts | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=3),
    max_leaves=6,
)
json_lines = st.builds(
    json.dumps,
    st.dictionaries(keys, values, max_size=4),
    ensure_ascii=st.booleans(),
    separators=st.sampled_from([(",", ":"), (" ,\t", " : ")]),
).map(str.encode)
JSON_PARTS = rb'{ } [ ] , : " \ \u \ud83d \ude00 \u0061 0 - . e + 1 NaN null tru Infinity "a":'


@st.composite
def damaged_lines(draw):
    line = draw(json_lines)
    for _ in range(draw(st.integers(0, 2))):
        at = draw(st.integers(0, len(line)))
        part = draw(st.sampled_from([b"", b" ", *JSON_PARTS.split()]) | st.binary(max_size=2))
        line = line[:at] + part + line[at + draw(st.sampled_from([0, 1, 1, 999])) :]
    return line


class Number(str):
    """A number as it was written."""


def python_row(line, **hooks):
    try:
        row = json.loads(line.decode(errors="replace"), **hooks)
    except ValueError:
        return NoRecord
    return row if isinstance(row, dict) else NoRecord


def whole(text):
    return re.sub("[\ud800-\udfff]", "\ufffd", text)


def items_at(value, path):
    """The texts at the end of a path, with None for an object."""
    if isinstance(value, list):
        return [item for inner in value for item in items_at(inner, path)]
    if not isinstance(value, dict):
        is_null = value is None or (isinstance(value, Number) and value == "NaN")
        text = json.dumps(value) if isinstance(value, bool) else value
        return [] if path or is_null else [whole(text)]
    if not path:
        return [None]
    key = max((key for key in value if path.startswith(f"{key}.")), key=len, default=None)
    return [] if key is None else items_at(value[key], path[len(key) + 1 :])


@given(st.lists(damaged_lines(), max_size=4), st.sampled_from(["a", "a.b", "b.é", '"']), levels)
def test_the_json_parser_agrees_with_python(drawn, name, level):
    block = b"\n".join(drawn)
    lines = [line for line in block.splitlines() if line.strip(b" \t")]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FASTMR_SIMD", level)
        parser = JsonParser(replaces=True)
    rows, _, faults = parser.rows(block)
    expected = [python_row(line) for line in lines]
    assert set(faults) == {n for n, row in enumerate(expected) if row is NoRecord}
    shown = [json.dumps(each, ensure_ascii=False, default=repr) for each in (rows, expected)]
    assert shown[0] == whole(shown[1])
    cells, _, faults, _ = parser.column(block, name)
    as_written = dict.fromkeys(["parse_int", "parse_float", "parse_constant"], Number)
    strings = cells.copy(0, 99, repairs=True).strings()
    for n, (line, cell) in enumerate(zip(lines, strings, strict=True)):
        row = python_row(line, **as_written)
        items = [None] if row is NoRecord else items_at(row, f"{name}.")
        assert (n in faults) == (None in items)
        assert cell == (NoRecord if n in faults else "\n".join(items) or NoRecord)


@given(st.lists(fragments | st.sampled_from([b'"', b",", b"\n", b'",', b',"'])), levels)
def test_the_csv_parser_agrees_with_python(parts, level):
    block = b"".join(parts).replace(b"\0", b"") + b"\n"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FASTMR_SIMD", level)
        parser = DelimitedParser(",", has_quotes=True)
    found = parser.first_rows(block, 999)
    text = block[: found[-1][1] if found else 0].decode(errors="replace")
    if text.encode() in block:  # else bad bytes on two sides of a quote may come together
        expected = [row or [""] for row in csv.reader(io.StringIO(text, newline=""))]
        assert [row for row, _ in found] == expected
    rows, starts, faults = parser.rows(block, {"b": 1}, 2)
    (cells,), *rest = parser.columns(block, [1], 2)
    assert (bytes(rest[0]), rest[1]) == (bytes(starts), faults)
    strings = [NoRecord if row is NoRecord else row["b"] or NoRecord for row in rows]
    assert cells.copy(0, 999, repairs=True).strings() == strings
    for in_quotes in (False, True):
        cut = parser.last_cut(block, in_quotes=in_quotes)
        opening = b'"\n' * in_quotes
        _, starts, faults = parser.rows(opening + block + b"end,end\n", {}, 2)
        start_of_last_row = memoryview(bytes(starts)).cast("I")[-1]
        assert cut == (start_of_last_row - len(opening) if start_of_last_row else None)
