"""Tokenizers, fields and filters, by example. test_scan.py has them in combination."""

from collections import Counter

import pytest
import reference
from helpers import cli, many_words, refusal, write

import fastmr


def words(text, **options):
    return dict(fastmr.word_count(fastmr.texts([text]), records="line", **options))


def fields(text, field=None, **options):
    return dict(fastmr.field_count(fastmr.texts([text]), field, records="line", **options))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Größe, GRÖSSE; größe!", {"größe": 2, "grösse": 1}),
        ("Привет,мир — ПРИВЕТ", {"привет": 2, "мир": 1}),
        ("हिन्दी भाषा। हिन्दी", {"हिन्दी": 2, "भाषा": 1}),
        ("ΟΔΟΣ οδος", {"οδος": 2}),
        ("cafe\u0301 CAFÉ\xa0café", {"café": 3}),
        (
            "don't don’t 'tis dogs' a''b",
            {"don't": 2, "tis": 1, "dogs": 1, "a": 1, "b": 1},
        ),
        ("上海abc海，x_1", {"上": 1, "海": 2, "abc": 1, "x_1": 1}),
        ("ज्\u200dयों می\u200cروم", {"ज्\u200dयों": 1, "می\u200cروم": 1}),
        ("\u200da\u200d\u200cb\u200d 上\u200d海", {"a\u200d\u200cb": 1, "上": 1, "海": 1}),
        ("Sil\xadbe silbe\xad \xadsil\u2060be e\xad\u0301", {"silbe": 3, "é": 1}),
        ("\u0301a İ", {"a": 1, "i\u0307": 1}),
    ],
)
def test_words_are_as_a_reader_sees_them(simd_level, text, expected):
    assert words(text, tokens="words", lower=True) == expected


@pytest.mark.parametrize("spelling", ["don't", "don’t", "do\xadn’t"])
def test_filters_and_ngrams_spell_words_as_keys_do(spelling):
    text = "I don’t go\nI don't g\xado"
    assert words(text, tokens="words", ngrams=2) == {"I don't": 2, "don't go": 2}
    assert words(text, tokens="words", ngrams=2, stopwords=[spelling]) == {"I go": 2}
    assert words(text, tokens="words", stopwords=[spelling]) == {"I": 2, "go": 2}
    for option in ("prefix", "suffix", "contains"):
        assert words(text, tokens="words", **{option: spelling}) == {"don't": 2}


@pytest.mark.parametrize("matching", ["n’t", "n't", r"(?i)N\u2019T", "^([^’]+)[’x]t$|z"])
def test_matching_takes_either_apostrophe(matching):
    assert words("don’t don't dont", tokens="words", matching=matching) == {"don't": 2}


@pytest.mark.parametrize("chunk_size", [1, 4, 1000])
@pytest.mark.parametrize("text", ["hello world\n\ufeff", "a \ufeff", "\ufeff", "\ufeff\ufeff"])
def test_a_last_line_of_only_a_bom_is_a_line(text, chunk_size):
    for options in ({}, {"pattern": ".", "ngrams": 2}, {"tokens": "single-space", "ngrams": 2}):
        counts = fastmr.word_count(write("a", text), workers=0, chunk_size=chunk_size, **options)
        assert counts == reference.word_count(text, **options)
        assert counts.counters["map_input_records"] == len(reference.lines_of(text))


def test_jieba_leaves_words_of_other_scripts_whole():
    expected = ["我", "在", "café", "和", "Москва", "naïve", "हिन्दी", "e\u0301te", "T恤"]
    text = "我在café和Москва，naïve हिन्दी e\u0301te T恤"
    assert words(text, tokens="jieba") == dict.fromkeys(expected, 1)


@pytest.mark.parametrize("workers", [0, 2])
def test_jieba_uses_entries_with_any_characters(workers):
    entries = "哈利·波特 10 nr\n哈利·波特传\nNew York\nγ射线 n\n😀\n罗恩·韦 0\n"
    options = {"tokens": "jieba", "user_dict": write("dict.txt", entries), "workers": workers}
    found = words("读哈利·波特和哈利·波特传，New York的γ射线😀 New Yorker 罗恩·韦", **options)
    expected = "读,哈利·波特,和,哈利·波特传,New York,的,γ射线,😀,New,Yorker,罗恩,韦"
    assert found == dict.fromkeys(expected.split(","), 1)


def test_jieba_refuses_a_frequency_that_it_cannot_hold():
    with pytest.raises(fastmr.Error, match=r"dict\.txt: the frequency of '云杉'"):
        words("云杉", tokens="jieba", user_dict=write("dict.txt", f"云杉 {2**64}"))


@pytest.mark.parametrize("sep", [None, " "])
def test_backslashes_escape_in_a_log(sep):
    line = r'10.0.0.1 "GET /" 200 "ref\\" "curl 8" "\x22\\\"" "cut sho'
    keys = [fields(line, field, sep=sep, quoted=True) for field in (4, 5, 6, 7)]
    assert keys == [{"ref\\": 1}, {"curl 8": 1}, {r"\x22\"": 1}, {"cut sho": 1}]


@pytest.mark.parametrize("sep", [",", "\t", "::"])
def test_backslashes_are_text_in_csv(sep):
    line = sep.join(["1", r'"C:\temp\"', "ok", r'"\\a""b"'])
    keys = [fields(line, field, sep=sep, quoted=True) for field in (2, 3, 4)]
    assert keys == [{"C:\\temp\\": 1}, {"ok": 1}, {r'\\a"b': 1}]


@pytest.mark.parametrize("options", [{}, {"workers": 2, "chunk_size": 9999}, {"prefix": "z"}])
@pytest.mark.parametrize("cell", ["two", "long" * 20_000], ids=["short", "long"])
def test_an_open_quote_in_csv_is_an_error_in_any_field(cell, options):
    path = write("a.csv", 'a,"b"\r\n' * 5000 + f'c,"{cell}\nlines"\n')
    with pytest.raises(fastmr.Error, match=r"a\.csv, line 5001: a quote is still open.*`column`"):
        fastmr.field_count(path, 1, sep=",", quoted=True, **options)


def test_stopwords_go_before_ngrams_form_and_lines_end_them():
    found = words("The cat THE hat\nsat", lower=True, stopwords=["The"], ngrams=2)
    assert found == {"cat hat": 1}


def test_a_pattern_counts_its_group_if_it_has_one():
    assert words("k=1 k=2 k=1", pattern=r"k=(\d)") == {"1": 2, "2": 1}
    assert words("k=1 k=2 k=1", pattern=r"(k)=(\d)") == {"k=1": 2, "k=2": 1}


@pytest.mark.parametrize("workers", [None, 2])
def test_jieba_takes_a_dictionary_to_the_workers(workers):
    text = "我们在云杉数据港工作，我们！"
    options = {"tokens": "jieba", "workers": workers}
    assert "云杉数据港" not in words(text, **options)
    user_dict = write("dict.txt", "\ufeff云杉数据港 100 n\r\n\r\n另一个词\r\n")
    assert words(text, user_dict=user_dict, **options) == {
        "我们": 2,
        "在": 1,
        "云杉数据港": 1,
        "工作": 1,
    }
    assert "工作 我们" in words(text, ngrams=2, **options)


def test_a_callable_tokenizer_and_its_failures():
    assert words("a,B\nb", tokens=lambda line: line.split(","), lower=True) == {"a": 1, "b": 2}
    with pytest.raises(
        fastmr.JobError, match=r"tokenizer failed on <texts>, line 2: 'x'"
    ) as caught:
        words("1\nx", tokens=lambda line: [str(int(line))])
    assert isinstance(caught.value.__cause__, ValueError)
    with pytest.raises(fastmr.JobError, match="iterable of str"):
        words("abc", tokens=str.upper, workers=0)


def test_wikipedia_titles():
    index = "1:1:Civil Engineering\n1:2:Category:Engineering\n1:3:Engineering:\n1:4:X engineering\n"
    job = ["fields", write("index.txt", index), "-f", "3-", "--sep", ":", "--suffix"]
    assert cli(*job, "Engineering").stdout == b"Category:Engineering\t1\nCivil Engineering\t1\n"
    assert cli(*job, "Engineering", "--total").stdout == b"2\n"
    assert cli(*job, "Nothing", "--total").stdout == b"0\n"


def test_fields_come_in_the_order_named():
    assert fields(" a \t b  c d", "3-,1") == {"c d a": 1}
    assert fields("a::b::::c", "4,2-3", sep="::") == {"c::b::": 1}
    assert fields('1 "GET /a b" "say \\"hi\\" ""x"""', "2,3", quoted=True) == {
        'GET /a b say "hi" "x"': 1
    }


def test_lines_that_lack_the_field():
    with pytest.warns(UserWarning, match="^skipped 1 line that lacks field 2$"):
        counts = fastmr.field_count(fastmr.texts(["a b", "a", " \t", "c b"]), 2)
    assert (counts, counts.counters["lines_without_field"]) == ({"b": 2}, 1)
    for options in ({}, {"suffix": "absent"}):
        with pytest.raises(fastmr.Error, match="no line has field 2"):
            fields("a,b\nc,d", 2, **options)


def test_the_sep_flag_takes_a_tab():
    assert cli("fields", write("a.tsv", "a b\tc\n"), "-f", 1, "--sep", r"\t").stdout == b"a b\t1\n"


@pytest.mark.parametrize(
    ("arguments", "flag"),
    [
        ("words --pattern (", "--pattern"),
        ("words --matching [", "--matching"),
        ("words --pattern a --tokens ascii", "--pattern"),
        ("words --tokens nonsense", "--tokens"),
        ("words --user-dict a.txt", "--user-dict"),
        ("words --ngrams 0", "--ngrams"),
        ("words --min-count -1", "--min-count"),
        ("words --encoding nonsense", "--encoding"),
        ("words --workers -1", "--workers"),
        ("words --chunk-size 0", "--chunk-size"),
        ("words --memory lots", "--memory"),
        ("words --total --top 3", "--top"),
        ("words --reducers 3", "--reducers"),
        ("fields -f 0", "--field"),
        ("fields -f 3-2", "--field"),
        ("fields -f 1,,2", "--field"),
        ("fields --sep :", "--sep"),
    ],
)
def test_usage_errors_name_the_flag(arguments, flag):
    assert flag in refusal(*arguments.split(), write("a.txt", "a"), status=2)


def test_a_bare_string_is_not_a_list():
    with pytest.raises(ValueError, match="stopwords"):
        words("a", stopwords="the")
    with pytest.raises(TypeError, match="iterable of str"):
        fastmr.texts("abc")


def test_literal_filters_are_composed_as_words_are():
    text = fastmr.texts(["été ete"])
    assert fastmr.word_count(text, tokens="words", prefix="e\u0301") == {"été": 1}


def test_look_ups_before_and_after_the_index_is_built():
    expected = Counter(many_words(30_000, 100_000).split())
    counts = fastmr.word_count(fastmr.texts(expected.elements()), workers=2, chunk_size=500_000)
    assert [counts[key] for key in expected] == list(expected.values())
    assert not any(f"{key}?" in counts for key in expected)
    assert (counts.get(""), counts.get("\ud800", 7), counts[None]) == (None, 7, 0)


def test_a_tokenizer_has_setup_and_counters():
    def setup():
        global SEPARATOR
        SEPARATOR = ","

    def tokens(line):
        fastmr.context().count("calls")
        return line.split(SEPARATOR)

    counts = fastmr.word_count(write("a.txt", "a,b\nb"), tokens=tokens, setup=setup)
    assert (counts, counts.counters["calls"]) == ({"a": 1, "b": 2}, 2)
    with pytest.raises(ValueError, match="`setup` goes only with"):
        fastmr.word_count("a.txt", setup=setup)
