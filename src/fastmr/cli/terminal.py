"""The commonest keys as bars on a terminal."""

import shutil
from collections.abc import Iterator
from itertools import groupby

lazy from wcwidth import wcswidth

from ..results.display import visible

EIGHTHS = " ▏▎▍▌▋▊▉"


def bars(items: list[tuple[str, int]]) -> Iterator[str]:
    """Yield a line for each key, commonest first."""
    if not items:
        return
    n_columns, most = shutil.get_terminal_size().columns, items[0][1]
    labels = [_fitted(visible(key), max(n_columns // 2, 8)) for key, _ in items]
    label_width, count_width = max(map(wcswidth, labels)), len(f"{most:,}")
    bar_width = max(n_columns - label_width - count_width - 5, 1)
    for label, (_, count) in zip(labels, items, strict=True):
        n_full, n_eighths = divmod(max(8 * bar_width * count // most, 1), 8)
        padding = " " * (label_width - wcswidth(label))
        bar = "█" * n_full + EIGHTHS[n_eighths]
        yield f"{label}{padding}  {count:>{count_width},}  {bar}".rstrip() + "\n"


def grouped_bars(items: list[tuple[tuple[str, str], int]]) -> Iterator[str]:
    """Yield each group's text as a heading, and then its bars."""
    for number, (group, members) in enumerate(groupby(items, lambda item: item[0][0])):
        yield "\n" * (number > 0) + f"{visible(group)}:\n"
        yield from bars([(key, count) for (_, key), count in members])


def _fitted(label: str, width: int) -> str:
    if wcswidth(label) <= width:
        return label
    label = label[:width]
    while wcswidth(label) >= width:
        label = label[:-1]
    return label + "…"
