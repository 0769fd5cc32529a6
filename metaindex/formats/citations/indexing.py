"""Decides which of a record's terms are its indexing, and who gave them."""

import datetime
import re
from collections.abc import Sequence

from metaindex.formats.citations.cleaning import clean_title
from metaindex.formats.citations.record import AUTOMATED, CURATED, HUMAN, UNKNOWN

STATED_METHODS = {"manual": HUMAN, HUMAN: HUMAN, CURATED: CURATED, AUTOMATED: AUTOMATED}
# From April 2021, NLM's machine indexed most records. Indexing came up to a year after publication.
LAST_COMPLETED_BY_PEOPLE = datetime.date(2021, 3, 31)
LAST_PUBLISHED_FOR_PEOPLE = datetime.date(2019, 12, 31)

# The marks of our own output. In RIS, a note lists the keywords that we added, and a record that we
# made names us as its provider. In PubMed format, a general note covers the whole record.
PROGRAM = "metaindex"
ADDED_NOTE = f"MeSH headings suggested by {PROGRAM}: "
MACHINE_NOTE = f"Indexed automatically by {PROGRAM}, and not reviewed by a person."
REVIEWED_NOTE = f"Indexed with {PROGRAM}, and reviewed by a person."
# PubMed's formats have only the PMID's place for an id.
OWN_ID_NOTE = "The id is the source file's own, and not a PMID."

# Other words after a slash are an author's, as in "Blue/red light".
SUBHEADING = re.compile(
    r"/\*?(?:[a-z]{2} \[|abnormalities|administration &|adverse effects|agonists|analogs &|analysis"
    r"|anatomy &|antagonists &|biosynthesis|blood|cerebrospinal fluid|chemical|chemistry"
    r"|classification|complications|congenital|deficiency|diagnos|diet therapy|drug effects"
    r"|drug therapy|economics|education|ethics|genetics|growth &|history|injuries|innervation"
    r"|instrumentation|isolation &|legislation &|metabolism|methods|mortality|nursing"
    r"|organization &|pathogenicity|pharmacokinetics|poisoning|prevention &|radiation effects"
    r"|radiotherapy|rehabilitation|secondary|standards|statistics &|supply &|surgery|therap"
    r"|toxicity|transmission|transplantation|trends|ultrastructure|urine|veterinary|[a-z]+ology)"
)
SPECIES = ("Humans", "Animals")


def indexing_method(
    stated: str | None, completed: datetime.date | None, published: datetime.date | None
) -> str:
    if stated:
        return stated
    if completed:
        return HUMAN if completed <= LAST_COMPLETED_BY_PEOPLE else UNKNOWN
    return HUMAN if published and published <= LAST_PUBLISHED_FOR_PEOPLE else UNKNOWN


def without_suggestions(keywords: Sequence[str], notes: str) -> list[str]:
    """A reference manager may have wrapped our note in HTML, broken it, or joined others to it."""
    if PROGRAM not in notes:
        return list(keywords)
    known = {keyword.casefold() for keyword in keywords}
    ours = set()
    for listed in " ".join(clean_title(notes).split()).split(ADDED_NOTE)[1:]:
        for item in listed.casefold().split(";"):
            item = item.strip()
            ours.add(item if item in known else max(filter(item.startswith, known), default=""))
    return [keyword for keyword in keywords if keyword.casefold() not in ours]


def has_mesh(keywords: Sequence[str]) -> bool:
    """A star is no sign, since PubMed has also starred authors' keywords."""
    return any(map(_is_surely_mesh, keywords))


def mesh_among(keywords: Sequence[str]) -> list[str]:
    """Exports of MEDLINE list the headings from A to Z, and then the authors' keywords.

    NLM stars some heading of every record. A list with no star has been through a program that
    drops them, such as Zotero, which also sorts the two kinds together.
    """
    if not (any("*" in keyword for keyword in keywords) and has_mesh(keywords)):
        return []
    end = max(at for at, keyword in enumerate(keywords) if _is_surely_mesh(keyword)) + 1
    while end < len(keywords) and _follows(keywords[end], keywords[end - 1]):
        end += 1
    return [word for word in keywords[:end] if not word.islower() or _is_surely_mesh(word)]


def _is_surely_mesh(keyword: str) -> bool:
    return keyword.rstrip("/") in SPECIES or ("/" in keyword and bool(SUBHEADING.search(keyword)))


def _follows(keyword: str, last: str) -> bool:
    name, last_name = (each.lstrip("*").partition("/")[0].lower() for each in (keyword, last))
    return name > last_name and not keyword.islower()
