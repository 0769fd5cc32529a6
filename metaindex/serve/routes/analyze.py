"""`metaindex analyze` over HTTP."""

from typing import Annotated

from fastapi import APIRouter, Form, Response

from metaindex.analysis.seeds import MOST_SEEDS, analyze
from metaindex.serve.routes.answers import json_response
from metaindex.serve.routes.requests import TheService, Upload

router = APIRouter(prefix="/api/analyze", tags=["Analysis"])


@router.post("/file", summary="The headings of seed articles, and a draft search")
async def analyze_file(
    given: Annotated[Upload, Form(media_type="multipart/form-data")], service: TheService
) -> Response:
    """What `metaindex analyze --json` prints."""
    model = service.model
    found = await service.batcher.long_job(
        lambda: analyze(given.read(MOST_SEEDS)[0], model.indexer)
    )
    return json_response(found, model.id)
