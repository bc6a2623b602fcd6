"""Rows for `fastmr.sklearn`, on a list of the documents. Imports and reading are left aside."""

import corpora
from rows import Row


def against_scikit_learn(title, job, target):
    ours, theirs = (
        f"python $BENCHMARKS/matrix_peers.py {module} {job} $OUT $IN"
        for module in ("fastmr", "scikit-learn")
    )
    return Row(title, corpora.documents, ours, {"scikit-learn": theirs}, target)


ROWS = {
    f"vectorizer-{job}": against_scikit_learn(title, job, target)
    for job, title, target in [
        ("fit", "`CountVectorizer().fit_transform`", 15),
        ("transform", "`CountVectorizer().transform`", 20),
        ("loaded", "`transform`, after a pickle", None),
        ("bigrams", "`fit_transform` with `ngram_range=(1, 2), min_df=2`", 10),
        ("tfidf", "`TfidfVectorizer().fit_transform`", 10),
        ("tfidf-bigrams", "`TfidfVectorizer` with `ngram_range=(1, 2), min_df=2`", 10),
        ("short", "`transform` of one short document, 20,000 times", 1),
    ]
}
