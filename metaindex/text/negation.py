"""Finds the words that a text denies, with cues and scopes in the manner of NegEx."""

import numpy as np

from metaindex.arrays import Array
from metaindex.text.tokens import SENTENCE, Tokens


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


SCOPE = 8
# "No effect on insulin" has insulin in its scope, while "no history of stroke" says it is absent.
IN_SCOPE, ABSENT = 1, 3
TURNS = _words("on in between to by for from at among after during was were is are")
DENY_NEXT = _words("no none not without never nor neither except excluding lacking")
DENY_NEXT_PAIRS = {("negative", "for"), ("other", "than"), ("absence", "of"), ("free", "of")}
# These deny only the marker beside them, as in HER2-negative and wild-type KRAS.
DENY_MARKER = _words("negative wild wildtype wt")
DENY_SENTENCE = _words("excluded ineligible")
DENY_SENTENCE_AFTER_NOT = _words("eligible allowed permitted")
THIS_STUDY = _words("this the study participation enrollment")
# After "no" or "not", these make a phrase that denies nothing.
HARMLESS_NEXT = _words("only limited more less longer later otherwise necessarily required")
# "Non-small cell" names a disease, while "non-melanoma" denies one.
NAMED_BY_NON = _words("small hodgkin hodgkins squamous muscle clear")
SCOPE_ENDS = _words(
    "but however although though unless whereas who whose which that with if when while "
    "harboring harbouring provided"
)
CUES = (
    DENY_NEXT
    | DENY_MARKER
    | DENY_SENTENCE
    | DENY_SENTENCE_AFTER_NOT
    | {first for first, _ in DENY_NEXT_PAIRS}
    | {"non"}
)


def negated(tokens: Tokens) -> Array:
    """True for each token in the scope of a cue."""
    return denials(tokens) > 0


def denials(tokens: Tokens) -> Array:
    """For each token: 0, IN_SCOPE or ABSENT. No scope leaves its sentence."""
    denied = np.zeros(len(tokens.ids), np.uint8)
    lowered = np.array(tokens.lowered, object)
    cues = np.flatnonzero(tokens.are(CUES)[tokens.ids])
    breaks = np.union1d(np.flatnonzero(tokens.gaps & SENTENCE), tokens.bounds)
    following = np.searchsorted(breaks, cues, side="right")
    # The cap keeps the time linear in a text with no full stops.
    starts = np.maximum(breaks[following - 1], cues - 5 * SCOPE).tolist()
    ends = np.minimum(breaks[following], cues + 2 * SCOPE).tolist()
    is_marker = tokens.is_acronym | ~np.array(list(map(str.isalpha, tokens.words)), bool)
    for cue, start, end in zip(cues.tolist(), starts, ends, strict=True):
        ids = tokens.ids[start:end]
        words = lowered[ids].tolist()
        first, last = _scope(words, is_marker[ids].tolist(), cue - start)
        last = turn = min(last, len(words))
        if words[cue - start] == "not":
            # "Patients are not guinea pigs" denies the very next word.
            turn = min(first + (words[max(cue - start - 1, 0)] in ("is", "are")), last)
        elif first > cue - start:
            turn = next((at for at in range(first, last) if words[at] in TURNS), last)
        denied[start + first : start + last] |= IN_SCOPE
        denied[start + first : start + turn] = ABSENT
    return denied


def _scope(words: list[str], is_marker: list[bool], at: int) -> tuple[int, int]:
    cue, before, after = words[at], words[max(at - 2, 0) : at], "".join(words[at + 1 : at + 2])
    if cue == "non":
        return (0, 0) if after in NAMED_BY_NON else (at + 1, at + 2)
    if cue in DENY_SENTENCE or cue in DENY_SENTENCE_AFTER_NOT:
        is_denial = ("not" in before) == (cue in DENY_SENTENCE_AFTER_NOT)
        # "Ineligible for surgery" describes the patients who are wanted.
        is_denial &= after != "for" or "".join(words[at + 2 : at + 3]) in THIS_STUDY
        turns = [place for place in range(at) if words[place] in ("but", "however")]
        return (max(turns, default=0), at) if is_denial else (0, 0)
    if (cue, after) in DENY_NEXT_PAIRS:
        return _forward(words, at + 2)
    if cue in DENY_MARKER:
        return _marker(is_marker, at, at + 1 + (after == "type"))
    if (
        cue not in DENY_NEXT
        or after in HARMLESS_NEXT
        or before in (["with", "or"], ["whether", "or"])
    ):
        return 0, 0
    return _forward(words, at + 1)


def _forward(words: list[str], start: int) -> tuple[int, int]:
    ends = (at for at in range(start, len(words)) if words[at] in SCOPE_ENDS)
    return start, min(next(ends, len(words)), start + SCOPE)


def _marker(is_marker: list[bool], cue: int, after: int) -> tuple[int, int]:
    # Two tokens at most, for names like PD-L1.
    if cue and is_marker[cue - 1]:
        return cue - 1 - (cue > 1 and is_marker[cue - 2]), cue
    return after, after + sum(is_marker[after : after + 1]) * sum(is_marker[after : after + 2])
