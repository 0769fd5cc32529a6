"""Narrows results by a trial's status, phase, type and countries, and by a record's date."""

import calendar
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date

from metaindex.errors import InputError
from metaindex.formats.search.documents import TRIALS, Document
from metaindex.search.index import fields
from metaindex.search.query.tree import Every, Query, Range, Tags, Without
from metaindex.text.words import plain

STATUS, PHASE, STUDY_TYPE, COUNTRY = "status", "phase", "study type", "country"
NOT_ENROLLING = (
    "active not recruiting",
    "completed",
    "suspended",
    "terminated",
    "withdrawn",
    "no longer available",
    "temporarily not available",
    "approved for marketing",
)
OPEN = ("recruiting", "not yet recruiting", "enrolling by invitation", "available")
CHOICES = {
    STATUS: (*OPEN, *NOT_ENROLLING, "withheld", "unknown"),
    PHASE: ("early 1", "1", "2", "3", "4"),
    STUDY_TYPE: ("interventional", "observational", "expanded access"),
}
# Other spellings, among them those that the registry itself has used.
SAME = {
    "unknown status": "unknown",
    "0": "early 1",
    **{roman: str(number) for number, roman in enumerate(("i", "ii", "iii", "iv"), 1)},
    **dict.fromkeys(("us", "usa", "u s", "u s a", "united states of america"), "united states"),
    **dict.fromkeys(("uk", "u k", "great britain"), "united kingdom"),
    **dict.fromkeys(("korea", "korea republic of", "republic of korea"), "south korea"),
    **dict.fromkeys(("turkiye", "turkey turkiye"), "turkey"),
    "czech republic": "czechia",
    "russian federation": "russia",
    "iran islamic republic of": "iran",
    "the netherlands": "netherlands",
    "viet nam": "vietnam",
}
DAY = re.compile(r"(\d{4})(?:-(\d\d?)(?:-(\d\d?))?)?")

Values = str | int | Iterable[str | int]


def normal(value: str) -> str:
    words = re.sub(r"[\W_]+", " ", re.sub(r"phase ?", "", plain(value))).strip()
    return SAME.get(words, words)


def is_closed(trial: Document) -> bool:
    return normal(trial.status) in NOT_ENROLLING


def facets_of(trial: Document) -> Iterator[str]:
    """The flags that filters test. An early phase 1 study is in phase 1 too."""
    values = {
        STATUS: [trial.status or "unknown"],
        PHASE: {*trial.phases, *(phase[-1] for phase in trial.phases)},
        STUDY_TYPE: [trial.study_type],
        COUNTRY: set(trial.countries),
    }
    for name, listed in values.items():
        yield from (fields.facet(name, normal(value)) for value in sorted(listed) if value)
    yield from [fields.NOT_ENROLLING] * is_closed(trial)


@dataclass(frozen=True)
class Filters:
    """A trial must have one of the values of each facet. The dates hold for abstracts too."""

    facets: tuple[tuple[str, tuple[str, ...]], ...] = ()
    since: date | None = None
    until: date | None = None
    open_only: bool = False

    @classmethod
    def parse(
        cls,
        status: Values = (),
        phase: Values = (),
        study_type: Values = (),
        country: Values = (),
        since: str | int | date | None = None,
        until: str | int | date | None = None,
        open_only: bool = False,
    ) -> "Filters":
        given = {STATUS: status, PHASE: phase, STUDY_TYPE: study_type, COUNTRY: country}
        facets = ((name, _values(name, values)) for name, values in given.items())
        first, last = _day(since, is_end=False), _day(until, is_end=True)
        if first and last and first > last:
            raise InputError(f"no date is both from {first} and until {last}")
        return cls(tuple(facet for facet in facets if facet[1]), first, last, open_only)

    def values(self, name: str) -> Sequence[str]:
        return dict(self.facets).get(name, ())

    def query(self, task: str) -> Query:
        parts: list[Query] = []
        if self.since or self.until:
            after = self.since.toordinal() - 1 if self.since else 0
            parts.append(Range(fields.DAY, after, (self.until or date.max).toordinal()))
        if task == TRIALS:
            for name, values in self.facets:
                parts.append(Tags(fields.FLAGS, tuple(fields.facet(name, v) for v in values)))
            parts += [Without(Tags(fields.FLAGS, (fields.NOT_ENROLLING,)))] * self.open_only
        return Every(tuple(parts))

    def __str__(self) -> str:
        parts = [f"{name} {' or '.join(values)}" for name, values in self.facets]
        parts += [
            f"{name} {day}" for name, day in (("since", self.since), ("until", self.until)) if day
        ]
        return "; ".join(["still enrolling"] * self.open_only + parts)


def _values(name: str, given: Values) -> tuple[str, ...]:
    values: list[str] = []
    for text in map(str, [given] if isinstance(given, str | int) else given):
        # "Active, not recruiting" and "Korea, Republic of" are one value each.
        is_one = normal(text) in (*CHOICES.get(name, ()), *SAME.values())
        values += filter(None, map(normal, [text] if is_one else re.split("[,/]", text)))
    for value in values:
        if name in CHOICES and value not in CHOICES[name]:
            raise InputError(
                f"there is no {name} {value!r}; choose from {', '.join(CHOICES[name])}"
            )
    return tuple(dict.fromkeys(values))


def _day(given: str | int | date | None, is_end: bool) -> date | None:
    """A year or a month stands for its first day, or at the end of a period for its last."""
    if not given:
        return None
    text = f"{given:%Y-%m-%d}" if isinstance(given, date) else str(given).strip()
    try:
        if found := DAY.fullmatch(text):
            year, month = int(found[1]), int(found[2] or (12 if is_end else 1))
            return date(
                year, month, int(found[3] or (calendar.monthrange(year, month)[1] if is_end else 1))
            )
    except ValueError:
        pass
    raise InputError(f"the date {text!r} is not like 2024, 2024-06 or 2024-06-30")
