"""Rows for counting by record and by group, with a vocabulary, and of several lengths at once."""

import json
import random

import corpora
from corpora import corpus
from rows import Row, ours

N_PHRASES = 100_000


@corpus("documents-phrases.txt")
def phrases(path):
    """Phrases of 2 to 5 words, from all over the documents."""
    draw, found = random.Random(5), {}
    with open(corpora.documents(), encoding="utf-8") as file:
        texts = [json.loads(line)["text"] for line in file]
    while len(found) < N_PHRASES:
        words, n = draw.choice(texts).encode().split(), draw.randint(2, 5)
        start = draw.randrange(len(words) + 1)
        phrase = b" ".join(words[start : start + n]).decode()
        if start + n <= len(words) and phrase == phrase.strip():
            found[phrase] = None
    path.write_text("".join(f"{phrase}\n" for phrase in found), encoding="utf-8")


def documents_beside_phrases():
    phrases()
    return corpora.documents()


def clickhouse(job, more=""):
    return {"clickhouse": f"python $BENCHMARKS/counting_peers.py {job} $OUT $IN {more}"}


def of_documents(title, flags, job, target):
    return Row(
        title, corpora.documents, ours(f"$IN --column text {flags}"), clickhouse(job), target
    )


PHRASES = "$(dirname $IN)/documents-phrases.txt"
ROWS = {
    "once": of_documents("document frequencies", "--once-per-record", "once", 3),
    "by-year": of_documents("words by year, a nested column", "--by meta.year", "by-year", 3.5),
    "by-document": of_documents("words by document", "--by id", "by-document", 2),
    "phrases": Row(
        "100,000 phrases of 2 to 5 words, in the documents",
        documents_beside_phrases,
        ours(f"$IN --column text --ngrams 2-5 --vocabulary {PHRASES}"),
        clickhouse("phrases", PHRASES),
        5,
    ),
    "1-3-grams": of_documents("n-grams of 1 to 3 words of the documents", "--ngrams 1-3", "1-3", 4),
    "weight": Row(
        "bytes for each client where the status is 200, 1 GB",
        corpora.access_log,
        ours("fields $IN -f 1 --weight 10 --where 9=200"),
        clickhouse("weight"),
        2,
    ),
}
