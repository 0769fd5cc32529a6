"""Searches a workspace's index. Open it once, and ask it for any number of patients."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from metaindex.arrays import Array
from metaindex.errors import InputError, WorkspaceError
from metaindex.formats.search.documents import ABSTRACTS, Document
from metaindex.search.engines import Engine, Hits
from metaindex.search.index import fields, store
from metaindex.search.index.mining import Mined
from metaindex.search.index.prepare import from_record
from metaindex.search.language.knowledge import Knowledge
from metaindex.search.patient import Patient
from metaindex.search.presets import DEFAULT, Preset
from metaindex.search.query import tree
from metaindex.search.query.expansion import Expansion, expand
from metaindex.search.query.plan import Plan
from metaindex.search.query.widening import widened
from metaindex.workspace.workspace import Workspace

# A server's default limit.
MAX_RESULTS = 10_000
MAX_REMEMBERED_TERMS = 100_000
SCORE_DIGITS = 4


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
        self.indexes = {
            task: TaskIndex(_open_engine(self.manifest, folder, task), count)
            for task, count in self.manifest.documents.items()
        }

    def index(self, task: str) -> TaskIndex:
        if task not in self.indexes:
            advice = f"{store.REINDEX} with files of {task}"
            raise WorkspaceError(f"{self._workspace.uri}: the index has no {task}; {advice}")
        return self.indexes[task]

    def holding(self, ids: set[str]) -> set[str]:
        """Those of the ids that the index has, among abstracts or trials."""
        return {held for index in self.indexes.values() for held in index.holding(ids)}

    def expand(self, patient: Patient, preset: Preset) -> Expansion:
        text = fields.TEXT if preset.task == ABSTRACTS else fields.AFFIRMED
        frequencies = partial(self.index(preset.task).frequencies, text)
        expansion = expand(patient, self.knowledge, frequencies)
        if preset.name != DEFAULT:
            return self._add_headings(expansion)
        # The default follows the MeSH tree, and is spared the loading of a model.
        return widened(expansion, self.knowledge, self._mined, frequencies)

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
        if not 1 <= limit <= MAX_RESULTS:
            raise InputError(f"the number of results must be from 1 to {MAX_RESULTS:,}")
        (hits,) = self.index(preset.task).search([plan.weighted(preset.weights(plan))], limit)
        # Rounding hides the engines' different sums, and ties then fall as in trec_eval.
        rounded = [(identifier, round(score, SCORE_DIGITS)) for identifier, score in hits]
        return sorted(rounded, key=lambda hit: (hit[1], hit[0]), reverse=True)


def _open_engine(manifest: store.Manifest, folder: Path, task: str) -> Engine:
    sources = manifest.sources
    if sources.url is None:
        from metaindex.search.engines.embedded import EmbeddedEngine

        return EmbeddedEngine(folder / task)
    from metaindex.search.engines.connection import Address, Connection
    from metaindex.search.engines.server import ServerEngine

    connection = Connection(Address.of(sources.url, sources.certificates))
    return ServerEngine(connection, manifest.server_index(task), manifest.documents[task])
