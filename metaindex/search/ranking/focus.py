"""How far an abstract is about the treatment or prognosis of patients, whatever the cancer.

A linear model over general words gives each abstract a level when it is indexed.
benchmarks/search_focus.py fits it to the TREC 2017 judgments. Keywords add to the level.
"""

import json
import math
from functools import cache
from pathlib import Path

from metaindex.search.index import fields
from metaindex.search.query.evidence import share_of
from metaindex.search.query.tree import Query, Tags, Weighted, any_of, present

MODEL = Path(__file__).parents[1] / "weights" / "focus-words.json"
IN_TITLE = "title:"
# Both engines can add up flags, so a level is indexed as a flag for each of its binary digits.
BITS = 5
TOP_LEVEL = 2**BITS - 1
TREATMENT = "treatment, therapy, therapeutic, inhibitor, drug, chemotherapy, targeted, efficacy"
PROGNOSIS = "prognosis, prognostic, survival, outcome, predict, recurrence"
CLINICAL = "patient, clinical, trial, metastatic, advanced, response"
# Not left to `tune`, which would trust the model too much on the topics that it was fitted to.
KEYWORD_WORTH, TITLE_WORTH = 0.3, 0.3


def features(title: str, text: str) -> set[str]:
    """Takes index terms with spaces between."""
    in_title = title.split()
    return {*in_title, *text.split(), *(IN_TITLE + term for term in in_title)}


def flags(title: str, text: str) -> str:
    weights = _weights()
    known = [weights[feature] for feature in features(title, text) & weights.keys()]
    score = 0.5 + math.fsum(known) / math.sqrt(max(len(known), 1))
    steps = round(TOP_LEVEL * min(max(score, 0), 1))
    return " ".join(_flag(bit) for bit in range(BITS) if steps >> bit & 1)


def query() -> Query:
    return any_of([level(), keywords()])


def level() -> Query:
    return any_of(Weighted(Tags(fields.FLAGS, (_flag(b),)), 2**b / TOP_LEVEL) for b in range(BITS))


def keywords() -> Query:
    in_title = (present(share_of(fields.TITLE, words)) for words in (TREATMENT, PROGNOSIS))
    in_text = (share_of(fields.TEXT, words) for words in (TREATMENT, PROGNOSIS, CLINICAL))
    return Weighted(any_of([*in_text, Weighted(any_of(in_title), TITLE_WORTH)]), KEYWORD_WORTH)


def _flag(bit: int) -> str:
    return f"focus-{2**bit}"


@cache
def _weights() -> dict[str, float]:
    return dict(json.loads(MODEL.read_bytes()))
