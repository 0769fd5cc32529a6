"""Requests to an Elasticsearch or OpenSearch cluster, with TLS, credentials and retries."""

import os
import random
import ssl
import time
from dataclasses import dataclass, field
from typing import Any

import httpx

from metaindex.errors import InputError, MetaindexError

USER, PASSWORD = "METAINDEX_SEARCH_USER", "METAINDEX_SEARCH_PASSWORD"
API_KEY = "METAINDEX_SEARCH_API_KEY"
LOOPBACK = ("localhost", "127.0.0.1", "::1")
BUSY = (429, 502, 503, 504)
TIMEOUT = httpx.Timeout(120, connect=10)
# The pauses double, so a busy cluster gets about two minutes to recover.
FIRST_PAUSE_SECONDS, ATTEMPTS = 0.25, 10


class ServerError(MetaindexError):
    """The search server cannot be reached, or refused a request."""


@dataclass(frozen=True)
class Address:
    """All that an executor needs to connect. Only `url` and `certificates` are ever stored."""

    url: str
    certificates: str | None = None
    login: tuple[str, str] | None = field(default=None, repr=False)
    api_key: str | None = field(default=None, repr=False)

    @classmethod
    def of(cls, url: str, certificates: str | None = None) -> "Address":
        """Credentials come from the URL, else from the environment."""
        try:
            parsed = httpx.URL(url)
        except httpx.InvalidURL:
            parsed = httpx.URL()
        if parsed.scheme not in ("http", "https") or not parsed.host or parsed.query:
            raise InputError("the server's URL is not like https://host:9200")
        user = parsed.username or os.environ.get(USER)
        login = (user, parsed.password or os.environ.get(PASSWORD, "")) if user else None
        bare = str(parsed.copy_with(username=None, password=None)).rstrip("/")
        address = cls(bare, certificates, login, os.environ.get(API_KEY))
        if (login or address.api_key) and parsed.scheme == "http" and parsed.host not in LOOPBACK:
            raise InputError(f"{bare}: credentials are not sent unencrypted; use https://")
        return address


def pause(attempt: int) -> None:
    # The jitter keeps executors from coming back all at once.
    time.sleep(FIRST_PAUSE_SECONDS * 2**attempt * random.uniform(0.5, 1.5))


class Connection:
    def __init__(self, address: Address) -> None:
        self.url = address.url
        try:
            pem = address.certificates
            verify = ssl.create_default_context(cadata=pem) if pem else True
        except (ssl.SSLError, TypeError):
            raise InputError("the CA file holds no certificate in PEM format") from None
        headers = {"Authorization": f"ApiKey {address.api_key}"} if address.api_key else {}
        self._client = httpx.Client(
            base_url=self.url, auth=address.login, headers=headers, verify=verify, timeout=TIMEOUT
        )

    def close(self) -> None:
        self._client.close()

    def send_lines(self, path: str, lines: list[str]) -> Any:
        content = ("\n".join(lines) + "\n").encode()
        headers = {"Content-Type": "application/x-ndjson"}
        return self.request("POST", path, content=content, headers=headers)

    def request(self, method: str, path: str, **options: Any) -> Any:
        """Waits and tries again while the server is busy or drops the connection."""
        for attempt in range(ATTEMPTS):
            is_last = attempt == ATTEMPTS - 1
            try:
                response = self._client.request(method, path, **options)
                if response.status_code not in BUSY or is_last:
                    break
            except httpx.TransportError as error:
                never_connected = isinstance(error, httpx.ConnectError | httpx.ConnectTimeout)
                if never_connected or attempt >= 2:
                    hint = "; name its CA with --ca-file" if "CERTIFICATE" in str(error) else ""
                    raise ServerError(f"{self.url}: no answer ({error}){hint}") from None
            pause(attempt)
        if response.status_code in (401, 403):
            advice = f"set {USER} and {PASSWORD}, or {API_KEY}"
            raise ServerError(f"{self.url}: access denied ({response.status_code}); {advice}")
        try:
            answer = response.json()
        except ValueError:
            answer = None
        if not isinstance(answer, dict):
            raise ServerError(f"{self.url}: HTTP {response.status_code}, and no search server's")
        if not response.is_success:
            raise ServerError(f"{self.url}: HTTP {response.status_code}: {cause_of(answer)}")
        return answer


def cause_of(answer: dict[str, Any]) -> str:
    error = answer.get("error", answer)
    if isinstance(error, dict):
        error = (error.get("root_cause") or [error])[0]
        return f"{error.get('type')}: {error.get('reason')}"[:500]
    return str(error)[:500]
