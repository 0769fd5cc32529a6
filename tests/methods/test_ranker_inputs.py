"""The ranker finds its inputs by name, so no change to them can mis-score a stored model."""

import numpy as np
import pytest

from metaindex.errors import ModelError
from metaindex.methods.ranker import evidence
from metaindex.methods.ranker.inputs import Inputs, side_by_side
from metaindex.model.indexer import Indexer
from tests import tiny
from tests.corpus import table_of


@pytest.fixture(params=["format 1", "current"])
def indexer(request, released):
    is_old = request.param == "format 1"
    return Indexer.load(released / "default.metaindex") if is_old else tiny.trained()[0]


def scores(indexer):
    return indexer.predict(table_of(tiny.UNSEEN), "broad").scores.toarray()


def measure_otherwise(monkeypatch, change):
    original = evidence._local_precision
    monkeypatch.setattr(evidence, "_local_precision", lambda *given: change(original(*given)))


def test_reordered_and_added_measurements_change_no_score(indexer, monkeypatch):
    before = scores(indexer)
    measure_otherwise(
        monkeypatch,
        lambda own: {"new": 1 - own["voters that mention"]} | dict(reversed(own.items())),
    )
    assert np.array_equal(scores(indexer), before)


def test_a_model_that_reads_an_unknown_measurement_is_refused(indexer, monkeypatch):
    measure_otherwise(
        monkeypatch, lambda own: {name.replace("confirm", "agree"): own[name] for name in own}
    )
    with pytest.raises(ModelError, match=r"reads 'voters that confirm', which .* train it again"):
        scores(indexer)


def test_two_measurements_cannot_share_a_name():
    votes = Inputs.of({"votes": np.ones(2)})
    with pytest.raises(ValueError, match="one name"):
        side_by_side(votes, votes)
