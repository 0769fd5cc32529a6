"""Looking up headings."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from metaindex.serve.routes.answers import Open, json_response
from metaindex.serve.routes.requests import TheService

router = APIRouter(prefix="/api/headings", tags=["Headings"])


class Match(Open):
    ui: str
    name: str
    kind: str
    entry_term: str | None = None


class Description(Match):
    entry_terms: list[str]
    tree_numbers: list[str]
    broader: list[Match]
    narrower: list[Match]
    subheadings: list[dict[str, str]]


@router.get("", response_model=list[Match])
def find_headings(
    q: Annotated[str, Query(max_length=200, description="The start of a name or entry term")],
    service: TheService,
    limit: Annotated[int, Query(ge=1, le=100)] = 10,
) -> Response:
    """Headings and publication types, best first. Words may be in any order; a UI works too."""
    return json_response(service.model.terms.search(q, limit))


@router.get("/{ui}", response_model=Description)
def describe_heading(ui: str, service: TheService) -> Response:
    """Its terms, its neighbours in the tree, and the subheadings that it may take."""
    return json_response(service.model.terms.describe(ui))
