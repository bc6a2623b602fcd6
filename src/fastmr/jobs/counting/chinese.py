"""`tokens="jieba"`: Chinese words, and whole words of other scripts among them."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any

from ... import extras
from ..._kernels.scan.unicode import Words
from ...engine import costs
from ...errors import InputError
from ...inputs.lists import read_lines
from .tokenizers import MAX_LISTED, PythonTokenizer

HAN = "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0002a6df"
JIEBA_WORD = re.compile(f"[{HAN}a-zA-Z0-9+#&._%-]+")  # jieba cuts at any other character
LETTER = rf"[^\W{HAN}]"  # of a script that puts spaces between its words
# A word, a frequency and a tag. After Latin letters only a short word in lower case is a tag,
# so that "New York" is one entry.
ENTRY = re.compile(rf"(.+?)(?:\s+([0-9]+))?(?:(?<=[0-9{HAN}])\s+[a-zA-Z]+|\s+[a-z]{{1,3}})?")
MAX_FREQUENCY_DIGITS = 15  # jieba adds the frequencies up in 64 bits
N_UNSURE = 64  # the last tokens of a part of a line, which the text after it could change

type Cut = Callable[[str], list[str]]  # splits a text into tokens that leave nothing of it out


class Jieba(PythonTokenizer):
    """Finds the words that jieba would break up, and leaves the text between them to jieba."""

    cost = costs.JIEBA

    def __init__(self, user_dict: str | os.PathLike[str] | None) -> None:
        extras.check("rjieba")
        self.frequencies = {} if user_dict is None else read_dictionary(os.fspath(user_dict))

    def __getstate__(self) -> dict[str, Any]:
        return {"frequencies": self.frequencies}

    @cached_property
    def segmenter(self) -> Any:
        rjieba = extras.need("rjieba")
        if not self.frequencies:
            return rjieba
        segmenter = rjieba.Jieba()
        for word, frequency in self.frequencies.items():
            segmenter.add_word(word, frequency, None)
        return segmenter

    def tokenize(self) -> Callable[[str], Iterable[str]]:
        cut = around(Words().split_at_non_ascii_words, self.segmenter.cut)
        phrases = [
            word
            for word, frequency in self.frequencies.items()
            if frequency != 0 and not JIEBA_WORD.fullmatch(word)
        ]
        if phrases:
            cut = around(pattern_of(phrases).split, cut)
        return lambda line: cut(line) if len(line) <= MAX_LISTED else cut_long_line(cut, line)

    def keep(self, token: str) -> bool:
        return any(map(str.isalnum, token)) or self.frequencies.get(token, 0) != 0


def read_dictionary(path: str) -> dict[str, int | None]:
    """Return each word's frequency. None leaves it to jieba, and 0 removes the word."""
    frequencies = {}
    for entry in filter(None, map(ENTRY.fullmatch, read_lines(path))):
        word, digits = entry.groups()
        if digits and len(digits) > MAX_FREQUENCY_DIGITS:
            raise InputError(f"{path}: the frequency of {word!r} is too large")
        frequencies[word] = int(digits) if digits else None
    return frequencies


def pattern_of(phrases: list[str]) -> re.Pattern[str]:
    """Match the longest of the phrases as a group, but not a part of a longer word."""
    choices = [
        re.escape(phrase)
        # This looks back from the end, since `re` is quicker if each choice begins with a literal.
        + (f"(?<!{LETTER}.{{{len(phrase)}}})" if re.match(LETTER, phrase[0]) else "")
        + (f"(?!{LETTER})" if re.match(LETTER, phrase[-1]) else "")
        for phrase in sorted(phrases, key=len, reverse=True)
    ]
    return re.compile(f"({'|'.join(choices)})")


def around(split: Callable[[str], list[str]], cut: Cut) -> Cut:
    """Take every second part that `split` gives as a token, and `cut` the parts around those."""

    def cut_around(text: str) -> list[str]:
        parts = split(text)
        tokens = cut(parts[0])
        for i in range(1, len(parts), 2):
            tokens.append(parts[i])
            tokens += cut(parts[i + 1])
        return tokens

    return cut_around


def cut_long_line(cut: Cut, line: str) -> Iterator[str]:
    """Cut a line a part at a time, since jieba needs many times the size of its text."""
    start, size = 0, MAX_LISTED
    while start + size < len(line):
        tokens = cut(line[start : start + size])[:-N_UNSURE]
        ends = (n for n in range(len(tokens), 0, -1) if tokens[n - 1] in " ，。")
        tokens = tokens[: next(ends, None)]  # jieba starts afresh after these
        yield from tokens
        start += sum(map(len, tokens))
        size = MAX_LISTED if tokens else 2 * size
    yield from cut(line[start:])
