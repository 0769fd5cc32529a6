"""Turns documents into the fields that an engine indexes. This runs on the executors."""

import json
import re
from collections.abc import Sequence
from datetime import date
from itertools import zip_longest
from typing import Any, NamedTuple

from metaindex.arrays import Array
from metaindex.formats.search.documents import ABSTRACTS, FEMALE, MALE, NO_AGE_LIMIT, Document
from metaindex.formats.search.pubtator import mesh_entity
from metaindex.formats.vocabularies.knowledge import NCIT, OMOP
from metaindex.search.biomarkers import requirements
from metaindex.search.biomarkers.firmness import Force
from metaindex.search.biomarkers.statuses import as_term
from metaindex.search.index import fields
from metaindex.search.index.mining import DRUG_STEM, REQUIREMENT, Sightings, sightings
from metaindex.search.index.tagger import Tagger
from metaindex.search.language.abbreviations import CANCER_WORD, NAMED_AFTER_CANCER, rewritten
from metaindex.search.language.analysis import Analysis, phrase, phrases
from metaindex.search.language.criteria import split_criteria
from metaindex.search.language.knowledge import GENE, GENERIC_STEMS, MESH, Concept
from metaindex.search.ranking import focus
from metaindex.search.shortlist.filters import facets_of
from metaindex.text.negation import negated

DRUG = re.compile(DRUG_STEM)
NOT_STORED = (
    "version",
    "deleted",
    "place",
    "problem",
    "heading_uis",
    "heading_names",
    "has_next_page",
)
# A neoplasm whose name has only these words, and words for cancer, may be any patient's.
UNSPECIFIC = (
    "solid advanced metastatic metastasis recurrent refractory primary second residual"
    " unresectable locally adult childhood benign hematologic hematopoietic lymphoid cell"
)

Columns = dict[str, Sequence[Any]]


class Prepared(NamedTuple):
    """The fields of each of some documents, and what was seen in them."""

    rows: list[dict[str, Any]]
    seen: Sightings


class Preparer:
    def __init__(self, concepts: Sequence[Concept], mesh_diseases: set[str]) -> None:
        after_cancers = _named_after_cancers(concepts, mesh_diseases)

        def tagger(vocabulary: str) -> Tagger | None:
            chosen = [concept for concept in concepts if concept.vocabulary == vocabulary]
            if vocabulary == MESH:
                chosen = [concept for concept in chosen if concept.id in mesh_diseases]
            return Tagger(chosen, after_cancers * (vocabulary != GENE)) if chosen else None

        self._taggers = {name: made for name in (NCIT, OMOP, MESH, GENE) if (made := tagger(name))}
        genes = (c for c in concepts if c.vocabulary == GENE and c.name.isalpha())
        self._genes = {gene.name: " ".join(gene.full_names).lower() for gene in genes}
        headings = [concept for concept in concepts if concept.vocabulary == MESH]
        self._heading_ids = {t.lower(): c.id for c in headings for t in c.synonyms if "," not in t}
        self._heading_ids |= {concept.name.lower(): concept.id for concept in headings}
        diseases = [c for c in concepts if c.vocabulary == NCIT or c.id in mesh_diseases]
        cancers = [c for c in diseases if CANCER_WORD.search(c.name)]
        vague, names = GENERIC_STEMS.union(phrase(UNSPECIFIC)), phrases([c.name for c in cancers])
        self._cancers = {c.id for c, name in zip(cancers, names, strict=True) if set(name) - vague}

    def prepare(
        self, documents: Sequence[Document], entities: Sequence[Sequence[str] | None] = ()
    ) -> Prepared:
        """The documents are of one task. `entities` has PubTator's, for those that it covers."""
        task = documents[0].task
        columns = (
            self._abstracts(documents, entities) if task == ABSTRACTS else self._trials(documents)
        )
        seen = sightings(documents, columns[fields.ENTITIES])
        columns |= _statuses(documents, seen)
        columns[fields.DAY] = [float(d.date.toordinal() if d.date else 0) for d in documents]
        columns[fields.MESH] = list(map(self._headings, documents))
        columns[fields.FLAGS] = _joined(
            columns[fields.FLAGS], list(map(self._cancer_flag, columns[fields.MAIN_CONCEPTS]))
        )
        for field in fields.TERM_FIELDS[task]:
            columns[field] = [terms.strip() or fields.EMPTY for terms in columns[field]]
        columns[fields.ID] = [document.id for document in documents]
        columns[fields.RECORD] = list(map(to_record, documents))
        names = (fields.ID, fields.RECORD, *fields.TERM_FIELDS[task], *fields.NUMBER_FIELDS[task])
        rows = zip(*(columns[name] for name in names), strict=True)
        return Prepared([dict(zip(names, row, strict=True)) for row in rows], seen)

    def _abstracts(
        self, documents: Sequence[Document], entities: Sequence[Sequence[str] | None]
    ) -> Columns:
        analysis = self._analysed([(document.title, document.text) for document in documents])
        titles, texts = _parts(analysis.joined(), 2)
        main_concepts, concepts = _parts(self._diseases(analysis, negated(analysis.tokens)), 2)
        own = _joined(*_parts(self._tags(analysis, (GENE, MESH)), 2))
        mentions = [" ".join(_mention_flags(d.title, d.text)) for d in documents]
        given = entities or [None] * len(documents)
        return {
            fields.TITLE: titles,
            # Letters and many older articles have no abstract.
            fields.TEXT: _or_else(texts, titles),
            fields.MAIN_CONCEPTS: main_concepts,
            fields.CONCEPTS: _joined(main_concepts, concepts),
            fields.ENTITIES: [" ".join(g) if g else o for g, o in zip(given, own, strict=True)],
            fields.FLAGS: _joined(mentions, list(map(focus.flags, titles, texts))),
        }

    def _trials(self, trials: Sequence[Document]) -> Columns:
        analysis = self._analysed(list(map(_trial_parts, trials)))
        # Such a word is a term of its own, so it need not be set apart.
        denied = negated(analysis.tokens) & ~analysis.follows_non
        title, official, conditions, _, summary, *_ = _parts(analysis.joined(), TRIAL_PARTS)
        affirmed = _parts(analysis.joined(~denied), TRIAL_PARTS)
        denials = _parts(analysis.joined(denied), TRIAL_PARTS)
        concepts = _parts(self._diseases(analysis, denied), TRIAL_PARTS)
        main_concepts = _joined(*concepts[:SUBJECT_PARTS])
        return {
            fields.TITLE: title,
            # The brief title stands in for whichever of these a record lacks.
            fields.OFFICIAL_TITLE: _or_else(official, title),
            fields.CONDITIONS: _or_else(conditions, title),
            fields.TEXT: summary,
            fields.SUBJECT: _joined(*affirmed[:SUBJECT_PARTS]),
            fields.AFFIRMED: _joined(*affirmed[:-1]),
            fields.EXCLUDED: _joined(*denials[:-1], affirmed[-1]),
            fields.MAIN_CONCEPTS: main_concepts,
            fields.CONCEPTS: _joined(*concepts[:-1]),
            fields.ENTITIES: _joined(*_parts(self._tags(analysis, (GENE,)), TRIAL_PARTS)[:-1]),
            fields.FLAGS: [
                " ".join(_trial_flags(trial, f"{NCIT}:" in found))
                for trial, found in zip(trials, main_concepts, strict=True)
            ],
            fields.MINIMUM_AGE: [trial.minimum_age or 0.0 for trial in trials],
            fields.AGE_LIMIT: [trial.age_limit or NO_AGE_LIMIT for trial in trials],
        }

    def _analysed(self, documents: Sequence[Sequence[str]]) -> Analysis:
        return Analysis([text for parts in documents for text in rewritten(parts, self._genes)])

    def _diseases(self, analysis: Analysis, denied: Array) -> list[str]:
        return self._tags(analysis, (NCIT, OMOP, MESH), denied | analysis.follows_non)

    def _tags(
        self, analysis: Analysis, vocabularies: Sequence[str], denied: Array | None = None
    ) -> list[str]:
        taggers = [self._taggers[name] for name in vocabularies if name in self._taggers]
        nothing = [""] * (len(analysis.tokens.bounds) - 1)
        return _joined(nothing, *(tagger.tags(analysis.tokens, denied) for tagger in taggers))

    def _cancer_flag(self, concepts: str) -> str:
        return "" if self._cancers.isdisjoint(concepts.split()) else fields.CANCER_IN_TITLE

    def _headings(self, document: Document) -> str:
        pairs = zip_longest(document.heading_uis, document.heading_names, fillvalue="")
        ids = (mesh_entity(ui) if ui else self._heading_ids.get(name.lower()) for ui, name in pairs)
        return " ".join(dict.fromkeys(filter(None, ids)))


def _statuses(documents: Sequence[Document], seen: Sightings) -> Columns:
    """Each term is also counted, so that a query can weigh all that the collection has."""
    read = requirements.of_abstract if documents[0].task == ABSTRACTS else requirements.of_trial
    each = [{(quote.force, as_term(quote.requirement)) for quote in read(d)} for d in documents]
    seen.update(f"{REQUIREMENT}|{term}|" for stated in each for _, term in stated)
    return {
        field: [" ".join(sorted(term for own, term in stated if own is force)) for stated in each]
        for field, force in ((fields.REQUIRED, Force.REQUIRED), (fields.ACCEPTED, Force.ACCEPTED))
    }


def _named_after_cancers(concepts: Sequence[Concept], mesh_diseases: set[str]) -> list[str]:
    headings = (c for c in concepts if c.vocabulary == MESH and c.id not in mesh_diseases)
    names = [name for heading in headings for name in (heading.name, *heading.synonyms)]
    names += [name for concept in concepts for name in concept.full_names]
    return list(filter(NAMED_AFTER_CANCER.search, names))


TRIAL_PARTS, SUBJECT_PARTS = 8, 4


def _trial_parts(trial: Document) -> tuple[str, ...]:
    """The first four say what the trial is about. The last is its exclusion criteria."""
    criteria = split_criteria(trial.criteria)
    return (
        trial.title,
        trial.official_title,
        ". ".join(trial.conditions),
        ". ".join(trial.keywords),
        trial.text,
        ". ".join([trial.description, *trial.interventions]),
        ". ".join(criteria.unsectioned + criteria.inclusion),
        ". ".join(criteria.exclusion),
    )


def _parts(values: list[str], count: int) -> list[list[str]]:
    return [values[part::count] for part in range(count)]


def _joined(*columns: Sequence[str]) -> list[str]:
    return [" ".join(filter(None, row)) for row in zip(*columns, strict=True)]


def _or_else(values: list[str], fallbacks: list[str]) -> list[str]:
    return [value or fallback for value, fallback in zip(values, fallbacks, strict=True)]


def _mention_flags(title: str, text: str) -> list[str]:
    mentions = {
        fields.DRUG_IN_TITLE: DRUG.search(title),
        fields.DRUG_IN_TEXT: DRUG.search(text),
    }
    return [flag for flag, found in mentions.items() if found]


def _trial_flags(trial: Document, names_a_neoplasm: bool) -> list[str]:
    subject = " ".join((trial.title, trial.official_title, *trial.conditions))
    is_cancer = names_a_neoplasm or CANCER_WORD.search(
        subject if trial.conditions else subject + trial.text
    )
    return [
        *_mention_flags(trial.title, " ".join((trial.text, *trial.interventions))),
        *[fields.CANCER] * bool(is_cancer),
        *facets_of(trial),
        *(fields.closed_to(sex) for sex in (FEMALE, MALE) if trial.sex in {FEMALE, MALE} - {sex}),
    ]


def to_record(document: Document) -> str:
    given = {
        name: value
        for name, value in zip(Document._fields, document, strict=True)
        if name not in NOT_STORED and (value or value == 0)
    }
    return json.dumps(given, default=date.isoformat, ensure_ascii=False)


def from_record(record: str) -> Document:
    given = json.loads(record)
    return Document(
        **given | {"date": ("date" in given and date.fromisoformat(given["date"])) or None}
    )
