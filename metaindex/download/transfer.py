"""Fetches one page or file over HTTP, with retries and resuming. A file appears only when whole."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import httpx

from metaindex.errors import MetaindexError
from metaindex.retries import PassingError, retried

ATTEMPTS = 5
FIRST_PAUSE_SECONDS = 1.0
MAX_PAGE_BYTES = 16 << 20
# Checksums and offsets are of the bytes as stored, so nothing may be decompressed on the way.
AS_STORED = {"Accept-Encoding": "identity"}
PASSING_STATUSES = (408, 425, 429, 500, 502, 503, 504)

T = TypeVar("T")


class DownloadError(MetaindexError):
    """The server did not give what was asked for."""


class NotFoundError(DownloadError):
    """The server has no such file."""


def shown(url: httpx.URL) -> str:
    """The URL without a password or token."""
    return str(url.copy_with(userinfo=b"", query=None))


def with_retries(url: httpx.URL, attempt: Callable[[], T]) -> T:
    def once() -> T:
        try:
            return attempt()
        except httpx.RequestError as error:
            raise PassingError(str(error) or type(error).__name__) from None

    try:
        return retried(once, ATTEMPTS, FIRST_PAUSE_SECONDS)
    except PassingError as error:
        raise DownloadError(f"{shown(url)}: {error} (tried {ATTEMPTS} times)") from None


def _check_status(response: httpx.Response) -> None:
    answer = f"the server answered {response.status_code} {response.reason_phrase}"
    if response.status_code in PASSING_STATUSES:
        asked = response.headers.get("Retry-After", "")
        raise PassingError(answer, float(asked) if asked.isdecimal() else 0.0)
    if not response.is_success:
        kind = NotFoundError if response.status_code == httpx.codes.NOT_FOUND else DownloadError
        raise kind(f"{shown(response.url)}: {answer}")


def read_page(client: httpx.Client, url: httpx.URL) -> str:
    with client.stream("GET", url) as response:
        _check_status(response)
        page = bytearray()
        for chunk in response.iter_bytes():
            page += chunk
            if len(page) > MAX_PAGE_BYTES:
                raise DownloadError(f"{shown(url)}: too large for a listing or a checksum")
    return page.decode("latin-1")


def read_start(client: httpx.Client, url: httpx.URL, count: int) -> tuple[bytes, int]:
    """A file's first `count` bytes, and its size."""
    headers = AS_STORED | {"Range": f"bytes=0-{count - 1}"}
    with client.stream("GET", url, headers=headers) as response:
        _check_status(response)
        chunks = response.iter_raw(max(count, 1 << 16))
        start = next(chunks, b"")
        # A server that takes no ranges sends the whole file, and may not say how long it is.
        stated = response.headers.get("Content-Range") or response.headers.get("Content-Length", "")
        size = stated.rpartition("/")[2]
        return start[:count], int(size) if size.isdecimal() else len(start) + sum(map(len, chunks))


def fetch_file(
    client: httpx.Client, url: httpx.URL, target: Path, fault_of: Callable[[Path], str | None]
) -> None:
    """One attempt, which goes on from whatever an earlier one left."""
    partial = target.with_name(f"{target.name}.part")
    held = partial.stat().st_size if partial.exists() else 0
    headers = AS_STORED | ({"Range": f"bytes={held}-"} if held else {})
    with client.stream("GET", url, headers=headers) as response:
        # That status means that there is nothing after what is held.
        if not (held and response.status_code == httpx.codes.REQUESTED_RANGE_NOT_SATISFIABLE):
            _check_status(response)
            resumed = response.status_code == httpx.codes.PARTIAL_CONTENT
            with partial.open("ab" if resumed else "wb") as file:
                file.writelines(response.iter_raw())
    if fault := fault_of(partial):
        partial.unlink()
        raise PassingError(fault)
    partial.replace(target)
