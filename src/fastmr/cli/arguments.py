"""The commands and their flags. A flag has its keyword's name, and no default of its own."""

import argparse
import re
from typing import Any

from ..errors import OptionError
from .input_flags import add_fields, add_filters, add_input, add_labels, add_tokens
from .parser import Parser
lazy from .job_files import add_mrjob_flags

EXAMPLES = {
    "words": """\
  fastmr book.txt
  fastmr words corpus/ --tokens words --lower --top 20
  fastmr words input/ --output-dir out --reducers 3
""",
    "fields": """\
  fastmr fields 'access.log*' -f 7 --top 10
  fastmr fields access.log -f 1 --weight 10 --where 9=200 --top 10
  fastmr fields index.txt.bz2 -f 3- --sep : --suffix Engineering --total
""",
    "run": "  fastmr run job.py books/ -o index.jsonl\n",
    "stream": "  fastmr stream -input in -output out -mapper ./m.py -reducer ./r.py\n",
}
SUMMARIES = {
    "words": "count words or n-grams (the default command)",
    "fields": "count the lines, or some fields of them",
    "run": "run a Python file's mapper and reducer, or its steps",
    "stream": "run a Hadoop Streaming job, with Hadoop's own flags",
}
USAGES = {
    "run": "JOB INPUT... [options]",
    "stream": "-input PATH -output DIR -mapper COMMAND [options]",
}
UNSUPPORTED_FLAGS = ("-archives", "-cacheArchive", "-conf", "-inputreader", "-io", "-libjars")


def parse(argv: list[str]) -> dict[str, Any]:
    """Return only the options that were given, and `command`."""
    if not argv or argv[0] in ("-h", "--help"):
        commands = "".join(f"  {name:8}{summary}\n" for name, summary in SUMMARIES.items())
        about = f"{''.join(EXAMPLES.values())}\ncommands, each with its own --help:\n{commands}"
        parser = Parser("", "[COMMAND] INPUT... [options]", about)
        parser.parse_args(argv)
        parser.error("name a file to count, or - for standard input")
    command, rest = (argv[0], argv[1:]) if argv[0] in SUMMARIES else ("words", argv)
    parser = parser_for(command)
    if command == "stream":
        return {"command": command, **vars(parser.parse_args(_hadoop_words(rest)))}
    if command == "run" and (path := parser.first_operand(rest)):
        add_mrjob_flags(parser, path)
    return {"command": command, **vars(parser.parse_intermixed_args(rest))}


def parser_for(command: str) -> Parser:
    parser = Parser(command, USAGES.get(command, "INPUT... [options]"), EXAMPLES[command])
    parser.description = SUMMARIES[command]
    for add_flags in FLAGS[command]:
        add_flags(parser)
    return parser


def as_flags(message: str) -> str:
    """Reword a message about keywords, which it puts in backticks, as one about flags."""
    flags = {flag for command in FLAGS for flag in parser_for(command).flags()}

    def reworded(keyword: re.Match[str]) -> str:
        flag = "--" + keyword[1].replace("_", "-")
        return f"{flag} {keyword[2] or ''}".rstrip() if flag in flags else keyword[0]

    return re.sub(r"`(\w+)(?:=(\d+))?`", reworded, message)


def _hadoop_words(argv: list[str]) -> list[str]:
    """Split Hadoop's -Dname=value in two, and refuse by name the flags that we lack."""
    for word in argv:
        if word in UNSUPPORTED_FLAGS:
            raise OptionError(f"the option {word} is not supported")
    return [
        part for word in argv for part in (("-D", word[2:]) if re.match("-D.", word) else (word,))
    ]


def _job(parser: Parser) -> None:
    add = parser.add_argument
    add("job", metavar="JOB", help="a Python file that defines mapper or steps, or an mrjob job")
    add("-D", "--params", metavar="NAME=VALUE", action="append", help="for context().params")
    add("--sort-values", action="store_true", help="give reducers ascending values")


def _ranking(parser: Parser) -> None:
    add = parser.group("what to show")
    add("--top", metavar="K", type=int, help="the K commonest keys; bars on a terminal")
    add("--sort", choices=["key", "count"], help="the order of all keys (default: key)")
    add("--total", action="store_true", help="only the sum of the counts")
    add("--plot", metavar="FILE", help="also write a PNG or SVG bar chart")


def _largest(parser: Parser) -> None:
    add = parser.group("what to show")
    add("--top", metavar="K", type=int, help="the K pairs with the largest values")


def _output(parser: Parser) -> None:
    add = parser.group("output")
    add("-o", "--output", metavar="FILE", help=".jsonl, .parquet, .csv or else TSV; .gz compresses")
    add("--output-dir", metavar="DIR", help="write Hadoop's part files to this new folder")
    add("--reducers", metavar="N", type=int, help="the number of part files (default: 1)")
    add("--partitioner", choices=["hash", "range"], help="range: the parts follow one another")
    add("--part-suffix", metavar="SUFFIX", help="the parts' format, such as .gz or .parquet")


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
    "words": (add_tokens, add_filters, add_labels, _ranking, _output, add_input, _resources),
    "fields": (add_fields, add_filters, add_labels, _ranking, _output, add_input, _resources),
    "run": (_job, _largest, _output, add_input, _resources),
    "stream": (_streaming, _resources),
}
