"""An invented MEDLINE with whole records, and a model of it that is made with no Spark."""

from functools import cache

import numpy as np
import pyarrow as pa

from metaindex.formats.citations.record import Citation
from metaindex.formats.vocabularies import mesh
from metaindex.mesh import complete
from metaindex.mesh.vocabulary import Vocabulary
from metaindex.model.file import ModelFile
from metaindex.model.indexer import Indexer
from metaindex.selection.settings import load_settings
from metaindex.text.analyzer import Analyzer
from tests import corpus, in_process

RCT, ABOUT_TRIALS = "Randomized Controlled Trial", "Randomized Controlled Trials as Topic"
DRUGS, RARE_DRUGS = "Zorbamides", "Quellanes"
DESCRIPTORS = [
    *corpus.DESCRIPTORS,
    ("D016032", ABOUT_TRIALS, [], ["E05.318"]),
    ("D900200", DRUGS, [], ["D99.001"]),
    ("D900201", RARE_DRUGS, [], ["D99.002"]),
]
QUICK = {"methods": ["ranker"], "options.ranker.hidden": [16]}
UIS = {name: ui for ui, name, _, _ in DESCRIPTORS}
# Each concept's UI, name and mapped headings. No training citation has the last two.
CONCEPTS = [
    *((f"C9000{at}", f"{start}glutide", ["D900200"]) for at, start in enumerate(corpus.SYLLABLES)),
    ("C900098", "quellatide", ["D900200", "D900201"]),
    ("C900099", "Wibble dwarfism", ["D900098"]),
]
# What the text says, and the subheading that it earns.
ASPECTS = {
    "Tablets eased it.": "drug therapy",
    "A mutation was inherited.": "genetics",
    "We cut it out.": "surgery",
}
DESIGNS = {
    "People were randomly assigned to placebo.": RCT,
    "We review the published trials.": "Review",
    "Notes were kept.": "Journal Article",
}


def whole_citations(count, seed=0, first_pmid=1):
    """The first heading is starred. A drug is indexed if it is in the title, but not in passing."""
    random, citations = np.random.default_rng(seed), []
    for plain in corpus.invented_citations(count, seed, first_pmid):
        (aspect, subheading), (design, kind) = (
            list(each.items())[random.integers(3)] for each in (ASPECTS, DESIGNS)
        )
        first, *rest = plain.heading_names
        # Indexers did give check tags subheadings, and a model must not.
        rest = [f"{name}/*genetics" if name == "Rats" else name for name in rest]
        written = [f"{first}/*{subheading}", *rest, *[ABOUT_TRIALS] * (kind == "Review")]
        drug, other = (CONCEPTS[at][1] for at in random.choice(12, 2, replace=False))
        has_drug = random.random() < 0.4
        written += [f"*{DRUGS}"] * has_drug
        names = [heading.strip("*").partition("/")[0] for heading in written]
        citations.append(
            plain._replace(
                title=f"{drug.title()}: {plain.title}" if has_drug else plain.title,
                abstract=f"{plain.abstract} {aspect} {design} Others had tried {other}.",
                heading_names=names,
                heading_uis=[UIS[name] for name in names],
                medline_headings=written,
                publication_types=[kind, "Research Support, Non-U.S. Gov't"],
                chemicals=[DRUGS, drug] * has_drug,
                supplementary_concepts=[],
                declares_pmid=True,
            )
        )
    return citations


def main_headings_only(citation):
    unknown = dict.fromkeys(Citation._fields[Citation._fields.index("medline_headings") :])
    return citation._replace(**unknown)


def mesh_records(allowed=None):
    """`allowed` gives some headings, by name, their lists of two-letter codes."""
    rows = corpus.mesh_records(DESCRIPTORS).to_pylist()
    rows = [row | {"qualifiers": (allowed or {}).get(row["name"])} for row in rows]
    rows += [
        {"ui": ui, "name": name, "terms": [name], "mapped_to": mapped, "tree_numbers": []}
        | {"record_class": mesh.SUPPLEMENTARY}
        for ui, name, mapped in CONCEPTS
    ]
    return pa.Table.from_pylist(rows, mesh.SCHEMA)


def train(citations, allowed=None, partitions=1):
    records, settings = mesh_records(allowed), load_settings("default", QUICK)
    analyzer = Analyzer.build(Vocabulary.from_records(records), records)
    indexer, runner = in_process.train(
        corpus.table_of(citations), settings, analyzer, partitions=partitions
    )
    known = {"id": "whole", "held_out": 0, "citations_version": None, "has_mesh": True}
    return Indexer(ModelFile(indexer.manifest | known, indexer.parts)), runner.fold_counts


# Twice as many citations have main headings only. As negatives, they would drown the rest.
TRAINING = [
    c if at % 3 == 0 else main_headings_only(c) for at, c in enumerate(whole_citations(600))
]
UNSEEN = whole_citations(120, seed=1, first_pmid=5001)


@cache
def trained():
    return train(TRAINING)


def as_nbib(citations):
    def lines(citation):
        yield from (f"PMID- {citation.pmid}", "STAT- MEDLINE", f"DCOM- {citation.date:%Y%m%d}")
        yield from (f"TI  - {citation.title}", f"AB  - {citation.abstract}")
        yield f"JT  - {citation.journal}"
        yield from (f"PT  - {name}" for name in citation.publication_types or ())
        yield from (f"RN  - 0 ({name})" for name in citation.chemicals or ())
        yield from (f"MH  - {name}" for name in citation.medline_headings or citation.heading_names)

    return "".join("\n".join(lines(citation)) + "\n\n" for citation in citations)


def items_of(suggestion):
    """Each part's items, by name."""
    headings = suggestion.headings
    return {
        complete.SUBHEADINGS: {f"{h.name}/{s.name}" for h in headings for s in h.subheadings},
        complete.MAJOR_TOPICS: {h.name for h in headings if h.major},
        complete.TYPES: {term.name for term in suggestion.publication_types},
        complete.CONCEPTS: {term.name for term in suggestion.supplementary_concepts},
    }


def gold_of(citation):
    split = [heading.replace("*", "").split("/") for heading in citation.medline_headings]
    return {
        complete.SUBHEADINGS: {f"{name}/{each}" for name, *rest in split for each in rest},
        complete.MAJOR_TOPICS: {
            s[0] for s, h in zip(split, citation.medline_headings, strict=True) if "*" in h
        },
        complete.TYPES: set(citation.publication_types) & {RCT, "Review"},
        complete.CONCEPTS: set(citation.chemicals) - {DRUGS},
    }
