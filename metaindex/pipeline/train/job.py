"""The training job: from the citations table to a published model."""

import json
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyspark.sql import functions as sql

from metaindex.errors import InputError
from metaindex.formats.citations.record import HUMAN
from metaindex.formats.io.bundle import bundle_bytes, table_bytes
from metaindex.formats.io.streams import local_files
from metaindex.mesh.vocabulary import Vocabulary
from metaindex.model.adjustments import parse_overrides, pinned_headings
from metaindex.model.built_in import FILE, offer
from metaindex.model.compact.redundancy import restored
from metaindex.model.file import FEATURIZER, model_group
from metaindex.model.identity import model_id
from metaindex.model.indexer import Indexer
from metaindex.model.inputs import import_paths, listed_headings, read_imports
from metaindex.model.rejections import REJECTIONS
from metaindex.model.training import Trained, train_model
from metaindex.pipeline import reviews
from metaindex.pipeline.ingest.descriptors import load_mesh
from metaindex.pipeline.models import record_event
from metaindex.pipeline.runs import Run, job
from metaindex.pipeline.spark.session import spark_session
from metaindex.pipeline.spark.shipping import discard
from metaindex.pipeline.spark.tables import frame_of, read, replace
from metaindex.pipeline.train.runner import SparkRunner
from metaindex.pipeline.train.split import split_by_date, with_automatic
from metaindex.progress import note, step
from metaindex.selection.settings import Settings
from metaindex.text.analyzer import Analyzer
from metaindex.text.batch import Featurizer
from metaindex.workspace.model_store import model_log, overrides_file
from metaindex.workspace.model_tables import MAPPING, MODELS, REVIEWS
from metaindex.workspace.opening import open_model
from metaindex.workspace.tables import CITATIONS
from metaindex.workspace.workspace import OVERRIDES, TRAINING, Workspace


def train(
    workspace: Workspace, settings: Settings, headings: str = "all", imports: Sequence[str] = ()
) -> dict[str, Any]:
    """Returns the model's manifest, with `current` saying whether it is the workspace's model."""
    _check_arguments(settings, headings, imports)
    with job(workspace, "train") as run:
        manifest = _train(workspace, run, settings, headings, imports)
    return manifest | {"current": model_log(workspace)[-1]["current"] == manifest["id"]}


def _check_arguments(settings: Settings, headings: str, imports: Sequence[str]) -> None:
    """What can be known to be wrong before Spark starts."""
    named = import_paths(imports)
    for paths in named.values():
        local_files(paths)
    settings.recipes(boosting=False, imports=list(named))
    if headings not in ("all", "check-tags") and not Path(headings).is_file():
        raise InputError(f"--headings {headings}: not all, check-tags or a file")


def _train(
    workspace: Workspace, run: Run, settings: Settings, headings: str, imports: Sequence[str]
) -> dict[str, Any]:
    version = workspace.version(CITATIONS)
    run.counts |= reviews.take_reviews(workspace).counts()
    with run.timed("Reading the workspace"), step("Reading the workspace"):
        citations, reviewed = read(workspace, CITATIONS, version), None
        if HUMAN in settings.indexing and workspace.has(REVIEWS):
            reviewed = reviews.reviewed_citations(workspace)
            citations = reviews.without_reviewed(citations, reviewed)
            run.inputs.append(f"{REVIEWS.name}@{workspace.version(REVIEWS)}")
        split = split_by_date(citations, settings.indexing, settings.holdout, reviewed)
        records, year = load_mesh(workspace, split.training)
        built_in = _built_in_for(settings, Vocabulary.from_records(records), split.trained)
        if built_in and year is None:
            note("Using the built-in model's MeSH descriptors")
            records = offer.with_its_headings(records, built_in)
        vocabulary = Vocabulary.from_records(records)
        if (most := settings.automatic_citations) and vocabulary.is_new.any():
            split = with_automatic(split, citations, settings.indexing, most)
    listed, imported = listed_headings(headings, vocabulary), read_imports(imports, vocabulary)
    overrides = parse_overrides(overrides_file(workspace), f"{workspace}/{OVERRIDES}")
    pinned = pinned_headings(overrides, vocabulary)
    inputs = [split.fingerprint.encode(), table_bytes(records.combine_chunks())]
    inputs += [b"all" if listed is None else listed, *map(str.encode, imported)]
    inputs += [bundle_bytes(pinned)] if pinned else []
    inputs += [built_in.manifest["id"].encode()] if built_in else []
    verdicts = None if reviewed is None else reviews.read_verdicts(workspace)
    inputs += [repr(verdicts["rejected"].to_pylist()).encode()] if verdicts else []
    inputs += map(bundle_bytes, imported.values())
    run.model = model = model_id(settings, inputs, imported)
    run.inputs += [f"{CITATIONS.name}@{version}", *imports]
    run.counts |= {"citations": split.trained, "held_out": split.held_out}
    folder, log = workspace.path(TRAINING, model), model_log(workspace)
    if earlier := [event for event in log if event["model"] == model and event["manifest"]]:
        note(f"{model} was trained on these citations with these settings; nothing to do")
        discard(folder)
        return json.loads(earlier[0]["manifest"])

    partitions = settings.partitions or spark_session().sparkContext.defaultParallelism
    runner = SparkRunner(workspace, run, folder, partitions)
    try:
        # The JVM sorts the citations while this process builds the dictionary.
        with run.timed("Preparing"), step("Preparing"), ThreadPoolExecutor(1) as beside:
            loading = beside.submit(runner.load, split.ordered(), split.automatic + split.trained)
            analyzer = Analyzer.build(vocabulary, records)
            loading.result()
        trained = train_model(
            runner, settings, analyzer, listed, imported, pinned, split.automatic, built_in
        )
        with run.timed("Storing the model"), step("Storing the model"):
            if verdicts:
                featurizer = Featurizer.load(restored(runner.fetch(model_group(FEATURIZER))[0]))
                if rejections := reviews.rejections_for(featurizer, verdicts):
                    runner.put(model_group(REJECTIONS), rejections)
            _store(workspace, model, trained, runner)
    except InputError:
        # It would fail the same way again, so there is nothing to resume.
        discard(folder)
        raise
    finally:
        runner.close()
    manifest = {"id": model, **trained.manifest, "held_out": split.held_out}
    manifest |= {"citations_version": version, "listed": listed is not None}
    manifest |= {"mesh_year": year or None, "has_mesh": year is not None}
    record_event(
        workspace, run.id, "trained", model, log[-1]["current"] if log else model, manifest
    )
    discard(folder)
    if run.counts["tasks_resumed"]:
        note(f"Resumed: {run.counts['tasks_resumed']:,} of {run.counts['tasks']:,} tasks were done")
    return manifest


def _built_in_for(settings: Settings, vocabulary: Vocabulary, citations: int) -> Indexer | None:
    if not (offer.may_help(settings, vocabulary, citations) and FILE.is_file()):
        return None
    model = open_model(None).indexer
    return model if offer.is_mesh(vocabulary, model) else None


def _store(workspace: Workspace, model: str, trained: Trained, runner: SparkRunner) -> None:
    """Rows of a model that is not yet in the log are a crashed run's, and are replaced."""
    own = f"model = '{model}'"
    mapping = trained.mapping.add_column(0, "model", pa.repeat(model, len(trained.mapping)))
    replace(workspace, MAPPING, frame_of(MAPPING, mapping), own)
    replace(workspace, MODELS, runner.model_rows().withColumn("model", sql.lit(model)), own)
