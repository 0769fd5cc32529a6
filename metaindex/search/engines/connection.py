"""Requests to an Elasticsearch or OpenSearch cluster, with TLS, credentials and retries."""

import os
import ssl
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import httpx

from metaindex.errors import InputError, MetaindexError
from metaindex.retries import PassingError, retried

USER, PASSWORD = "METAINDEX_SEARCH_USER", "METAINDEX_SEARCH_PASSWORD"
API_KEY = "METAINDEX_SEARCH_API_KEY"
LOOPBACK = ("localhost", "127.0.0.1", "::1")
BUSY = (429, 502, 503, 504)
TIMEOUT = httpx.Timeout(120, connect=10)
# The pauses double, so a busy cluster gets about two minutes to recover.
FIRST_PAUSE_SECONDS, ATTEMPTS = 0.25, 10
# A request may take two minutes to time out, so silence gets fewer attempts.
UNANSWERED_ATTEMPTS = 3

Json = dict[str, Any]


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

    def send_each(
        self,
        path: str,
        requests: Sequence[tuple[str, str]],
        answers_in: Callable[[Json], list[Json]],
    ) -> list[Json]:
        """Posts pairs of lines, and gives each pair's answer.

        A busy cluster answers 200 and turns away single pairs, so those are sent again.
        """
        answers: list[Json] = [{} for _ in requests]
        waiting = list(range(len(requests)))

        def attempt() -> None:
            content = "".join(f"{line}\n" for at in waiting for line in requests[at]).encode()
            headers = {"Content-Type": "application/x-ndjson"}
            answer = self._answer(self._send("POST", path, content=content, headers=headers))
            for at, own in zip(waiting, answers_in(answer), strict=True):
                answers[at] = own
            waiting[:] = [at for at in waiting if answers[at].get("status") in BUSY]
            if waiting:
                raise PassingError(cause_of(answers[waiting[0]]))

        if requests:
            self._patiently(attempt)
        return answers

    def request(self, method: str, path: str, **options: Any) -> Json:
        """Waits and tries again while the server is busy or drops the connection."""
        return self._patiently(lambda: self._answer(self._send(method, path, **options)))

    def _patiently(self, attempt: Callable[[], Any]) -> Any:
        try:
            return retried(attempt, ATTEMPTS, FIRST_PAUSE_SECONDS)
        except PassingError as error:
            raise ServerError(f"{self.url}: still busy after {ATTEMPTS} tries: {error}") from None

    def _send(self, method: str, path: str, **options: Any) -> httpx.Response:
        def attempt() -> httpx.Response:
            try:
                return self._client.request(method, path, **options)
            except (httpx.ConnectError, httpx.ConnectTimeout):
                raise
            except httpx.TransportError as error:
                raise PassingError(str(error)) from None

        try:
            return retried(attempt, UNANSWERED_ATTEMPTS, FIRST_PAUSE_SECONDS)
        except (httpx.TransportError, PassingError) as error:
            hint = "; name its CA with --ca-file" if "CERTIFICATE" in str(error) else ""
            raise ServerError(f"{self.url}: no answer ({error}){hint}") from None

    def _answer(self, response: httpx.Response) -> Json:
        try:
            answer = response.json()
        except ValueError:
            answer = None
        status = f"HTTP {response.status_code}"
        if isinstance(answer, dict):
            if response.is_success:
                return answer
            status += f": {cause_of(answer)}" * bool(answer)
        if response.status_code in BUSY:
            raise PassingError(status)
        if response.status_code in (401, 403):
            advice = f"set {USER} and {PASSWORD}, or {API_KEY}, to a user who has that right"
            raise ServerError(f"{self.url}: access denied ({status}); {advice}")
        stranger = "" if isinstance(answer, dict) else ", and no search server's"
        raise ServerError(f"{self.url}: {status}{stranger}")


def cause_of(answer: Json) -> str:
    error = answer.get("error", answer)
    if isinstance(error, dict):
        error = (error.get("root_cause") or [error])[0]
        return f"{error.get('type')}: {error.get('reason')}"[:500]
    return str(error)[:500]
