"""The commands and their flags. A flag has its keyword's name, and no default of its own."""

from __future__ import annotations

import argparse
import re
from collections.abc import Callable
from typing import Any, NoReturn

from ..errors import OptionError
from ..version import VERSION

EXAMPLES = {
    "words": """\
  fastmr book.txt
  fastmr words corpus/ --tokens words --lower --top 20
  fastmr words input/ --output-dir out --reducers 3
""",
    "fields": """\
  fastmr fields 'access.log*' -f 7 --top 10
  fastmr fields index.txt.bz2 -f 3- --sep : --suffix Engineering --total
""",
    "run": "  fastmr run job.py books/ -o index.jsonl\n",
    "stream": "  fastmr stream -input in -output out -mapper ./m.py -reducer ./r.py\n",
}
SUMMARIES = {
    "words": "count words or n-grams (the default command)",
    "fields": "count the lines, or some fields of them",
    "run": "run a Python file's mapper, and its reducer, combiner and setup",
    "stream": "run a Hadoop Streaming job, with Hadoop's own flags",
}
KEYWORDS = (
    "chunk_size|cluster|column|contains|encoding|errors|field|matching|memory|min_count|ngrams|"
    "pattern|prefix|quoted|reducers|sep|sort_values|stopwords|suffix|tokens|top|user_dict|workers"
)
UNSUPPORTED_FLAGS = ("-archives", "-cacheArchive", "-conf", "-inputreader", "-io", "-libjars")

Add = Callable[..., Any]


class Parser(argparse.ArgumentParser):
    def __init__(self, command: str, usage: str, about: str) -> None:
        super().__init__(
            f"fastmr {command}".strip(),
            f"%(prog)s {usage}",
            argument_default=argparse.SUPPRESS,
            allow_abbrev=False,
            # Asking the terminal for its width is slow, so that waits until help is wanted.
            formatter_class=lambda prog: argparse.HelpFormatter(prog, width=80),
        )
        self.about = about
        self.add_argument("--version", action=Version, nargs=0, help="with the instruction set")

    def format_help(self) -> str:
        self.formatter_class = argparse.HelpFormatter
        return f"examples:\n{self.about}\n{super().format_help()}"

    def error(self, message: str) -> NoReturn:
        raise OptionError(f"{message} (see {self.prog} --help)")

    def group(self, title: str) -> Add:
        return self.add_argument_group(title).add_argument


class Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any) -> None:
        from .._kernels.core.simd import level

        print(f"fastmr {VERSION} ({level()})")
        parser.exit()


def parse(argv: list[str]) -> dict[str, Any]:
    """Only the options that were given, and `command`."""
    if not argv or argv[0] in ("-h", "--help"):
        commands = "".join(f"  {name:8}{summary}\n" for name, summary in SUMMARIES.items())
        about = f"{''.join(EXAMPLES.values())}\ncommands, each with its own --help:\n{commands}"
        parser = Parser("", "[COMMAND] INPUT... [options]", about)
        parser.parse_args(argv)
        parser.error("name a file to count, or - for standard input")
    command, rest = (argv[0], argv[1:]) if argv[0] in SUMMARIES else ("words", argv)
    usage = {
        "run": "JOB INPUT... [options]",
        "stream": "-input PATH -output DIR -mapper COMMAND [options]",
    }
    parser = Parser(command, usage.get(command, "INPUT... [options]"), EXAMPLES[command])
    parser.description = SUMMARIES[command]
    for add_flags in FLAGS[command]:
        add_flags(parser)
    if command == "stream":
        return {"command": command, **vars(parser.parse_args(_joined(rest)))}
    return {"command": command, **vars(parser.parse_intermixed_args(rest))}


def as_flags(message: str) -> str:
    """A message about keywords, as one about flags."""
    return re.sub(f"`({KEYWORDS})`", lambda name: "--" + name[1].replace("_", "-"), message)


def _joined(argv: list[str]) -> list[str]:
    """Hadoop's -Dname=value, and its refusals by name."""
    for word in argv:
        if word in UNSUPPORTED_FLAGS:
            raise OptionError(f"the option {word} is not supported")
    return [
        part for word in argv for part in (("-D", word[2:]) if re.match("-D.", word) else (word,))
    ]


def _job(parser: Parser) -> None:
    parser.add_argument("job", metavar="JOB", help="a Python file that defines mapper")
    parser.add_argument("--sort-values", action="store_true", help="give reducers ascending values")


def _input(parser: Parser) -> None:
    parser.add_argument("source", metavar="INPUT", nargs="+", help="a file, folder, glob, URL or -")
    add = parser.group("input")
    add("--encoding", metavar="NAME", help="of the files (default: utf-8)")
    add("--errors", choices=["strict", "replace"], help="what bad bytes do (default: strict)")
    add("--column", metavar="NAME", help="read this column of JSON Lines, Parquet, CSV or TSV")


def _words(parser: Parser) -> None:
    add = parser.group("tokens")
    add(
        "--tokens",
        metavar="RULE",
        help="whitespace (default), single-space, ascii, words, chars or jieba",
    )
    add("--pattern", metavar="REGEX", help="count its matches, in place of --tokens")
    add("--ngrams", metavar="N", type=int, help="count each N neighbours in a line")
    add("--user-dict", metavar="FILE", help="a dictionary for jieba")


def _fields(parser: Parser) -> None:
    add = parser.group("fields")
    add("-f", "--field", metavar="LIST", help="as for cut: 7, 1,9, 2-4 or 3- (default: the line)")
    add("--sep", type=lambda sep: sep.replace(r"\t", "\t"), help=r"\t for a tab (default: blanks)")
    add("--quoted", action="store_true", help='keep "..." as one field')


def _filters(parser: Parser) -> None:
    add = parser.group("filters, in the order in which they apply")
    add("--lower", action="store_true", help="lower-case the tokens")
    add("--stopwords", metavar="FILE", help="drop these tokens, one a line")
    add("--prefix", metavar="TEXT", help="keep keys that start with it")
    add("--suffix", metavar="TEXT", help="keep keys that end with it")
    add("--contains", metavar="TEXT", help="keep keys that hold it")
    add("--matching", metavar="REGEX", help="keep keys in which it is found")
    add("--min-count", metavar="N", type=int, help="keep keys seen at least N times")


def _ranking(parser: Parser) -> None:
    add = parser.group("what to show")
    add("--top", metavar="K", type=int, help="the K commonest keys; bars on a terminal")
    add("--sort", choices=["key", "count"], help="the order of all keys (default: key)")
    add("--total", action="store_true", help="only the sum of the counts")
    add("--plot", metavar="FILE", help="also write a PNG or SVG bar chart")


def _output(parser: Parser) -> None:
    add = parser.group("output")
    add("-o", "--output", metavar="FILE", help=".jsonl, .parquet, .csv or else TSV; .gz compresses")
    add("--output-dir", metavar="DIR", help="write Hadoop's part files to this new folder")
    add("--reducers", metavar="N", type=int, help="the number of part files (default: 1)")


def _streaming(parser: Parser) -> None:
    add = parser.group("Hadoop's flags")
    add("-input", metavar="PATH", action="extend", nargs="+", required=True, help="repeatable")
    add("-output", metavar="DIR", required=True, help="a new folder")
    add("-mapper", metavar="COMMAND", required=True, help="reads lines, and prints key<TAB>value")
    add("-combiner", metavar="COMMAND", help="runs on each mapper's sorted output")
    add("-reducer", metavar="COMMAND", help="or NONE, or aggregate (default: sort and copy)")
    add("-numReduceTasks", metavar="N", help="the number of reducers (default: 1)")
    add("-file", metavar="FILE", action="extend", nargs="+", help="put in the working folder")
    add("-files", "-cacheFile", metavar="A,B", action="append", help="the same")
    add("-cmdenv", metavar="NAME=VALUE", action="append", help="an environment variable")
    add("-D", "-jobconf", dest="D", metavar="NAME=VALUE", action="append", help="a job property")
    add("-partitioner", metavar="CLASS", help="HashPartitioner or KeyFieldBasedPartitioner")
    add("-inputformat", metavar="CLASS", help="only TextInputFormat")
    add("-outputformat", metavar="CLASS", help="only TextOutputFormat")
    add("-lazyOutput", action="store_true", help="write no empty parts")
    add("-verbose", action="store_true", dest="stats", help="the same as --stats")


def _resources(parser: Parser) -> None:
    add = parser.group("resources")
    add("--workers", metavar="N", type=int, help="processes (default: one for each CPU)")
    add("--memory", metavar="SIZE", help="such as 4G; past it, work spills (default: half of all)")
    add("--chunk-size", metavar="SIZE", help="bytes in a split (default: chosen from the input)")
    add("--temp-dir", metavar="DIR", help="where work spills")
    add("--cluster", metavar="ADDRESS", help="run on this Dask scheduler")
    add("--progress", action=argparse.BooleanOptionalAction, help="force the bar on or off")
    add("--stats", action="store_true", help="print the counters and the speed on stderr")


FLAGS = {
    "words": (_words, _filters, _ranking, _output, _input, _resources),
    "fields": (_fields, _filters, _ranking, _output, _input, _resources),
    "run": (_job, _output, _input, _resources),
    "stream": (_streaming, _resources),
}
