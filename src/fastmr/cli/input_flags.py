"""The flags that say what a job reads, and which keys it finds there."""

import re
from argparse import ArgumentTypeError

from ..errors import OptionError
from ..filters import compiled
from .parser import Parser


def add_input(parser: Parser) -> None:
    parser.add_argument("source", metavar="INPUT", nargs="+", help="a file, folder, glob, URL or -")
    add = parser.group("input")
    add("--encoding", metavar="NAME", help="of the files (default: utf-8)")
    add("--errors", choices=["strict", "replace"], help="what bad bytes do (default: strict)")
    add("--records", metavar="KIND", help="line (default), paragraph, file or, for a mapper, row")
    add("--record-start", metavar="REGEX", help="a record starts at each line that holds it")
    add("--column", metavar="NAME", action="append", help="of a table, as in meta.year; repeatable")
    add("--format", metavar="KIND", help="jsonl, csv, tsv or parquet (default: by the suffix)")
    add("--max-bad-records", metavar="N", type=int, help="skip up to N that cannot be read")
    add("--limit", metavar="N", type=int, help="read only the first N records")


def add_tokens(parser: Parser) -> None:
    add = parser.group("tokens")
    add(
        "--tokens",
        metavar="RULE",
        help="whitespace (default), single-space, ascii, words, chars, jieba or icu",
    )
    add("--pattern", metavar="REGEX", help="count its matches, in place of --tokens")
    add("--ngrams", metavar="N", type=_lengths, help="each N neighbours in a record; or as in 1-3")
    add("--user-dict", metavar="FILE", help="a dictionary for jieba")


def add_fields(parser: Parser) -> None:
    add = parser.group("fields")
    add("-f", "--field", metavar="LIST", help="as for cut: 7, 1,9, 2-4, 3-; last (default: all)")
    add("--sep", type=lambda sep: sep.replace(r"\t", "\t"), help=r"\t for a tab (default: blanks)")
    add("--quoted", action="store_true", help='keep "..." as one field')


def add_filters(parser: Parser) -> None:
    add = parser.group("filters, in the order in which they apply")
    add("--lower", action="store_true", help="lower-case the tokens")
    add("--stopwords", metavar="FILE", help="drop these tokens, one a line")
    add("--prefix", metavar="TEXT", help="keep keys that start with it")
    add("--suffix", metavar="TEXT", help="keep keys that end with it")
    add("--contains", metavar="TEXT", help="keep keys that hold it")
    add("--matching", metavar="REGEX", help="keep keys in which it is found")
    add("--vocabulary", metavar="FILE", help="keep only these keys, one a line")
    add("--min-count", metavar="N", type=int, help="keep keys seen at least N times")


def add_labels(parser: Parser) -> None:
    add = parser.group("by record (a NAME is a column's or, for fields, a number or last)")
    add("--where", metavar="TEST", action="append", help="NAME=TEXT or NAME~REGEX; repeatable")
    add("--weight", metavar="NAME", help="each occurrence adds this whole number, not 1")
    add("--by", metavar="NAME", help="count apart for each of its values")
    add("--by-file", action="store_true", help="count apart for each file")
    add("--once-per-record", action="store_true", help="a key counts once in a record")


def conditions(tests: list[str]) -> dict[str, str | re.Pattern[str]]:
    """Turn what --where was given into `where`."""
    where: dict[str, str | re.Pattern[str]] = {}
    for test in tests:
        if not (match := re.fullmatch("(.+?)([=~])(.*)", test, re.DOTALL)):
            raise OptionError(f"`where` is like NAME=TEXT or NAME~REGEX, not {test!r}")
        name, sign, value = match.groups()
        if name in where:
            raise OptionError(f"`where` names {name!r} twice; join the tests in one pattern")
        where[name] = value if sign == "=" else compiled("where", value)
    return where


def _lengths(text: str) -> int | tuple[int, int]:
    if not (match := re.fullmatch("([0-9]{1,20})(?:-([0-9]{1,20}))?", text)):
        raise ArgumentTypeError(f"expected a number or a range such as 1-3, not {text!r}")
    return (int(match[1]), int(match[2])) if match[2] else int(text)
