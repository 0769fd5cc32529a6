"""Health, metrics, and what the page needs to know at its start."""

from typing import Any

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from metaindex.serve.gate import HEALTH
from metaindex.serve.routes.requests import TheService

router = APIRouter(tags=["Status"])


@router.get(HEALTH)
async def health(service: TheService) -> dict[str, str]:
    """Needs no token. The service listens only once its model has answered."""
    return {"status": "ok", "model": service.model.id}


@router.get("/metrics", response_class=Response)
async def metrics(service: TheService) -> Response:
    """In Prometheus's text format."""
    return Response(generate_latest(service.metrics.registry), media_type=CONTENT_TYPE_LATEST)


@router.get("/api/session")
async def session(request: Request, service: TheService) -> dict[str, Any]:
    """`reviewer` is the name that goes with the caller's token, if there are tokens."""
    return {
        "model": service.model.id,
        "has_workspace": service.workspace is not None,
        "reviewer": request.scope.get("user"),
    }
