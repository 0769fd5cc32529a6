"""Settles the state that a mention's cues and scores give its marker."""

import re

from metaindex.search.biomarkers import tokens as words
from metaindex.search.biomarkers.markers import (
    AMPLIFICATION,
    LEVEL,
    LOSS,
    is_protein,
    usual_changes,
)
from metaindex.search.biomarkers.mentions import ACQUIRED, Mention

PRESENT, ABSENT, HIGH, LOW, UNKNOWN = "present", "absent", "high", "low", "unknown"
OF_CUE = {
    words.POSITIVE: PRESENT,
    words.NEGATIVE: ABSENT,
    words.WILD_TYPE: ABSENT,
    words.INTACT: ABSENT,
    words.HIGH: HIGH,
    words.LOW: LOW,
}
# The least value that is high: a percentage of cells, or mutations per megabase.
HIGH_FROM = {"PD-L1": 50, "TMB": 10, "Ki-67": 20, "TIL": 50, "HRD": 42}
HIGH_CPS, LOW_RECEPTOR_PERCENT, POSITIVE_ALLRED, AMPLIFIED_RATIO = 10, 10, 3, 2
BELOW, ABOVE = re.compile(r"(?i)<(?!=)|less|under"), re.compile(r"(?i)>(?!=)|more|greater|over")
STAIN = re.compile(r"([0-3]) ?\+|\+([1-3])|(\+\+\+?)|(0)")
# Where a word and a score differ only in precision, as in "positive (5%)", this one is meant.
AGREED = {
    frozenset((PRESENT, HIGH)): HIGH,
    frozenset((PRESENT, LOW)): LOW,
    frozenset((ABSENT, LOW)): LOW,
}


def state_of(mention: Mention) -> str | None:
    """None if its words contradict each other, or mean nothing for this marker."""
    symbol, cues = mention.symbols[-1], set(mention.cues)
    if symbol == "HER2" and mention.scores and words.ISH in mention.methods:
        # "IHC 3+, FISH not done" is decided by the stain.
        cues.discard(words.UNKNOWN)
    if LOSS in mention.changes and ACQUIRED.intersection(mention.variants):
        return None
    if words.UNKNOWN in cues or (words.STATUS in cues and not mention.has_state):
        return UNKNOWN
    stated = {OF_CUE[cue] for cue in cues if cue in OF_CUE}
    if words.NOT in cues:
        if stated - {PRESENT, HIGH}:
            return None
        stated = {LOW if HIGH in stated else ABSENT}
    elif words.INTACT in cues and (is_protein(symbol) or set(mention.changes) - {LOSS}):
        # "Expression retained" is no absence.
        return ABSENT if not usual_changes(symbol) else None
    if symbol == "MMR" and not (mention.changes or words.INTACT in cues):
        return None
    if usual_changes(symbol) == (LEVEL,) and ABSENT in stated and stated & {PRESENT, HIGH}:
        # "Instability: negative", or "MSI-H not detected".
        stated = {LOW if HIGH in stated else ABSENT}
    if symbol == "HER2" and mention.scores and not mention.variants:
        return _her2(mention, stated)
    scored = {_scored(symbol, score, mention) for score in mention.scores} - {""}
    if UNKNOWN in scored and stated:
        scored.remove(UNKNOWN)
    if {HIGH, LOW} & stated and PRESENT in scored:
        scored.remove(PRESENT)
    return _agreed(stated | scored)


def amount(score: str) -> float:
    """A score's number, moved a little to the side that a comparison gives. A range's lower end."""
    found = re.search(r"\d+(?:[.,]\d+)?", score)
    value = float(found[0].replace(",", ".")) if found else len(score)
    return value + 0.01 * (bool(ABOVE.search(score)) - bool(BELOW.search(score)))


def _agreed(states: set[str]) -> str | None:
    if len(states) > 1:
        return AGREED.get(frozenset(states))
    return next(iter(states), PRESENT)


def _her2(mention: Mention, stated: set[str]) -> str | None:
    """As ASCO and CAP score it: 0 is negative, 1+ low, 3+ positive, and 2+ waits for ISH."""
    stains = {int(amount(score)) for score in mention.scores if STAIN.fullmatch(score)}
    ratios = [amount(score) for score in mention.scores if score.lower().startswith("ratio")]
    if words.IHC in mention.methods:
        stains |= {int(score) for score in mention.scores if score in "123"}
    if not stated and ratios:
        stated = {PRESENT if ratios[0] >= AMPLIFIED_RATIO else ABSENT}
    if not stated and (AMPLIFICATION in mention.changes or words.DETECTED in mention.cues):
        stated = {PRESENT}
    if not stains:
        return _agreed(stated) if stated else None
    if stated & {PRESENT, HIGH}:
        return PRESENT if max(stains) >= 2 and stated <= {PRESENT, HIGH} else None
    if 3 in stains:
        return None if stated or len(stains) > 1 else PRESENT
    if 2 in stains:
        return LOW if stated else UNKNOWN
    return LOW if stains == {1} or LOW in stated else ABSENT


def _scored(symbol: str, score: str, mention: Mention) -> str:
    """Empty for a number that says nothing of the state, such as an allele frequency."""
    value, lower = amount(score), score.lower()
    is_below = "<" in score or bool(BELOW.search(score))
    if usual_changes(symbol) == (LEVEL,):
        if symbol not in HIGH_FROM:
            return UNKNOWN
        return _against(value, HIGH_FROM[symbol], score)
    if mention.variants or set(mention.changes) - {"expression", "overexpression"}:
        return UNKNOWN if value == 0 else ""
    if STAIN.fullmatch(score):
        return (ABSENT, LOW, PRESENT, PRESENT)[int(value)]
    if value == 0:
        return ABSENT
    if "allred" in lower:
        return PRESENT if value >= POSITIVE_ALLRED else ABSENT
    if symbol == "PD-L1":
        high_from = HIGH_CPS if "cps" in lower else HIGH_FROM[symbol]
        if not re.search("%|percent|cps", lower) and value >= 1:
            return UNKNOWN
        return LOW if value < 1 or is_below else HIGH if value >= high_from else PRESENT
    if "%" not in score and "percent" not in lower:
        return UNKNOWN
    if symbol in ("ER", "PR", "HR"):
        is_low = value <= LOW_RECEPTOR_PERCENT and ">" not in score
        return ABSENT if value < 1 else LOW if is_low else UNKNOWN if is_below else PRESENT
    return LOW if value < 1 or is_below else PRESENT


def _against(value: float, high_from: float, score: str) -> str:
    """ "Over 5" says nothing of whether a value reaches 10."""
    is_high = value >= high_from
    opens_other_way = (
        "<" in score or BELOW.search(score) if is_high else ">" in score or ABOVE.search(score)
    )
    return UNKNOWN if opens_other_way else HIGH if is_high else LOW
