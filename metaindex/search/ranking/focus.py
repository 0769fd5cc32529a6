"""How far an abstract is about the treatment or prognosis of patients, whatever the cancer.

Each abstract gets a level when it is indexed, from keywords and from a linear model over general
words. benchmarks/search/training.py fits the model to TREC's judgments.
"""

import json
import math
from collections import Counter
from functools import cache
from pathlib import Path
from statistics import fmean

from metaindex.search.index import fields
from metaindex.search.query.evidence import listed
from metaindex.search.query.tree import Query, Tags, Weighted, any_of

MODEL = Path(__file__).parents[1] / "weights" / "focus-words.json"
IN_TITLE = "title:"
# Both engines can add up flags, so a level is indexed as a flag for each of its binary digits.
BITS, STEPS_A_POINT = 6, 31
TREATMENT = "treatment, therapy, therapeutic, inhibitor, drug, chemotherapy, targeted, efficacy"
PROGNOSIS = "prognosis, prognostic, survival, outcome, predict, recurrence"
CLINICAL = "patient, clinical, trial, metastatic, advanced, response"
# Not left to `tune`, which would trust the model too much on the topics that it was fitted to.
KEYWORD_WORTH, TITLE_WORTH = 0.3, 0.3
# A keyword's repeats count as in BM25, with this for the usual length of an abstract.
USUAL_TERMS = 160


def features(title: str, text: str) -> set[str]:
    """Takes index terms with spaces between."""
    in_title = title.split()
    return {*in_title, *text.split(), *(IN_TITLE + term for term in in_title)}


def flags(title: str, text: str) -> str:
    weights = _weights()
    known = [weights[feature] for feature in features(title, text) & weights.keys()]
    score = 0.5 + math.fsum(known) / math.sqrt(max(len(known), 1))
    steps = round(STEPS_A_POINT * (min(max(score, 0), 1) + keywords(title, text)))
    return " ".join(_flag(bit) for bit in range(BITS) if steps >> bit & 1)


def keywords(title: str, text: str) -> float:
    """From 0 to about 1."""
    in_title, counts = set(title.split()), Counter(text.split())
    damping = 0.3 + 0.9 * counts.total() / USUAL_TERMS
    lists = [[word for (word,) in listed(words)] for words in (TREATMENT, PROGNOSIS, CLINICAL)]
    shares = (fmean(counts[w] / (counts[w] + damping) for w in words) for words in lists)
    titled = sum(not in_title.isdisjoint(words) for words in lists[:2])
    return min(KEYWORD_WORTH * (sum(shares) + TITLE_WORTH * titled), 1)


def level() -> Query:
    bits = range(BITS)
    return any_of(Weighted(Tags(fields.FLAGS, (_flag(b),)), 2**b / STEPS_A_POINT) for b in bits)


def _flag(bit: int) -> str:
    return f"focus-{2**bit}"


@cache
def _weights() -> dict[str, float]:
    return dict(json.loads(MODEL.read_bytes()))
