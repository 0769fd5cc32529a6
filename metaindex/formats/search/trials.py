"""Reads ClinicalTrials.gov records: the legacy XML and the JSON of API version 2."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date, datetime
from typing import IO, Any

from metaindex.formats.io.json_arrays import iter_items
from metaindex.formats.io.source import Source
from metaindex.formats.io.xml import Element, iter_records, text_of
from metaindex.formats.search.documents import ALL, FEMALE, MALE, NO_AGE_LIMIT, TRIALS, Document

XML_ROOT = "clinical_study"
NCT_ID = re.compile(r"NCT\d{8}")
AGE = re.compile(r"(\d{1,6}(?:\.\d+)?) *(year|month|week|day|hour|minute)s?", re.IGNORECASE)
DAYS = 365.25
PER_YEAR = {
    "year": 1,
    "month": 12,
    "week": DAYS / 7,
    "day": DAYS,
    "hour": DAYS * 24,
    "minute": DAYS * 24 * 60,
}
SEXES = {"all": ALL, "both": ALL, "female": FEMALE, "male": MALE}
NO_LIMIT = "N/A"
DATE_LAYOUTS = ("%Y-%m-%d", "%B %d, %Y", "%Y-%m", "%B %Y")
PHASE = re.compile(r"(early[ _])?phase ?(\d)", re.IGNORECASE)
XML_SITE, JSON_SITE = ("name", "address/city", "address/state"), ("facility", "city", "state")
MARKDOWN_ESCAPE = re.compile(r"\\([<>\[\]*_^~&#.+-])")


def read_trial_xml(stream: IO[bytes], name: str) -> Iterator[Document]:
    for study in iter_records(stream, name, (XML_ROOT,), (XML_ROOT,)):
        yield _from_xml(study, name)


def read_trial_json(source: Source) -> Iterator[Document]:
    """Takes one study, an array of them, or a page of the API."""
    page: dict[str, object] = {}
    last: Document | None = None
    for line, study in iter_items(source, ("studies",), page):
        if last:
            yield last
        place = f"{source.name}, line {line}"
        try:
            last = _from_json(study, place)
        except TypeError as error:
            last = Document("", TRIALS, place=place, problem=str(error))
    if last:
        # The token comes after the studies.
        yield last._replace(has_next_page=bool(page.get("nextPageToken"))) if page else last


def _from_xml(study: Element, place: str) -> Document:
    def one(path: str) -> str:
        return text_of(study.find(path))

    def every(*paths: str) -> list[str]:
        return [text for path in paths for text in map(text_of, study.iterfind(path)) if text]

    sites = study.findall("location/facility")
    document = Document(
        one("id_info/nct_id").upper(),
        TRIALS,
        title=one("brief_title"),
        text=one("brief_summary"),
        date=_date(one("last_update_posted") or one("lastchanged_date")),
        heading_names=every("condition_browse/mesh_term", "intervention_browse/mesh_term"),
        official_title=one("official_title"),
        description=one("detailed_description"),
        conditions=every("condition"),
        keywords=every("keyword"),
        interventions=every("intervention/intervention_name"),
        criteria=(study.findtext("eligibility/criteria/textblock") or "").replace("\r", ""),
        status=one("overall_status").lower(),
        phases=_phases(one("phase")),
        study_type=one("study_type").lower().partition(" [")[0],
        sites=[_site(text_of(site.find(path)) for path in XML_SITE) for site in sites],
        countries=[text_of(site.find("address/country")) for site in sites],
        place=place,
    )
    limits = (one(f"eligibility/{tag}") for tag in ("gender", "minimum_age", "maximum_age"))
    return _finished(document, *limits)


def _from_json(study: object, place: str) -> Document:
    def one(path: str) -> str:
        return MARKDOWN_ESCAPE.sub(r"\1", "".join(_strings(study, f"protocolSection.{path}")))

    def line(path: str) -> str:
        return " ".join(one(path).split())

    sites = _values(study, "protocolSection.contactsLocationsModule.locations")
    document = Document(
        line("identificationModule.nctId").upper(),
        TRIALS,
        title=line("identificationModule.briefTitle"),
        text=line("descriptionModule.briefSummary"),
        date=_date(line("statusModule.lastUpdatePostDateStruct.date")),
        # By name, since the ids of some years are padded with zeros.
        heading_names=[
            *_strings(study, "derivedSection.conditionBrowseModule.meshes.term"),
            *_strings(study, "derivedSection.interventionBrowseModule.meshes.term"),
        ],
        official_title=line("identificationModule.officialTitle"),
        description=line("descriptionModule.detailedDescription"),
        conditions=_strings(study, "protocolSection.conditionsModule.conditions"),
        keywords=_strings(study, "protocolSection.conditionsModule.keywords"),
        interventions=_strings(study, "protocolSection.armsInterventionsModule.interventions.name"),
        criteria=one("eligibilityModule.eligibilityCriteria"),
        status=line("statusModule.overallStatus").lower().replace("_", " "),
        phases=_phases(one("designModule.phases")),
        study_type=line("designModule.studyType").lower().replace("_", " "),
        sites=[_site(" ".join(_strings(site, key)) for key in JSON_SITE) for site in sites],
        countries=[" ".join(_strings(site, "country")) for site in sites],
        place=place,
    )
    sex = line("eligibilityModule.sex")
    youngest, oldest = line("eligibilityModule.minimumAge"), line("eligibilityModule.maximumAge")
    # A missing age means no limit, unless the download left the ages out. Whole records have
    # age groups, and those of withheld trials have groups but no sex.
    groups = _strings(study, "protocolSection.eligibilityModule.stdAges")
    if (groups and sex) or youngest or oldest:
        youngest, oldest = youngest or NO_LIMIT, oldest or NO_LIMIT
    return _finished(document, sex, youngest, oldest)


def _phases(text: str) -> list[str]:
    return [f"{'early ' * bool(early)}{number}" for early, number in PHASE.findall(text)]


def _site(parts: Iterable[str]) -> str:
    return ", ".join(filter(None, parts))


def _values(value: Any, path: str) -> list[Any]:
    """The values at a dotted path, looking into each item of any list on the way."""
    values = [value]
    for key in path.split("."):
        if not all(isinstance(item, dict) for item in values):
            raise TypeError(f"{path} does not have the layout of a ClinicalTrials.gov study")
        found = [item[key] for item in values if item.get(key) is not None]
        values = [item for one in found for item in (one if isinstance(one, list) else [one])]
    return values


def _strings(value: Any, path: str) -> list[str]:
    values = _values(value, path)
    if not all(isinstance(item, str) for item in values):
        raise TypeError(f"{path} is not text")
    return values


def _finished(document: Document, sex: str, youngest: str, oldest: str) -> Document:
    if not NCT_ID.fullmatch(document.id):
        return document._replace(problem="the record has no NCT number")
    return document._replace(
        heading_uis=[""] * len(document.heading_names),
        sex=SEXES.get(sex.lower()),
        minimum_age=0.0 if youngest.upper() == NO_LIMIT else _years(youngest),
        age_limit=NO_AGE_LIMIT if oldest.upper() == NO_LIMIT else _years(oldest, plus=1),
        stated_ages=f"{youngest or '?'} to {oldest or '?'}" if youngest or oldest else "",
    )


def _years(age: str, plus: int = 0) -> float | None:
    found = AGE.fullmatch(age)
    return (float(found[1]) + plus) / PER_YEAR[found[2].lower()] if found else None


def _date(text: str) -> date | None:
    for layout in DATE_LAYOUTS if text else ():
        with suppress(ValueError):
            return datetime.strptime(text, layout).date()
    return None
