"""Compressed formats, chosen by a file's suffix."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from importlib import import_module
from itertools import chain
from typing import Any, BinaryIO
lazy import re

lazy import indexed_bzip2

from ..errors import LineFault
lazy from .._kernels.aliases import Data

MODULES = {".gz": "isal.igzip", ".bz2": "bz2", ".xz": "lzma", ".zst": "compression.zstd"}
MAY_BE_PADDED = (".gz", ".bz2", ".xz")  # with zeros after a member, as their own tools allow
OUTPUT_STEP = 1 << 19
MIN_OUTPUT_STEP = 1 << 16
FIRST_INPUT_STEP = 1 << 10  # of each member
MIN_THREADED_MEMBER = 1 << 12  # bytes of bzip2; one thread is quicker for smaller members

# How files that are not text begin, and what to tell the user. Where a format's magic number could
# be the start of a text, the pattern goes on into the binary fields of its header.
ARCHIVE = "it is {} archive of files, so unpack it first"
COMPRESSED = "it holds {} data, which is decompressed only once and if the name ends in {}"
SIGNATURES = {
    rb"\x1f\x8b\x08": COMPRESSED.format("gzip", ".gz"),
    rb"BZh[1-9](1AY&SY.{4}[\0-\x06]|\x17rE8P\x90)": COMPRESSED.format("bzip2", ".bz2"),
    rb"\xfd7zXZ\0": COMPRESSED.format("xz", ".xz"),
    rb"\x28\xb5\x2f\xfd": COMPRESSED.format("zstd", ".zst"),
    rb"PK(\x03\x04.{5}\0|\x05\x06\0{16})": ARCHIVE.format("a zip"),
    rb"7z\xbc\xaf\x27\x1c": ARCHIVE.format("a 7z"),
    rb".{148}[0-7 ]{6}[0-7 \0][ \0].{101}ustar(  )?\0": ARCHIVE.format("a tar"),
    rb"SEQ[\x04-\x06].[\w.$]+.[\w.$]+[\0\1]{2}": "it is a SequenceFile, so turn it into text first",
    rb"PAR1\x15[\0\x04\x06]\x15": "it is a Parquet file, so give `column`, and `format` if need be",
}
OTHER_CODECS = (".deflate", ".lz4", ".lzo", ".snappy")  # Hadoop's, most with no magic number
HEAD_SIZE = 265
_FIRST_TWO_BYTES = {b"\x1f\x8b", b"BZ", b"\xfd7", b"\x28\xb5", b"PK", b"7z", b"PA", b"SE"}


def compression_of(name: str) -> str:
    """Return the suffix that says how a file is compressed, or "" if it is not."""
    ending = name[name.rfind(".") :].lower()
    return ending if ending in MODULES else ".gz" if ending == ".tgz" else ""


def split_suffix(name: str) -> tuple[str, str]:
    """Return a name's format and compression, such as (".jsonl", ".gz"). Either may be empty."""
    compression = compression_of(name)
    _, dot, suffix = name.lower().removesuffix(compression).rpartition(".")
    return (dot + suffix if dot and suffix.isalnum() else ""), compression


def refuse_packed(name: str, head: Data) -> None:
    """Given a file's first bytes, stop what would otherwise be counted as garbled text."""
    if name.lower().endswith(OTHER_CODECS):
        raise LineFault(f"it is {name.rpartition('.')[2]} data, so decompress it first")
    if bytes(head[:2]) in _FIRST_TWO_BYTES or head[257:262] == b"ustar":
        for signature, cause in SIGNATURES.items():
            if re.match(signature, head, re.DOTALL):
                raise LineFault(cause)


def compress(data: Data, compression: str) -> Data:
    """Compress data as one member. Members that are put end to end make a valid file."""
    if not compression:
        return data
    compressed: bytes = import_module(MODULES[compression]).compress(memoryview(data))
    return compressed


def decompress(chunks: Iterable[Data], compression: str) -> Iterator[bytes]:
    """Yield the contents of every member. Those of small members are joined into larger chunks."""
    texts, size = [], 0
    for text in _decompress_members(chunks, compression):
        texts.append(text)
        if (size := size + len(text)) >= MIN_OUTPUT_STEP:
            yield b"".join(texts)
            texts, size = [], 0
    yield b"".join(texts)


def _decompress_members(chunks: Iterable[Data], compression: str) -> Iterator[bytes]:
    """Decompress member by member, since the libraries' readers can stop silently at a bad one.

    At a member's end a decompressor copies all the input that is left over. So each member is
    given a little at first, and more as it goes on.
    """
    new_decompressor = _decompressor_factory(compression)
    member, is_whole, step = None, False, FIRST_INPUT_STEP
    for chunk in chunks:
        view, position = memoryview(chunk), 0
        while position < len(view):
            data = bytes(view[position : position + step])
            position, step = position + len(data), min(4 * step, OUTPUT_STEP)
            while data or (member and not member.needs_input):
                if not member:
                    if is_whole and compression in MAY_BE_PADDED:
                        data = data.lstrip(b"\0")
                    if not data:
                        break
                    member, is_whole = new_decompressor(), False
                yield _next_text(member, data, compression)
                data = b""
                if member.eof:
                    data, member, is_whole, step = member.unused_data, None, True, FIRST_INPUT_STEP
    if not is_whole:
        raise LineFault(f"the {compression} data is cut short")


def _next_text(decompressor: Any, data: bytes, compression: str) -> bytes:
    try:
        text: bytes = decompressor.decompress(data, OUTPUT_STEP)
    except MemoryError:
        raise
    except Exception as error:  # each library has its own
        raise LineFault(f"it is damaged, or not {compression} data ({error})") from None
    return text


def _decompressor_factory(compression: str) -> Callable[[], Any]:
    library = import_module(MODULES[compression])
    if compression == ".gz":
        return partial(library.igzip_lib.IgzipDecompressor, flag=library.igzip_lib.DECOMP_GZIP)
    if compression == ".bz2":
        return partial(library.BZ2Decompressor)
    if compression == ".xz":
        return partial(library.LZMADecompressor, library.FORMAT_XZ)
    any_window = {library.DecompressionParameter.window_log_max: 31}
    return partial(library.ZstdDecompressor, options=any_window)


def decompress_bzip2_in_threads(
    file: BinaryIO, size: int, n_threads: int
) -> Iterator[tuple[bytes, int]]:
    """Yield each chunk of the contents, with how far into the file it comes from."""
    head, n_taken = file.read(OUTPUT_STEP), 0
    is_padded = not _ends_with_member(file, size)  # the threads would print a warning at that
    file.seek(0)
    n_members = head.count(b"1AY&SY")  # each has this near its start
    if n_members * MIN_THREADED_MEMBER <= len(head) and not is_padded:
        try:
            with indexed_bzip2.open(file, parallelization=n_threads) as reader:
                while text := reader.read(2 * OUTPUT_STEP):
                    yield text, reader.tell_compressed() // 8
                n_taken = reader.tell_compressed() // 8
        except (ValueError, RuntimeError, EOFError) as error:
            raise LineFault(f"it is damaged or cut short ({error})") from None
    if n_taken < size:  # threads stop without a word at padding, or an empty or damaged member
        file.seek(n_taken)
        rest = (file.read(min(OUTPUT_STEP, size - at)) for at in range(n_taken, size, OUTPUT_STEP))
        before = [compress(b"", ".bz2")] if n_taken else []  # since padding has to follow a member
        yield from ((text, file.tell()) for text in decompress(chain(before, rest), ".bz2"))


def _ends_with_member(file: BinaryIO, size: int) -> bool:
    """Look for the end of bzip2: a mark of 48 bits, a checksum of 32, and up to 7 spare bits."""
    file.seek(max(size - 11, 0))
    bits = int.from_bytes(file.read(11), "big")
    return any((bits >> (32 + n_spare)) % 2**48 == 0x177245385090 for n_spare in range(8))
