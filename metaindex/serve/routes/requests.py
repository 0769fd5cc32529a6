"""What callers may send, and how it becomes citations and options."""

from collections.abc import Sequence
from pathlib import PureWindowsPath
from typing import Annotated, Literal, Self

from fastapi import Depends, Request, UploadFile
from pydantic import BaseModel, ConfigDict, Field, model_validator

from metaindex import suggest as job
from metaindex.api import Point
from metaindex.formats.citations.inputs import read_citations
from metaindex.formats.citations.options import ReadOptions
from metaindex.formats.citations.plain import citation_from_text
from metaindex.formats.citations.record import MAX_TEXT_CHARACTERS, Citation, with_text
from metaindex.formats.citations.summary import FileSummary
from metaindex.formats.io.streams import open_bytes
from metaindex.formats.results.outputs import FORMATS
from metaindex.model.controls import Controls
from metaindex.serve import limits
from metaindex.serve.service import Service

Text = Annotated[str, Field(max_length=MAX_TEXT_CHARACTERS)]
Name = Annotated[str, Field(max_length=1_000)]
Names = Annotated[list[Name], Field(max_length=100)]
OutputFormat = Literal[FORMATS]  # type: ignore[valid-type]


async def _service(request: Request) -> Service:
    return request.app.state.service


TheService = Annotated[Service, Depends(_service)]


class Strict(BaseModel):
    """A misspelt option is refused, where it would otherwise be ignored."""

    model_config = ConfigDict(extra="forbid")


class SuggestOptions(Strict):
    """As the options of `metaindex suggest`."""

    point: Point = "balanced"
    limit: int | None = Field(None, ge=1, le=1_000_000)
    threshold: float | None = Field(None, ge=0, le=1)
    include: Names = []
    exclude: Names = []
    most_specific: bool = False
    explain: bool | Literal["full"] = False
    why_not: Names = []
    review: bool = False
    format: OutputFormat | None = Field(None, description="An output format, in place of JSON")

    def as_request(self) -> job.Request:
        """Equal for equal options, so that they share a suggester."""
        return job.Request(
            point=self.point,
            controls=Controls(
                self.limit, self.threshold, self.include, self.exclude, self.most_specific
            ),
            explain=bool(self.explain),
            in_full=self.explain == "full",
            why_not=tuple(self.why_not),
            review=self.review,
            output_format=self.format,
        )


class GivenCitation(Strict):
    """Either `text`, or a title, an abstract or both."""

    text: Text = Field("", description="An abstract, or a title line and an abstract")
    title: Text = ""
    abstract: Text = ""
    id: Name = Field("", description="Given back with the result")
    pmid: Name = ""
    journal: Name = ""
    affiliation: Text = ""
    keywords: Names = Field([], description="The authors' own")
    headings: Names = Field([], description="Its own indexing, for `review`: Asthma/*drug therapy")

    @model_validator(mode="after")
    def _has_one_text(self) -> Self:
        if self.text and (self.title or self.abstract):
            raise ValueError("give text, or title and abstract, but not both")
        return self

    def as_citation(self, number: int = 1) -> Citation:
        own_id = self.id or self.pmid or f"text#{number}"
        citation = with_text(citation_from_text(own_id, self.text))
        given = self.model_fields_set & GivenCitation.model_fields.keys() - {"text", "id"}
        if not given:
            return citation
        # Through the reader of files, so that the same record gets the same headings from both.
        texts = {"title": citation.title, "abstract": citation.abstract} if self.text else {}
        line = self.model_copy(update=texts).model_dump_json(include={*given, "title", "abstract"})
        with open_bytes(line.encode(), "text") as stream:
            (read,) = read_citations(stream, "text", ReadOptions("jsonl"))
        return (
            read
            if read.declares_pmid and not self.id
            else read._replace(pmid=own_id, declares_pmid=False)
        )


class Upload(Strict):
    """A file in any input format, gzipped or not, and how to read it."""

    file: UploadFile
    input_format: Name = ""
    encoding: Name = "utf-8"
    column: Names = Field([], description="FIELD=NAME")
    indexed_by: Name = ""
    keywords_as_headings: bool = False

    @property
    def name(self) -> str:
        return PureWindowsPath(self.file.filename or "").name[:200] or "upload"

    def read(self, most_records: int) -> tuple[list[Citation], Sequence[FileSummary]]:
        options = ReadOptions.from_flags(
            self.input_format or None, self.encoding, self.column, self.indexed_by or None,
            self.keywords_as_headings,
        )  # fmt: skip
        citations: list[Citation] = []
        summaries: list[FileSummary] = []
        characters = 0
        with open_bytes(self.file.file.read(), self.name) as stream:
            for each in read_citations(
                stream, self.name, options, summaries.append, originals=True
            ):
                citations.append(each)
                characters += len(repr(each))
                if len(citations) > most_records or characters > limits.UPLOAD_CHARACTERS:
                    raise limits.TooLargeError(
                        f"{self.name}: holds more than the limit of {most_records:,} records or"
                        f" {limits.UPLOAD_CHARACTERS:,} characters; send it in parts"
                    )
        return citations, summaries
