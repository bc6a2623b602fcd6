"""Times one vectorizer on a list of documents: matrix_peers.py MODULE JOB OUTPUT INPUT

MODULE is fastmr or scikit-learn. Only the call is timed, and the output is a digest of its matrix.
"""

import hashlib
import importlib
import json
import pickle
import sys
import time
from pathlib import Path

import numpy as np

MODULES = {"fastmr": "fastmr.sklearn", "scikit-learn": "sklearn.feature_extraction.text"}
BIGRAMS = {"ngram_range": (1, 2), "min_df": 2}


def fit_transform(vectorizer, documents):
    return lambda: vectorizer.fit_transform(documents)


def transform(vectorizer, documents):
    vectorizer.fit(documents)
    return lambda: vectorizer.transform(documents)


def transform_after_loading(vectorizer, documents):
    loaded = pickle.loads(pickle.dumps(vectorizer.fit(documents)))
    return lambda: loaded.transform(documents)


def one_at_a_time(vectorizer, documents):
    vectorizer.fit(documents[:5000])
    short = [document[:100] for document in documents[:20_000]]
    return lambda: [vectorizer.transform([document]) for document in short][-1]


JOBS = {
    "fit": (fit_transform, "CountVectorizer", {}),
    "transform": (transform, "CountVectorizer", {}),
    "loaded": (transform_after_loading, "CountVectorizer", {}),
    "bigrams": (fit_transform, "CountVectorizer", BIGRAMS),
    "tfidf": (fit_transform, "TfidfVectorizer", {}),
    "tfidf-bigrams": (fit_transform, "TfidfVectorizer", BIGRAMS),
    "short": (one_at_a_time, "CountVectorizer", {}),
}


def digest(matrix):
    """Weights are summed and rounded, since their last bits depend on the order of a row."""
    matrix.sort_indices()
    hashed = hashlib.sha1(matrix.indptr)
    hashed.update(matrix.indices)
    if np.issubdtype(matrix.dtype, np.integer):
        hashed.update(matrix.data)
    return f"{matrix.shape} {matrix.data.sum():.2f} {hashed.hexdigest()}\n"


if __name__ == "__main__":
    module, job, output, path = sys.argv[1:]
    prepare, name, parameters = JOBS[job]
    with open(path, "rb") as lines:
        documents = [json.loads(line)["text"] for line in lines]
    call = prepare(getattr(importlib.import_module(MODULES[module]), name)(**parameters), documents)
    started = time.perf_counter()
    matrix = call()
    Path(f"{output}.seconds").write_text(str(time.perf_counter() - started))
    Path(output).write_text(digest(matrix))
