"""What the service sends back, and the shapes that the OpenAPI document gives for it."""

import io
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from urllib.parse import quote

import orjson
from fastapi import Response
from pydantic import BaseModel, ConfigDict

from metaindex.formats.results.outputs import write_stream
from metaindex.formats.results.suggestions import Suggestion, rounded
from metaindex.workspace.reviews.review import CitationReview

TEXT = "text/plain; charset=utf-8"
# Each output format's ending and media type.
FILE_KINDS = {
    "table": ("txt", TEXT),
    "jsonl": ("jsonl", "application/x-ndjson"),
    "csv": ("csv", "text/csv; charset=utf-8"),
    "tsv": ("tsv", "text/tab-separated-values; charset=utf-8"),
    "xlsx": ("xlsx", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"),
    "ris": ("ris", "application/x-research-info-systems"),
    "bioasq": ("json", "application/json"),
    "mti": ("mti", TEXT),
    "pubmed": ("xml", "application/xml"),
    "nbib": ("nbib", "application/nbib"),
    "marcxml": ("marcxml", "application/marcxml+xml"),
}
CITATION_FIELDS = ("pmid", "declares_pmid", "title", "abstract", "journal", "year", "doi")


class Open(BaseModel):
    """More keys may be added."""

    model_config = ConfigDict(extra="allow")


class Problem(Open):
    title: str
    status: int
    detail: str


class ScoredTerm(Open):
    ui: str
    name: str
    score: float


class SuggestedHeading(ScoredTerm):
    method: str
    major: bool | None = None
    subheadings: list[ScoredTerm] = []


class Result(Open):
    """As a line of `metaindex suggest --format jsonl`."""

    id: str
    headings: list[SuggestedHeading]
    publication_types: list[ScoredTerm] = []
    supplementary_concepts: list[ScoredTerm] = []
    problem: str | None = None


def json_response(content: object, model: str | None = None) -> Response:
    body = orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY)
    return Response(body, headers=_naming(model), media_type="application/json")


def file_response(
    suggestions: Iterable[Suggestion],
    format: str,
    name: str,
    model: str | None = None,
    *,
    details: bool = False,
    table: Path | None = None,
) -> Response:
    """`name` is the input's. The rest is as for `write_suggestions`."""
    write_stream(suggestions, format, out := io.BytesIO(), details=details, table=table)
    ending, media_type = FILE_KINDS[format]
    filename = quote(f"{Path(name.removesuffix('.gz')).stem}-mesh.{ending}", safe="")
    saved_as = {"Content-Disposition": f"attachment; filename*=utf-8''{filename}"}
    return Response(out.getvalue(), headers=_naming(model) | saved_as, media_type=media_type)


def _naming(model: str | None) -> dict[str, str]:
    return {"Metaindex-Model": quote(model)} if model else {}


def review_json(review: CitationReview) -> dict[str, Any]:
    entries = [
        entry._asdict()
        | {
            "score": None if entry.score is None else rounded(entry.score),
            "subheadings": [
                {"ui": t.ui, "name": t.name, "major": t.major} for t in entry.subheadings
            ],
            "time": entry.time and entry.time.isoformat(),
        }
        for entry in review.entries
    ]
    return review._asdict() | {
        "citation": {name: getattr(review.citation, name) for name in CITATION_FIELDS},
        "entries": entries,
        "time": review.time and review.time.isoformat(),
    }
