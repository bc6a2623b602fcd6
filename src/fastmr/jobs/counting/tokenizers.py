"""The ways to find the tokens in text."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cached_property
from typing import Any

from ..._kernels.scan.scanners import LINE_CUTS, ByteTokens, Callback
from ...engine import costs
from ...errors import OptionError, brief
from ...filters import compiled
lazy from ... import extras
lazy from ..._kernels.scan.cuts import Cuts
lazy from ..._kernels.scan.scanners import Scanner
lazy from ..._kernels.scan.spaces import SingleSpace
lazy from ..._kernels.scan.unicode import Chars, Words
lazy from ...contexts import Setup
lazy from ...shipping import Shipment
lazy from .chinese import Jieba
lazy from .pattern_tokenizer import PatternTokenizer

NAMES = ("whitespace", "single-space", "ascii", "words", "chars", "jieba", "icu")
JAVA_DELIMITERS = b" \t\n\f\r"
WORD_BYTES = bytes(byte for byte in range(128) if chr(byte).isalnum()) + b"_"
MAX_LISTED = 1 << 15  # the characters of a text whose tokens may all be held in a list


class Tokenizer:
    """Makes the scanner for one way of finding tokens, and says what is done to them later."""

    cost: float = costs.PLAIN
    normalizes = False  # whether tokens go through `normalize_word`
    keep: Callable[[str], Any] | None = None  # whether one that was scanned counts

    def scanner(self) -> Scanner:
        raise NotImplementedError

    def running(self) -> AbstractContextManager[dict[str, int]]:
        """Ready a worker for the tokenizer. The block's value has the counters that it adds to."""
        return nullcontext({})

    @cached_property
    def cuts(self) -> Cuts:
        return self.scanner().cuts


class Native(Tokenizer):
    """Finds tokens with one of the kernels that need no Python."""

    def __init__(self, name: str) -> None:
        self.name, self.normalizes = name, name == "words"

    def scanner(self) -> Scanner:
        if self.name == "whitespace":
            return ByteTokens(JAVA_DELIMITERS, inside=False)
        if self.name == "ascii":
            return ByteTokens(WORD_BYTES, inside=True)
        if self.name == "single-space":
            return SingleSpace()
        return Words() if self.name == "words" else Chars()


class PythonTokenizer(Tokenizer):
    """Finds tokens by calling a Python function on each line."""

    cost = costs.PATTERN_IN_RE
    cuts = LINE_CUTS
    needle = ""  # text that every line with a token has

    def tokenize(self) -> Callable[[str], Iterable[str]]:
        raise NotImplementedError

    def scanner(self) -> Scanner:
        return Callback(self.tokenize(), needle=self.needle)


class Icu(PythonTokenizer):
    """Finds words by ICU's rules, and by its dictionaries for scripts that have no spaces."""

    cost = costs.JIEBA

    def __init__(self) -> None:
        extras.check("icu4py")

    def tokenize(self) -> Callable[[str], Iterable[str]]:
        breaker = extras.need("icu4py.breakers").WordBreaker
        return lambda record: breaker(record, "und")  # no locale, so all machines agree

    def keep(self, token: str) -> bool:
        return any(map(str.isalnum, token))


class UserFunction(PythonTokenizer):
    """Calls the function that the user gave as `tokens`."""

    cost = costs.USER_TOKENIZER

    def __init__(self, function: Callable[[str], Iterable[str]], setup: Any) -> None:
        self.shipment = Shipment((function, Setup(setup)))

    def tokenize(self) -> Callable[[str], Iterable[str]]:
        return self.shipment.contents[0]

    @contextmanager
    def running(self) -> Iterator[dict[str, int]]:
        with self.shipment.contents[1].running() as context:
            yield context.counters


def choose_tokenizer(tokens: Any, *, pattern: Any, user_dict: Any, setup: Any) -> Tokenizer:
    """Return the tokenizer for the options."""
    if user_dict is not None and tokens != "jieba":
        raise OptionError("`user_dict` goes only with `tokens` 'jieba'")
    if setup is not None and not callable(tokens):
        raise OptionError("`setup` goes only with a function as `tokens`")
    if pattern is not None:
        if tokens != "whitespace":
            raise OptionError("`pattern` takes the place of `tokens`, so give only one of them")
        return PatternTokenizer(compiled("pattern", pattern))
    if callable(tokens):
        return UserFunction(tokens, setup)
    if tokens not in NAMES:
        raise OptionError(f"`tokens` must be one of {', '.join(NAMES)}, not {brief(tokens)}")
    if tokens == "jieba":
        return Jieba(user_dict)
    return Icu() if tokens == "icu" else Native(tokens)
