"""Makes HTTP requests with urllib, which sends a URL as it is given and honours proxy variables."""

import string
import time
import urllib.request
from base64 import b64encode
from http import HTTPStatus
from http.client import BadStatusLine, HTTPResponse, IncompleteRead
from ssl import SSLEOFError
from typing import cast
from urllib.error import HTTPError, URLError
from urllib.parse import quote, unquote_to_bytes, urlsplit

from ...version import VERSION

IDLE_TIMEOUT = 120  # seconds without a byte; a download may take any time
RETRY_DELAYS = (0.25, 0.5, 1, 2, 4, 8)  # seconds
MAX_RETRY_AFTER = 60  # seconds that a server may ask us to wait
TRANSIENT_STATUSES = (408, 429, 500, 502, 503, 504)
TRANSIENT_ERRORS = (ConnectionError, TimeoutError, BadStatusLine, IncompleteRead, SSLEOFError)


def get(url: str, span: range | None = None) -> HTTPResponse:
    """Request a file or some of its bytes, and try again after failures that tend to pass."""
    for delay in RETRY_DELAYS:
        try:
            return _get_once(url, span)
        except HTTPError as error:
            if error.code not in TRANSIENT_STATUSES:
                raise
            asked = error.headers.get("Retry-After", "")
            time.sleep(max(delay, min(int(asked), MAX_RETRY_AFTER) if asked.isdecimal() else 0))
        except ConnectionRefusedError:
            raise
        except TRANSIENT_ERRORS:
            time.sleep(delay)
    return _get_once(url, span)


def _get_once(url: str, span: range | None) -> HTTPResponse:
    parts = urlsplit(url)
    origin = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
    opener = urllib.request.build_opener(urllib.request.HTTPCookieProcessor)
    if parts.username:
        opener.add_handler(_Password(origin, f"{parts.username}:{parts.password or ''}"))
    target = quote(url.partition("://")[2].removeprefix(parts.netloc), safe=string.punctuation)
    headers = {"User-Agent": f"fastmr/{VERSION}"}
    if span:
        headers["Range"] = f"bytes={span.start}-{span.stop - 1}"
    request = urllib.request.Request(origin + target, headers=headers)
    try:
        return cast(HTTPResponse, opener.open(request, timeout=IDLE_TIMEOUT))
    except HTTPError as error:
        if error.code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:  # the file may be empty
            return cast(HTTPResponse, error)
        error.close()
        if error.code == HTTPStatus.NOT_FOUND:
            raise FileNotFoundError from None
        raise
    except URLError as error:
        raise error.reason if isinstance(error.reason, OSError) else error from None


class _Password(urllib.request.BaseHandler):
    """Sends a URL's user and password to its own server, and not to one that it redirects to."""

    def __init__(self, origin: str, credentials: str) -> None:
        self._origin = origin
        self._header = f"Basic {b64encode(unquote_to_bytes(credentials)).decode()}"

    def http_request(self, request: urllib.request.Request) -> urllib.request.Request:
        if f"{request.type}://{request.host}" == self._origin:
            request.add_unredirected_header("Authorization", self._header)
        return request

    https_request = http_request
