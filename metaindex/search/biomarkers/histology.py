"""Cancers that are named for what they are not, such as non-small cell or non-Hodgkin."""

import re
from typing import NamedTuple

from metaindex.search.biomarkers.statuses import Status

HISTOLOGY = "histology"
NON = r"\bnon[\W_]{0,3}"
LUNG = r"lung|pulmonary|bronch|N?SCLC"
ANY_TUMOR = re.compile(
    r"(?i)solid (?:tumo|malig|cancer|neopl)|other (?:\w+ )?(?:tumo|malig|cancer)"
)


class Histology(NamedTuple):
    name: str
    # The sites where the distinction is made.
    site: re.Pattern[str]
    affirmed: re.Pattern[str]
    denied: re.Pattern[str]
    # Diagnoses that are not of this kind, though their name does not say so.
    others: re.Pattern[str]


def _histology(name: str, site: str, word: str, short: str, others: str) -> Histology:
    """`short` has the acronyms of the kind and of its opposite."""
    own, opposite = short.split()
    patterns = site, rf"{word}|\b{own}\b", rf"{NON}{word}|\b{opposite}\b", others
    return Histology(name, *(re.compile(pattern, re.IGNORECASE) for pattern in patterns))


SMALL_CELL = _histology(
    "small cell",
    LUNG,
    r"(?:small|oat)[\W_]{0,3}cell",
    "SCLC m?NSCLC",
    "adenocarc|squamous|large.cell",
)
HISTOLOGIES = (
    SMALL_CELL,
    _histology("squamous", LUNG, "squamous", "sqNSCLC nsNSCLC", "adenocarcinoma"),
    _histology(
        "Hodgkin",
        r"lymphoma|hodgkin|\b[cN]?HL\b|DLBCL",
        "hodgkin",
        "c?HL NHL",
        r"\b[BT].cell|follicular|mantle|burkitt|marginal|large.cell|DLBCL",
    ),
    _histology(
        "muscle-invasive", "bladder|urothel|MIBC", r"muscle.invasive", "MIBC NMIBC", "superficial"
    ),
    _histology(
        "clear cell", "renal|kidney|RCC", r"clear.cell", "ccRCC nccRCC", "papillary|chromophobe"
    ),
    _histology("melanoma", "skin|melanoma|NMSC", "melanoma", "melanoma NMSC", "basal.cell"),
    _histology(
        "seminoma", "germ.cell|testi|seminoma", "seminoma", "seminoma NSGCT", "yolk|embryonal"
    ),
)


def of_patient(disease: str) -> list[Status]:
    known = []
    for kind in (kind for kind in HISTOLOGIES if kind.site.search(disease)):
        is_one = _affirms(kind, disease)
        if is_one != bool(kind.denied.search(disease) or kind.others.search(disease)):
            known.append(Status(kind.name, HISTOLOGY, is_one))
    return known


def of_document(title: str, others: str) -> list[Status]:
    """What the title confines the document to, unless the `others` of its texts widen that."""
    whole, required = f"{title}. {others}", []
    for kind in HISTOLOGIES:
        if not kind.site.search(title) or ANY_TUMOR.search(whole):
            continue
        if kind.denied.search(title) and not _affirms(kind, whole):
            required.append(Status(kind.name, HISTOLOGY, False))
        # A title that names one of the other kinds often goes on to list more diseases.
        is_only = not (kind.denied.search(whole) or kind.others.search(title))
        if kind is SMALL_CELL and is_only and _affirms(kind, title):
            required.append(Status(kind.name, HISTOLOGY, True))
    return required


def _affirms(kind: Histology, text: str) -> bool:
    return bool(kind.affirmed.search(kind.denied.sub(" ", text)))
