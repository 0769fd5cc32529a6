"""Compiles the kernels, which each worker of pytest and of Spark would otherwise do for itself."""

from tests import corpus, tiny
from tests.complete import records

if __name__ == "__main__":
    for indexer in (tiny.trained("default")[0], tiny.trained("paper")[0], records.trained()[0]):
        indexer.predict(corpus.table_of(tiny.UNSEEN))
