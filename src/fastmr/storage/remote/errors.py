"""Turns the failures of remote clients into fastmr's own, with no credentials in them."""

import errno
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager

from ...errors import Error, StorageError
from ..base import not_found

CREDENTIALS = re.compile(r"(?<=://)[^/\s]*@")
QUERY = re.compile(r"(https?://[^\s?]*)\?[^\s'\"]*", re.IGNORECASE)


def redact(text: str) -> str:
    """Return the text without the passwords and signatures that URLs can hold."""
    return QUERY.sub(r"\1", CREDENTIALS.sub("", text))


@contextmanager
def naming_url(url: str) -> Iterator[None]:
    """Report a client's exception as one line that names the URL."""
    try:
        yield
    except Error:
        raise
    except FileExistsError:
        raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), redact(url)) from None
    except FileNotFoundError:
        raise not_found(redact(url)) from None
    except Exception as error:
        reason = str(error).partition("\n")[0] or type(error).__name__
        raise StorageError(f"{redact(url)}: {redact(reason)}") from None
