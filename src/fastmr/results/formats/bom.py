"""Tells the BOM that an editor puts on a TSV file from a first key that starts with U+FEFF.

`load` decides by `is_in_first_key`. Where that would drop the start of a key, `save` writes a BOM
for it to drop. Part files are exactly Hadoop's, so they never get one.
"""

import os
from collections.abc import Iterable, Iterator

from ...inputs.blocks import BOM
from ...storage.compression import compress, decompress
lazy from ..._kernels.aliases import Data


def is_in_first_key(text: bytes, path: str) -> bool:
    """Say whether a file's leading U+FEFF is text, given its first two lines or more.

    Saved lines end with a line feed alone and are usually sorted. So the mark is text if the second
    line sorts after it, or if a part file has only the one line.
    """
    lines = text.splitlines(keepends=True)
    if not lines or lines[0].endswith((b"\r", b"\r\n")):
        return False
    return lines[1] >= BOM if len(lines) > 1 else _is_part_file(path)


def guarded(members: Iterable[Data], compression: str, path: str) -> Iterator[Data]:
    """Yield the members of a TSV file, after a BOM if `load` would cut its first key short."""
    rest, held, text = iter(members), [], b""
    while _is_undecided(text) and (member := next(rest, None)) is not None:
        held.append(member)
        for chunk in decompress([member], compression) if compression else [member]:
            if not _is_undecided(text := text + bytes(chunk)):
                break
    if text.startswith(BOM) and not (_is_part_file(path) or is_in_first_key(text, path)):
        yield compress(BOM, compression)
    del text
    while held:
        yield held.pop(0)
    yield from rest


def _is_undecided(text: bytes) -> bool:
    """Say whether more text is needed: there is none yet, or a BOM and no second line."""
    return BOM.startswith(text[: len(BOM)]) and text.count(b"\n") < 2


def _is_part_file(path: str) -> bool:
    return os.path.basename(path).startswith(("part-r-", "part-m-", "part-0"))
