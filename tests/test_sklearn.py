"""`fastmr.sklearn`, against scikit-learn's own classes."""

import io
import pickle
import re
import subprocess
import sys
import warnings

import numpy as np
import pytest
from helpers import many_words, write
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.feature_extraction import text as theirs
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from strategies import ATOMS

from fastmr import sklearn as ours
from fastmr.jobs.matrix import documents

CLASSES = ["CountVectorizer", "TfidfVectorizer"]
DOCUMENTS = ["The cat sat", "the dog sat down", "A cat, a CAT!", "dog eat dog"]
PATTERNS = [
    r"(?u)\b\w+\b", r"\S+", r"[^,]+", r"\w*", r"a(\w+)", r"a(\w*)", r"(a)|b", r"(?:(a)|b)+",
    r"(a)(b)", r"^.|.$", r"(?m)^\w", r"(?s).", r"\s+", r"[A-Z]+", r"(?i)A\w", r"(\w)\1",
    r"\b", r"(?=(\w\w))", r'"([^"]+)"', r"(?<=a )\w+", r"\n", "", r"(?:a)(b*)", r"(?i:a)(b)?",
]  # fmt: skip

atoms = st.sampled_from([*ATOMS, " the ", " ab ", " AB ", " ing ", "ΟΔΟΣ ", "Ⱥ", "K", "𐐀"])
document = st.lists(atoms, max_size=30).map("".join)
corpora = st.lists(
    st.one_of(*[document] * 12, document.map(str.encode), document.map("{}\ud800ab".format)),
    max_size=8,
)
terms = st.sampled_from(["ab", "AB", "ing", "the", "a", "ab ing", "", "οδος", "\ud800"])
shares = st.sampled_from([1, 2, 3, 0.0, 0.3, 0.5, 1.0])
in_kernels = {
    "lowercase": st.booleans(),
    "stop_words": st.just("english") | st.lists(terms, max_size=3),
    "token_pattern": st.sampled_from(PATTERNS),
    "ngram_range": st.sampled_from([(1, 2), (2, 2), (1, 3), (2, 4), (0, 1), (0, 2)]),
}
in_python = {
    "analyzer": st.sampled_from(["char", "char_wb", str.split, lambda text: [len(text), 1]]),
    "strip_accents": st.sampled_from(["ascii", "unicode", str.swapcase]),
    "preprocessor": st.just(str.upper),
    "tokenizer": st.just(lambda text: text.split(" ")),
}
of_columns = {
    "min_df": shares,
    "max_df": shares,
    "max_features": st.integers(1, 20),
    "vocabulary": st.lists(terms, min_size=1, unique=True) | st.just({"the": 1, "ab": 0}),
    "binary": st.booleans(),
    "dtype": st.sampled_from([np.float32, np.int8, bool, None]),
}
of_weights = {
    "norm": st.sampled_from(["l1", None]),
    "use_idf": st.booleans(),
    "smooth_idf": st.booleans(),
    "sublinear_tf": st.booleans(),
}


def some_of(parameters, most):
    names = st.lists(st.sampled_from(list(parameters)), max_size=most)
    return names.flatmap(lambda chosen: st.fixed_dictionaries({n: parameters[n] for n in chosen}))


def outcome(step, vectorizer):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = step(vectorizer)
        except Exception as error:
            result = type(error), str(error)
    return result, {str(warning.message) for warning in caught}


def assert_same(found, expected):
    assert type(found) is type(expected)
    if hasattr(expected, "indptr"):
        assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
        found, expected = found.sorted_indices(), expected.sorted_indices()
        for part in ("indptr", "indices"):
            np.testing.assert_array_equal(
                getattr(found, part), getattr(expected, part), strict=True
            )
        rounding = 50 * np.finfo(found.dtype).eps if found.dtype.kind == "f" else 0
        np.testing.assert_allclose(found.data, expected.data, rtol=rounding)
    elif isinstance(expected, np.ndarray):
        np.testing.assert_array_equal(found, expected, strict=True)
    else:
        assert found == expected


def compare(name, parameters, fitted, others):
    """Take both classes through the same steps. Results, errors and warnings must agree."""
    pair = [getattr(module, name)(**parameters) for module in (ours, theirs)]
    for step in (
        lambda each: each.fit_transform(iter(fitted)),
        lambda each: each.transform(others),
        lambda each: each.get_feature_names_out(),
        lambda each: each.vocabulary_,  # from here on, ours looks terms up in that dict
        lambda each: each.transform(others),
        lambda each: each.idf_,
        lambda each: sorted(vars(each)),
    ):
        (found, our_warnings), (expected, their_warnings) = (outcome(step, each) for each in pair)
        assert_same(found, expected)
        assert our_warnings == their_warnings


@settings(max_examples=2 * settings().max_examples)
@given(some_of(in_kernels, 3), some_of(of_columns, 2), corpora, corpora)
def test_counts(analysis, columns, fitted, others):
    compare("CountVectorizer", analysis | columns, fitted, others)


@given(some_of(in_kernels | in_python | of_columns | of_weights, 5), corpora, corpora)
def test_weights_and_any_analyzer(parameters, fitted, others):
    compare("TfidfVectorizer", parameters, fitted, others)


def test_every_character_is_lowered_and_matched_as_python_does():
    characters = [chr(n) for n in range(0x20000) if not 0xD800 <= n <= 0xDFFF]
    texts = ["A".join(characters[at : at + 50]) for at in range(0, len(characters), 50)]
    compare("CountVectorizer", {}, texts, [])


@pytest.mark.parametrize(
    "parameters", [{"max_features": 1000}, {"ngram_range": (1, 2), "min_df": 2}], ids=str
)
def test_many_documents_in_threads(parameters):
    texts = [*many_words(12_000, 20_000).splitlines(), "long document " * 9000]
    compare("CountVectorizer", parameters, texts, texts[::-1])


@pytest.mark.parametrize("bad", [None, np.nan, 3, b"\xff", ["a"]], ids=repr)
def test_what_is_no_document_fails_alike(bad):
    for lowercase in (True, False):
        compare("CountVectorizer", {"lowercase": lowercase}, ["ab", bad], [bad])


@pytest.mark.parametrize("analyzer", ["word", "char"])
def test_files_and_their_names(analyzer):
    contents = [text.encode("latin-1") for text in ("café au lait", "", "au revoir")]
    names = [write(str(number), data) for number, data in enumerate(contents)]
    parameters = {"analyzer": analyzer, "encoding": "latin-1"}
    compare("CountVectorizer", parameters | {"input": "filename"}, names, [*names, "absent"])
    found = ours.CountVectorizer(input="file", **parameters).fit_transform(
        map(io.BytesIO, contents)
    )
    assert_same(found, theirs.CountVectorizer(**parameters).fit_transform(contents))


@pytest.mark.parametrize(
    "methods",
    [
        {"build_analyzer": lambda self: list},
        {"build_tokenizer": lambda self: str.split},
        {"build_preprocessor": lambda self: str.upper},
        {"get_stop_words": lambda self: {"cat"}},
        {"decode": lambda self, text: text[::-1]},
    ],
    ids=lambda methods: next(iter(methods)),
)
def test_a_subclass_may_replace_a_step(methods):
    found, expected = (
        type("Own", (module.CountVectorizer,), methods)().fit_transform(DOCUMENTS)
        for module in (ours, theirs)
    )
    assert_same(found, expected)


@pytest.mark.parametrize("name", CLASSES)
def test_pickles_and_clones(name):
    fitted = getattr(ours, name)(ngram_range=(1, 2)).fit(DOCUMENTS)
    expected = getattr(theirs, name)(ngram_range=(1, 2)).fit(DOCUMENTS)
    pickled = pickle.dumps(fitted)
    assert b"_kernels" not in pickled  # which a later version may not have
    for copy in (pickle.loads(pickled), clone(fitted).fit(DOCUMENTS)):
        assert type(copy) is type(fitted)
        assert_same(copy.transform(DOCUMENTS), expected.transform(DOCUMENTS))
        assert (copy.vocabulary_, repr(copy)) == (expected.vocabulary_, repr(expected))


def test_a_change_to_the_vocabulary_takes_effect():
    vectorizer = ours.CountVectorizer().fit(["aa bb"])
    vectorizer.vocabulary_["cc"] = vectorizer.vocabulary_.pop("aa")
    assert vectorizer.transform(["aa cc cc"]).toarray().tolist() == [[2, 0]]


def test_a_grid_search_over_a_pipeline():
    grid = {
        "tfidfvectorizer__ngram_range": [(1, 1), (2, 2)],
        "tfidfvectorizer__max_features": [1, 9],
    }
    found, expected = (
        GridSearchCV(make_pipeline(module.TfidfVectorizer(), MultinomialNB()), grid, cv=2)
        .fit(DOCUMENTS * 3, [0, 1, 0, 1] * 3)
        .cv_results_["mean_test_score"]
        .tolist()
        for module in (ours, theirs)
    )
    assert found == expected
    assert len(set(found)) > 1


def test_a_slow_analyzer_runs_in_workers(monkeypatch):
    monkeypatch.setattr(documents, "TRIAL", 1e-9)
    monkeypatch.setattr(documents, "WORTH_WORKERS", 0)
    monkeypatch.setattr(ours, "_n_threads", lambda: 2)

    def analyze(text):
        return [text, str(__import__("os").getpid())]

    vectorizer = ours.CountVectorizer(analyzer=analyze)
    matrix = vectorizer.fit_transform(DOCUMENTS)
    assert matrix[:, [vectorizer.vocabulary_[text] for text in DOCUMENTS]].toarray().tolist() == (
        np.eye(4).tolist()
    )
    assert len(vectorizer.vocabulary_) > len(DOCUMENTS) + 1  # so more than one process had a part


def test_scikit_learn_s_own_tests():
    """All of its installed tests of text vectorizers pass, with our classes in place of its own."""
    plugin = f"""
import fastmr.sklearn
from sklearn.feature_extraction import text

# Its tests take the classes from this module, and so do the classes that they derive.
class Swapped:
    __spec__ = text.__spec__

    def __getattr__(self, name):
        return getattr(fastmr.sklearn if name in {CLASSES} else text, name)

def pytest_collection(session):
    __import__("sys").modules[text.__name__] = Swapped()

def pytest_collection_finish(session):
    __import__("sys").modules[text.__name__] = text
    assert session.items[0].module.CountVectorizer is fastmr.sklearn.CountVectorizer
"""
    write("swap.py", plugin)
    tests = "sklearn.feature_extraction.tests.test_text"
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-pswap", "-pno:cacheprovider", "--pyargs", tests],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert int(re.search(r"(\d+) passed", done.stdout)[1]) > 100
