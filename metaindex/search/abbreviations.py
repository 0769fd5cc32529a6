"""Spells out shorthand: runs of genes, and the abbreviations that a document gives its cancers.

An abstract names "non-small cell lung cancer (NSCLC)" once and then says NSCLC, so term counts
would understate its subject. Definitions are found as by Schwartz and Hearst (2003).
"""

import re
from collections.abc import Iterable

DEFINITION = re.compile(r"\(([A-Za-z][A-Za-z\d]{0,6}[A-Z])s?[),;]")
USE = re.compile(r"(?<![\w(])([A-Za-z][A-Za-z\d]{0,6}[A-Z])s?\b")
CANCER_WORD = re.compile(
    r"cancer|tumou?r|neoplas|malignan|leuka?emi|myelodysplas|myelofibros|carcino|metasta"
    r"|sarcoma|oma(?<!coma)(?<!hematoma)(?<!\bstoma)(?<!stroma)s?\b",
    re.IGNORECASE,
)
CLAUSE_END = re.compile(r"[.,;:()]")
LOOK_BACK = 100
GENE_RUN = re.compile(r"\b([A-Z]{3,6})[- ]?(\d(?:/\d){1,4})(?![\d.]\d|\d)")


def definitions(texts: Iterable[str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for text in texts:
        for match in DEFINITION.finditer(text):
            before = CLAUSE_END.split(text[max(0, match.start() - LOOK_BACK) : match.start()])[-1]
            long_form = _long_form(match[1], before)
            if long_form and CANCER_WORD.search(long_form):
                found.setdefault(match[1], long_form)
    return found


def spelled_out(text: str, long_forms: dict[str, str]) -> str:
    def spell(use: re.Match[str]) -> str:
        return f"{long_forms[use[1]]} {use[0]}" if use[1] in long_forms else use[0]

    if "/" in text:
        text = GENE_RUN.sub(_each_gene, text)
    return USE.sub(spell, text) if any(short in text for short in long_forms) else text


def _each_gene(run: re.Match[str]) -> str:
    """CDK4/6 is CDK4 and CDK6."""
    return " ".join(run[1] + digit for digit in run[2].split("/"))


def _long_form(short: str, before: str) -> str | None:
    """The shortest end of `before` that has the letters in order, the first opening a word."""
    candidate = " ".join(before.split()[-min(len(short) + 5, 2 * len(short)) :])
    lowered, at = candidate.lower(), len(candidate)
    for letter in reversed(short[1:].lower()):
        if (at := lowered.rfind(letter, 0, at)) < 0:
            return None
    while (at := lowered.rfind(short[0].lower(), 0, at)) > 0:
        if not lowered[at - 1].isalnum():
            break
    return candidate[at:] if at >= 0 else None
