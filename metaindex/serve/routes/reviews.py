"""Opening citations for review, saving decisions on them, and taking the result away."""

import datetime
from collections.abc import Sequence
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Form, Path, Request, Response
from pydantic import Field, StringConstraints

from metaindex import suggest as job
from metaindex.errors import InputError
from metaindex.formats.citations.jsonl import as_json
from metaindex.formats.citations.record import Citation
from metaindex.formats.citations.summary import lines_of
from metaindex.formats.results.suggestions import Term
from metaindex.serve import limits
from metaindex.serve.routes.answers import file_response, json_response, review_json
from metaindex.serve.routes.requests import (
    GivenCitation,
    Name,
    OutputFormat,
    Strict,
    TheService,
    Upload,
)
from metaindex.serve.service import Service
from metaindex.workspace.reviews.new_citations import least_certain
from metaindex.workspace.reviews.review import HEADING, Entry
from metaindex.workspace.reviews.terms import SUBHEADING_NAMES, Terms

router = APIRouter(prefix="/api", tags=["Reviews"])
BatchNumber = Annotated[int, Path(ge=1, le=2**31)]
PASTED = "Pasted abstracts"
PROBLEMS_SHOWN = 10
MOST_ENTRIES = 500


class NewCitations(Strict):
    count: int = Field(50, ge=1, le=limits.BATCH_RECORDS)


class Subheading(Strict):
    ui: Name
    major: bool = False


class Decision(Strict):
    ui: Name
    verdict: Literal["accepted", "rejected", "undecided"]
    major: bool = Field(False, description="With subheadings, the star goes on one of them")
    subheadings: list[Subheading] = Field([], max_length=len(SUBHEADING_NAMES))


class Save(Strict):
    revision: int = Field(description="The one that the reviewer saw; any other gets 409")
    reviewer: Annotated[str, StringConstraints(strip_whitespace=True, max_length=100)] = Field(
        "", description="With tokens, the token's name is used"
    )
    decisions: list[Decision] = Field([], max_length=MOST_ENTRIES)
    is_finished: bool | None = Field(None, description="Only what is accepted then counts")


@router.get("/batches")
def list_batches(service: TheService) -> list[dict[str, Any]]:
    """The newest first."""
    return [batch._asdict() for batch in service.store.batches()]


@router.post("/batches/text")
async def open_text(given: GivenCitation, service: TheService) -> dict[str, Any]:
    """Adds one citation to the batch of pasted abstracts."""
    if (citation := given.as_citation()).problem:
        raise InputError(citation.problem)

    def work() -> dict[str, Any]:
        numbers = (batch.number for batch in service.store.batches() if batch.name == PASTED)
        return _open(service, [citation], next(numbers, PASTED))

    return await service.batcher.long_job(work)


@router.post("/batches/file")
async def open_file(
    given: Annotated[Upload, Form(media_type="multipart/form-data")], service: TheService
) -> dict[str, Any]:
    """Makes a batch of a file's records. `notes` says how it was read, and what was left out."""

    def work() -> dict[str, Any]:
        records, summaries = given.read(limits.REVIEW_RECORDS)
        problems = [f"Left out line {r.line}: {r.problem}" for r in records if r.problem]
        if not (usable := [r for r in records if not (r.problem or r.deleted)]):
            raise InputError(". ".join([f"{given.name}: has no citation to review", *problems[:1]]))
        opened = _open(service, usable, given.name)
        notes = [*lines_of(summaries), *problems[:PROBLEMS_SHOWN]]
        if (more := len(problems) - PROBLEMS_SHOWN) > 0:
            notes.append(f"Further records left out: {more:,}")
        if repeats := len(usable) - len(service.store.members(opened["batch"])):
            notes.append(f"Records that repeat an earlier one, and share its review: {repeats:,}")
        return opened | {"notes": notes}

    return await service.batcher.long_job(work)


@router.post("/batches/new")
async def open_new_citations(given: NewCitations, service: TheService) -> dict[str, Any]:
    """Makes a batch of the workspace's citations that no one has taken, least certain first."""

    def work() -> dict[str, Any]:
        if not service.workspace:
            raise InputError("the service has no workspace; start it with -w")
        if not (found := least_certain(service.workspace, given.count, service.store.ids())):
            raise InputError("every scored citation has been indexed, or is in a batch already")
        name = f"New citations, {datetime.date.today()}"
        return _open(service, found, name, in_workspace=True)

    return await service.batcher.long_job(work)


@router.get("/batches/{number}")
def show_batch(number: BatchNumber, service: TheService) -> dict[str, Any]:
    members = [member._asdict() for member in service.store.members(number)]
    return {"name": service.store.batch_name(number), "members": members}


@router.delete("/batches/{number}", status_code=204)
def remove_batch(number: BatchNumber, service: TheService) -> None:
    """Decisions that were saved are kept."""
    service.store.remove(number)


@router.get("/batches/{number}/file", response_class=Response)
async def download_batch(
    number: BatchNumber,
    service: TheService,
    format: OutputFormat = "jsonl",
    finished_only: bool = False,
) -> Response:
    """What was accepted and, for a review that is not finished, what is still undecided."""

    def work() -> Response:
        store = service.store
        ids = [each.id for each in store.members(number) if each.is_finished or not finished_only]
        results = (review.result() for review in store.reviews(ids))
        return file_response(results, format, store.batch_name(number))

    return await service.batcher.long_job(work)


@router.get("/review")
def show_review(id: Name, service: TheService) -> dict[str, Any]:
    return review_json(service.store.get(id))


@router.post("/review")
def save_review(id: Name, given: Save, request: Request, service: TheService) -> dict[str, Any]:
    """Answers once the save is on the disk. A 409 holds the review as it stands, as `current`."""
    if not (reviewer := request.scope.get("user") or given.reviewer):
        raise InputError("reviewer: give the name of whoever decides")
    known = {entry.ui: entry for entry in service.store.get(id).entries}
    decisions = [_decided(each, known, service.model.terms) for each in given.decisions]
    if len(known.keys() | {each.ui for each in decisions}) > max(MOST_ENTRIES, len(known)):
        raise limits.TooLargeError(f"a review holds at most {MOST_ENTRIES} headings")
    saved = service.store.save(id, given.revision, reviewer, decisions, given.is_finished)
    for decision in decisions:
        service.metrics.decisions.labels(decision.verdict).inc()
    return review_json(saved)


@router.get("/review/evidence")
def show_evidence(id: Name, service: TheService) -> Response:
    """What `explain` and `why_not` say of the review's headings, by the model now in use."""
    model, review = service.model, service.store.get(id)
    known = model.indexer.vocabulary.numbers
    asked = [entry.ui for entry in review.entries if entry.ui in known]
    explainer = model.new_suggester(job.Request(explain=True, why_not=asked), "table")
    return json_response(as_json(explainer.suggest([review.citation])[0]), model.id)


def _open(
    service: Service, citations: Sequence[Citation], batch: int | str, in_workspace: bool = False
) -> dict[str, Any]:
    model = service.model
    service.metrics.citations.inc(len(citations))
    reviews = [
        model.terms.proposal(each, model.id, each.citation.pmid if in_workspace else None)
        for each in model.usual.stream(citations)
    ]
    return {"batch": service.store.add(reviews, batch), "first": reviews[0].id, "notes": []}


def _decided(decision: Decision, known: dict[str, Entry], terms: Terms) -> Entry:
    if not (entry := known.get(decision.ui) or terms.entry(decision.ui)):
        raise InputError(f"{decision.ui!r} is not the UI of a heading or a publication type")
    if entry.kind != HEADING and (decision.major or decision.subheadings):
        raise InputError(f"{entry.name} is no heading, and takes no star or subheading")
    subheadings = {term.ui: term for term in entry.subheadings}
    chosen = {}
    for each in decision.subheadings:
        if each.ui not in subheadings and each.ui not in terms.subheadings_of(entry.ui):
            raise InputError(f"{each.ui!r} is not the UI of a subheading that {entry.name} takes")
        term = subheadings.get(each.ui) or Term(each.ui, SUBHEADING_NAMES[each.ui], 1.0)
        chosen[each.ui] = term._replace(major=each.major)
    kept = sorted(chosen.values(), key=lambda term: term.name)
    if decision.major and kept and not any(term.major for term in kept):
        kept[0] = kept[0]._replace(major=True)
    major = decision.major or any(term.major for term in kept)
    return entry._replace(verdict=decision.verdict, major=major, subheadings=kept)
