"""The caller's open files, which only it can read."""

from collections.abc import Iterator
from typing import IO, Any

from ..errors import InputError
from ..storage.local import widen_pipe
from .blocks import Text
from .decoding import Decoding
from .reader import Reader
from .splits import Sequential, decoded, unpacked


class OpenFile(Sequential):
    def __init__(self, file: IO[Any], name: str, source_index: int) -> None:
        self.file, self.name, self.source_index, self.size = file, name, source_index, -1

    def text(self, reader: Reader) -> Text:
        input_format = reader.input_format
        if isinstance(self.file.read(0), str):  # it has done its own decoding
            input_format = input_format._replace(
                decoding=Decoding("utf-8", input_format.decoding.errors)
            )
        # Its name says nothing of its bytes, since the caller may be decompressing them.
        chunks = unpacked("", self.contents(reader), input_format.decoding)
        return decoded(Text(chunks, starts_file=True), input_format)

    def contents(self, reader: Reader) -> Iterator[bytes]:
        widen_pipe(self.file)
        try:
            yield from reader.streamed(self.file)
        except (UnicodeError, EOFError) as error:
            raise InputError(f"{self.name}: {error}") from error
