"""Turns what is peculiar to one tagged format into the roles that all formats share.

Each function changes a record's values in place, and returns the record's problem if it has one.
"""

import re

from metaindex.formats.citations.exports.tags import Values
from metaindex.formats.citations.identifiers import is_from_medline
from metaindex.formats.citations.pubmed import EMPTY_TITLES

# A registry number, then the name in brackets: `EC 3.4.23.1 (Pepsin A)`.
SUBSTANCE = re.compile(r"[^(]*\((.+)\)")
# The journal, then the year and month of entry into MEDLINE, as in "Am J Emerg Med 8703; 4(6):491".
OHSUMED_SOURCE = re.compile(r"(.*?) (\d\d)(0[1-9]|1[0-2]);")
# Reference managers number records from 1 in the same tag.
SHORTEST_OVID_PMID = 7


def none(values: Values) -> None:
    pass


def nbib(values: Values) -> str | None:
    if values.get("title", "") in EMPTY_TITLES:
        values["title"] = values.get("original_title")
    if "abstract" not in values and values.get("other_language", "eng") == "eng":
        values["abstract"] = values.get("other_abstract")
    if dois := [each for each in values.pop("labelled_ids", ()) if each.endswith("[doi]")]:
        values["doi"] = dois[0]
    substances = map(SUBSTANCE.fullmatch, values.get("substances", ()))
    values["chemicals"] = [found[1] for found in substances if found]
    # In a whole record, a missing field means none.
    values.setdefault("supplementary_concepts", [])
    # Keywords of other owners were written by indexers.
    if not set(values.get("keyword_owners", ())) <= {"NOTNLM"}:
        values["author_keywords"] = []
    values["pmid"], _, rest = values.get("pmid", "").partition(" ")
    return "the line after the PMID has no tag" if rest else None


def ris(values: Values) -> None:
    database = " ".join(values.get("database", ())).lower()
    if "embase" in database:
        values.setdefault("pmid", values.get("embase_pmid"))
    elif "scopus" in database:
        values.setdefault("pmid", values.get("scopus_pmid"))
    elif "ovid" in database and len(values.get("id", "")) >= SHORTEST_OVID_PMID:
        values.setdefault("accession", values["id"])


def ovid(values: Values) -> None:
    """Ovid has the same tags for MeSH as for the thesauri of Embase and PsycInfo."""
    if "headings" in values:
        values.setdefault("database", ["MEDLINE"])
    if is_from_medline(values):
        values.setdefault("headings", values.get("subjects"))
        values["publication_types"] = values.get("types")


def ohsumed(values: Values) -> None:
    if source := OHSUMED_SOURCE.match(values.get("ohsumed_source", "")):
        values["journal"], values["completed"] = source[1], f"19{source[2]}-{source[3]}-01"
    # Its subheadings are codes, as in Sleep/*PH/DE.
    headings = values.get("ohsumed_headings", "").removesuffix(".").split(";")
    values["headings"] = [heading.partition("/")[0] for heading in headings]
