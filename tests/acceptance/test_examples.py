"""The examples folder, and the examples in the docs and the docstrings."""

import doctest
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import ROOT, cli, parts, posix_only, write

import fastmr
from fastmr.jobs.counting.job import CountOptions

pytestmark = posix_only
PAGES = [*ROOT.glob("README*.md"), *ROOT.glob("docs/*.md")]


@pytest.fixture(autouse=True)
def examples(in_a_folder_of_its_own, monkeypatch):
    shutil.copytree(ROOT / "examples", "examples")
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")


def shell(command):
    return subprocess.run(
        ["bash", "-ec", command], stdout=subprocess.PIPE, text=True, check=True
    ).stdout


@pytest.mark.parametrize(
    ("command", "start"),
    [
        ("python java_word_count.py fable.txt", "the 12\nand 6\n"),
        ("python grep.py fable.txt 'mill[a-z]*'", "3\tmiller\n2\tmill\n"),
        ("python titles.py index.txt Engineering", "2\n"),
        ("python top_words.py fable.txt 2", "the 12\nand 6\n"),
        ("python collocations.py fable.txt 2", "had a\t2.3\nand the\t1.5\n"),
        ("python top_words_by_year.py notes.jsonl 2", "2019: fell rain\n2020: shone sun\n"),
        ("python kmeans.py points.csv 2", "0.5,0.5\n8.5,9\n"),
        ("fastmr run top_n_job.py fable.txt -D n=3", "the\t12\nand\t6\nhad\t6\n"),
        ("fastmr run titles_job.py index.txt", "Titles ending in Engineering\t2\n"),
        ("fastmr run inverted_index_job.py index.txt fable.txt", '617:10:Civil\t["index.txt"]\n'),
        ("fastmr run wiki_links_job.py wiki.xml --record-start '<page>'", "Bread\t1\nFlour\t2\nG"),
        ("fastmr run join_job.py users.csv orders.csv", "1\tAda\t17\n2\tBo\t5\n"),
        ("fastmr run secondary_sort_job.py orders.csv", '1\t["pen", "ink"]\n2\t["jam", "tea"]\n'),
    ],
)
def test_examples(command, start):
    assert shell(f"cd examples; {command}").startswith(start)


def test_pagerank_finds_the_fixed_point():
    lines = shell("python examples/pagerank.py examples/links.tsv 60").splitlines()
    ranks = {page: float(rank) for page, rank in map(str.split, lines)}
    links = [line.split() for line in Path("examples/links.tsv").read_text().splitlines()]
    sources = [source for source, _ in links]
    assert ranks.keys() == set(sources)
    for page, rank in ranks.items():
        shares = [ranks[source] / sources.count(source) for source, to in links if to == page]
        assert rank == pytest.approx(0.15 + 0.85 * sum(shares), abs=1e-3)


def test_the_parts_of_a_total_sort_follow_one_another():
    lines = [f"{n * 7919 % 500}\n" for n in range(900)]
    shell(f"python examples/total_sort.py {write('a.txt', ''.join(lines))} out 3")
    texts = [parts("out")[f"part-r-0000{n}"].decode() for n in range(3)]
    assert all(texts)
    assert "".join(texts) == "".join(sorted(lines))


def test_the_word_counts_agree():
    expected = cli("examples/fable.txt").stdout
    shell("python examples/hadoop_word_count.py examples/fable.txt native")
    shell(
        "cd examples/streaming; fastmr stream -input ../fable.txt -output ../../streamed "
        "-mapper ./mapper.py -reducer ./reducer.py"
    )
    assert parts("native")["part-r-00000"] == parts("streamed")["part-00000"] == expected
    assert cli("run", "examples/word_count_job.py", "examples/fable.txt").stdout == expected


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_docs(page):
    """Blocks marked `console` and `pycon` are run, and must print what they show."""
    names = {}
    for language, block in re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.M | re.S):
        if language == "pycon":
            test = doctest.DocTestParser().get_doctest(block, names, page.name, str(page), 0)
            assert not doctest.DocTestRunner().run(test, clear_globs=False).failed
            names = test.globs
        elif language == "console":
            for command, shown in re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:[^$].*\n)*)", block, re.M):
                assert shell(command).split() == shown.split()
    for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
        assert (page.parent / link).exists()


def test_the_reference_is_up_to_date_and_has_every_keyword():
    page = (ROOT / "docs/reference.md").read_text()
    assert page == shell(f"python {ROOT}/docs/make_reference.py")
    for keyword in CountOptions.__annotations__:
        assert f"| `{keyword}` |" in page


@pytest.mark.parametrize("name", sorted(set(fastmr.__all__) - {"__version__"}))
def test_each_public_name_has_an_example_that_works(name):
    write("book.txt", "a b a")
    thing = getattr(fastmr, name)
    members = [getattr(thing, member) for member in dir(thing) if not member.startswith("_")]
    assert ">>>" in thing.__doc__
    for documented in (thing, *members):
        test = doctest.DocTestParser().get_doctest(
            documented.__doc__ or "", {"fastmr": fastmr}, name, None, 0
        )
        assert not doctest.DocTestRunner().run(test).failed
