"""Stops a query whose disease or gene is unknown, and offers the nearest names."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property

from metaindex.errors import InputError
from metaindex.search.biomarkers.markers import BY_SYMBOL, SURFACE_ANTIGEN
from metaindex.search.extra import require
from metaindex.search.language.abbreviations import CANCER_WORD
from metaindex.search.language.analysis import Words, phrase
from metaindex.search.language.knowledge import Knowledge
from metaindex.search.query.expansion import Disease, Expansion

SUGGESTIONS, LEAST_LIKENESS = 3, 72
# A large collection has most misspellings somewhere, so words this near a known one are suspect.
LIKENESS_OF_A_SLIP = 82
ADVICE = "--as-typed searches for it as it is"


class UnknownNameError(InputError):
    """The disease or a gene is in no vocabulary. `nearest` has the names most like it."""

    def __init__(self, kind: str, name: str, nearest: Sequence[str]) -> None:
        offer = f" Did you mean {' or '.join(nearest)}?" if nearest else ""
        super().__init__(f"the {kind} {name!r} is not recognised.{offer} ({ADVICE})")
        self.nearest = list(nearest)


class Spelling:
    """`is_used` tells whether any document of the collection has a phrase."""

    def __init__(self, knowledge: Knowledge, is_used: Callable[[Words], bool]) -> None:
        self._knowledge, self._is_used = knowledge, is_used

    def check(self, expansion: Expansion) -> None:
        patient = expansion.patient
        if not self._is_disease(patient.disease, expansion.disease):
            nearest = _nearest(patient.disease.lower(), list(self._cancers))
            raise UnknownNameError("disease", patient.disease, nearest)
        for symbol in (symbol for finding in patient.findings for symbol in finding.symbols):
            if not self._is_marker(symbol):
                nearest = _nearest(symbol, list(BY_SYMBOL)) + _nearest(symbol, self._genes)
                raise UnknownNameError("gene", symbol, list(dict.fromkeys(nearest))[:SUGGESTIONS])

    def _is_disease(self, typed: str, disease: Disease) -> bool:
        if disease.concepts or disease.acronyms:
            return True
        if not self._cancers:
            return self._is_used(disease.name)
        strange = [
            word for word in re.findall(r"[^\W_]+", typed) if word.lower() not in self._words
        ]
        for word in strange:
            near = _nearest(word.lower(), list(self._words), LIKENESS_OF_A_SLIP)
            # "Resistant" is near "resistance", and has its stem.
            is_slip = near and phrase(word.lower()) not in map(phrase, near)
            if phrase(word) and (is_slip or not self._is_used(phrase(word))):
                return False
        may_be_one = CANCER_WORD.search(typed) or typed.isupper()
        return not strange or bool(disease.parents or (may_be_one and self._is_used(disease.name)))

    def _is_marker(self, symbol: str) -> bool:
        if symbol in BY_SYMBOL or "(" in symbol or SURFACE_ANTIGEN.fullmatch(symbol):
            return True
        if self._knowledge.gene(symbol):
            return True
        # Vocabularies lack some names in use, such as HLA-A2. A slip is near a well-known gene.
        is_slip = (
            _nearest(symbol, list(BY_SYMBOL))
            and self._genes
            and symbol.isalpha()
            and len(symbol) > 3
        )
        return not is_slip and self._is_used(phrase(symbol))

    @cached_property
    def _cancers(self) -> dict[str, None]:
        return dict.fromkeys(
            name.lower() for name in self._knowledge.cancer_names() if "," not in name
        )

    @cached_property
    def _words(self) -> set[str]:
        return set(re.findall(r"[^\W_]+", " ".join(self._cancers)))

    @cached_property
    def _genes(self) -> list[str]:
        return self._knowledge.gene_symbols()


def _nearest(name: str, names: Sequence[str], least: int = LEAST_LIKENESS) -> list[str]:
    rapidfuzz = require("rapidfuzz")
    scorer = rapidfuzz.distance.OSA.normalized_similarity
    found = rapidfuzz.process.extract(
        name, names, scorer=scorer, limit=SUGGESTIONS, score_cutoff=least / 100
    )
    # Names that are much further off than the best would only distract.
    return [other for other, likeness, _ in found if likeness > found[0][1] - 0.03]
