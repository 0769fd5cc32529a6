"""Searches a workspace's index. Open it once, and ask it for any number of patients."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import cast

import numpy as np

from metaindex.arrays import Array
from metaindex.errors import InputError, WorkspaceError
from metaindex.formats.search.documents import ABSTRACTS, TRIALS, Document
from metaindex.progress import note
from metaindex.search.engines import Engine, Hits
from metaindex.search.engines.format_1 import Format1Engine
from metaindex.search.index import fields, store
from metaindex.search.index.mining import Mined
from metaindex.search.index.prepare import from_record
from metaindex.search.language.analysis import Words
from metaindex.search.language.knowledge import Knowledge
from metaindex.search.patient import Patient
from metaindex.search.presets import DEFAULT, Preset
from metaindex.search.query import tree
from metaindex.search.query.expansion import Expansion, expand
from metaindex.search.query.plan import Plan, Weights
from metaindex.search.query.spelling import Spelling
from metaindex.search.query.statuses import with_verdicts
from metaindex.search.query.widening import widened
from metaindex.workspace.workspace import Workspace

# A server's default limit.
MAX_RESULTS = 10_000
MAX_REMEMBERED_TERMS = 100_000
SCORE_DIGITS = 4
# So many times the wanted number of results are plenty, within these bounds.
PLENTY, LEAST_PLENTY, MOST_PLENTY = 10, 100, 1000
# A smaller index seldom has plenty, and trying costs as much as scoring every match.
LARGE_INDEX = 50_000
WHOLE_TEXT = {ABSTRACTS: fields.TEXT, TRIALS: fields.AFFIRMED}
FORMAT_1_LIMITS = (
    "the search index is from an earlier release. It has no phases, sites or filters, and only"
    " `query` sets aside what contradicts the patient"
)


class TaskIndex:
    """The abstracts, or the trials."""

    def __init__(self, engine: Engine, documents: int) -> None:
        self.engine, self.size = engine, documents
        self._frequencies: dict[tree.Term, int] = {}

    def frequencies(self, field: str, words: Sequence[str]) -> list[int]:
        known = self._known((field, word) for word in words)
        return [known[field, word] for word in words]

    def search(self, queries: Sequence[tree.Query], limit: int) -> list[Hits]:
        known = self._known(tree.terms(queries))
        return self.engine.search(tree.resolved(queries, known, self.size), limit)

    def best(self, plan: Plan, weights: Weights, limit: int) -> Hits:
        """Where plenty of documents match the plan's core, no others are scored."""
        plenty = max(PLENTY * limit, LEAST_PLENTY)
        tries_core = plan.core and plenty <= MOST_PLENTY and self.size >= LARGE_INDEX
        hits = self.search([plan.weighted_core(weights)], plenty)[0] if tries_core else []
        if len(hits) < plenty:
            (hits,) = self.search([plan.weighted(weights)], limit)
        # Rounding hides the engines' different sums, and ties then fall as in trec_eval.
        rounded = [(identifier, round(score, SCORE_DIGITS)) for identifier, score in hits]
        return sorted(rounded, key=lambda hit: (hit[1], hit[0]), reverse=True)[:limit]

    def shares(self, plan: Plan, weights: Weights, ids: Sequence[str]) -> list[dict[str, float]]:
        """For each document, what each clause adds to its score, largest first."""
        parts = plan.parts(weights)
        clauses = tree.Sum(tuple(parts.values()))
        if plan.core and self.clause_scores([tree.Every(plan.core)], ids).all():
            clauses = cast(tree.Sum, tree.assuming(clauses, plan.core))
        rows = self.clause_scores(clauses.parts, ids).round(3).tolist()
        added = (sorted(zip(parts, row, strict=True), key=lambda part: -part[1]) for row in rows)
        return [{name: value for name, value in own if value} for own in added]

    def clause_scores(self, clauses: Sequence[tree.Query], ids: Sequence[str]) -> Array:
        """A documents-by-clauses matrix."""
        scores = np.zeros((len(ids), len(clauses)))
        if ids:
            rows = {identifier: row for row, identifier in enumerate(ids)}
            among = tree.Tags(fields.ID, tuple(ids))
            found = self.search([tree.Ranked(among, clause) for clause in clauses], len(ids))
            for column, hits in enumerate(found):
                scores[[rows[i] for i, _ in hits], column] = [score for _, score in hits]
        return scores

    def documents(self, ids: Sequence[str]) -> list[Document]:
        records = self.engine.records(ids)
        return [from_record(records[identifier]) for identifier in ids]

    def holding(self, ids: Iterable[str]) -> set[str]:
        wanted = sorted(ids)
        chunks = (wanted[at : at + MAX_RESULTS] for at in range(0, len(wanted), MAX_RESULTS))
        found = self.search([tree.Tags(fields.ID, tuple(chunk)) for chunk in chunks], MAX_RESULTS)
        return {identifier for hits in found for identifier, _ in hits}

    def _known(self, terms: Iterable[tree.Term]) -> dict[tree.Term, int]:
        if len(self._frequencies) > MAX_REMEMBERED_TERMS:
            self._frequencies = {}
        known = self._frequencies
        new = [term for term in set(terms) if term not in known]
        known.update(zip(new, self.engine.frequencies(new), strict=True))
        return known


class Searcher:
    """Serves the index that was current when it was opened. A local workspace needs no JVM."""

    def __init__(self, workspace: str | Path) -> None:
        self._workspace = Workspace.open(workspace)
        self.manifest = store.current_manifest(self._workspace)
        folder = store.local_folder(self._workspace, self.manifest)
        self.knowledge = Knowledge(folder / store.KNOWLEDGE)
        self._mined = Mined(folder / store.MINED)
        self._spelling = Spelling(self.knowledge, self._is_used)
        self.is_format_1 = self.manifest.format == 1
        self.indexes = {}
        for task, count in self.manifest.documents.items():
            engine = _open_engine(self.manifest, folder, task)
            self.indexes[task] = TaskIndex(
                Format1Engine(engine) if self.is_format_1 else engine, count
            )
        if self.is_format_1:
            note(f"{self._workspace.uri}: {FORMAT_1_LIMITS}; {store.REINDEX} to gain these")

    def index(self, task: str) -> TaskIndex:
        if task not in self.indexes:
            advice = f"{store.REINDEX} with files of {task}"
            raise WorkspaceError(f"{self._workspace.uri}: the index has no {task}; {advice}")
        return self.indexes[task]

    def holding(self, ids: set[str]) -> set[str]:
        """Those of the ids that the index has, among abstracts or trials."""
        return {held for index in self.indexes.values() for held in index.holding(ids)}

    def expand(self, patient: Patient, preset: Preset) -> Expansion:
        """Raises UnknownNameError, unless the patient is to be searched for as typed."""
        frequencies = partial(self.index(preset.task).frequencies, WHOLE_TEXT[preset.task])
        expansion = expand(patient, self.knowledge, frequencies)
        wider = widened(expansion, self.knowledge, self._mined, frequencies)
        if not patient.as_typed:
            self._spelling.check(wider)
        if preset.name != DEFAULT:
            # The default follows the MeSH tree, and is spared the loading of a model.
            return self._add_headings(expansion)
        return wider if self.is_format_1 else with_verdicts(wider, self._mined, preset.task)

    def _is_used(self, words: Words) -> bool:
        for task, index in self.indexes.items():
            places = [tree.Phrase(field, words) for field in (fields.TITLE, WHOLE_TEXT[task])]
            if any(index.search(places, 1)):
                return True
        return False

    @cached_property
    def _add_headings(self) -> Callable[[Expansion], Expansion]:
        from metaindex.search.index.headings import with_topic_headings
        from metaindex.workspace.model_store import model_log, open_stored

        if not model_log(self._workspace):
            return lambda expansion: expansion
        return partial(with_topic_headings, open_stored(self._workspace)[0])

    def rank(self, patient: Patient, preset: Preset, limit: int = 1000) -> Hits:
        return self.rank_plan(preset.plan(self.expand(patient, preset)), preset, limit)

    def rank_plan(self, plan: Plan, preset: Preset, limit: int) -> Hits:
        """Documents that contradict the patient come last, with scores below zero."""
        if not 1 <= limit <= MAX_RESULTS:
            raise InputError(f"the number of results must be from 1 to {MAX_RESULTS:,}")
        index, weights = self.index(preset.task), preset.weights(plan)
        hits = index.best(plan.within(tree.Without(plan.contradicting)), weights, limit)
        if len(hits) < limit:
            last = index.best(plan.within(plan.contradicting), weights, limit - len(hits))
            hits += below_zero(last)
        return hits


def below_zero(hits: Hits) -> Hits:
    """Takes hits in order, and keeps their order."""
    return [(name, round(score - math.floor(hits[0][1]) - 1, SCORE_DIGITS)) for name, score in hits]


def _open_engine(manifest: store.Manifest, folder: Path, task: str) -> Engine:
    sources = manifest.sources
    if sources.url is None:
        from metaindex.search.engines.embedded import EmbeddedEngine

        return EmbeddedEngine(folder / task)
    from metaindex.search.engines.connection import Address, Connection
    from metaindex.search.engines.server import ServerEngine

    connection = Connection(Address.of(sources.url, sources.certificates))
    return ServerEngine(connection, manifest.server_index(task), manifest.documents[task])
