"""The model that ships in the package: what it holds, and how it helps a small training."""

import json
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from typer.testing import CliRunner

import metaindex
from metaindex.arrays import lookup, unpack
from metaindex.cli import app
from metaindex.errors import ModelError
from metaindex.formats.citations.record import Citation
from metaindex.formats.io.bundle import table_from
from metaindex.mesh.vocabulary import Vocabulary
from metaindex.model import built_in
from metaindex.model.built_in import METHOD, offer
from metaindex.model.evaluation.tally import Tallier, fair_to_test
from metaindex.model.explanations.explainer import Explainer
from metaindex.model.file import ModelFile, as_arrays, packed_model
from metaindex.model.training import train_model
from metaindex.selection.settings import load_settings
from metaindex.text.analyzer import Analyzer
from metaindex.text.tokens import keys_of
from metaindex.workspace.opening import open_model
from tests import in_process
from tests.corpus import invented_analyzer, mesh_records, table_of

TRIAL = (
    "Inhaled budesonide for asthma in children: a randomized controlled trial\n"
    "We randomly assigned 240 children aged 6 to 12 years with asthma to inhaled budesonide or"
    " placebo, double-blind, for one year. Budesonide halved the rate of exacerbations."
)
# What a patient is given, by the library's name for it and by the word that texts use.
DISEASES = {
    "Hypertension": "raised blood pressure", "Myocardial Infarction": "a heart attack",
    "Breast Neoplasms": "a tumour in the breast", "Schizophrenia": "schizophrenic symptoms",
    "Obesity": "an obese build", "Epilepsy": "epileptic fits",
}  # fmt: skip
LOCAL = ("X000001", "Ward Zeta", [], [])


@pytest.fixture(scope="module")
def model():
    return open_model(None).indexer


def trained_pmids(model):
    return table_from(model.parts["candidates"][0]["index.pmids"])["pmid"].to_pylist()


def test_commands_and_python_use_it_when_no_model_is_named():
    result = CliRunner().invoke(app, ["suggest", "--json", "--text", TRIAL], catch_exceptions=False)
    record = json.loads(result.stdout)
    headings = {heading["name"]: heading for heading in record["headings"]}
    assert {"Asthma", "Budesonide", "Child", "Humans"} <= headings.keys()
    assert "drug therapy" in [each["name"] for each in headings["Asthma"]["subheadings"]]
    assert "Randomized Controlled Trial" in [each["name"] for each in record["publication_types"]]
    assert [heading.name for heading in metaindex.load().index(TRIAL)] == list(headings)


def test_a_missing_file_is_named(monkeypatch, tmp_path):
    monkeypatch.setattr(built_in, "FILE", tmp_path / "gone.metaindex")
    with pytest.raises(ModelError, match=r"gone.metaindex: the built-in model is missing"):
        metaindex.load()


def test_it_is_small_and_has_all_of_mesh_2024(model):
    assert built_in.FILE.stat().st_size <= 30_000_000
    assert (model.manifest["mesh_year"], len(model.completer.parts)) == (2024, 4)
    assert len(model.headings) > 30_000 and len(model.complete.concepts) > 320_000


def test_its_only_texts_are_names_from_mesh_and_ids(model):
    arrays = as_arrays(ModelFile(model.manifest, model.parts))
    tables = {
        name.partition(":")[2]: table_from(array)
        for name, array in arrays.items()
        if array.dtype == np.uint8 and array[:4].tobytes() == b"\xff" * 4
    }
    of_mesh = {"analyzer.vocabulary", "table", "mapping"}
    of_mesh |= {f"analyzer.complete.{name}" for name in ("subheadings", "types", "concepts")}
    assert tables.keys() == of_mesh | {"index.pmids", "languages"}
    assert pc.all(pc.utf8_is_digit(tables["index.pmids"]["pmid"])).as_py()
    assert np.diff(unpack("index.vectors", model.parts["candidates"][0]).indptr).max() <= 30


def test_it_holds_too_little_of_a_citation_to_rebuild_it(model, shared_data):
    pmids = {pmid: row for row, pmid in enumerate(trained_pmids(model))}
    records = metaindex.read_files(shared_data / "medline/complete/train")
    citations = list(islice((c for c in records if c.pmid in pmids), 1_000))
    whole = model.featurizer.batch(table_of(citations)).vectors
    kept = unpack("index.vectors", model.parts["candidates"][0])[[pmids[c.pmid] for c in citations]]
    assert kept.has_sorted_indices
    held, had = np.diff(kept.indptr), np.diff(whole.indptr)
    assert (held <= (had + 1) // 2).all() and np.median(held / had) < 1 / 3

    stored = [
        array.tobytes()
        for array in as_arrays(ModelFile(model.manifest, model.parts)).values()
        if array.dtype == np.uint8
    ]
    for citation in citations[:20]:
        passage = (citation.abstract or citation.title)[:60].encode()
        assert not any(passage in content for content in stored)


def test_it_has_seen_no_test_set(model, shared_data):
    assert len(model.trained_on) == model.manifest["citations"]
    for path in ("medline/test", "medline/complete/test", "medline/mti/L1000.xml.gz"):
        pmids = [citation.pmid for citation in metaindex.read_files(shared_data / path)]
        assert len(pmids) >= 1_000 and (lookup(model.trained_on, keys_of(pmids)) < 0).all()


def library_record(pmid, disease, is_local=False):
    names = [disease, "Humans", *[LOCAL[1]] * is_local]
    ward = " They were on ward zeta." * is_local
    abstract = f"We followed patients who had {DISEASES[disease]} for two years.{ward}"
    title = f"Outcome in patients with {DISEASES[disease]}"
    return Citation(pmid, title, abstract, heading_uis=[""] * len(names), heading_names=names)


@pytest.fixture(scope="module")
def library(model):
    """A part of MeSH, numbered otherwise than in the built-in model, and a heading of its own."""
    names = [*DISEASES, "Humans", "Asthma", "Budesonide"]
    rows = sorted({*map(model.vocabulary.find, names), *range(0, 30_000, 200)})
    records = pa.concat_tables([model.vocabulary.descriptors.take(rows), mesh_records([LOCAL])])
    return Analyzer.build(Vocabulary.from_records(records))


def train_library(model, library, pmids):
    # No training citation has the last disease.
    diseases = list(DISEASES)[:-1]
    records = [library_record(p, diseases[at % 5], at % 3 == 0) for at, p in enumerate(pmids)]
    runner = in_process.Runner(table_of(records))
    settings = load_settings("default", {"methods": ["ranker"]})
    return runner.indexer(train_model(runner, settings, library, built_in=model)), runner


@pytest.fixture(scope="module")
def helped(model, library):
    pmids = [f"local:{number}" for number in range(70)] + trained_pmids(model)[:20]
    return train_library(model, library, pmids)


def test_it_is_judged_only_on_citations_that_it_has_not_seen(model, helped):
    indexer, runner = helped
    assert indexer.manifest["built_in"]["seen"] == 20
    scored = np.concatenate([r["evidence.covered"] for r in runner.fetch(f"{METHOD}/held-out/0")])
    assert sorted(scored) == list(range(70))
    assert {METHOD, f"ranker+{METHOD}"} <= set(runner.fold_counts["method"].to_pylist())
    seen, new = (library_record(pmid, "Obesity") for pmid in (trained_pmids(model)[-1], "local:99"))
    assert fair_to_test(table_of([seen, new]), [indexer])[0]["pmid"].to_pylist() == [new.pmid]


def test_it_is_left_out_where_it_has_seen_nearly_all(model, library):
    indexer, _ = train_library(model, library, trained_pmids(model)[:30])
    assert METHOD not in indexer.methods and METHOD not in indexer.parts


def test_a_small_training_keeps_it_whole_and_borrows_its_second_stage(
    helped, tmp_path, monkeypatch
):
    indexer = helped[0]
    (file := tmp_path / "own").write_bytes(packed_model(ModelFile(indexer.manifest, indexer.parts)))
    monkeypatch.setattr(built_in, "FILE", tmp_path / "gone.metaindex")
    monkeypatch.setenv("METAINDEX_CACHE", str(tmp_path))
    own = open_model(None, str(file)).indexer
    record = library_record("local:99", "Hypertension", is_local=True)
    (found,) = Explainer(own, "balanced", explain=True).suggest([record])
    headings = {heading.name: heading for heading in found.headings}
    assert {"Hypertension", "Humans", "Ward Zeta"} <= headings.keys()
    assert headings["Hypertension"].major and not headings["Ward Zeta"].major

    batch = own.featurizer.batch(table_of([library_record("local:98", "Epilepsy")]))
    own.run(batch, own.steps({METHOD: own.headings}))
    assert own.vocabulary.find("Epilepsy") in batch.assigned[METHOD].indices
    starred = record._replace(medline_headings=["*Hypertension"])
    assert Tallier(own).tally(table_of([starred])).counts["major_topics:tp"].sum() == 1


def test_it_is_offered_only_to_a_small_training_of_the_ranker_on_mesh(model, library):
    default, mesh = load_settings(), library.vocabulary
    assert offer.may_help(default, mesh, 3_000) and offer.is_mesh(mesh, model)
    assert not offer.may_help(default, mesh, 1_000_000)
    assert not offer.may_help(load_settings("paper"), mesh, 3_000)
    assert not offer.may_help(load_settings("default", {"built_in": False}), mesh, 3_000)
    assert not offer.may_help(default, invented_analyzer().vocabulary, 3_000)
    other = mesh_records([(f"X{at}", f"Shelf mark {at}", [], []) for at in range(200)])
    assert not offer.is_mesh(Vocabulary.from_records(other), model)


def test_with_no_mesh_file_its_descriptors_join_the_librarys_own(model):
    own = mesh_records([LOCAL, ("Bronchial asthma", "Bronchial asthma", [], [])])
    joined = Vocabulary.from_records(offer.with_its_headings(own, model))
    assert len(joined) == len(model.vocabulary) + 1
    assert joined.names[joined.find("Bronchial asthma")] == "Asthma" and joined.find("Ward Zeta")
