"""Rows for patterns: groups, lookaround, pre-tokens, lists of phrases, and everyday ones."""

import random
import re
import shlex

import corpora
from corpora import access_log, corpus, documents, english_30, english_250, russian_250
from rows import Row, ours

GPT2 = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
CL100K = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
EVERYDAY = {
    "sklearn": r"(?u)\b\w\w+\b",
    "contractions": r"\w+(?:'\w+)?",
    "capitals": "[A-Z][a-z]+",
    "any-case": r"(?i)\b(?:king|queen|lord)s?\b",
    "emails": r"[\w.+-]+@[\w-]+\.[\w.-]+",
    "hashtags": r"#\w+",
}


@corpus("english-30-phrases.txt")
def with_phrases(path):
    """English, and beside it a pattern of 1,000 of its phrases."""
    text = english_30().read_text(encoding="utf-8")
    phrases = sorted(set(re.findall("[a-z]+ [a-z]+(?: [a-z]+)?", text)))
    (corpora.DATA / "phrases.pattern").write_text("|".join(random.Random(0).sample(phrases, 1000)))
    path.write_text(text, encoding="utf-8")


def row(title, source, argument, peer, target=None):
    theirs = f"python $BENCHMARKS/pattern_peers.py {peer} {argument} $OUT $IN"
    return Row(title, source, ours(f"$IN --pattern {argument}"), {peer: theirs}, target)


def shown(pattern, what, source, peer, target=None):
    title = pattern.replace("|", r"\|")
    return row(f"`{title}`, {what}", source, shlex.quote(pattern), peer, target)


def pre_tokens(name, pattern, target=None):
    title = f"{name}'s pre-tokens, documents"
    flags = f"$IN --column text --pattern {shlex.quote(pattern)}"
    command = f"{ours(flags)}.jsonl && mv $OUT.jsonl $OUT"  # TSV cannot hold their line breaks
    return row(title, documents, shlex.quote(pattern), "regex", target)._replace(ours=command)


ROWS = {
    "pattern-group": shown(r'"GET (\S+) HTTP', "1 GB log", access_log, "clickhouse", 2),
    "pattern-ip": shown(r"\b(?:\d{1,3}\.){3}\d{1,3}\b", "1 GB log", access_log, "clickhouse"),
    "pattern-behind": shown("(?<=the )[a-z]+", "250 MB", english_250, "re", 5),
    "pattern-gpt2": pre_tokens("GPT-2", GPT2, 15),
    "pattern-cl100k": pre_tokens("cl100k", CL100K),
    "pattern-phrases": row(
        "1,000 phrases, 30 MB", with_phrases, '"$(cat $(dirname $IN)/phrases.pattern)"', "re", 50
    ),
    **{f"pattern-{n}": shown(p, "250 MB", english_250, "re") for n, p in EVERYDAY.items()},
    "pattern-russian": shown(EVERYDAY["sklearn"], "Russian, 250 MB", russian_250, "re"),
}
