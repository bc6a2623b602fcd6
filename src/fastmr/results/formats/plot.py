"""A bar chart of the commonest keys."""

import os
from typing import Any

from ... import extras
from ...errors import OptionError, OutputError
from ...storage import store_for
from ..display import visible

MAX_BARS = 500
MAX_LABEL = 48


def check_plot(path: str, top: int) -> str:
    """Check that a plot can be made, and return the picture's format."""
    suffix = os.path.splitext(path)[1].lower()
    if suffix not in (".png", ".svg"):
        raise OptionError(f"{path}: a plot's name must end in .png or .svg")
    if top > MAX_BARS:
        raise OptionError(f"`top` can be at most {MAX_BARS} for a plot")
    extras.check("matplotlib")
    return suffix[1:]


def plot(items: list[tuple[str, int]], path: str) -> None:
    picture_format = check_plot(path, len(items))
    labels = [visible(key[:MAX_LABEL]) + "…" * (len(key) > MAX_LABEL) or '""' for key, _ in items]
    counts = [count for _, count in items]
    figure = extras.need("matplotlib.figure").Figure(
        figsize=(8, 0.9 + 0.3 * len(items)), layout="constrained"
    )
    axes = figure.subplots()
    bars = axes.barh(range(len(items)), counts, color="#3b74b0")
    axes.bar_label(bars, [f"{count:,}" for count in counts], padding=3, fontsize=9)
    axes.set_yticks(
        range(len(items)), labels, fontfamily=_fonts_for("".join(labels)), parse_math=False
    )
    axes.set(ylim=(max(len(items), 1) - 0.4, -0.6), xlabel="count")
    axes.margins(x=0.12)
    axes.xaxis.set_major_formatter("{x:,.10g}")
    axes.xaxis.get_major_locator().set_params(integer=True, nbins=6)
    axes.spines[["top", "right"]].set_visible(False)
    with store_for(path).writing(path) as file:
        figure.savefig(file, format=picture_format, dpi=130)


def _fonts_for(text: str) -> list[str]:
    """Choose the default font, and as many others as it takes to have every character."""
    fonts = extras.need("matplotlib.font_manager")
    families = []
    missing = set(map(ord, text))
    for path in _font_files(fonts):
        try:
            font = fonts.get_font(path)
            if (
                missing & (covered := font.get_charmap().keys())
                and "Last Resort" not in font.family_name
            ):
                fonts.fontManager.addfont(path)  # its cache may be older than the font
                families.append(font.family_name)
                missing -= covered
        except RuntimeError, OSError, ValueError:  # a type of font that it cannot draw
            continue
        if not missing:
            return families or ["sans-serif"]
    raise OutputError(
        f"no installed font has {chr(min(missing))!r}, which the plot needs. Install one of the "
        f"Noto fonts: for Chinese, Noto Sans CJK (on Debian, apt install fonts-noto-cjk)"
    )


def _font_files(fonts: Any) -> Any:
    yield fonts.findfont(fonts.FontProperties())
    yield from sorted(
        fonts.findSystemFonts(), key=lambda path: ("Regular" not in path, "Sans" not in path, path)
    )
