import mmap
import os
import pickle
from collections import Counter

import pytest
import reference
from helpers import many_words, parts, python, tsv, write

import fastmr


def count(text, **options):
    return fastmr.word_count(write("input.txt", text), **options)


def test_only_javas_five_delimiters_split(simd_level):
    counts = count("a b\tc\fd\ve\xa0f\x00\x1c\u3000\r\na\x00 a")
    assert dict(counts) == {"a": 2, "a\x00": 1, "b": 1, "c": 1, "d\ve\xa0f\x00\x1c\u3000": 1}


def test_keys_come_in_byte_order():
    keys = ["10", "9", "B", "_", "a", "a\x01", "ab", "b", "é", "～", "😀"]
    assert list(count(" ".join(reversed(keys)))) == keys


@pytest.mark.parametrize("text", ["", "\ufeff", " \n\n"])
def test_no_words_give_an_empty_result(text):
    counts = count(text)
    counts.save_parts("out", reducers=2)
    assert (len(counts), counts.total(), counts.most_common(3), counts["a"]) == (0, 0, [], 0)
    assert parts("out") == {"_SUCCESS": b"", "part-r-00000": b"", "part-r-00001": b""}


def test_keys_of_every_length_are_whole(simd_level):
    words = ["x" * n + end for n in [*range(70), 10_000, 3_000_000] for end in "ab"]
    assert count(" ".join(words * 2)) == dict.fromkeys(words, 2)


@pytest.mark.parametrize("last_word", [1, 23, 24, 25, 200])
def test_a_mapped_file_that_ends_on_a_page_boundary(simd_level, last_word):
    text = many_words(30_000, 500)[: 128 * mmap.PAGESIZE - last_word - 1] + " " + "z" * last_word
    assert count(text, workers=1) == Counter(text.split())


@pytest.mark.parametrize("options", [{}, {"workers": 0}, {"workers": 3, "chunk_size": 70_001}])
def test_many_keys(options):
    text = many_words(60_000, 200_000)
    counts, expected = count(text, **options), Counter(text.split())
    counts.save("out.tsv")
    with open("out.tsv", "rb") as file:
        assert file.read() == tsv(expected)
    assert dict(counts) == expected
    ranked = sorted(expected.items(), key=lambda item: (-item[1], item[0]))
    for n in (1, 10, 100_000, None):
        assert counts.most_common(n) == ranked[:n]
    assert counts + counts + count("new") == expected + expected + Counter(["new"])


def test_workers_are_other_processes():
    source = fastmr.texts(["a line of some length"] * 5000)
    pids = fastmr.word_count(source, tokens=lambda line: [str(os.getpid())], workers=2)
    assert pids.total() == 5000
    assert str(os.getpid()) not in pids


def test_counts_is_a_mapping_like_counter():
    counts = count("b a b c c")
    assert (counts["b"], counts["z"], counts[7], counts["\ud800"]) == (2, 0, 0, 0)
    assert (counts.get("z"), counts.get("z", 5), counts.get("a")) == (None, 5, 1)
    assert "z" not in counts
    assert ("z", 0) not in counts.items()
    assert (len(counts), counts.total(), list(counts.values())) == (3, 5, [1, 2, 2])
    assert counts.most_common(2) == [("b", 2), ("c", 2)]
    assert counts == Counter("babcc") == counts
    assert counts != {"a": 1, "b": 2, "d": 2}
    assert counts != count("b a b d d")
    assert sum([counts, counts]) == {"a": 2, "b": 4, "c": 4}
    assert repr(counts) == "<Counts of 3 keys, 5 in all: {'b': 2, 'c': 2, 'a': 1}>"
    keys, numbers = counts.to_numpy()
    assert (keys.tolist(), numbers.tolist(), numbers.dtype) == (["a", "b", "c"], [1, 2, 2], "int64")


def test_counters_are_hadoops():
    assert count("a b a\n\nc a\n", min_count=2).counters == {
        "map_input_records": 3,
        "map_output_records": 5,
        "reduce_input_groups": 3,
        "reduce_output_records": 1,
    }


def test_a_pickle_holds_the_counts_themselves():
    counts = count(many_words(20_000, 50_000), workers=2)
    expected, pickled = dict(counts), pickle.dumps(counts)
    del counts
    restored = pickle.loads(pickled)
    assert restored == expected
    assert all(restored[key] == n for key, n in sorted(expected.items(), reverse=True))
    assert (restored + restored).total() == 2 * sum(expected.values())


def test_the_first_form_of_pickle_still_opens():
    saved = (
        b"cfastmr.results.counts\nrestore\n(K\x01](C\x10" + bytes(8) + b"\x01" + bytes(7)
        + b"C\x01aC\x08\x02" + bytes(7) + b"ta}tR."
    )  # fmt: skip
    assert pickle.loads(saved) == {"a": 2}


def test_an_iterator_keeps_its_result_alive():
    text = many_words(20_000, 50_000)
    assert dict(iter(count(text, workers=2).items())) == reference.word_count(text)


def test_a_script_needs_no_main_guard():
    write("a.txt", "a b a")
    script = (
        "import fastmr, numpy\nprint('once')\nprint(fastmr.word_count('a.txt', workers=2)['a'])"
    )
    assert python(script) == "once\n2\n"


@pytest.mark.parametrize("options", [{}, {"workers": 2, "chunk_size": 1000}])
def test_bad_bytes_name_the_file_the_line_and_the_ways_out(options):
    text = b"good\r\n" * 5000 + b"b\xffd\n"
    with pytest.raises(fastmr.Error, match=r"input.txt, line 5001: .*`encoding`.*`errors` replace"):
        count(text, **options)
    assert count(text, errors="replace", **options) == {"good": 5000, "b\ufffdd": 1}
