"""Times naive Bayes over all headings against a scikit-learn loop, on one core.

python benchmarks/paper/naive_bayes.py
"""

import sys
from pathlib import Path

import numpy as np
from sklearn.naive_bayes import MultinomialNB
from threadpoolctl import threadpool_limits

from metaindex.methods.corpus import Corpus
from metaindex.methods.paper.naive_bayes import NaiveBayes

sys.path.insert(0, str(Path(__file__).parents[1]))
from common import print_header, print_row, split_corpus, timed

SAMPLED_HEADINGS = 200


def own(training: Corpus, testing: Corpus, headings: np.ndarray) -> None:
    method = NaiveBayes()
    method.score(method.fit(training, headings), testing.batch, headings)


def peer_seconds_a_heading(training: Corpus, testing: Corpus) -> float:
    """One fold's fit and predictions, averaged over a sample of the headings."""
    sample = np.random.default_rng(0).choice(np.flatnonzero(training.positives), SAMPLED_HEADINGS)
    labels = np.ascontiguousarray(training.labels[:, sample].toarray().T)
    words, unseen = (corpus.batch.words.astype(np.float64) for corpus in (training, testing))
    seconds, _ = timed(lambda: [MultinomialNB().fit(words, y).predict(unseen) for y in labels])
    return seconds / len(sample)


def main() -> None:
    training, testing = split_corpus(25_000, 25_000)
    headings = np.flatnonzero(training.positives)
    own(training, testing, headings[:10])  # loads the compiled kernels
    with threadpool_limits(1):
        peer = min(peer_seconds_a_heading(training, testing) for _ in range(2))
        ours = min(timed(own, training, testing, headings)[0] for _ in range(2)) / len(headings)
    print_header("Headings", "scikit-learn, a heading", "metaindex, a heading", "Ratio")
    print_row([len(headings), f"{peer * 1e3:.1f} ms", f"{ours * 1e3:.3f} ms", f"{peer / ours:.0f}"])


if __name__ == "__main__":
    main()
