"""Drafts a search: a few concepts joined by AND, each a few exploded headings joined by OR."""

import re
from typing import Any

import numpy as np

from metaindex.analysis.coverage import Coverage, distinctiveness
from metaindex.arrays import Array

MOST_CONCEPTS, MOST_HEADINGS = 3, 4
# Further concepts must keep this share of the seeds that the first finds. To be more than a
# patchwork, each must find few other citations, and have a heading that finds half of those seeds.
LEAST_KEPT, FURTHER_BACKGROUND, LEAST_LEAD = 0.85, 0.05, 0.5
# A heading from far off in its concept's branch must find over this share of the seeds, and three.
LEAST_IF_DISTANT = 0.3
# The lengths of a tree number's branch (C), category (C08) and first two levels (C08.381).
BRANCH, CATEGORY, FAMILY = 1, 3, 7
DRUGS, DRUG_ACTIONS = "D", "D27"
# A concept that is starred in every seed is worth this much more.
MAJOR_BONUS = 0.5
# A further heading must make its concept this much better.
LEAST_GAIN = 1.05
# Ovid reads these as operators or syntax, unless the name is in quotes.
OVID_RESERVED = re.compile(r"\b(?:and|or|not|use|adj\d*)\b|[^\w ,-]|^\d", re.IGNORECASE)


def draft(coverage: Coverage) -> list[list[int]]:
    """Each concept's columns. A concept is left out if it would cost too many seeds."""
    concepts: list[list[int]] = []
    is_free, found = ~coverage.is_check_tag & ~coverage.is_broad, np.ones(len(coverage.own), bool)
    least = 0.0
    while len(concepts) < MOST_CONCEPTS:
        concept = _best_concept(coverage, is_free, found, is_first=not concepts)
        kept = found & coverage.exploded[:, concept].any(axis=1)
        if not concept or kept.sum() < least:
            break
        concepts.append(concept)
        found, least = kept, least or LEAST_KEPT * kept.sum()
        is_free &= ~_says_the_same(coverage, concept)
    return concepts


def _best_concept(coverage: Coverage, is_free: Array, wanted: Array, is_first: bool) -> list[int]:
    """Adds, one by one, the heading that makes the concept best for the `wanted` seeds."""
    finds, starred = coverage.exploded[wanted], coverage.exploded_major[wanted]
    counts = finds.sum(axis=0)
    concept: list[int] = []
    best, is_open = 0.0, is_free
    while len(concept) < MOST_HEADINGS and is_open.any():
        share, major = (
            (m | m[:, concept].any(axis=1)[:, None]).mean(axis=0) for m in (finds, starred)
        )
        background = coverage.exploded_background + coverage.exploded_background[concept].sum()
        # A search is for finding everything, so the share of the seeds counts three times over.
        worth = share**2 * distinctiveness(share, background) * (1 + MAJOR_BONUS * major) * is_open
        if not is_first:
            worth *= (background <= FURTHER_BACKGROUND) & (share >= LEAST_LEAD)
        # Of two that find the same, the one that the seeds have themselves.
        column = int(np.lexsort((coverage.own.sum(axis=0), worth))[-1])
        if worth[column] <= best * LEAST_GAIN:
            break
        covered = coverage.narrower(column)
        concept, best = [*(c for c in concept if c not in covered), column], worth[column]
        # One stray seed must not bring in a heading that is foreign to the concept.
        near = {
            n: _under(coverage, _starts(coverage, concept[:1], n))
            for n in (BRANCH, CATEGORY, FAMILY)
        }
        is_shared = near[CATEGORY] | near[BRANCH] & (counts > max(LEAST_IF_DISTANT * len(finds), 2))
        is_open = is_free & (near[FAMILY] | is_shared & (counts > 1))
    return concept


def _says_the_same(coverage: Coverage, concept: list[int]) -> Array:
    """Headings of the concept's own categories, or that find most seeds by the same narrower one.

    A drug is also indexed under its action.
    """
    starts = _starts(coverage, concept, CATEGORY)
    if any(start.startswith(DRUGS) for start in starts):
        starts += (DRUGS,) if DRUG_ACTIONS in starts else (DRUG_ACTIONS,)
    same = _under(coverage, starts)
    below = np.concatenate([concept, *map(coverage.narrower, concept)]).astype(int)
    main = below[coverage.exploded[:, below].mean(axis=0) >= LEAST_LEAD]
    same[[*concept, *coverage.lineage[main].indices]] = True
    return same


def _starts(coverage: Coverage, columns: list[int], length: int) -> tuple[str, ...]:
    return tuple(place[:length] for column in columns for place in coverage.places[column])


def _under(coverage: Coverage, starts: tuple[str, ...]) -> Array:
    return np.array([any(p.startswith(starts) for p in own) for own in coverage.places], bool)


def in_pubmed(concepts: list[list[dict[str, Any]]]) -> str:
    """PubMed explodes a heading unless told not to."""
    groups = [[f'"{term["name"]}"[Mesh]' for term in concept] for concept in concepts]
    return " AND ".join(f"({' OR '.join(own)})" if len(own) > 1 else own[0] for own in groups)


def in_ovid(concepts: list[list[dict[str, Any]]]) -> str:
    """A line for each concept, and one that joins them. Ovid numbers the lines itself."""

    def written(term: dict[str, Any]) -> str:
        name = f'"{term["name"]}"' if OVID_RESERVED.search(term["name"]) else term["name"]
        return f"{'exp ' * term['explode']}{name}/"

    lines = [" or ".join(map(written, concept)) for concept in concepts]
    if len(lines) > 1:
        lines.append(" and ".join(map(str, range(1, len(lines) + 1))))
    return "\n".join(lines)
