"""The job that a scheduler runs: ingest the unseen update files, take reviews, then score."""

from collections.abc import Sequence
from dataclasses import dataclass

from metaindex.errors import InputError
from metaindex.pipeline.ingest.job import IngestSummary, ingest_files
from metaindex.pipeline.reviews import ReviewSummary, take_reviews
from metaindex.pipeline.runs import job
from metaindex.pipeline.score.job import ScoreSummary, score
from metaindex.pipeline.spark.files import InputFile, list_files
from metaindex.progress import note
from metaindex.workspace import storage
from metaindex.workspace.nlm_files import is_nlm_file, missing_files
from metaindex.workspace.reading import read_table
from metaindex.workspace.tables import FILES
from metaindex.workspace.workspace import Workspace

REFUSED_FILES, MISSING_FILES = 4, 3


@dataclass
class NightlySummary:
    ingest: IngestSummary
    scoring: ScoreSummary
    # Each run of NLM's files that should have come before the newest one loaded.
    missing: list[str]
    exit_code: int
    reviews: ReviewSummary


def nightly(
    workspace: Workspace,
    folder: str,
    point: str | None = None,
    imports: Sequence[str] = (),
    allow_gaps: bool = False,
    all_files: bool = False,
) -> NightlySummary:
    """A refused or missing file holds nothing up, and takes its proper place when it comes."""
    # Listed first, so that Spark starts with the connector that the folder needs.
    found = _files_in(folder)
    files = [file for file in found if all_files or is_nlm_file(file.base_name)]
    if others := [
        f.base_name for f in sorted(set(found) - set(files)) if not workspace.owns(f.uri)
    ]:
        names = ", ".join(others[:3]) + ", ..." * (len(others) > 3)
        note(f"Not named as NLM's files are, and left alone without --all-files: {names}")
    with job(workspace, "nightly") as run:
        run.inputs.append(folder)
        with run.timed("ingest"):
            loaded = ingest_files(workspace, files)
        reviews = take_reviews(workspace)
        with run.timed("score"):
            scoring = score(workspace, point=point, imports=imports)
        gaps = missing_files(read_table(workspace, FILES)["nlm_number"].to_pylist())
        run.model = scoring.model
        run.counts = loaded.counts() | scoring.counts() | {"missing_files": sum(gaps.values())}
        run.counts |= reviews.counts()
        faults = [*loaded.refused, *(() if allow_gaps else (f"missing {gap}" for gap in gaps))]
        run.error = "; ".join(faults) or None
        code = REFUSED_FILES if loaded.refused else MISSING_FILES if faults else 0
        return NightlySummary(loaded, scoring, list(gaps), code, reviews)


def _files_in(folder: str) -> list[InputFile]:
    try:
        return list_files([folder])
    except InputError:
        # An empty folder is a quiet night, but one that is not there may be a lost mount.
        if storage.exists(storage.to_uri(folder)):
            return []
        raise InputError(f"{folder}: no such folder") from None
