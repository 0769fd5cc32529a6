"""Small random corpora, with their features as plain Python for comparison."""

import numpy as np

from metaindex.arrays import Matrix
from metaindex.formats.citations.record import Citation
from metaindex.methods.corpus import Corpus
from metaindex.text.batch import Featurizer, census_of
from tests.corpus import FILLER, invented_analyzer, table_of


def corpus_of(citations, labels=None, analyzer=None):
    analyzer, table = analyzer or invented_analyzer(), table_of(citations)
    batch = Featurizer.build(analyzer, [census_of(analyzer.analyze(table))]).batch(table)
    return Corpus(batch, analyzer.vocabulary.labels(table)[0] if labels is None else Matrix(labels))


def random_corpus(seed, size=60):
    """The corpus, each citation's words that another citation shares, and the labels."""
    random = np.random.default_rng(seed)
    chances = 1 / np.arange(1, 41)
    texts = [
        random.choice(FILLER[:40], random.integers(2, 15), p=chances / chances.sum()).tolist()
        for _ in range(size)
    ]
    headings = len(invented_analyzer().vocabulary)
    labels = random.random((size, headings)) < random.uniform(0.03, 0.6, headings)
    citations = [Citation(str(at), text[0], " ".join(text[1:])) for at, text in enumerate(texts)]
    shared = [[w for w in text if sum(w in other for other in texts) > 1] for text in texts]
    return corpus_of(citations, labels), shared, labels
