"""Reads small files of words, such as stopwords."""

from ..errors import InputError


def read_lines(path: str) -> list[str]:
    """Return the lines that are not blank, without the spaces around them."""
    try:
        with open(path, encoding="utf-8-sig") as file:
            return [text for line in file if (text := line.strip())]
    except UnicodeDecodeError:
        raise InputError(f"{path}: a list of words must be saved as UTF-8") from None
