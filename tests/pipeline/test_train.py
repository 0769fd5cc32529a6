import datetime
import json

import numpy as np
import pytest

from metaindex.errors import InputError, WorkspaceError
from metaindex.formats.citations.record import Citation
from metaindex.pipeline.evaluation import evaluate
from metaindex.pipeline.ingest.job import ingest
from metaindex.pipeline.spark.tables import read
from metaindex.pipeline.train.job import train
from metaindex.pipeline.train.runner import fold_totals
from metaindex.pipeline.train.split import split_by_date, with_automatic
from metaindex.selection.counting import COUNTS
from metaindex.workspace import opening, storage
from metaindex.workspace.model_store import find_model, open_stored
from metaindex.workspace.model_tables import FOLD_COUNTS, MAPPING, PREDICTIONS
from metaindex.workspace.workspace import TRAINING, Workspace
from tests import in_process
from tests.corpus import invented_analyzer, table_of
from tests.invented import write_pubmed
from tests.workspaces import (
    LABELLED,
    TRAINED,
    baseline,
    command,
    copy_of,
    headings_from,
    quick_settings,
    rows,
)


def test_spark_trains_the_model_that_plain_numpy_does(scored, monkeypatch):
    totals, aggregate = [], in_process.Runner.aggregate
    monkeypatch.setattr(
        in_process.Runner, "aggregate", lambda *given: totals.append(aggregate(*given)) or totals[0]
    )
    settings = quick_settings()
    expected, _ = in_process.train(table_of(baseline()[:TRAINED]), settings, invented_analyzer())
    order = [("ui", "ascending"), ("method", "ascending")]
    theirs = totals[0].sort_by(order).to_pydict()
    ours = fold_totals(read(scored, FOLD_COUNTS), settings).toArrow().sort_by(order).to_pydict()
    for name in ("ui", "method", *COUNTS):
        assert ours[name] == theirs[name]
    np.testing.assert_allclose(*(np.array(t["by_fold"], float) for t in (ours, theirs)))

    indexer, _ = open_stored(scored)
    assert indexer.mapping.equals(expected.mapping)
    assert set(indexer.mapped) == {"dictionary", "naive-bayes"}
    assert [row["method"] for row in rows(scored, MAPPING)] == indexer.mapping["method"].to_pylist()
    assert headings_from(indexer, baseline()) == headings_from(expected, baseline())
    assert (indexer.manifest["citations"], indexer.manifest["held_out"]) == (300, 100)
    assert not storage.entries(scored.path(TRAINING))


def test_the_held_out_citations_evaluate_as_the_same_records_in_a_file(scored, tmp_path):
    file = write_pubmed(tmp_path / "newest.xml", baseline()[TRAINED:LABELLED])
    opened = opening.open_model(scored.uri)
    held_out, from_file = (evaluate(opened, scored.uri, p) for p in ([], [str(file)]))
    assert held_out["citations"] == LABELLED - TRAINED
    assert held_out["selection"]["micro_f"] > 0.7

    def rounded(result):
        return json.loads(json.dumps(result), parse_float=lambda text: round(float(text), 6))

    assert rounded(held_out) == rounded(from_file)


def test_the_split_is_by_date_then_pmid_and_takes_only_what_people_indexed(spark, capsys):
    def labelled(pmid, day=None, **more):
        date = day and datetime.date(2020, 1, day)
        given = {"status": "MEDLINE", "heading_uis": ["D1"], "heading_names": ["Newts"]} | more
        return Citation(pmid, date=date, **given)

    citations = [
        *(labelled(pmid) for pmid in ("900", "80")),
        *(labelled(pmid, 5) for pmid in ("100", "9", "20", "3")),
        labelled("1", 6),
        labelled("500", 1),
        labelled("2", 1, indexing_method="automated"),
        labelled("4", 1, status="OLDMEDLINE"),
        labelled("5", 1, heading_uis=[], heading_names=[]),
    ]
    frame = spark.createDataFrame(table_of(citations)).selectExpr("*", "1L AS record_id")
    split = split_by_date(frame, ["human"], 3 / 8)
    assert [row.pmid for row in split.ordered().collect()] == ["80", "900", "500", "3", "9"]
    assert (split.trained, split.held_out) == (5, 3)
    assert capsys.readouterr().err.endswith(
        "Learning from 5 citations. Left out: 1 with automated indexing;"
        " 1 whose status is not MEDLINE; 1 with no headings; 3 held out\n"
    )
    assert split_by_date(frame, ["human", "automated"], 0).trained == 9
    with pytest.raises(WorkspaceError, match="--set indexing=automated,human"):
        split_by_date(frame, ["curated"], 0)

    more = [labelled("7", 9, indexing_method="curated"), labelled("8", indexing_method="automated")]
    frame = spark.createDataFrame(table_of(citations + more)).selectExpr("*", "1L AS record_id")
    both = with_automatic(split, frame, ["human"], 2)
    assert [row.pmid for row in both.ordered().collect()][:4] == ["2", "7", "80", "900"]
    assert (both.trained, both.automatic) == (5, 2) and both.fingerprint != split.fingerprint
    assert with_automatic(split, frame, ["human", "curated", "automated"], 2) is split


def test_held_out_labels_change_nothing_in_the_model_even_with_no_mesh_file(home, spark, tmp_path):
    relabelled = [
        c._replace(heading_uis=["D777777"], heading_names=["Seen Only Later"])
        for c in baseline()[TRAINED:LABELLED]
    ]
    files = []
    for name, held_out in {"a": baseline()[TRAINED:LABELLED], "b": relabelled}.items():
        workspace = Workspace.open(tmp_path / name, create=True)
        ingest(workspace, [write_pubmed(tmp_path / f"{name}.xml", baseline()[:TRAINED] + held_out)])
        manifest = train(workspace, quick_settings(partitions=1))
        assert (manifest["has_mesh"], manifest["mesh_year"]) == (False, None)
        files.append(open_stored(workspace)[1])
    assert files[0] != files[1]
    assert files[0].read_bytes() == files[1].read_bytes()


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"headings": "check-tag"}, "not all, check-tags or a file"),
        ({"imports": ["mti"]}, "NAME=PATH"),
        ({"imports": ["mti=absent.txt"]}, "absent.txt: no such file"),
        ({"imports": [f"dictionary={__file__}"]}, "already has that name"),
    ],
)
def test_bad_arguments_fail_before_any_job_starts(tmp_path, given, message):
    with pytest.raises(InputError, match=message):
        train(Workspace.open(tmp_path, create=True), quick_settings(), **given)
    assert [file.name for file in tmp_path.iterdir()] == ["workspace.json"]


def test_a_list_that_cannot_be_learned_leaves_no_work_folder(workspace, tmp_path):
    (listed := tmp_path / "headings.txt").write_text("Quorble Fever\n")
    with pytest.raises(InputError, match="no training citation has any"):
        train(workspace, quick_settings(), str(listed))
    assert not storage.entries(workspace.path(TRAINING))


def test_an_import_serves_train_score_and_evaluate(ingested, tmp_path):
    def write(name, citations):
        lines = [f"{c.pmid},{ui},1\n" for c in citations for ui in c.heading_uis]
        (tmp_path / name).write_text("id,heading,score\n" + "".join(lines))
        return f"--import=oracle={tmp_path / name}"

    workspace = copy_of(ingested, tmp_path / "w")
    early, late = baseline()[:TRAINED], baseline()[TRAINED:LABELLED]
    train(workspace, quick_settings(default="oracle"), imports=[write("a.csv", early)[9:]])
    assert json.loads(find_model(workspace)["manifest"])["imports_cover"] == {"oracle": TRAINED}
    later = write("b.csv", late)
    assert command(workspace, "evaluate", later, "--json")["selection"]["micro_f"] == 1
    command(workspace, "score", later)
    stored = rows(workspace, PREDICTIONS)
    imported = {(row["pmid"], row["ui"]) for row in stored if row["method"] == "oracle"}
    assert imported == {(c.pmid, ui) for c in late for ui in c.heading_uis}
    assert {row["method"] for row in stored} == {"oracle", "dictionary"}
