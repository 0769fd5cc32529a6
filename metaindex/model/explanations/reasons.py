"""Says why a heading has its method, and what that method saw in one citation."""

from collections.abc import Iterator
from difflib import get_close_matches
from typing import Any

import numpy as np

from metaindex.arrays import Arrays, Matrix
from metaindex.errors import InputError
from metaindex.mesh.check_tags import HUMANS
from metaindex.mesh.complete import TYPES
from metaindex.mesh.vocabulary import Vocabulary
from metaindex.methods.complete.parts import BY_CONCEPT
from metaindex.methods.imported import Imported
from metaindex.methods.ranker.informed import Informed
from metaindex.methods.ranker.operating_points import BALANCED, BROAD, BY_POLICY, RANKER
from metaindex.methods.ranker.subjects import Subjects
from metaindex.methods.voting import Vote
from metaindex.model.controls import Controls, Sieve
from metaindex.model.explanations.places import SEARCHERS
from metaindex.model.file import FITTED_HEADINGS
from metaindex.model.indexer import Indexer
from metaindex.model.untrained import Blocked, NewTerms
from metaindex.text.batch import Batch
from metaindex.text.naming import Quote, Wording, matched_phrases

# A reader will ask why a rival this far ahead was not chosen.
CLEAR_LEAD = 0.02
IMPLIED = "By indexing policy, another check tag that is assigned brings it."
BESIDE_ANIMALS = "By policy it goes with an age group, and with Animals if people may be studied."


def find_heading(vocabulary: Vocabulary, given: str) -> int:
    if (number := vocabulary.find(given.strip(" *"))) is None:
        close = get_close_matches(given[:200].title(), vocabulary.names, cutoff=0.75)
        hint = f"; the nearest are: {'; '.join(close)}" if close else ""
        raise InputError(f"{given!r} is not a heading of this model's vocabulary{hint}")
    return number


def mapping_row(indexer: Indexer, heading: int) -> dict[str, Any] | None:
    at = int(np.searchsorted(indexer.headings, heading))
    is_mapped = at < len(indexer.mapping) and indexer.headings[at] == heading
    return indexer.mapping.slice(at, 1).to_pylist()[0] if is_mapped else None


def choice(
    indexer: Indexer, heading: int, method: str, statistics: bool = True
) -> tuple[str, float | None]:
    """Why this method decided the heading, and its cross-validated precision for it.

    Without `statistics`, a method that the usual selection chose needs no reason.
    """
    row = mapping_row(indexer, heading)
    if row is None:
        return "", None
    own = indexer.method_names[indexer.chosen[heading]]
    if method == BY_CONCEPT:
        return "A supplementary concept that is assigned is mapped to it.", None
    if method == BY_POLICY:
        return (BESIDE_ANIMALS if row["ui"] == HUMANS else IMPLIED), None
    if method != own:
        if getattr(indexer.methods[own], "fallback", None) == method:
            return f"{method} answers wherever {own} does not.", None
        cause = "broad operating point" if indexer.sieve.controls.threshold is None else "threshold"
        return f"The {cause} adds it; its own method, {own}, does not.", None
    if adjustment := indexer.adjustment(heading):
        return f"{adjustment}.", row["precision"] if statistics else None
    return (_selection_story(indexer, row), row["precision"]) if statistics else ("", None)


def _selection_story(indexer: Indexer, row: dict[str, Any]) -> str:
    method, default, count = row["method"], indexer.default, row["positives"]
    means, settings = dict(row["mean_scores"]), indexer.manifest["settings"]
    measure = settings["measure"]
    measure = measure.upper() if measure.startswith("f") else measure
    basis = f"{count:,} training citation{'s' * (count != 1)}"
    rival = row["challenger"] if method == default else default
    winner = _introduced(indexer, method)
    if (among := row.get("tested_among") or 1) > 1:
        return f"{winner} beat the default method, {default}, on {among:,} headings: {_p(row)}."
    if not count:
        return f"No training citation has this heading, so it keeps the default method, {method}."
    if rival not in means or method not in means:
        mean = f" (mean {measure} {means[method]:.2f})" if method in means else ""
        return f"{method} is the default method{mean}; on {basis}, no other came to a test."
    figures = f"mean {measure} {means[method]:.2f} against {means[rival]:.2f}"
    p = _p(row)
    if method != default:
        return f"{winner} beat the default method, {default}, on {basis}: {figures}, {p}."
    kept = f"{method} is the default method, and none did clearly better on {basis}:"
    kept += f" {figures} for {rival}" + (f", {p}." if row["p_value"] < 1 else ".")
    if means[rival] - means[method] < CLEAR_LEAD and row["p_value"] >= settings["significance"]:
        return kept
    corrected = ", after a correction for many tests" * (settings["test"] == "paired")
    guarded = f", and must not lower the overall {measure}" * settings["guard"]
    return f"{kept} A rival must win significantly{corrected}{guarded}."


def _introduced(indexer: Indexer, name: str) -> str:
    """A method's name, with what it is if the name does not say."""
    if isinstance(method := indexer.methods[name], Informed):
        return f"{name}, the ranker with the scores of {method.source.name} as evidence,"
    return f"{name}, which weighs all check tags together," if name == Subjects.name else name


def _p(row: dict[str, Any]) -> str:
    return f"p = {row['p_value']:.2g}" if row["p_value"] >= 1e-4 else "p < 0.0001"


def evidence(
    indexer: Indexer, batch: Batch, heading: int, method: str, is_assigned: bool = True
) -> list[str]:
    """`batch` holds one citation, on which the method has been run.

    An assigned heading shows nothing from an input that is against it.
    """
    if method in (BY_CONCEPT, BY_POLICY):
        return matched_phrases(batch, heading)
    lines: dict[str, str] = {}
    for name, is_voter in dict(_sources(indexer, batch, heading, method)).items():
        # A search for related citations reports only what is in a heading's favour.
        is_for = name in (method, *SEARCHERS) or heading in batch.assigned[name].indices
        block = _block_of(indexer, name, heading)
        if block is not None and (is_for or not is_assigned):
            given = indexer.methods[name].explain(block, batch, heading)
            for line in (
                kept for each in given for kept in Wording.of(batch).supporting(each, heading)
            ):
                places = line.places if isinstance(line, Quote) else ()
                lines.setdefault(line, Quote.of(f"{name}: {line}", places) if is_voter else line)
    return list(lines.values())


def _sources(
    indexer: Indexer, batch: Batch, heading: int, name: str, is_voter: bool = False
) -> Iterator[tuple[str, bool]]:
    """The method, and those of its inputs that had a say; and whether to name each."""
    yield name, is_voter
    method = indexer.methods[name]
    if isinstance(method, Imported) and method.covers(indexer.parts[name][0], batch)[0]:
        return
    if isinstance(method, Informed):
        yield from _sources(indexer, batch, heading, RANKER, is_voter)
        if batch.covered[method.source.name][0]:
            yield method.source.name, True
        return
    is_vote = isinstance(method, Vote)
    for source in method.inputs:
        if not is_vote or heading in batch.assigned[source].indices:
            yield from _sources(indexer, batch, heading, source, is_voter or is_vote)


def why_not(indexer: Indexer, batch: Batch, heading: int, point: str) -> str:
    """For a heading that the one citation of `batch` was not given."""
    name = indexer.method_names[indexer.chosen[heading]]
    if indexer.chosen[heading] < 0 or name == Blocked.name:
        cause = indexer.adjustment(heading) or "Not among the headings it was trained for"
        return f"This model never assigns it. {cause}."
    wording = Wording.of(batch)
    if (flag := indexer.flags(batch)[0]) and not (wording.terms(heading) or wording.ages(heading)):
        return f"The citation is flagged, {flag}. It gets only headings that it names."
    if answer := _left_out(indexer, batch, heading, point):
        return answer
    if "ruled out" in batch.notes and heading in batch.notes["ruled out"].indices:
        return "The text names its animals only to say that there were none."
    if heading in batch.assigned[name].indices:
        return f"{name} assigns it, but the ranker is not sure enough for the {point} point."
    sentences = [_shortfall(indexer, batch, heading, name, point)]
    if name != NewTerms.name and not wording.terms(heading):
        doubts = [f'"{wording.at(at)}" {cause}.' for at, cause in wording.doubted_terms(heading)]
        sentences += dict.fromkeys(doubts) or ["None of its terms is in the text."]
    has_points = (
        indexer.default == RANKER and point != BROAD and indexer.sieve.controls.threshold is None
    )
    if has_points and heading in indexer.select(batch, BROAD).scores.indices:
        sentences.append("The broad operating point would add it.")
    return " ".join(sentences)


def _left_out(indexer: Indexer, batch: Batch, heading: int, point: str) -> str | None:
    """Where a control, or a publication type, is what keeps the heading out."""
    controls, name = indexer.sieve.controls, indexer.method_names[indexer.chosen[heading]]
    if not indexer.sieve.is_wanted[heading]:
        return "It is outside the branches that were asked for."
    no_sieve = Sieve(Controls(threshold=controls.threshold), indexer.vocabulary)
    unsifted = indexer.with_sieve(no_sieve).select(batch, point)
    if indexer.rejections and heading in batch.notes["overruled"].indices:
        return "Reviewers have kept rejecting it for citations like this one."
    if heading in unsifted.scores.indices:
        is_implied = indexer.sieve.sift(unsifted.scores)[1][unsifted.scores.indices == heading]
        return "A more specific heading is assigned." if is_implied else "It falls past the limit."
    if (
        TYPES in unsifted.parts
        and heading in batch.complete.as_topics[unsifted.parts[TYPES].indices]
    ):
        return "The citation is of this publication type, and so is not taken to be about it."
    if controls.threshold is not None:
        score = score_of(batch.scores[name], 0, heading)
        return f"{name} scores it {score:.2f}, and the threshold is {controls.threshold:g}."
    return None


def _shortfall(indexer: Indexer, batch: Batch, heading: int, name: str, point: str) -> str:
    score, block = score_of(batch.scores[name], 0, heading), _block_of(indexer, name, heading)
    if score and block is not None:
        cutoff = np.ravel(indexer.methods[name].cutoffs(block, np.array([heading])))[0]
        if indexer.methods[name].has_points and indexer.default == RANKER and point != BALANCED:
            cutoff = block[f"cutoffs.{point}"][heading]
        digits = 2 if cutoff - score > 0.01 and score > 0.01 else 4
        return f"{name} scores it {score:.{digits}f}, below the cut-off of {cutoff:.{digits}f}."
    if name.startswith(RANKER) and heading not in batch.scores["candidates"].indices:
        return "It is not among the candidates that the ranker weighs for this citation."
    return f"{name} finds too little for it to give it a score."


def score_of(scores: Matrix, row: int, heading: int) -> float:
    own = slice(*scores.indptr[row : row + 2])
    return float(scores.data[own][scores.indices[own] == heading].sum())


def _block_of(indexer: Indexer, method: str, heading: int) -> Arrays | None:
    blocks = indexer.parts.get(method, [])
    return next((block for block in blocks if heading in block[FITTED_HEADINGS]), None)
