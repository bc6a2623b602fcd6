"""What the results should be, in the plainest Python."""

import re
import unicodedata
from collections import Counter
from itertools import groupby, pairwise


def lines_of(text):
    lines = re.split(r"\r\n|\r|\n", text.removeprefix("\ufeff"))
    return lines if lines[-1] else lines[:-1]


def records_of(text, records=None, record_start=None):
    """Divide the text of a file."""
    return passages_of(lines_of(text), records, record_start)


def passages_of(lines, records=None, record_start=None):
    if record_start is not None:
        starts = [n for n, line in enumerate(lines) if not n or re.search(record_start, line)]
        groups = [lines[start:end] for start, end in pairwise([*starts, len(lines)])]
    elif records == "paragraph":
        runs = groupby(lines, lambda line: bool(line.strip(" \t")))
        groups = [list(run) for is_filled, run in runs if is_filled]
    else:
        groups = [lines] if records == "file" else [[line] for line in lines]
    return ["\n".join(group) for group in groups]


def records_of_cells(cells, **division):
    filled = [cell for cell in cells if cell]
    if not division:
        return filled
    return [part for cell in filled for part in passages_of(lines_of(f"\ufeff{cell}"), **division)]


def single_space(record):
    lines = [line for line in re.split(r"\r\n|\r|\n", record) if line.strip(" ") or not line]
    return [token for line in lines for token in line.rstrip(" ").split(" ")]


def role_of(character):
    if unicodedata.name(character, "").startswith(("CJK UNIFIED", "CJK COMPATIBILITY IDEOGRAPH")):
        return "H"
    if character in "'’":
        return "'"
    if character in "\u200c\u200d\u2060\xad":
        return "J"
    category = "L" if character == "_" else unicodedata.category(character)[0]
    return {"L": "L", "N": "L", "M": "M"}.get(category, " ")


def words(line):
    roles = "".join(map(role_of, line))
    matches = re.finditer("H|L[LM]*(?:(?:'|J+)[LM]+)*", roles)
    return [line[slice(*match.span())] for match in matches]


TOKENIZERS = {
    "whitespace": re.compile(r"[^ \t\n\f\r]+").findall,
    "single-space": single_space,
    "ascii": re.compile(r"[0-9A-Za-z_]+").findall,
    "words": words,
    "chars": lambda line: [character for character in line if not character.isspace()],
}


def word_count(
    text, tokens="whitespace", pattern=None, ngrams=1, lower=False, stopwords=(), **rest
):
    """`text` is that of a file of lines, or a list of records."""

    def fold(token):
        token = token.lower() if lower else token
        if tokens != "words":
            return token
        return unicodedata.normalize("NFC", re.sub("[\xad\u2060]", "", token).replace("’", "'"))

    def matches(line):
        group = int(re.compile(pattern).groups == 1)
        return [match[group] for match in re.finditer(pattern, line) if match[group]]

    keys, tokenize = [], TOKENIZERS.get(tokens, tokens) if pattern is None else matches
    least, most = ngrams if isinstance(ngrams, tuple) else (ngrams, ngrams)
    for line in lines_of(text) if isinstance(text, str) else text:
        found = map(fold, tokenize(line))
        kept = [token for token in found if token not in map(fold, stopwords)]
        for n in range(least, most + 1):
            keys += [" ".join(kept[i : i + n]) for i in range(len(kept) - n + 1)]
    rest |= {name: fold(rest[name]) for name in ("prefix", "suffix", "contains") if name in rest}
    if "vocabulary" in rest:
        rest["vocabulary"] = list(map(fold, rest["vocabulary"]))
    return filtered(keys, lower, **rest)


def filtered(
    keys, lower, prefix="", suffix="", contains="", matching="", vocabulary=None, min_count=1
):
    if lower:
        prefix, suffix, contains = prefix.lower(), suffix.lower(), contains.lower()
        vocabulary = vocabulary and [key.lower() for key in vocabulary]
    return {
        key: n
        for key, n in Counter(keys).items()
        if key.startswith(prefix) and key.endswith(suffix) and contains in key
        if re.search(matching, key) and n >= min_count
        if vocabulary is None or key in vocabulary
    }


def by_record(
    count, records, where=(), weight=None, by=None, once_per_record=False, min_count=1, **options
):
    """Count each record by itself. It comes with a dict of its labels, which lacks the nulls."""

    def holds(wanted, label):
        return wanted.search(label) if isinstance(wanted, re.Pattern) else label == str(wanted)

    sums = Counter()
    for record, labels in records:
        if all(holds(where[name], labels.get(name, "")) for name in where):
            amount = 1 if weight is None else int(labels.get(weight, "").strip("-") or 0)
            for key, n in (count([record], **options) or {}).items():
                sums[labels.get(by, ""), key] += amount * (1 if once_per_record else n)
    groups = {}
    for (group, key), n in sorted(sums.items()):
        if n and n >= min_count:
            groups.setdefault(group, {})[key] = n
    return groups.get("", {}) if by is None else groups


class OpenQuote(Exception):
    """A line of CSV, whose number this holds, ends inside quotes."""


def fields_of(line, number, sep, quoted):
    if not quoted:
        return line.split(sep) if sep else re.findall(r"[^ \t\r\n]+", line)
    separator = re.escape(sep) if sep else r"[ \t\r\n]"
    is_csv = sep not in (None, " ")
    escape = '""' if is_csv else r'""|\\["\\]'
    field = re.compile(rf'(?:"((?:{escape}|[^"])*)("?))?(.*?)({separator}|\Z)', re.DOTALL)
    fields = []
    while line := line if sep else line.lstrip(" \t\r\n"):
        match = field.match(line)
        if is_csv and match[2] == "":
            raise OpenQuote(number)
        fields.append(re.sub(escape, lambda pair: pair[0][1], match[1] or "") + match[3])
        line = line[match.end() :]
        if sep and match[4] and not line:
            fields.append("")
    return fields


def field_count(text, field=None, sep=None, quoted=False, lower=False, stopwords=(), **rest):
    """None if there are lines and none has the field."""
    fold = str.lower if lower else str
    records = lines_of(text) if isinstance(text, str) else text
    lines = {n: line for n, line in enumerate(records, 1) if line.strip(" \t\r\n")}
    keys = []
    for number, line in lines.items():
        fields = [line] if field is None else fields_of(line, number, sep, quoted)
        chosen = []
        for part in str(field or 1).replace("last", str(len(fields))).split(","):
            first, dash, last = part.partition("-")
            if len(fields) < int(last or first):
                break
            chosen += fields[int(first) - 1 : int(last) if last else None if dash else int(first)]
        else:
            keys.append((sep or " ").join(map(fold, chosen)))
    if lines and not keys:
        return None
    return filtered([key for key in keys if key not in map(fold, stopwords)], lower, **rest)


def map_reduce(records, mapper, reducer):
    groups = {}
    for record in records:
        for key, value in mapper(record) or ():
            groups.setdefault(key, []).append(value)
    return [pair for key in sorted(groups) for pair in reducer(key, iter(groups[key]))]
