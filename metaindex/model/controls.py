"""What a user may ask of one run's headings: how many, how sure, and from which branches."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Integral, Real

import numpy as np

from metaindex.arrays import Array, Matrix, keep_entries, pattern, ranks_in_row, with_data
from metaindex.errors import InputError
from metaindex.mesh.tree import Tree
from metaindex.mesh.vocabulary import Vocabulary
from metaindex.methods.ranker.pairs import relay

TREE_NUMBER = re.compile(r"[A-Z](\d\d(\.\d{3})*)?")


@dataclass(frozen=True)
class Controls:
    # At most this many headings a citation, the surest first.
    limit: int | None = None
    # Assigns whatever scores at least this, in place of an operating point's cut-offs.
    threshold: float | None = None
    # Branches, each a letter, a tree number or a heading.
    include: Sequence[str] = ()
    exclude: Sequence[str] = ()
    # Leaves out a heading when one below it in the tree is assigned. Check tags always stay.
    most_specific: bool = False

    def __post_init__(self) -> None:
        limit, threshold = self.limit, self.threshold
        if limit is not None and not (isinstance(limit, Integral) and limit >= 1):
            raise InputError(f"the limit is {limit!r}; it must be a whole number, at least 1")
        if threshold is not None and not (isinstance(threshold, Real) and 0 <= threshold <= 1):
            raise InputError(f"the threshold is {threshold!r}; it must be a number from 0 to 1")
        if self.most_specific not in (True, False):
            raise InputError(f"most_specific is {self.most_specific!r}; it must be true or false")
        for name in ("include", "exclude"):
            given = getattr(self, name) or ()
            branches = tuple(given) if isinstance(given, list | tuple | set) else (given,)
            if not all(isinstance(branch, str) for branch in branches):
                raise InputError(f"{name} is {given!r}; it must be a list of branches")
            object.__setattr__(self, name, branches)

    def over(self, standing: "Controls") -> "Controls":
        """These controls, with the standing ones wherever these say nothing."""
        return replace(
            self,
            limit=self.limit or standing.limit,
            threshold=standing.threshold if self.threshold is None else self.threshold,
            most_specific=self.most_specific or standing.most_specific,
        )

    def digest(self) -> str:
        return "" if self == NO_CONTROLS else hashlib.sha256(repr(self).encode()).hexdigest()[:12]


NO_CONTROLS = Controls()


class Sieve:
    """Applies the controls that choose among assigned headings."""

    def __init__(self, controls: Controls, vocabulary: Vocabulary) -> None:
        self.controls = controls
        self.is_wanted = wanted_headings(vocabulary, controls.include, controls.exclude)
        if controls.most_specific:
            self._lineage = pattern(Tree(vocabulary).lineage)
            self._check_tags = vocabulary.check_tags

    def sift(self, scores: Matrix) -> tuple[Array, Array]:
        """Which entries stay, and which go only because a more specific heading stands for them."""
        kept, is_implied = self.is_wanted[scores.indices], np.zeros(scores.nnz, bool)
        if self.controls.most_specific:
            # A heading is in its own lineage, so a sum above one means another below it.
            present = with_data(scores, kept.astype(np.float32))
            is_implied = kept & (relay(scores, present, self._lineage)[0] > 1)
            is_implied &= ~np.isin(scores.indices, self._check_tags)
            kept &= ~is_implied
        if self.controls.limit is not None:
            kept[kept] = ranks_in_row(keep_entries(scores, kept)) < self.controls.limit
        return kept, is_implied


def wanted_headings(
    vocabulary: Vocabulary, include: Sequence[str], exclude: Sequence[str]
) -> Array:
    """A mask of the headings in some included branch, if any is given, and in no excluded one."""
    wanted = np.full(len(vocabulary), not include)
    if include or exclude:
        tree = Tree(vocabulary)
        for branches, value in ((include, True), (exclude, False)):
            for branch in branches:
                wanted[_in_branch(vocabulary, tree, branch)] = value
    return wanted


def _in_branch(vocabulary: Vocabulary, tree: Tree, branch: str) -> Array:
    if TREE_NUMBER.fullmatch(number := branch.strip().upper()):
        found = np.flatnonzero(tree.in_branch(number))
    elif (heading := vocabulary.find(branch)) is not None:
        found = tree.lineage[:, [heading]].nonzero()[0]
    else:
        found = np.empty(0, int)
    if not len(found):
        raise InputError(
            f"{branch!r} is not a branch of this model's MeSH; give a letter such as C,"
            " a tree number such as C04.557, or a heading such as Neoplasms"
        )
    return found
