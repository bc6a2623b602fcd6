"""The user's text, made safe to look at."""

from collections.abc import Iterable
from typing import Any
lazy from html import escape

from ..errors import brief


def visible(text: str) -> str:
    """Return text with escapes in place of control and other invisible characters."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def html_table(columns: list[str], rows: Iterable[tuple[Any, Any]], caption: str) -> str:
    def cell(thing: Any) -> str:
        text = visible(thing[:200]) if isinstance(thing, str) else brief(thing)
        return f"<td><code>{escape(text)}</code></td>"  # notebooks typeset no $ inside code

    head = "".join(f"<th>{name}</th>" for name in columns)
    body = "".join(f"<tr>{cell(key)}{cell(value)}</tr>" for key, value in rows)
    return f"<table><caption>{escape(caption)}</caption><tr>{head}</tr>{body}</table>"
