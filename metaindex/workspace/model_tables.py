"""The tables that training and scoring write, and the list of all tables."""

import pyarrow as pa

from metaindex.formats.citations.record import LABEL_FIELDS
from metaindex.formats.results.arrow_types import SUBHEADINGS, TERMS
from metaindex.workspace import tables
from metaindex.workspace.tables import PMID, SOURCE_FILE, TEXT, TEXTS, TIME, Column, Table

MODEL = Column("model", TEXT, "The model's id. It exists once model_log names it")
UI = Column("ui", TEXT, "The heading's descriptor UI")
METHOD = Column("method", TEXT, "The indexing method")
COUNT = pa.int64()
OUTCOME = pa.struct([(name, COUNT) for name in ("tp", "fp", "fn")])
NO_STATISTICS = {"delta.dataSkippingNumIndexedCols": "0"}

FOLD_COUNTS = Table(
    "fold_counts",
    key=["model", "ui", "method", "fold"],
    columns=[
        MODEL,
        UI,
        METHOD,
        Column("fold", pa.int32(), "From 0, through all repeats. No row: nothing to count"),
        Column("citations", COUNT, "Citations held out"),
        Column("positives", COUNT, "Those that have the heading"),
        Column("tp", COUNT, "Assigned rightly"),
        Column("fp", COUNT, "Assigned wrongly"),
        Column("shared_tp", COUNT, "Assigned rightly, by the default method too"),
        Column("shared_fp", COUNT, "Assigned wrongly, by the default method too"),
    ],
    partition_by=["model"],
    properties=NO_STATISTICS,
)

MAPPING = Table(
    "mapping",
    key=["model", "ui"],
    columns=[
        MODEL,
        UI,
        Column("name", TEXT, "The heading's name"),
        Column("method", TEXT, "The method that decides this heading"),
        Column("challenger", TEXT, "The method tested against the default; null if none was"),
        Column("p_value", pa.float64(), "Of the challenger being no better than the default"),
        Column("positives", COUNT, "Training citations that have the heading"),
        Column("precision", pa.float64(), "The chosen method's, over all folds"),
        Column("recall", pa.float64(), "The chosen method's, over all folds"),
        Column(
            "mean_scores", pa.map_(TEXT, pa.float64()), "Each method's mean F, or other measure"
        ),
        Column("tested_among", COUNT, "The headings that the p-value is for: 1, or a whole group"),
    ],
    partition_by=["model"],
    properties=NO_STATISTICS,
)

MODELS = Table(
    "models",
    key=["model", "method", "block", "shard"],
    columns=[
        MODEL,
        Column("method", TEXT, "The method; _featurizer and _mapping serve all methods"),
        Column("block", pa.int32(), "Each block is a bundle of arrays, for some headings"),
        Column("shard", pa.int32(), "The place of this piece in its bundle"),
        Column("content", pa.binary(), "Up to 16 MiB of the bundle"),
    ],
    partition_by=["model"],
    properties=NO_STATISTICS,
)

MODEL_LOG = Table(
    "model_log",
    key=["number"],
    columns=[
        Column("number", pa.int32(), "Counts the events, from 1"),
        Column("time", TIME, "When it happened"),
        Column("run", TEXT, "The run that did it"),
        Column("event", TEXT, "trained, promoted or rolled back"),
        MODEL,
        Column("current", TEXT, "The workspace's current model after this event"),
        Column("manifest", TEXT, "For a trained model: its settings, methods and counts, as JSON"),
    ],
    properties=NO_STATISTICS,
)

PREDICTIONS = Table(
    "predictions",
    key=["pmid", "ui"],
    columns=[
        PMID,
        UI,
        Column("name", TEXT, "The heading's name"),
        Column("method", TEXT, "The method that assigned it"),
        Column("score", pa.float64(), "From 0 to 1; the ranker's is a probability"),
        MODEL,
        SOURCE_FILE,
        Column("text_hash", pa.int64(), "That of the text which was scored, as in citations"),
        Column("checksum", pa.int64(), "Hash of all the citation's predictions, to notice edits"),
        Column("medline", TEXT, "With its star and subheadings: Asthma/*drug therapy"),
        Column("major", pa.bool_(), "Whether it or a subheading is starred; null if not learned"),
        Column("major_score", pa.float64(), "The probability of that"),
        Column("subheadings", SUBHEADINGS, "In name order"),
        Column("publication_types", TERMS, "The citation's, on each of its rows"),
        Column("supplementary_concepts", TERMS, "The citation's, on each of its rows"),
        Column("flag", TEXT, "Why the model cannot judge the citation; null if it can"),
    ],
    properties={"delta.dataSkippingNumIndexedCols": "1"},
    rows_a_file=50_000,
)

SCORINGS = Table(
    "scorings",
    key=["number"],
    columns=[
        Column("number", pa.int32(), "Counts the scorings, from 1"),
        Column("run", TEXT, "The run that scored"),
        Column("citations_version", COUNT, "Predictions are up to date with this version"),
        Column("citations_commit", TEXT, "A digest of that commit; a rebuilt table has another"),
        MODEL,
        Column("point", TEXT, "The operating point"),
        Column("adjustments", TEXT, "A digest of overrides, controls and newer MeSH, or empty"),
        Column("uniform", pa.bool_(), "Whether all stored predictions were made in this way"),
        Column("predictions_version", COUNT, "The version of predictions that this run left"),
        Column("predictions_commit", TEXT, "A digest of that commit"),
    ],
    properties=NO_STATISTICS,
)

AUDITS = Table(
    "audits",
    key=["citations_version", "pmid"],
    columns=[
        Column("citations_version", COUNT, "The version that brought the indexing"),
        PMID,
        Column("model", TEXT, "The model that had scored the citation"),
        Column("indexing_method", TEXT, "human or curated"),
        Column("predicted", TEXTS, "The UIs that were stored before the indexing came"),
        Column("tp", COUNT, "Those that the indexers chose too"),
        Column("fp", COUNT, "Those that they did not"),
        Column("fn", COUNT, "The indexers' headings that were not predicted"),
        Column("subheadings", OUTCOME, "Of heading/subheading pairs; null if a side lacks them"),
        Column("major_topics", OUTCOME, "Likewise, of starred headings"),
        Column("publication_types", OUTCOME, "Likewise, of the types that a text can show"),
        Column("supplementary_concepts", OUTCOME, "Likewise"),
        Column("accepted", TEXTS, "The predicted UIs that the indexers chose too"),
    ],
    properties={"delta.dataSkippingNumIndexedCols": "1"},
)

REVIEWED_FIELDS = (
    *tables.TEXT_FIELDS,
    "date",
    "heading_uis",
    "heading_names",
    *LABEL_FIELDS,
    "keywords",
    "section_labels",
    "language",
    "year",
)
REVIEWS = Table(
    "reviews",
    key=["pmid"],
    columns=[
        Column("pmid", TEXT, "The PMID or the key in citations; else one made from the text"),
        *(column for column in tables.CITATIONS.columns if column.name in REVIEWED_FIELDS),
        Column("rejected", TERMS, "The headings that were suggested and not accepted"),
        Column("reviewer", TEXT, "Who saved it last"),
        Column("time", TIME, "When"),
        Column("model", TEXT, "The model that made the suggestions"),
    ],
    properties={"delta.dataSkippingNumIndexedCols": "1"},
)

TABLES = (
    *(tables.CITATIONS, tables.EARLIER_VERSIONS, tables.REVISIONS, tables.FILES, tables.REJECTS),
    *(tables.DESCRIPTORS, FOLD_COUNTS, MAPPING, MODELS, MODEL_LOG),
    *(PREDICTIONS, SCORINGS, AUDITS, REVIEWS, tables.RUNS),
)
