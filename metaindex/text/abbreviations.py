"""Finds what a text says that an acronym stands for, as Schwartz and Hearst (2003) do."""

import re

CLAUSE_END = re.compile(r"[.,;:()]")
LOOK_BACK = 100


def long_form(short: str, text: str, bracket: int) -> str | None:
    """The fewest words before the bracket that have the letters in order, the first opening one."""
    before = CLAUSE_END.split(text[max(0, bracket - LOOK_BACK) : bracket])[-1]
    candidate = " ".join(before.split()[-min(len(short) + 5, 2 * len(short)) :])
    lowered, at = candidate.lower(), len(candidate)
    for letter in reversed(short[1:].lower()):
        if (at := lowered.rfind(letter, 0, at)) < 0:
            return None
    while (at := lowered.rfind(short[0].lower(), 0, at)) > 0:
        if not lowered[at - 1].isalnum():
            break
    return candidate[at:] if at >= 0 else None
