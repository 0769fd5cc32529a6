"""What every request passes through first: access, limits, metrics and the last resort."""

import asyncio
import time
import traceback
from collections import Counter
from http import HTTPStatus

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from metaindex.progress import note
from metaindex.serve import limits
from metaindex.serve.access import (
    READING_METHODS,
    Access,
    is_from_another_site,
    names_this_machine,
)
from metaindex.serve.metrics import Metrics

HEALTH, DOCS, ANNIF = "/health", "/docs", "/v1"
POLICY = "default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'"
# Swagger UI starts from a script in its page, and styles its elements directly.
DOCS_POLICY = POLICY.replace("'self'", "'self' 'unsafe-inline'", 1)
HEADERS = [
    (b"x-content-type-options", b"nosniff"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"cache-control", b"no-store"),
]


def problem(status: int, detail: str, **more: object) -> Response:
    """An error as RFC 9457 has it, and as Annif's clients expect it."""
    body = {"title": HTTPStatus(status).phrase, "status": status, "detail": detail, **more}
    response = JSONResponse(body, status, media_type="application/problem+json")
    if status == HTTPStatus.UNAUTHORIZED:
        response.headers["WWW-Authenticate"] = 'Basic realm="metaindex"'
    if status == HTTPStatus.TOO_MANY_REQUESTS:
        response.headers["Retry-After"] = "1"
    return response


class Gate:
    def __init__(self, app: ASGIApp, access: Access, metrics: Metrics) -> None:
        self._app, self._access, self._metrics = app, access, metrics
        self._in_progress: Counter[str] = Counter()
        self._shared = CORSMiddleware(
            self._answer, access.origins, ["GET", "POST"], ["Authorization"]
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_shared = self._access.origins and scope["path"].startswith(f"{ANNIF}/")
        await (self._shared if is_shared else self._answer)(scope, receive, send)

    async def _answer(self, scope: Scope, receive: Receive, send: Send) -> None:
        started, status = time.perf_counter(), 0

        async def send_marked(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status, policy = message["status"], DOCS_POLICY if scope["path"] == DOCS else POLICY
                policy_header = (b"content-security-policy", policy.encode())
                message["headers"] = [*message["headers"], *HEADERS, policy_header]
            await send(message)

        kind = _kind(scope)
        if refusal := self._refusal(scope, kind):
            await refusal(scope, receive, send_marked)
        else:
            self._in_progress[kind] += 1
            try:
                await self._app(scope, _limited(receive, kind), send_marked)
            except Exception as error:
                # The error's own message may quote a citation.
                frames = "".join(traceback.format_tb(error.__traceback__))
                note(f"A request failed with {type(error).__name__}:\n{frames}")
            finally:
                self._in_progress[kind] -= 1
        route = getattr(scope.get("route"), "path", "other")
        self._metrics.count_request(route, status, time.perf_counter() - started)

    def _refusal(self, scope: Scope, kind: str) -> Response | None:
        headers, access, path = Headers(scope=scope), self._access, scope["path"]
        if not (access.holders or names_this_machine(headers.get("host", ""))):
            return problem(403, "with no tokens, the service answers only as localhost")
        if path == HEALTH:
            return None
        if access.holders:
            if not (holder := access.holder(headers.get("authorization", ""))):
                return problem(401, "give your token, as a bearer token or as the password")
            scope["user"] = holder
        if scope["method"] not in READING_METHODS and is_from_another_site(headers):
            is_allowed = "*" in access.origins or headers.get("origin") in access.origins
            if not (is_allowed and path.startswith(f"{ANNIF}/")):
                return problem(403, "a page of another site may not send this")
        if int(headers.get("content-length", 0)) > _most_bytes(kind):
            return problem(413, _too_large(kind))
        if self._in_progress[kind] >= limits.IN_PROGRESS[kind]:
            return problem(429, "the service is busy; try again in a moment")
        return None


def _kind(scope: Scope) -> str:
    if scope["path"].endswith("/file"):
        return limits.UPLOADS
    return limits.SUGGESTIONS if "/suggest" in scope["path"] else limits.OTHERS


def _most_bytes(kind: str) -> int:
    return limits.UPLOAD_BYTES if kind == limits.UPLOADS else limits.BODY_BYTES


def _too_large(kind: str) -> str:
    return f"the request is larger than the limit of {_most_bytes(kind) >> 20} MiB"


def _limited(receive: Receive, kind: str) -> Receive:
    """A body need not declare its length, and one that never ends would keep its place."""
    size, deadline = 0, asyncio.get_running_loop().time() + limits.BODY_SECONDS

    async def receive_within_limits() -> Message:
        nonlocal size
        try:
            async with asyncio.timeout_at(deadline):
                message = await receive()
        except TimeoutError:
            raise HTTPException(408, "the request took too long to arrive") from None
        if (size := size + len(message.get("body", b""))) > _most_bytes(kind):
            raise HTTPException(413, _too_large(kind))
        return message

    return receive_within_limits
