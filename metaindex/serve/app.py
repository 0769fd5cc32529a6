"""Puts the routes, the page and the answers to errors together."""

from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from metaindex.errors import InputError, MetaindexError
from metaindex.serve.access import Access
from metaindex.serve.gate import DOCS, Gate, problem
from metaindex.serve.limits import TooLargeError
from metaindex.serve.routes import analyze, annif, headings, reviews, status, suggest
from metaindex.serve.routes.answers import Problem, review_json
from metaindex.serve.service import Service
from metaindex.workspace.reviews.store import ConflictError, NotFoundError

PAGE = Path(__file__).with_name("page")
# The first that fits. Any other of our errors is the service's trouble, and not the caller's.
STATUSES = {NotFoundError: 404, TooLargeError: 413, InputError: 400, MetaindexError: 503}
DESCRIPTION = "MeSH headings for citations, and the reviews that indexers make of them."
MISTAKES_SHOWN = 5


def create_app(service: Service, access: Access) -> ASGIApp:
    errors = {"4XX": {"model": Problem, "description": "Refused, with the cause"}}
    app = FastAPIOffline(
        DOCS, None, title="metaindex", version=version("metaindex"), description=DESCRIPTION,
        responses=errors,
    )  # fmt: skip
    app.state.service = service
    for routes in (annif, suggest, headings, reviews, analyze, status):
        app.include_router(routes.router)
    app.get("/", include_in_schema=False)(lambda: FileResponse(PAGE / "index.html"))
    app.mount("/page", StaticFiles(directory=PAGE))
    for kind in (MetaindexError, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, _answer_error)
    return Gate(app, access, service.metrics)


async def _answer_error(request: Request, error: Exception) -> Response:
    if isinstance(error, ConflictError):
        return problem(409, str(error), current=review_json(error.current))
    if isinstance(error, RequestValidationError):
        return problem(400, "; ".join(map(_mistake, error.errors()[:MISTAKES_SHOWN])))
    if isinstance(error, HTTPException):
        response = problem(error.status_code, error.detail)
        response.headers.update(error.headers or {})
        return response
    for kind, code in STATUSES.items():
        if isinstance(error, kind):
            return problem(code, str(error))
    return problem(500, "the service failed; its log has the place")


def _mistake(found: dict[str, Any]) -> str:
    place = ".".join(map(str, found["loc"][1:] or found["loc"]))
    return f"{place}: {found['msg'].removeprefix('Value error, ')}"
