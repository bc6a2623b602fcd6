"""Encodings. Python's codecs do the work, and nothing is guessed."""

import codecs
from collections.abc import Iterable, Iterator

from .._kernels.scan.cuts import count_line_ends, count_valid_lines
from ..errors import LineFault, OptionError
lazy from .._kernels.aliases import Data

# In these families, no byte below "0" is ever a part of another character.
SPLITTABLE = ("ascii", "big5", "cp", "euc", "gb", "iso8859", "koi8", "mac", "shift_jis")

WIDE_BOMS = {  # UTF-32 comes first, since one of its BOMs starts with one of UTF-16's
    "utf-32": (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE),
    "utf-16": (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE),
}

# Bad bytes become a lone surrogate and so bad UTF-8, which is reported with its line number.
codecs.register_error("fastmr.mark", lambda error: ("\ud800", error.end))


class Decoding:
    """Turns text in the user's encoding into UTF-8, and replaces or refuses its bad bytes."""

    def __init__(self, encoding: str, errors: str) -> None:
        if errors not in ("strict", "replace"):
            raise OptionError(f"`errors` must be 'strict' or 'replace', not {errors!r}")
        try:
            line_end = "\r\n".encode(encoding)
        except LookupError, TypeError, ValueError:
            raise OptionError(f"`encoding` {encoding!r} is not one that Python knows") from None
        self.encoding, self.errors = codecs.lookup(encoding).name, errors
        self.is_utf8 = self.encoding in ("utf-8", "utf-8-sig")
        self.is_splittable = self.is_utf8 or (
            self.encoding.startswith(SPLITTABLE) and line_end == b"\r\n" and errors == "strict"
        )

    def pass_bad_bytes(self) -> None:
        """Let bad UTF-8 reach a mapper of lines as lone surrogates, which give the bytes back."""
        if self.is_utf8:
            self.errors = "surrogateescape"

    def refuse_wide_bom(self, head: Data) -> None:
        """Name the encoding of a file that starts with a BOM which would be bad UTF-8."""
        if self.is_utf8 and self.errors == "strict" and head[:1] in (b"\0", b"\xfe", b"\xff"):
            for encoding, boms in WIDE_BOMS.items():
                if bytes(head[:4]).startswith(boms):
                    raise LineFault(
                        f"it starts with a {encoding.upper()} BOM, so use `encoding` {encoding}"
                    )

    def to_utf8(self, chunks: Iterable[Data]) -> Iterable[Data]:
        """Transcode chunks to UTF-8, which `checked` has yet to look at."""
        return chunks if self.is_utf8 else self._transcode(chunks)

    def _transcode(self, chunks: Iterable[Data]) -> Iterator[bytes]:
        errors = "fastmr.mark" if self.errors == "strict" else self.errors
        decoder = codecs.getincrementaldecoder(self.encoding)(errors)
        if "".encode(self.encoding):  # its decoder swallows the BOM, which offsets have to count
            yield codecs.BOM_UTF8
        try:
            for chunk in chunks:
                yield decoder.decode(bytes(chunk)).encode("utf-8", "surrogatepass")
            yield decoder.decode(b"", final=True).encode("utf-8", "surrogatepass")
        except UnicodeError as error:
            raise LineFault(f"it is not {self.encoding}: {error}") from None

    def checked(self, block: Data) -> Data:
        """Return what `to_utf8` gave, once any bad bytes in it have been replaced or refused."""
        if count_valid_lines(block) is not None:
            return block
        if (position := self.first_refused(block)) is not None:
            raise LineFault(self.cause, count_line_ends(memoryview(block)[:position]))
        return str(block, "utf-8", self.errors).encode()

    def first_refused(self, text: Data) -> int | None:
        """Return the position of the first bad byte, unless such bytes are to be replaced."""
        try:
            str(text, "utf-8", self.errors)
        except UnicodeDecodeError as error:
            return error.start
        return None

    @property
    def cause(self) -> str:
        """What an error says of bad bytes."""
        return (
            f"the text is not valid {self.encoding.upper()}. Name its encoding with `encoding`, "
            f"or use `errors` replace"
        )
