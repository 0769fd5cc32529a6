"""Reads text, ids, dates and headings as exports and spreadsheets spell them."""

import datetime
import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

# What R, pandas, databases and spreadsheets write for an empty cell.
MISSING = frozenset(["NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "None", "-", "\\N"])
CELL_ERRORS = ("#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!")
UI = re.compile(r"D\d{6}(?:\d{3})?")
UI_LIST = re.compile(rf"(?:{UI.pattern}[\s,]*)+")
UI_AND_NAME = re.compile(rf"({UI.pattern})(?:\s*:\s*(.*))?", re.IGNORECASE)
QUOTED_ITEM = re.compile(r"""(['"])(.*?)\1\s*[,\]]""")
FORMATTED_PMID = re.compile(
    r"(?:(?:PMID|PubMed|MEDLINE):?\s*|NLM|https?://[\w.]*ncbi\.nlm\.nih\.gov/(?:pubmed/)?)?"
    r"(\d+|\d{1,3}(?:[, .']\d{3})+)(?:[.,]00?|/)?"
    # Embase adds the record's address.
    r"(?: ?[\[(]https?://\S+)?",
    re.IGNORECASE,
)
ROUNDED_NUMBER = re.compile(r"\d[.,]\d+E\+\d+", re.IGNORECASE)
YEAR = re.compile(r"(?<!\d)[12]\d{3}(?!\d)")
# Longer text spoils its record anyway, and would take much memory to split into words.
LONGEST_TIDIED = 2_000_000
# Some exports write ="0123" so that a spreadsheet leaves the value alone.
TEXT_FORMULA = re.compile(r'="([^"]*)"')
MAX_DATE_CHARACTERS = 40
DOTTED_DATE = re.compile(r"\d\d?\. ?\d\d?\.")
SPREADSHEET_DAY_ZERO = datetime.date(1899, 12, 30)


class BadValueError(ValueError):
    """A value that spoils its record. The message gives the cause, and the reader the place."""


def one_line(text: str) -> str:
    if len(text) > LONGEST_TIDIED or (text.isprintable() and "  " not in text):
        return text.strip()
    return " ".join(text.split())


def as_text(value: object) -> str:
    """A cell or a JSON scalar as text. A whole number has no decimal point."""
    if isinstance(value, str):
        text = value.strip()
        if text.startswith('="') and (formula := TEXT_FORMULA.fullmatch(text)):
            return formula[1]
        return "" if len(text) < 8 and (text in MISSING or text in CELL_ERRORS) else text
    if isinstance(value, list | dict):
        raise BadValueError("a list or object stands where text should")
    if isinstance(value, float) and value.is_integer():
        if abs(value) > 2**53:
            raise BadValueError(f"the number {value} has lost digits; store it as text")
        return str(int(value))
    return "" if value is None else str(value)


def as_prose(value: object) -> str:
    """Text, or a list of its parts, on one line."""
    return one_line(" ".join(map(as_text, value)) if isinstance(value, list) else as_text(value))


def as_detail(value: object) -> str:
    """A field that the record can do without, should it have a shape that we do not know."""
    if value is None:
        return ""
    try:
        return as_prose(value)
    except BadValueError:
        return ""


def as_pmid(text: str) -> str:
    """Undoes number formatting, as in 15,109,919, and drops a label. Other text stays as it is."""
    if text.isascii() and text.isdecimal():
        return text
    if ROUNDED_NUMBER.fullmatch(text):
        raise BadValueError(f"a spreadsheet has rounded the PMID to {text}; format it as text")
    formatted = FORMATTED_PMID.fullmatch(one_line(unicodedata.normalize("NFKC", text)))
    return re.sub(r"\D", "", formatted[1]) if formatted else text


def as_date(text: str) -> datetime.date | None:
    """Where day and month are missing or could be swapped, 1 January of the year."""
    return _parse_date(text[:MAX_DATE_CHARACTERS]) if text else None


@lru_cache(maxsize=1 << 15)
def _parse_date(text: str) -> datetime.date | None:
    if len(text) == 5 and text.isdecimal():
        return SPREADSHEET_DAY_ZERO + datetime.timedelta(int(text))
    try:
        return datetime.date.fromisoformat(text[:10])
    except ValueError:
        year = YEAR.search(text)
    if not year:
        return None
    from dateutil import parser

    new_year = datetime.datetime(int(year[0]), 1, 1)
    # The day follows the month after a leading year, and precedes it wherever dots are used.
    orders = [False] if year.start() == 0 else [True] if DOTTED_DATE.match(text) else [False, True]
    try:
        readings = {
            parser.parse(text.rstrip("/"), default=new_year, dayfirst=order, ignoretz=True).date()
            for order in orders
        }
    except (ValueError, OverflowError):
        return new_year.date()
    return readings.pop() if len(readings) == 1 else new_year.date()


def split_headings(cell: str) -> list[str]:
    """Commas separate only UIs and quoted names, since many names hold one."""
    if cell.startswith("[") and cell.endswith("]"):
        return [item for _, item in QUOTED_ITEM.findall(cell)]
    return UI.findall(cell) if UI_LIST.fullmatch(cell) else re.split(r"[;|\n]", cell)


def as_headings(items: Iterable[str]) -> tuple[list[str], list[str]]:
    """Parallel UIs and names, without stars, qualifiers or repeats. A lone UI is its own name."""
    found: dict[str, str] = {}
    for item in items:
        heading = one_line(item.partition("/")[0].strip("* \t"))
        if identified := UI_AND_NAME.fullmatch(heading):
            ui = identified[1].upper()
            found[identified[2] or ui] = ui
        elif heading:
            found.setdefault(heading, "")
    return list(found.values()), list(found)
