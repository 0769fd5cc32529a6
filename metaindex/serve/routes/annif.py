"""Annif's REST API, with the model as its one project, so that Annif's clients work."""

from importlib.metadata import version
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Form, HTTPException, Query, Request, Response
from pydantic import BaseModel, Field

from metaindex.errors import InputError
from metaindex.formats.citations.plain import citation_from_text
from metaindex.formats.citations.record import Citation, with_text, within_limit
from metaindex.formats.results.suggestions import rounded
from metaindex.serve.gate import ANNIF
from metaindex.serve.routes.answers import json_response
from metaindex.serve.routes.requests import Name, Text, TheService
from metaindex.serve.service import Model, Service
from metaindex.workspace.reviews.store import NotFoundError

router = APIRouter(prefix=ANNIF, tags=["Annif"])
PROJECT = "mesh"
# As NLM's linked data spells it.
MESH_URI = "http://id.nlm.nih.gov/mesh/"
MOST_DOCUMENTS = 32


class Filters(BaseModel):
    limit: int = Field(10, ge=0, le=2**31 - 1)
    threshold: float = Field(0, ge=0, le=1)
    language: Literal["en", ""] = "en"


class OneText(Filters):
    text: Text = Field("", description="Required, but may be empty")
    metadata_title: Text = ""


class Document(BaseModel):
    text: Text
    document_id: Name | None = None
    metadata: dict[Name, Text] = Field({}, description="Only `title` is used")


class Documents(BaseModel):
    documents: list[Document] = Field(max_length=MOST_DOCUMENTS)


class Subject(BaseModel):
    uri: str
    label: str
    notation: str | None
    score: float


class Subjects(BaseModel):
    results: list[Subject]


class DocumentSubjects(Subjects):
    document_id: str | None


@router.post("/projects/{project_id}/suggest", response_model=Subjects, summary="Suggest")
async def annif_suggest(
    project_id: str, given: Annotated[OneText, Form()], request: Request, service: TheService
) -> Response:
    _check(project_id)
    if "text" not in await request.form():
        raise InputError("text: give it as a field of a form")
    model, citation = service.model, _citation(given.text, given.metadata_title)
    (found,) = await _subjects(service, model, [citation], given)
    return json_response({"results": found}, model.id)


@router.post(
    "/projects/{project_id}/suggest-batch",
    response_model=list[DocumentSubjects],
    summary="Suggest for a batch",
)
async def annif_suggest_batch(
    project_id: str, given: Documents, filters: Annotated[Filters, Query()], service: TheService
) -> Response:
    _check(project_id)
    citations = [_citation(each.text, each.metadata.get("title", "")) for each in given.documents]
    model = service.model
    found = zip(given.documents, await _subjects(service, model, citations, filters), strict=True)
    answers = [{"results": own, "document_id": each.document_id} for each, own in found]
    return json_response(answers, model.id)


@router.get("/")
async def show_info() -> dict[str, str]:
    return {"title": "metaindex, speaking the Annif REST API", "version": version("metaindex")}


@router.get("/vocabs")
async def list_vocabularies(service: TheService) -> dict[str, Any]:
    return {"vocabs": [_project(service.model)["vocab"]]}


@router.get("/projects")
async def list_projects(service: TheService) -> dict[str, Any]:
    return {"projects": [_project(service.model)]}


@router.get("/projects/{project_id}")
async def show_project(project_id: str, service: TheService) -> dict[str, Any]:
    _check(project_id)
    return _project(service.model)


@router.post("/projects/{project_id}/learn", include_in_schema=False)
async def learn(project_id: str) -> None:
    _check(project_id)
    raise HTTPException(403, "this project learns from reviews, at its next training")


def _check(project_id: str) -> None:
    if project_id != PROJECT:
        raise NotFoundError(f"Project '{project_id}' not found; there is one, '{PROJECT}'")


def _project(model: Model) -> dict[str, Any]:
    size = len(model.indexer.vocabulary)
    return {
        "project_id": PROJECT,
        "name": f"MeSH ({model.id})",
        "language": "en",
        "backend": {"backend_id": "metaindex"},
        "vocab": {"vocab_id": "mesh", "languages": ["en"], "size": size, "loaded": True},
        "vocab_language": "en",
        "is_trained": True,
        "modification_time": model.loaded.isoformat(),
        "metadata_fields": ["title"],
    }


def _citation(text: str, title: str) -> Citation:
    whole = f"Title: {' '.join(title.split())}\n{text}" if title.strip() else text
    return within_limit(with_text(citation_from_text("text#1", whole)))


async def _subjects(
    service: Service, model: Model, citations: list[Citation], filters: Filters
) -> list[list[dict[str, Any]]]:
    """Annif's callers cut a ranked list themselves, so they get the longest that is useful."""
    return [
        [
            {"uri": MESH_URI + h.ui, "label": h.name, "notation": None, "score": rounded(h.score)}
            for h in suggestion.headings[: filters.limit]
            if rounded(h.score) >= filters.threshold
        ]
        for suggestion in await service.batcher.suggest(model.broadest, citations)
    ]
