"""Prints reference.md, made from the docstrings and the parser. A test keeps the two alike."""

import inspect

import fastmr
import fastmr.sklearn
from fastmr.cli.arguments import FLAGS, parser_for
from fastmr.jobs.counting.job import CountOptions

HEAD = """\
# Reference

Every public name, keyword and flag. `help()` and `--help` show the same with examples, and
`python docs/make_reference.py > docs/reference.md` makes this page.
"""
PUBLIC = {name: getattr(fastmr, name) for name in fastmr.__all__ if name != "__version__"}
FUNCTIONS = {name: thing for name, thing in PUBLIC.items() if not inspect.isclass(thing)}
CLASSES = {name: thing for name, thing in PUBLIC.items() if inspect.isclass(thing)}
KEYWORDS = set(CountOptions.__annotations__).union(
    *(inspect.signature(f).parameters for f in (*FUNCTIONS.values(), fastmr.Counts.save_parts))
)


def call(name, function):
    """A function's name and parameters, without their types."""
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name != "self"
    ]
    return f"{name}{inspect.Signature(parameters)}".replace("'", '"')


def prose(thing):
    """A docstring, up to its example."""
    return inspect.getdoc(thing).partition(">>>")[0].strip()


def table(header, rows):
    cells = [[" ".join(cell.split()).replace("|", r"\|") for cell in row] for row in rows]
    lines = [header, ["---"] * len(header), *cells]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def members(cls):
    """The rows for what a class has beyond what any mapping has."""
    for name, member in inspect.getmembers(cls):
        if not name.startswith("_") and not hasattr(dict, name):
            yield f"`{call(name, member) if callable(member) else name}`", prose(member)


def python_names():
    yield "## Functions\n"
    for name, function in FUNCTIONS.items():
        yield f"### {name}\n\n`{call(name, function)}`\n\n{prose(function)}\n"
    yield "## Classes\n"
    for name, cls in CLASSES.items():
        yield f"### {name}\n\n{prose(cls)}\n"
        if not issubclass(cls, Exception):
            yield table(["Member", "Meaning"], members(cls))
    yield f"## fastmr.sklearn\n\n{prose(fastmr.sklearn)}\n"
    for name in fastmr.sklearn.__all__:
        yield f"### {name}\n\n{prose(getattr(fastmr.sklearn, name))}\n"


def flag_row(action):
    value = action.metavar or "|".join(action.choices or ())
    if not value and action.nargs != 0:
        value = action.dest.upper()
    flag = f"{', '.join(action.option_strings)} {value}".strip()
    is_hadoops = flag.startswith("-") and "--" not in flag
    has_keyword = action.dest in KEYWORDS and not is_hadoops
    return f"`{flag}`", f"`{action.dest}`" if has_keyword else "", action.help


def commands():
    parsers = {command: parser_for(command) for command in FLAGS}
    yield "## Commands\n\n`fastmr` and `python -m fastmr` are the same.\n"
    usages = [(f"`{p.usage % {'prog': p.prog}}`", p.description) for p in parsers.values()]
    yield table(["Command", "Does"], usages)
    sections = {}  # under each title, the commands that have each row
    for command, parser in parsers.items():
        for n, group in enumerate(parser._action_groups):
            title = group.title if n > 1 else "general"  # the first two are argparse's own
            for action in group._group_actions:
                sections.setdefault(title, {}).setdefault(flag_row(action), []).append(command)
    for title, rows in sections.items():
        yield f"### {title[0].upper()}{title[1:]}\n"
        yield table(
            ["Flag", "Keyword", "Meaning", "Commands"],
            [(*row, "all" if has == list(FLAGS) else ", ".join(has)) for row, has in rows.items()],
        )


print("\n".join([HEAD, *python_names(), *commands()]), end="")
