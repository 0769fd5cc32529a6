"""Applies a model: each heading is decided by the method that the mapping gives it."""

import copy
from collections.abc import Mapping
from functools import cached_property, reduce
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from metaindex.arrays import (
    Array,
    Arrays,
    Matrix,
    csr,
    keep_columns,
    keep_entries,
    row_numbers,
)
from metaindex.errors import InputError, ModelError
from metaindex.formats.io.bundle import table_from
from metaindex.mesh.complete import CONCEPTS, CompleteVocabulary
from metaindex.mesh.vocabulary import Vocabulary
from metaindex.methods.complete.parts import BY_CONCEPT
from metaindex.methods.imported import Imported
from metaindex.methods.ranker.operating_points import BALANCED, BETAS, BY_POLICY, RANKER
from metaindex.methods.registry import build_methods, with_inputs
from metaindex.model.built_in import METHOD
from metaindex.model.complete.completer import Completer
from metaindex.model.controls import Controls, Sieve
from metaindex.model.file import (
    COMPLETE,
    FEATURIZER,
    FITTED_HEADINGS,
    MAPPING,
    ModelFile,
    read_model,
)
from metaindex.model.predictions import Predictions
from metaindex.model.ranking import Ranking
from metaindex.model.rejections import REJECTIONS, Rejections
from metaindex.model.scope import Scope, is_named, without_guessed_terms
from metaindex.model.untrained import Blocked, NewTerms
from metaindex.text.batch import Batch, Featurizer

# What `model.adjustments` adds: a part of the model, and a column of its mapping.
VOCABULARY, ADJUSTMENT = "_vocabulary", "adjustment"

# Which blocks of which methods to run, and the headings wanted from each.
Steps = dict[str, list[tuple[Arrays, Array]]]


def lacking(model: str, part: KeyError) -> ModelError:
    return ModelError(f"{model}: not a model that this release can use; it lacks {part}")


class Indexer:
    def __init__(self, model: ModelFile) -> None:
        # Imported here, since that method holds an Indexer of its own.
        from metaindex.model.built_in.method import BuiltIn

        self._built_in = BuiltIn()
        self.manifest, self.parts = model.manifest, model.parts
        self.featurizer = Featurizer.load(self.parts[FEATURIZER][0])
        if VOCABULARY in self.parts:
            # Headings newer than the model are numbered after those that its methods know.
            table = table_from(self.parts[VOCABULARY][0]["table"])
            self.featurizer.analyzer.vocabulary = Vocabulary(table)
        self.vocabulary = self.featurizer.analyzer.vocabulary
        self.methods = build_methods(self.manifest["methods"], self._built_in)
        self.methods |= {m.name: m for m in (NewTerms(), Blocked()) if m.name in self.parts}
        self.method_names = [*self.methods, BY_CONCEPT, BY_POLICY]
        self.default: str = self.manifest["settings"]["default"]
        # The headings that the model may assign, and the mapping's row for each.
        self.headings: Array = self.parts[MAPPING][0]["headings"]
        self.mapping = table_from(self.parts[MAPPING][0]["table"])
        chosen = pc.index_in(self.mapping["method"], pa.array(self.method_names))
        # For every heading, its place in `method_names`, or -1.
        self.chosen = np.full(len(self.vocabulary), -1, np.int32)
        self.chosen[self.headings] = np.asarray(chosen)
        self.sieve = Sieve(Controls(**self.manifest.get("controls", {})), self.vocabulary)

    @classmethod
    def load(cls, path: str | Path, verify: bool = True) -> "Indexer":
        try:
            return cls(read_model(Path(path), verify))
        except KeyError as error:
            raise lacking(str(path), error) from None

    def uses_import(self, name: str) -> bool:
        return isinstance(self.methods.get(name), Imported)

    def with_imports(self, imports: Mapping[str, Arrays]) -> "Indexer":
        """The same model, with other predictions in place of those imported for training."""
        parts = dict(self.parts)
        for name, arrays in imports.items():
            if not self.uses_import(name):
                raise InputError(f"--import {name}: the model was not trained with that import")
            parts[name] = [parts[name][0] | arrays]
        return Indexer(ModelFile(self.manifest, parts)).with_sieve(self.sieve)

    def with_controls(self, controls: Controls) -> "Indexer":
        """The same model, with these controls over any that the overrides file gave it."""
        standing = Controls(**self.manifest.get("controls", {}))
        return self.with_sieve(Sieve(controls.over(standing), self.vocabulary))

    def with_sieve(self, sieve: Sieve) -> "Indexer":
        controlled = copy.copy(self)
        controlled.sieve = sieve
        return controlled

    @cached_property
    def trained_on(self) -> Array:
        """The ascending keys of the ids that it learned from, or that a model inside it did."""
        own = self.parts[FEATURIZER][0]["trained_on"]
        inside = (self._built_in.lender(block).indexer for block in self.parts.get(METHOD, []))
        return reduce(np.union1d, (each.trained_on for each in inside), own)

    def fitted_headings(self, method: str) -> Array:
        """The headings that a method answers for. One fitted for all says no to newer ones."""
        blocks = [block[FITTED_HEADINGS] for block in self.parts.get(method, [])]
        own = np.intersect1d(np.concatenate([np.empty(0, int), *blocks]), self.headings)
        trained = self.headings[self.headings < self.featurizer.analyzer.heading_count]
        return self.headings if np.array_equal(own, trained) else own

    def adjustment(self, heading: int) -> str | None:
        """Why a heading is not decided as it was when the model was trained, if it is not."""
        if ADJUSTMENT not in self.mapping.column_names:
            return None
        if self.chosen[heading] >= 0:
            return self.mapping[ADJUSTMENT][int(np.searchsorted(self.headings, heading))].as_py()
        is_deleted = heading in self.parts[VOCABULARY][0]["deleted"]
        return "Deleted from MeSH since the model was trained" if is_deleted else None

    def steps(self, wanted: Mapping[str, Array]) -> Steps:
        """The least work that gives each method's answer for the headings `wanted` of it."""
        steps: Steps = {}
        for name, needed in with_inputs(self.methods, wanted, len(self.vocabulary)).items():
            blocks = self.parts.get(name, [])
            own = [np.intersect1d(needed, b[FITTED_HEADINGS], assume_unique=True) for b in blocks]
            steps[name] = [
                (b, headings) for b, headings in zip(blocks, own, strict=True) if len(headings)
            ]
        return steps

    def run(self, batch: Batch, steps: Steps) -> None:
        """Fills `batch.scores` and `batch.assigned`."""
        nothing = csr(
            np.empty(0, np.float32), np.empty(0), np.zeros(len(batch) + 1), batch.shape[1]
        )
        for name, blocks in steps.items():
            method, scores, assigned = self.methods[name], [], []
            for model, headings in blocks:
                found = Matrix(method.score(model, batch, headings), dtype=np.float32)
                scores.append(keep_columns(found, headings))
                assigned.append(method.assign(model, scores[-1]))
            if method.is_evidence:
                covered = (method.covers(model, batch) for model, _ in blocks)
                batch.covered[name] = np.any([np.zeros(len(batch), bool), *covered], axis=0)
            batch.scores[name] = sum(scores[1:], scores[0]) if scores else nothing
            batch.assigned[name] = sum(assigned[1:], assigned[0]) if assigned else nothing
        if (width := len(self.vocabulary)) > batch.shape[1]:
            for results in (batch.scores, batch.assigned):
                results |= {n: csr(m.data, m.indices, m.indptr, width) for n, m in results.items()}

    def predict(self, citations: pa.Table, point: str = BALANCED) -> Predictions:
        """`citations` has the columns of `formats.citations.SCHEMA`."""
        self.check_point(point)
        return self.select(self.scored(citations), point)

    def scored(self, citations: pa.Table) -> Batch:
        """With the results of all the methods that `select` needs."""
        batch = self.featurizer.batch(citations)
        self.run(batch, self._mapped_steps)
        return batch

    def select(self, batch: Batch, point: str = BALANCED) -> Predictions:
        """From the results of methods that have been run: merged, completed, and controlled."""
        threshold = self.sieve.controls.threshold
        predictions = self._merged(batch)
        if threshold is not None:
            if self.default == RANKER:
                predictions = self.ranking.above(predictions, batch, threshold)
            predictions = predictions.keep(predictions.scores.data >= threshold)
        elif point != BALANCED:
            predictions = self.ranking.at_point(predictions, batch, point)
        if self.default == RANKER:
            predictions = self.ranking.in_agreement(predictions, batch, threshold is not None)
        flags = self.flags(batch)
        if flags.any():
            is_given = np.isin(predictions.methods, self._given_methods)
            predictions = predictions.keep(is_given | is_named(predictions.scores, batch, flags))
        if self.completer:
            cutoff = point if threshold is None else threshold
            predictions = self.completer.apply(batch, predictions, cutoff)
            if flags.any():
                read = self.completer.at_work_on(batch)[1]
                predictions = without_guessed_terms(predictions, read, flags)
        predictions = predictions._replace(flags=flags.tolist())

        if self.rejections:
            overruled = self.rejections.overrule(batch, predictions.scores)
            batch.notes["overruled"] = keep_entries(predictions.scores, overruled)
            predictions = predictions.keep(~overruled)

        kept, is_implied = self.sieve.sift(predictions.scores)
        if self.completer and CONCEPTS in predictions.parts:
            present = keep_entries(predictions.scores, kept | is_implied)
            concepts = self.completer.with_a_heading(predictions.parts[CONCEPTS], present)
            predictions = predictions._replace(parts={**predictions.parts, CONCEPTS: concepts})
        return predictions if kept.all() else predictions.keep(kept)

    def flags(self, batch: Batch) -> Array:
        """For each citation of a scored batch, why the model cannot judge it, or empty text."""
        if "flags" not in batch.notes:
            # A model of chosen headings has no subject for most citations.
            has_chances = self.default == RANKER and not self.manifest.get("listed")
            chances = self.ranking.chances(batch) if has_chances else None
            batch.notes["flags"] = self._scope.flags(batch, chances)
        return batch.notes["flags"]

    @cached_property
    def _scope(self) -> Scope:
        subjects = self.mapping.select(["positives", "recall"])
        subjects = subjects.filter(~np.isin(self.headings, self.vocabulary.check_tags))
        return Scope(self.parts[FEATURIZER][0], subjects, self.manifest["citations"])

    @cached_property
    def _given_methods(self) -> list[int]:
        """The methods that never assign a heading because it is common."""
        methods = enumerate(self.methods.values())
        return [at for at, method in methods if isinstance(method, Imported | NewTerms)]

    def _merged(self, batch: Batch) -> Predictions:
        picks = [keep_columns(batch.assigned[name], own) for name, own in self.mapped.items()]
        scores: Any = sum(picks[1:], picks[0])
        methods = self.chosen[scores.indices]
        for name in self.mapped:
            if isinstance(method := self.methods[name], Imported):
                is_missing = ~method.covers(self.parts[name][0], batch)[row_numbers(scores.indptr)]
                stood_in = is_missing & (methods == self.method_names.index(name))
                methods[stood_in] = self.method_names.index(method.fallback)
        return Predictions(scores, methods)

    def check_point(self, point: str) -> None:
        if point not in BETAS:
            raise InputError(f"{point!r} is not an operating point; there are: {', '.join(BETAS)}")
        if point != BALANCED and self.sieve.controls.threshold is not None:
            raise InputError("a threshold takes the place of an operating point; give only one")
        if point != BALANCED and self.default != RANKER:
            raise InputError(
                f"the {point} operating point needs a model whose default method is the ranker;"
                " train one with the default profile"
            )

    @cached_property
    def completer(self) -> Completer | None:
        """The second stage, if the model has one."""
        is_open, by_concept = self.chosen >= 0, self.method_names.index(BY_CONCEPT)
        is_open[self.mapped.get(Blocked.name, [])] = False
        if self.manifest.get("built_in", {}).get("completes"):
            from metaindex.model.built_in.second_stage import LentCompleter

            lender = self._built_in.lender(self.parts[METHOD][0])
            return LentCompleter(lender, self.vocabulary, is_open, by_concept)
        if COMPLETE not in self.parts:
            return None
        return Completer(
            self.parts[COMPLETE][0], self.parts[RANKER][0], self.featurizer.analyzer.complete,
            is_open, by_concept,
        )  # fmt: skip

    @cached_property
    def rejections(self) -> Rejections | None:
        """What reviewers have kept rejecting, if the model learned from any who did."""
        stored = self.parts.get(REJECTIONS)
        return Rejections(stored[0], self.featurizer) if stored else None

    @property
    def complete(self) -> CompleteVocabulary:
        """What its subheadings, types and concepts are numbered by."""
        return (self.completer or self.featurizer.analyzer).complete

    @cached_property
    def mapped(self) -> dict[str, Array]:
        """The headings of each method that has any."""
        return {
            self.method_names[number]: np.flatnonzero(self.chosen == number)
            for number in np.unique(self.chosen[self.chosen >= 0])
        }

    @cached_property
    def _mapped_steps(self) -> Steps:
        # The ranker scores all candidates anyway, and the operating points read them all.
        ranked = {RANKER: np.arange(len(self.vocabulary))} if self.default == RANKER else {}
        return self.steps(self.mapped | ranked)

    @cached_property
    def ranking(self) -> Ranking:
        """Only for a model whose default method is the ranker."""
        revised = {
            n: h for n, h in self.mapped.items() if n != RANKER and self.methods[n].has_points
        }
        is_adjusted = np.zeros(len(self.vocabulary), bool)
        if ADJUSTMENT in self.mapping.column_names:
            is_adjusted[self.headings] = np.asarray(pc.is_valid(self.mapping[ADJUSTMENT]))
        return Ranking(self.parts, revised, self.method_names, self.chosen, is_adjusted)
