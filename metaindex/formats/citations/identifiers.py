"""Finds a record's id, PMID and DOI, wherever its database has put them."""

import re
from collections.abc import Mapping

from metaindex.formats.citations.indexing import OWN_ID_NOTE
from metaindex.formats.citations.record import is_pmid
from metaindex.formats.io.values import as_detail, as_pmid, as_text

# The last three are EBSCO's codes for it.
MEDLINE = re.compile(r"pubmed(?! central)|medline|\b(?:nlm|cmedm|mdc|mnh)\b", re.IGNORECASE)
LABELLED_PMID = re.compile(r"\b(?:PMID|PUBMED|MEDLINE)(?:: ?| )(\d+)\b", re.IGNORECASE)
PUBMED_LINK = re.compile(r"(?:pubmed\.ncbi\.nlm\.nih\.gov|ncbi\.nlm\.nih\.gov/pubmed)/(\d+)")
DOI = re.compile(r"\b10\.\d[\d.]{0,20}/\S+")


def is_from_medline(values: Mapping[str, object]) -> bool:
    """Embase also says MEDLINE, of records that have Embase's own numbers and terms."""
    database = as_detail(values.get("database"))
    return bool(MEDLINE.search(database)) and "embase" not in database.lower()


def identify(values: Mapping[str, object]) -> tuple[str, bool]:
    """The record's id, which is empty if it has none, and whether that is declared a PMID."""
    given = as_text(values.get("pmid"))
    if given and OWN_ID_NOTE in as_detail(values.get("notes")):
        return given, False
    if given and is_pmid(pmid := as_pmid(given)):
        return pmid, True
    own = as_text(values.get("id"))
    if is_pmid(pmid := _pmid_elsewhere(values, own)):
        return pmid, True
    # A PMID column may hold a local number such as A17, but "none" and 0 tell no record apart.
    local = given if re.search("[1-9]", given) else ""
    return local or own or as_text(values.get("doi")) or doi_of(values), False


def _pmid_elsewhere(values: Mapping[str, object], own_id: str) -> str:
    accession = as_detail(values.get("accession"))
    if accession and is_from_medline(values) and is_pmid(pmid := accession.removeprefix("NLM")):
        return pmid
    found = LABELLED_PMID.search(as_detail(values.get("labelled_ids")))
    if not found and own_id in ("", accession):
        found = PUBMED_LINK.search(as_detail(values.get("links")))
    # Web of Science numbers MEDLINE's records so.
    return found[1] if found else own_id[8:] if own_id.startswith("MEDLINE:") else ""


def doi_of(values: Mapping[str, object]) -> str:
    """Without any address or label before it."""
    text = as_detail(values.get("doi")) or as_detail(values.get("labelled_ids"))
    return found[0].rstrip(".,;") if (found := DOI.search(text)) else ""
