"""Compressed formats, chosen by a file's suffix."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from importlib import import_module
from typing import TYPE_CHECKING, Any, BinaryIO

from ..errors import LineFault

if TYPE_CHECKING:
    from .._kernels.core.memory import Data

ZSTD = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
MODULES = {".gz": "isal.igzip", ".bz2": "bz2", ".xz": "lzma", ".zst": ZSTD}
OUTPUT_STEP = 1 << 19

# How files that are not text begin: the offset, the bytes there, and what to tell the user.
ARCHIVE = "it is {} archive of files, so unpack it first"
PACKED = "it holds {} data, which is decompressed only once and if the name ends in {}"
SIGNATURES = (
    (0, b"\x1f\x8b\x08", PACKED.format("gzip", ".gz")),
    (4, b"1AY&SY", PACKED.format("bzip2", ".bz2")),
    (0, b"\xfd7zXZ\0", PACKED.format("xz", ".xz")),
    (0, b"\x28\xb5\x2f\xfd", PACKED.format("zstd", ".zst")),
    (0, b"PK\x03\x04", ARCHIVE.format("a zip")),
    (0, b"PK\x05\x06", ARCHIVE.format("a zip")),
    (0, b"7z\xbc\xaf\x27\x1c", ARCHIVE.format("a 7z")),
    (257, b"ustar\0", ARCHIVE.format("a tar")),
    (257, b"ustar  \0", ARCHIVE.format("a tar")),
    (0, b"PAR1\x15", "it is a Parquet file, so name it .parquet and give `column`"),
)
HEAD_SIZE = 265
_FIRST_BYTES = {signature[0] for offset, signature, _ in SIGNATURES if not offset} | set(b"B")


def compression_of(name: str) -> str:
    ending = name[name.rfind(".") :].lower()
    return ending if ending in MODULES else ".gz" if ending == ".tgz" else ""


def split_suffix(name: str) -> tuple[str, str]:
    """A name's format and compression, such as (".jsonl", ".gz"). Either may be empty."""
    compression = compression_of(name)
    _, dot, suffix = name.lower().removesuffix(compression).rpartition(".")
    return (dot + suffix if dot and suffix.isalnum() else ""), compression


def refuse_packed(head: Data) -> None:
    """Given a file's first bytes, stop what would otherwise be counted as garbled text."""
    if head and (head[0] in _FIRST_BYTES or head[257:262] == b"ustar"):
        for offset, signature, cause in SIGNATURES:
            if head[offset : offset + len(signature)] == signature:
                raise LineFault(cause)


def compress(data: Data, compression: str) -> Data:
    """One member. Members that are put end to end make a valid file."""
    if not compression:
        return data
    compressed: bytes = import_module(MODULES[compression]).compress(memoryview(data))
    return compressed


def decompress(chunks: Iterable[Data], compression: str) -> Iterator[bytes]:
    """Every member, since the libraries' own readers can stop without a word at a damaged one."""
    member, is_whole = None, False
    for chunk in chunks:
        data = bytes(chunk)
        while data or (member and not member.needs_input):
            if not member:
                if is_whole and compression == ".xz" and not (data := data.lstrip(b"\0")):
                    break  # xz allows padding
                member, is_whole = _decompressor(compression), False
            try:
                text = member.decompress(data, OUTPUT_STEP)
            except MemoryError:
                raise
            except Exception as error:
                raise LineFault(f"it is damaged, or not {compression} data ({error})") from None
            yield text
            data = b""
            if member.eof:
                data, member, is_whole = member.unused_data, None, True
    if not is_whole:
        raise LineFault(f"the {compression} data is cut short")


def _decompressor(compression: str) -> Any:
    library = import_module(MODULES[compression])
    if compression == ".gz":
        return library.igzip_lib.IgzipDecompressor(flag=library.igzip_lib.DECOMP_GZIP)
    if compression == ".bz2":
        return library.BZ2Decompressor()
    if compression == ".xz":
        return library.LZMADecompressor(library.FORMAT_XZ)
    return library.ZstdDecompressor(options={library.DecompressionParameter.window_log_max: 31})


def decompress_bzip2_in_threads(
    file: BinaryIO, size: int, n_threads: int
) -> Iterator[tuple[bytes, int]]:
    """Each piece of text, with how far into the file it comes from."""
    import indexed_bzip2

    try:
        with indexed_bzip2.open(file, parallelization=n_threads) as reader:
            while text := reader.read(2 * OUTPUT_STEP):
                yield text, reader.tell_compressed() // 8
            n_taken = reader.tell_compressed() // 8
    except (ValueError, RuntimeError, EOFError) as error:
        raise LineFault(f"it is damaged or cut short ({error})") from None
    if n_taken < size:  # it stops without a word at a member that is empty or damaged
        file.seek(n_taken)
        rest = (file.read(min(OUTPUT_STEP, size - at)) for at in range(n_taken, size, OUTPUT_STEP))
        yield from ((text, size) for text in decompress(rest, ".bz2"))
