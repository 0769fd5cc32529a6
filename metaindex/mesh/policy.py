"""Indexing policy: headings that always bring another with them."""

import numpy as np

from metaindex.arrays import Array, Matrix
from metaindex.mesh import check_tags as tags
from metaindex.mesh.vocabulary import Vocabulary

# In the order that they apply. Humans lies under Animals in the tree, so ancestors are no guide.
IMPLICATIONS = (
    (tags.AGED_80, tags.AGED),
    *((group, tags.HUMANS) for group in tags.AGE_GROUPS),
    (tags.PREGNANCY, tags.FEMALE),
    *((species, tags.ANIMALS) for species in tags.SPECIES),
)
MIN_AGREEMENT = 0.9


def observed_implications(vocabulary: Vocabulary, labels: Matrix) -> Array:
    """The (heading, implied heading) pairs that these citations' indexers kept to."""
    numbers = vocabulary.numbers
    rules = [(numbers[a], numbers[b]) for a, b in IMPLICATIONS if a in numbers and b in numbers]
    pairs = np.array(rules, np.int32).reshape(-1, 2)
    given, implied = labels[:, pairs[:, 0]], labels[:, pairs[:, 1]]
    cases, agreed = given.sum(axis=0), given.multiply(implied).sum(axis=0)
    return pairs[(cases > 0) & (agreed >= MIN_AGREEMENT * cases)]
