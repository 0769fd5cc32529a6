"""Reads subjects' ages from text."""

import re
from collections.abc import Iterator
from typing import NamedTuple

NUMBER_WORDS = """one two three four five six seven eight nine ten eleven twelve thirteen fourteen
    fifteen sixteen seventeen eighteen nineteen twenty""".split()  # noqa: SIM905
YEARS_IN = {"y": 1.0, "m": 1 / 12, "w": 1 / 52, "d": 1 / 365, "h": 1 / 8760}
OLDEST = 120
# Where "65 years or older" is taken to end.
OPEN_RANGE_YEARS = 30

NUMBER = rf"(?<![\d.,])\d{{1,3}}(?:\.\d+)?(?!\d)|\b(?:{'|'.join(NUMBER_WORDS)})\b"
UNIT = r"(?:y(?:ea)?rs?|y|mo(?:nth)?s?|w(?:ee)?ks?|days?|hours?)\b"
TO = r"-|\u2013|to|and|through"
PLUS_MINUS = r"\+/-|\+-|±|[(\[,]\s?sd\s?[=:,]?"
QUANTITY = (
    rf"(?P<first>{NUMBER})(?:[\s-]?(?P<first_unit>{UNIT}))?"
    rf"(?:(?:-?\s)?(?:(?P<spread>{PLUS_MINUS})|{TO})\s?(?P<second>{NUMBER})[)\]]?"
    rf"(?:[\s-]?(?P<unit>{UNIT}))?)?"
)
# "aged 18 to 65 years", "mean age was 54 +/- 9", and a "range" that follows either.
AFTER_CUE = re.compile(rf"(?P<lead>[^.;\d]{{0,45}}?){QUANTITY}(?P<tail>\s?%|\s?(?:or|and) \w+)?")
# "a 54-year-old", "6 to 12 months of age", "65 years or older"
BEFORE_CUE = re.compile(rf"{QUANTITY}(?:[\s-]| or | and )?$")
# Each pattern opens with a literal, which lets the engine skip ahead quickly.
AGE_CUE = re.compile(r"age(?<![a-z]age)[ds]?\b")
OLD_CUE = re.compile(r"old(?<![a-z]old)(?:s|er)?\b")
OLDER = re.compile(r"\b(?:older|over|above|more than|at least|greater)\b|>|≥")
YOUNGER = re.compile(r"\b(?:younger|under|below|less)\b|<|≤")


class Age(NamedTuple):
    """A span in years. An estimate is a mean and its spread, not the subjects' stated limits."""

    youngest: float
    oldest: float
    is_estimate: bool
    phrase: str
    start: int


def find_ages(text: str) -> list[Age]:
    text = text.lower()
    ages = (_age(match, context) for match, context in _quantities(text))
    return [age for age in ages if age]


def _quantities(text: str) -> Iterator[tuple[re.Match[str], str]]:
    for cue in OLD_CUE.finditer(text):
        yield from _quantity_before(text, cue.start())
    for cue in AGE_CUE.finditer(text):
        if text.endswith(("gestational ", "postmenstrual "), 0, cue.start()):
            continue
        if text.endswith(" of ", 0, cue.start()) and (
            before := list(_quantity_before(text, cue.start() - 4))
        ):
            yield from before
        elif match := AFTER_CUE.match(text, cue.end()):
            if (match["tail"] or "").endswith("%") or not _leads_to_age(match):
                continue
            yield match, match[0]
            following = text.find("range", match.end(), match.end() + 25)
            if following >= 0 and (limits := AFTER_CUE.match(text, following + 5)):
                yield limits, ""


def _leads_to_age(match: re.Match[str]) -> bool:
    if match["unit"] or match["first_unit"]:
        return True
    return len(match["lead"]) < 18 and match["first"][0].isdigit() and float(match["first"]) >= 10


def _quantity_before(text: str, end: int) -> Iterator[tuple[re.Match[str], str]]:
    match = BEFORE_CUE.search(text, max(0, end - 32), end)
    if match and (match["unit"] or match["first_unit"]):
        yield match, text[max(0, match.start() - 14) : end + 18]


def _age(match: re.Match[str], context: str) -> Age | None:
    first = _years(match["first"], match["first_unit"] or match["unit"])
    if match["second"] is None:
        span = first, first
        if OLDER.search(context):
            span = first, min(first + OPEN_RANGE_YEARS, OLDEST)
        elif YOUNGER.search(context):
            span = first / 4, first * 0.99
    else:
        second = _years(match["second"], match["unit"] or match["first_unit"])
        spread = 1.5 * second
        span = (max(first - spread, 0), first + spread) if match["spread"] else (first, second)
    if not span[0] <= span[1] <= OLDEST:
        return None
    phrase = match.string[match.start("first") : match.end()].strip(" -")
    return Age(*span, bool(match["spread"]), phrase, match.start("first"))


def _years(number: str, unit: str | None) -> float:
    count = float(number) if number[0].isdigit() else NUMBER_WORDS.index(number) + 1
    return count * YEARS_IN[(unit or "y")[0]]
