"""Models are pruned as they are trained, packed with no loss, and shrunk to a size on request."""

import json

import numpy as np
import pytest
from typer.testing import CliRunner

from metaindex.arrays import unpack
from metaindex.cli import app
from metaindex.errors import InputError, ModelError
from metaindex.formats.citations.record import to_batch
from metaindex.formats.io.bundle import table_from
from metaindex.formats.io.packing import unpacked
from metaindex.methods.pruning import rounded
from metaindex.model.compact.redundancy import packed, restored
from metaindex.model.compact.shrinking import LEVELS, pruned, shrink
from metaindex.model.file import ModelFile, as_arrays, packed_model, read_model
from metaindex.model.indexer import Indexer
from metaindex.workspace.opening import open_model
from metaindex.workspace.tables import CITATIONS
from metaindex.workspace.workspace import Workspace
from tests import corpus, invented, tiny

UNSEEN = corpus.table_of(tiny.UNSEEN)


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    # Not by the environment, which the pipeline's fixtures override for the whole run.
    monkeypatch.setattr("metaindex.workspace.model_cache.cache_dir", lambda: tmp_path / "cache")
    return tmp_path / "cache"


def model_of(profile="default"):
    indexer = tiny.trained(profile)[0]
    return ModelFile(indexer.manifest, indexer.parts)


def micro_f(indexer):
    found, gold = indexer.predict(UNSEEN).scores, indexer.vocabulary.labels(UNSEEN)[0]
    return 2 * (found > 0).multiply(gold).sum() / (found.nnz + gold.nnz)


def export(workspace, *arguments):
    command = ["models", "export", "-w", workspace, workspace.parent / "out.metaindex", *arguments]
    return CliRunner().invoke(app, list(map(str, command)), catch_exceptions=False).stdout


def test_rounding_keeps_the_sign_and_is_at_most_an_eighth_out():
    values = np.random.default_rng(0).normal(size=5_000).astype(np.float32)
    assert np.abs(rounded(values) / values - 1).max() <= 1 / 8
    assert len(np.unique(rounded(values))) < 120
    assert rounded(np.float32([0, 1, -0.75])).tolist() == [0, 1, -0.75]
    assert rounded(np.float32([1.25, 1.75]), bits=1).tolist() == [1, 2]


@pytest.mark.parametrize("profile", ["default", "paper"])
def test_a_packed_model_has_every_array_as_it_was(profile, tmp_path):
    (path := tmp_path / "packed").write_bytes(packed_model(model_of(profile)))
    before, after = as_arrays(model_of(profile)), as_arrays(read_model(path))
    assert before.keys() == after.keys()
    assert path.stat().st_size < sum(array.nbytes for array in before.values()) / 1.5
    for name, array in before.items():
        if array[:4].tobytes() == b"\xff" * 4 and array.dtype == np.uint8:
            assert table_from(after[name]).equals(table_from(array)), name
        else:
            np.testing.assert_array_equal(after[name], array, name, strict=True)


def test_an_array_is_left_out_only_if_it_can_be_worked_out_again():
    arrays = model_of().parts["candidates"][0]
    assert not {"index.postings.data", "confirmed.indices"} & unpacked(packed(arrays)).keys()
    doubled = arrays["index.postings.data"] * 2
    other = restored(packed(arrays | {"index.postings.data": doubled}))
    np.testing.assert_array_equal(other["index.postings.data"], doubled)
    assert restored(packed({"confirmed.data": doubled})).keys() == {"confirmed.data"}


def test_a_packed_file_is_unpacked_once_and_again_if_it_or_its_copy_changes(tmp_path, cache):
    (path := tmp_path / "packed").write_bytes(packed_model(model_of()))
    copy = open_model(None, str(path)).path
    made = copy.stat().st_ino
    assert copy.is_relative_to(cache) and open_model(None, str(path)).path.stat().st_ino == made
    copy.unlink()
    copy.write_bytes(b"damaged")
    assert micro_f(open_model(None, str(path)).indexer) == micro_f(tiny.trained()[0])
    path.write_bytes(packed_model(model_of("paper")))
    assert open_model(None, str(path)).indexer.manifest["id"] == "paper-tiny"
    path.write_bytes(path.read_bytes().replace(b"paper-tiny", b"paper-tinx"))
    with pytest.raises(ModelError, match="cut off or altered"):
        open_model(None, str(path))


def test_a_packed_file_opens_with_nowhere_to_write(tmp_path, cache):
    cache.write_text("a file, where the folder should be")
    (path := tmp_path / "packed").write_bytes(packed_model(model_of()))
    opened = open_model(None, str(path))
    assert (opened.path, micro_f(opened.indexer)) == (path, micro_f(tiny.trained()[0]))


def test_each_step_prunes_harder_and_the_first_costs_little():
    models = [pruned(model_of(), level) for level in (1, 6, len(LEVELS))]
    sizes = [len(packed_model(model)) for model in [model_of(), *models]]
    assert sizes == sorted(set(sizes), reverse=True)
    vectors = unpack("index.vectors", models[-1].parts["candidates"][0])
    assert np.diff(vectors.indptr).max() == LEVELS[-1].features
    assert micro_f(Indexer(models[0])) > micro_f(tiny.trained()[0]) - 0.02


def test_pruning_leaves_years_as_they_are():
    years = {"statistics.eras.edges": np.float32([1976, 1999, 2005, 2011, 2014, 2018, 2021])}
    model = model_of()
    dated = ModelFile(
        model.manifest, model.parts | {"candidates": [model.parts["candidates"][0] | years]}
    )
    for name, edges in years.items():
        assert pruned(dated, 1).parts["candidates"][0][name].tolist() == edges.tolist()


def test_shrinking_takes_the_mildest_step_that_fits_or_names_the_least_size():
    assert shrink(model_of(), 10**9).level == 0
    size = len(shrink(model_of(), len(packed_model(pruned(model_of(), 6)))).content)
    first, second = shrink(model_of(), size), shrink(model_of(), size - 1)
    assert len(first.content) == size and len(second.content) < size
    assert 0 < first.level < second.level
    with pytest.raises(InputError, match=r"cannot be made smaller than 0\.\d MB"):
        shrink(model_of(), 1_000)


@pytest.mark.parametrize("profile", ["default", "paper"])
def test_models_of_the_last_release_can_be_pruned(released, profile):
    model = read_model(released / f"{profile}.metaindex")
    assert micro_f(Indexer(pruned(model, 1))) > micro_f(Indexer(model)) - 0.03


def test_export_fits_the_size_and_reports_the_cost(tmp_path):
    workspace = tiny.write_workspace(tmp_path / "w")
    assert "no pruning" in export(workspace, "--max-size", "1 GB")
    size = f"{len(packed_model(pruned(model_of(), 9))) // 1000}kB"
    assert "no citations to measure" in export(workspace, "--max-size", size)

    labelled = invented.write_pubmed(tmp_path / "labelled.xml", tiny.UNSEEN)
    result = json.loads(export(workspace, "--max-size", size, "--test", labelled, "--json"))
    file, cost = tmp_path / "out.metaindex", result["cost"]
    assert file.stat().st_size == result["bytes"] <= 1000 * int(size[:-2])
    assert cost["micro_f"] == pytest.approx(micro_f(open_model(None, str(file)).indexer))
    assert cost["whole_micro_f"] == pytest.approx(micro_f(tiny.trained()[0]))
    assert 0.8 < cost["agreement"] <= 1 and cost["judged"] == len(tiny.UNSEEN)

    learned = to_batch(corpus.invented_citations(30)).to_pylist()
    tiny.write_rows(Workspace.open(workspace), CITATIONS, learned)
    said = export(workspace, "--max-size", size)
    assert "On 30 citations" in said and "give --test" in said


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--max-size", "big"], "such as 30MB"),
        (["--max-size", "0MB"], "such as 30MB"),
        (["--max-size", "1kB"], "cannot be made smaller"),
        (["--max-size", "30MB", "--test", "absent.xml"], "absent.xml"),
        (["--test", "labelled.xml"], "give both"),
    ],
)
def test_a_refused_export_writes_nothing(tmp_path, arguments, message):
    with pytest.raises(InputError, match=message):
        export(tiny.write_workspace(tmp_path / "w"), *arguments)
    assert not [file for file in tmp_path.iterdir() if file.is_file()]
