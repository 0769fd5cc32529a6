"""Expands a patient's disease and findings into the phrases and concepts that documents use."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import product

from metaindex.formats.vocabularies.knowledge import NCIT, OMOP
from metaindex.search.biomarkers import markers as known
from metaindex.search.biomarkers.findings import NOT_UNDERSTOOD, Finding
from metaindex.search.biomarkers.markers import MUTATION
from metaindex.search.biomarkers.states import ABSENT, HIGH, LOW, PRESENT
from metaindex.search.biomarkers.statuses import Status
from metaindex.search.language.abbreviations import with_hyphens
from metaindex.search.language.analysis import Words, phrase, phrases
from metaindex.search.language.knowledge import GENERIC_STEMS, MESH, Concept, Knowledge, symbol_key
from metaindex.search.patient import Patient

# A server refuses a query of over 1,024 clauses, and each phrase is used in several.
MAX_DISEASE_SYNONYMS = 10
MAX_GENE_SPELLINGS = 24
MAX_WORDS = 8
SHORT_WORD = 3
MAX_TAGS = 20_000
SMALL_CLASS = 10
STAGE = re.compile(
    r"(?i)\b(?:metastatic|(?:locally )?advanced|recurrent|relapsed|refractory|unresectable"
    r"|stage [0-4IV]+[ABC]?)\b"
)
BLOOD_CANCER = re.compile(r"(?i)leuka?emi|lymphoma|myelo|hodgkin|polycyth|macroglobulin|mastocyt")
CHANGE_WORDS = {
    MUTATION: ("mutation", "mutant"),
    known.AMPLIFICATION: ("amplification", "copy number", "amplified", "gain"),
    known.LOSS: ("loss", "deletion", "inactivation", "deficient", "null", "truncating"),
    known.FUSION: ("fusion", "rearrangement", "translocation"),
    known.EXPRESSION: ("expression", "overexpression", "positive"),
    known.OVEREXPRESSION: ("expression", "overexpression", "positive"),
    known.METHYLATION: ("methylation", "hypermethylation"),
}
NUCLEIC_ACID = re.compile(r"(?i)\b(?:DNA|m?RNA)\b")
ABSENCE_WORDS = ("negative", "wild type")
# Before one of these, a word like met or kit is the gene whatever its case.
GENE_CONTEXTS = ("mutation", "amplification", "kinase", "inhibitor", "receptor")

# For each word, the number of documents that have it.
Frequencies = Callable[[Sequence[str]], list[int]]


@dataclass(frozen=True)
class Disease:
    name: Words
    synonyms: list[Words]
    # The name without words for cancer: "lung", for lung carcinoma.
    site: Words
    concepts: list[Concept]
    # The ids of the concepts with all their subtypes, and of their parents.
    family: tuple[str, ...]
    parents: tuple[str, ...]
    is_solid: bool
    # The collection's own, for the disease and its subtypes.
    acronyms: Sequence[Words] = ()


@dataclass(frozen=True)
class Marker:
    """A gene, or a biomarker with no gene."""

    names: list[Words]
    synonyms: list[Words]
    # Weaker evidence: the gene's family, such as FGFR.
    relatives: list[Words]
    gene: Concept | None
    heading: Concept | None


@dataclass(frozen=True)
class Alteration:
    finding: Finding
    markers: list[Marker]
    variants: list[Words]
    variant_synonyms: list[Words]
    # The same codon with any change, such as V600.
    codons: list[Words]
    changes: list[Words]
    description: Words
    is_mutation: bool

    @property
    def is_lacking(self) -> bool:
        return _is_lacking(self.finding)


@dataclass(frozen=True)
class Expansion:
    patient: Patient
    disease: Disease
    alterations: list[Alteration]
    # Headings that the workspace's model assigns to the topic's terms.
    disease_headings: tuple[str, ...] = ()
    gene_headings: tuple[str, ...] = ()
    # Drugs that go with the markers, each with the strength of the link, from 0 to 1.
    drugs: tuple[tuple[Words, float], ...] = ()
    # All that is known of the patient, under each name of their genes.
    statuses: Sequence[Status] = ()
    # The index's terms for what the patient cannot meet. For each marker, the terms that they do
    # meet, and of those the terms for what they lack.
    contradicting: tuple[str, ...] = ()
    fitting: Sequence[Sequence[str]] = ()
    lacking: Sequence[Sequence[str]] = ()

    @property
    def markers(self) -> list[Marker]:
        every = (marker for alteration in self.alterations for marker in alteration.markers)
        return list({tuple(marker.names): marker for marker in every}.values())


def expand(patient: Patient, knowledge: Knowledge, frequencies: Frequencies) -> Expansion:
    findings = _searched(patient)
    count = len({name for f in findings for name in f.symbols or (f.text,)})
    room = max(MAX_GENE_SPELLINGS // max(count, 1), 1)
    alterations = [_alteration(f, knowledge, frequencies, room) for f in findings]
    statuses = patient.statuses
    genes = {s.marker: gene_named(s.marker, knowledge) for s in statuses}
    statuses += [
        status._replace(marker=alias.upper())
        for status in statuses
        if (gene := genes[status.marker])
        for alias in (gene.name, *gene.synonyms)
    ]
    disease = expand_disease(patient.disease, knowledge)
    return Expansion(patient, disease, alterations, statuses=list(dict.fromkeys(statuses)))


def _searched(patient: Patient) -> list[Finding]:
    """What a patient has says most. What they lack is searched for only if there is no more."""
    typed = [f for f in patient.findings if f.problem == NOT_UNDERSTOOD and patient.as_typed]
    stated = [f for f in patient.findings if f.state in (PRESENT, HIGH, LOW, ABSENT)]
    return ([f for f in stated if not _is_lacking(f)] or stated) + typed


def _is_lacking(finding: Finding) -> bool:
    return finding.state == ABSENT or (finding.state == LOW and "HER2" not in finding.symbols)


def gene_named(symbol: str, knowledge: Knowledge) -> Concept | None:
    """ER and MSI are aliases of genes too, but not of those that an oncologist means."""
    is_other = symbol in known.BY_SYMBOL and known.BY_SYMBOL[symbol].names
    return None if is_other or "(" in symbol else knowledge.gene(symbol)


def expand_disease(text: str, knowledge: Knowledge) -> Disease:
    text = with_hyphens(text)
    unstaged = STAGE.sub(" ", text)
    text = unstaged if phrase(unstaged) else text
    # Typed in capitals, LUNG would be taken for an acronym.
    name = phrase(text.lower() if text.isupper() and " " in text.strip() else text)[:MAX_WORDS]
    found = (knowledge.named(vocabulary, name) for vocabulary in (NCIT, MESH, OMOP))
    concepts = [concept for concept in found if concept]
    terms = [t for concept in concepts for t in (concept.name, *concept.synonyms) if "," not in t]
    synonyms = distinct(sorted(phrases(terms), key=len), [name])
    family = dict.fromkeys(member for c in concepts for member in knowledge.family(c.id))
    above = [parent for concept in concepts for parent in knowledge.parents(concept.id)]
    # A parent such as Malignant Neoplasm says nothing about the patient.
    parents = [p.id for p in above if not GENERIC_STEMS.issuperset(phrase(p.name))]
    return Disease(
        name,
        synonyms[:MAX_DISEASE_SYNONYMS],
        tuple(word for word in name if word not in GENERIC_STEMS) or name,
        concepts,
        tuple(family)[:MAX_TAGS],
        tuple(parents or _contained(name, knowledge)),
        is_solid=not BLOOD_CANCER.search(" ".join([text, *(c.name for c in concepts)])),
    )


def _contained(name: Words, knowledge: Knowledge) -> list[str]:
    """For a name that no vocabulary has, the longest end of it that one does."""
    for start in range(1, len(name)):
        found = [c.id for v in (NCIT, MESH) if (c := knowledge.named(v, name[start:]))]
        if found and not GENERIC_STEMS.issuperset(name[start:]):
            return found
    return []


def _alteration(
    finding: Finding, knowledge: Knowledge, frequencies: Frequencies, room: int
) -> Alteration:
    markers = [_marker(symbol, knowledge, frequencies, room) for symbol in finding.symbols]
    markers = markers or [_biomarker([finding.text], knowledge, frequencies, room)]
    is_lacking = _is_lacking(finding)
    variants = () if is_lacking else finding.variants[:room]
    symbols = [marker.gene.name for marker in markers if marker.gene] or finding.symbols
    synonyms = [s for pair in product(symbols, variants) for s in knowledge.variant_synonyms(*pair)]
    codons = [found[0] for variant in variants if (found := re.match(r"[A-Z]\d+", variant))]
    codons += [found[0] for variant in variants if (found := re.match(r"exon \d+(?= )", variant))]
    # The pair stands for the variant unless there is one, as in BCR-ABL1 T315I.
    fused = ["-".join(finding.symbols)] if len(finding.symbols) > 1 and not variants else []
    kinds = finding.changes
    if not kinds and finding.symbols and not is_lacking:
        is_mutated = variants or known.usual_changes(finding.symbols[0])[:1] in ((), (MUTATION,))
        kinds = (MUTATION,) if is_mutated else known.usual_changes(finding.symbols[0])
    changes = [*ABSENCE_WORDS * is_lacking, *[LOW] * (finding.state == LOW)]
    changes += [word for kind in kinds for word in CHANGE_WORDS.get(kind, ())]
    return Alteration(
        finding,
        markers,
        distinct(phrases([*variants, *fused])),
        distinct(phrases(synonyms))[:room],
        distinct(phrases(codons)),
        distinct(phrases(changes))[: min(room + 1, MAX_WORDS)],
        markers[0].names[0][: room + 1]
        if not markers[0].gene and len(markers[0].names[0]) > 1
        else (),
        is_mutation=kinds == (MUTATION,) and not is_lacking,
    )


def _marker(symbol: str, knowledge: Knowledge, frequencies: Frequencies, room: int) -> Marker:
    names = known.BY_SYMBOL[symbol].names if symbol in known.BY_SYMBOL else ()
    if names or "(" in symbol:
        return _biomarker([*names, symbol], knowledge, frequencies, room)
    return _gene(symbol, knowledge, frequencies, room)


def _gene(symbol: str, knowledge: Knowledge, frequencies: Frequencies, room: int) -> Marker:
    gene = knowledge.gene(symbol)
    aliases = [gene.name, *gene.synonyms] if gene else []
    full_names = _full_names(gene, knowledge) if gene else []
    names = _usable(_spellings(symbol), frequencies)[:room]
    spellings = [spelling for alias in aliases for spelling in _spellings(alias)]
    synonyms = distinct(_usable([*spellings, *full_names], frequencies), names)
    headings = (knowledge.named(MESH, w) for w in [*_heading_names(symbol, gene), *full_names])
    return Marker(
        names or phrases([symbol]),
        synonyms[: room - len(names)],
        _family(gene.name if gene else symbol, frequencies),
        gene,
        next(filter(None, headings), None),
    )


def _full_names(gene: Concept, knowledge: Knowledge) -> list[Words]:
    """The first few, less any for a whole class: NCBI calls FGFR4 "protein-tyrosine kinase"."""
    names = phrases([name for name in gene.full_names[:3] if "," not in name])
    headings = ((name, knowledge.named(MESH, name)) for name in names)
    return [name for name, h in headings if not h or knowledge.is_narrow(h.id, SMALL_CLASS)]


def _family(symbol: str, frequencies: Frequencies) -> list[Words]:
    """FGFR, for FGFR1, if the collection has others of that family."""
    found = re.fullmatch(r"([A-Z]{3,})(\d+)[A-Z]?", symbol)
    if not found:
        return []
    siblings = [f"{found[1].lower()}{number}" for number in "1234" if number != found[2]]
    return phrases([found[1]]) if any(frequencies(siblings)) else []


def _heading_names(symbol: str, gene: Concept | None) -> list[Words]:
    symbols = [symbol, *([gene.name] if gene else [])]
    kinds = ("{} protein", "{} gene", "proto-oncogene protein {}", "proto-oncogene protein c-{}")
    return phrases([kind.format(name) for name in symbols for kind in kinds])


@lru_cache(maxsize=4096)
def _spellings(symbol: str) -> list[Words]:
    """HER2 is also HER-2 and Her-2, PD-L1 is PDL1, and KIT is c-kit."""
    key = symbol_key(symbol)
    forms = [symbol, key, re.sub(r"(?<=[A-Z]{3})(?=\d$)", "-", key)]
    spellings: list[Words] = []
    if key.isalpha() and len(key) == SHORT_WORD:
        forms.append(f"c-{key}")
        in_context = phrases([f"{key.lower()} {word}" for word in GENE_CONTEXTS])
        spellings += [words for words in in_context if len(words) > 1]
    for form in forms:
        cased = [(part.upper(), part.lower()) for part in re.findall(r"[^\W_]+", form)[:3]]
        texts = [" ".join(parts) for parts in product(*cased)]
        # A spelling that loses a stop word, as Trk-A does, is another name.
        spellings += [words for words in phrases(texts) if len(words) >= len(cased)]
    return distinct(spellings)


def _usable(spellings: Sequence[Words], frequencies: Frequencies) -> list[Words]:
    """Drops ordinary words, and puts first the spellings that the collection uses most.

    A symbol in lower case is an ordinary word if it is very short, like met and kit, or if the
    collection has it more often so than in capitals, like pole but not braf.
    """
    words = sorted({form for words in spellings for w in words for form in (w, w.upper())})
    counts = dict(zip(words, frequencies(words), strict=True))

    def is_ordinary(spelling: Words) -> bool:
        word = spelling[0]
        if len(spelling) > 1 or not word.isalpha() or not word.islower():
            return False
        return len(word) <= SHORT_WORD or counts[word] > counts[word.upper()]

    rarest = {words: min(map(counts.__getitem__, words)) for words in spellings if words}
    kept = [words for words, count in rarest.items() if count and not is_ordinary(words)]
    return sorted(kept, key=lambda words: (len(words), -rarest[words]))


def _biomarker(
    texts: Sequence[str], knowledge: Knowledge, frequencies: Frequencies, room: int
) -> Marker:
    """The first of the texts is its name."""
    text = texts[0] if " " not in texts[0] else texts[0].lower()
    name = phrase(NUCLEIC_ACID.sub(lambda acid: acid[0].upper(), text))[:MAX_WORDS]
    heading = knowledge.named(MESH, name)
    terms = [t for t in (heading.name, *heading.synonyms) if "," not in t] if heading else []
    # English puts the head of a name last: "mutational burden" stands for the whole.
    endings = [name[start:] for start in range(1, len(name) - 1)]
    synonyms = distinct(
        _usable([*phrases(texts[1:]), *endings, *phrases(terms)], frequencies), [name]
    )
    return Marker([name], synonyms[: room - 1], [], None, heading)


def distinct(found: Iterable[Words], besides: Sequence[Words] = ()) -> list[Words]:
    return [words for words in dict.fromkeys(found) if words and words not in besides]
