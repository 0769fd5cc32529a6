"""`metaindex suggest` over HTTP: for a citation, a batch or a file."""

import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Form, Response, UploadFile
from pydantic import ConfigDict, Field

from metaindex.arrays import Arrays
from metaindex.errors import InputError
from metaindex.formats.citations.jsonl import as_json
from metaindex.formats.citations.record import Citation
from metaindex.formats.results.outputs import format_of
from metaindex.formats.results.suggestions import Suggestion
from metaindex.model.inputs import read_imports
from metaindex.serve import limits
from metaindex.serve.routes.answers import Open, Result, file_response, json_response
from metaindex.serve.routes.requests import GivenCitation, SuggestOptions, TheService, Upload
from metaindex.serve.service import Model, Service
from metaindex.suggest import output_format_for

router = APIRouter(prefix="/api/suggest", tags=["Suggestions"])
EXAMPLE: dict[str, Any] = {"text": "We gave aspirin or placebo to 500 men aged 55 to 70 years."}


class OneCitation(SuggestOptions, GivenCitation):
    model_config = ConfigDict(json_schema_extra={"examples": [EXAMPLE]})


class Batch(SuggestOptions):
    model_config = ConfigDict(json_schema_extra={"examples": [{"citations": [EXAMPLE]}]})
    citations: list[GivenCitation] = Field(max_length=limits.BATCH_RECORDS)


class File(SuggestOptions, Upload):
    add_column: bool = False
    imports: list[UploadFile] = Field(
        [], description="Predictions made elsewhere, each in a file named for its import: mti.txt"
    )


class Results(Open):
    results: list[Result]


@router.post("", response_model=Result, summary="Headings for one citation")
async def suggest(given: OneCitation, service: TheService) -> Response:
    if (citation := given.as_citation()).problem:
        raise InputError(citation.problem)
    model = service.model
    found = await _suggest(service, model, given, [citation])
    return found if isinstance(found, Response) else json_response(as_json(found[0]), model.id)


@router.post("/batch", response_model=Results, summary="Headings for several citations")
async def suggest_batch(given: Batch, service: TheService) -> Response:
    """A result for each, in order. A bad citation keeps its place, with a `problem`."""
    model, numbered = service.model, enumerate(given.citations, 1)
    citations = await service.batcher.long_job(lambda: [c.as_citation(at) for at, c in numbered])
    found = await _suggest(service, model, given, citations)
    if isinstance(found, Response):
        return found
    return json_response({"results": list(map(as_json, found))}, model.id)


@router.post("/file", response_class=Response, summary="Headings for each record of a file")
async def suggest_file(
    given: Annotated[File, Form(media_type="multipart/form-data")], service: TheService
) -> Response:
    """The answer is a file, in JSON Lines unless `format` or `add_column` says otherwise."""

    def work() -> Response:
        with tempfile.TemporaryDirectory() as folder:
            try:
                return _for_file(service, service.model, given, Path(folder))
            except InputError as error:
                raise type(error)(str(error).replace(f"{folder}/", "")) from None

    return await service.batcher.long_job(work)


async def _suggest(
    service: Service, model: Model, options: SuggestOptions, citations: Sequence[Citation]
) -> list[Suggestion] | Response:
    """The suggestions, or the file of them if a format was asked for."""
    request = options.as_request()
    output_format = output_format_for(request, None) if options.format else "jsonl"
    suggester = await model.suggester(request, output_format)
    found = await service.batcher.suggest(suggester, citations)
    if not options.format:
        return found
    return await service.batcher.long_job(
        lambda: file_response(found, output_format, "text", model.id, details=request.has_details)
    )


def _for_file(service: Service, model: Model, given: File, folder: Path) -> Response:
    request, table = given.as_request(), None
    if given.add_column:
        table = _saved(given.file, folder / f"table{_ending(given.name)}")
    elif not given.format:
        request = replace(request, output_format="jsonl")
    output_format = output_format_for(request, table)
    suggester = model.new_suggester(request, output_format, _imports(model, given.imports, folder))
    is_explained = given.explain or given.why_not
    citations, _ = given.read(limits.EXPLAINED_RECORDS if is_explained else limits.FILE_RECORDS)
    service.metrics.citations.inc(len(citations))
    return file_response(
        suggester.stream(citations), output_format, given.name, model.id,
        details=request.has_details, table=table,
    )  # fmt: skip


def _imports(model: Model, files: list[UploadFile], folder: Path) -> dict[str, Arrays]:
    indexer, named = model.indexer, []
    for number, file in enumerate(files):
        name = Path((file.filename or "").removesuffix(".gz")).stem
        if not indexer.uses_import(name):
            raise InputError(f"imports: the model was not trained with an import named {name!r}")
        named.append(f"{name}={_saved(file, folder / f'{number}-{name}')}")
    return read_imports(named, indexer.vocabulary, tell=lambda _: None)


def _ending(name: str) -> str:
    """No other part of a name that a caller chose goes into a path."""
    return f".{format_of(name.removesuffix('.gz')) or 'txt'}"


def _saved(upload: UploadFile, path: Path) -> Path:
    with path.open("wb") as out:
        shutil.copyfileobj(upload.file, out)
    upload.file.seek(0)
    return path
