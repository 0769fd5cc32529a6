"""Compares what is known of a patient with what a document asks for."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from metaindex.search.biomarkers import markers
from metaindex.search.biomarkers.findings import Finding
from metaindex.search.biomarkers.markers import EXPRESSION, FUSION, LEVEL, LOSS, MUTATION
from metaindex.search.biomarkers.states import ABSENT, HIGH, LOW, PRESENT, UNKNOWN, amount
from metaindex.search.biomarkers.variants import broader, rules_out

CHANGES = (MUTATION, markers.AMPLIFICATION, LOSS, FUSION, markers.METHYLATION, EXPRESSION)
# Other names for one status.
SAME = {
    ("Ph", FUSION): ("ABL1", FUSION),
    ("t(9;22)", MUTATION): ("ABL1", FUSION),
    ("t(9;22)", FUSION): ("ABL1", FUSION),
    ("HER2", markers.AMPLIFICATION): ("HER2", EXPRESSION),
    **{(name, LOSS): ("MSI", LEVEL) for name in ("MMR", "MSI")},
}
REPAIR_PROTEINS = ("MLH1", "MSH2", "MSH6", "PMS2")


class Status(NamedTuple):
    """That a marker has, or has not, a change, a variant, or a high or low level."""

    marker: str
    what: str
    holds: bool

    def opposite(self) -> "Status":
        return self._replace(holds=not self.holds)


# It is met if any of its statuses is.
Requirement = tuple[Status, ...]


def known_from(findings: Iterable[Finding]) -> list[Status]:
    known: list[Status] = []
    for finding in findings:
        for options in required_by(finding):
            # A bare "EGFR positive" is taken in its likeliest sense.
            known += options if finding.variants or finding.changes[1:] else options[:1]
        symbol = finding.symbols[-1] if finding.symbols else ""
        if symbol == "HER2" and (finding.state == ABSENT and finding.score == "0"):
            known.append(Status(symbol, LOW, False))
        if symbol in REPAIR_PROTEINS and (finding.state, finding.changes) == (PRESENT, (LOSS,)):
            known.append(Status("MSI", LEVEL, True))
        if symbol == "PD-L1" and finding.state == PRESENT and _is_exact(finding.score):
            known.append(Status(symbol, LEVEL, False))
    return known


def required_by(finding: Finding) -> list[Requirement]:
    """What must all be so of a patient who has this finding."""
    if finding.state == UNKNOWN:
        return []
    # Of two partners, trials ask for the kinase.
    known = [symbol for symbol in finding.symbols if symbol in markers.BY_SYMBOL]
    symbol = (known or finding.symbols)[-1]
    if finding.state in (HIGH, LOW) and not finding.variants and MUTATION not in finding.changes:
        return [(status,) for status in _levels(symbol, finding)]
    holds = finding.state != ABSENT
    if markers.is_protein(symbol) and finding.changes == (LOSS,):
        return [(Status(symbol, EXPRESSION, not holds),)]
    options = tuple(
        Status(*SAME.get((symbol, what), (symbol, what)), holds) for what in _whats(symbol, finding)
    )
    return [options] if holds and options else [(status,) for status in options]


def _whats(symbol: str, finding: Finding) -> Sequence[str]:
    usual = markers.usual_changes(symbol)
    if finding.variants:
        return finding.variants
    if usual == (LEVEL,):
        return usual
    if finding.changes == (MUTATION,) and usual == (FUSION,):
        # "ALK mutation" is loose talk for the fusion too.
        return MUTATION, FUSION
    if (symbol, finding.changes, finding.state) == ("HER2", (EXPRESSION,), PRESENT):
        return EXPRESSION, LOW
    return [EXPRESSION if c == markers.OVEREXPRESSION else c for c in finding.changes] or usual


def _levels(symbol: str, finding: Finding) -> list[Status]:
    is_high = finding.state == HIGH
    if symbol == "HER2":
        low = [] if is_high else [Status(symbol, LOW, True)]
        return [Status(symbol, EXPRESSION, is_high), *low]
    if markers.AMPLIFICATION in finding.changes:
        return [Status(symbol, markers.AMPLIFICATION, True)]
    # A combined positive score does not convert to a percentage of tumor cells.
    levels = [Status(symbol, LEVEL, is_high)] * ("cps" not in finding.score.lower())
    is_nil = finding.score and amount(finding.score) < 1
    if markers.is_protein(symbol) and (is_high or is_nil):
        levels.append(Status(symbol, EXPRESSION, is_high))
    return levels


def _is_exact(score: str) -> bool:
    """A percentage that is no lower bound. CPS is on another scale."""
    return score[:1].isdigit() and score.endswith("%")


def verdict(requirement: Requirement, known: Sequence[Status]) -> bool | None:
    """True if the patient meets it, False if they cannot, and None if that is not known."""
    met: bool | None = False
    for marker, what, wanted in requirement:
        answer = _holds(marker, what, tuple(known))
        if answer is wanted:
            return True
        met = None if answer is None else met
    return met


@lru_cache(maxsize=1 << 14)
def _holds(marker: str, what: str, known: tuple[Status, ...]) -> bool | None:
    members = markers.GROUPS.get(marker, ())
    answer = None
    for status in known:
        if status.holds and status.marker in (marker, *members):
            if what in _implied(status.marker, status.what):
                return True
            if status.marker == marker and _are_rivals(marker, status.what, what):
                answer = False
        elif not status.holds and marker in (status.marker, *markers.GROUPS.get(status.marker, ())):
            answer = False if status.what in _implied(marker, what) else answer
    usual = [member for member in members if member not in markers.RARE_MEMBERS]
    if usual and all(_holds(member, what, known) is False for member in usual):
        return False
    return answer


def _implied(marker: str, what: str) -> set[str]:
    if what in (LEVEL, LOW):
        return {what, EXPRESSION} if what == LEVEL and markers.is_protein(marker) else {what}
    return {what} if what in CHANGES else {MUTATION, *broader(marker, what)}


def _are_rivals(marker: str, had: str, other: str) -> bool:
    return (marker, had, other) == ("HER2", EXPRESSION, LOW) or rules_out(marker, had, other)


def related(marker: str) -> set[str]:
    """The markers whose requirements this one may decide."""
    groups = {group for group, members in markers.GROUPS.items() if marker in members}
    return {marker, *groups, *markers.GROUPS.get(marker, ())}


def as_term(requirement: Requirement) -> str:
    """One word for the index, such as `EGFR:L858R:1&EGFR:exon~19~deletion:1`."""
    parts = (f"{marker}:{what}:{holds:d}" for marker, what, holds in sorted(requirement))
    return "&".join(parts).replace(" ", "~")


@lru_cache(maxsize=1 << 14)
def from_term(term: str) -> Requirement:
    parts = (part.split(":") for part in term.replace("~", " ").split("&"))
    return tuple(Status(marker, what, holds == "1") for marker, what, holds in parts)
