import shutil
from collections import Counter

import pytest
from deltalake import DeltaTable

from metaindex.errors import InputError
from metaindex.formats.citations.record import Citation
from metaindex.pipeline.ingest.job import ingest
from metaindex.pipeline.nightly import nightly
from metaindex.pipeline.score.job import score
from metaindex.workspace import storage
from metaindex.workspace.model_store import open_stored
from metaindex.workspace.model_tables import AUDITS, MAPPING, PREDICTIONS, REVIEWS, SCORINGS, TABLES
from metaindex.workspace.nlm_files import missing_files, nlm_number
from metaindex.workspace.reviews.acceptance import acceptance_in_audits
from metaindex.workspace.tables import CITATIONS, FILES, REJECTS, RUNS
from tests.invented import write_pubmed
from tests.workspaces import (
    after_the_night,
    baseline,
    command,
    copy_of,
    headings_from,
    indexed_later,
    rows,
    stored_headings,
)


def versions(workspace):
    return {table.name: workspace.version(table) for table in TABLES if table is not RUNS}


def expected(workspace, citations):
    return headings_from(open_stored(workspace)[0], citations)


def test_the_first_scoring_gives_the_indexers_headings_and_says_where_each_came_from(scored):
    assert stored_headings(scored) == expected(scored, baseline())
    model = open_stored(scored)[0].manifest["id"]
    traces = {(row["model"], row["source_file"]) for row in rows(scored, PREDICTIONS)}
    assert traces == {(model, "pubmed24n0001.xml.gz")}


def test_a_night_scores_only_new_and_reworded_citations(night):
    workspace, result, _ = night
    assert stored_headings(workspace) == expected(workspace, after_the_night())
    assert [result["ingest"][name] for name in ("added", "revised", "deleted")] == [10, 23, 2]
    assert (result["scoring"]["scored"], result["scoring"]["removed"]) == (10 + 4, 2)
    rescored = {r["pmid"] for r in rows(workspace, PREDICTIONS) if "0001" not in r["source_file"]}
    assert rescored == {"1", "2", "3", "1001", *map(str, range(2001, 2011))}


def test_arriving_indexing_judges_the_predictions_that_were_stored(scored, night):
    workspace, result, _ = night
    gold = {(c.pmid, ui) for c in indexed_later()[:15] for ui in c.heading_uis}
    pmids = {pmid for pmid, _ in gold}
    stored = {(pmid, ui) for pmid, ui, *_ in stored_headings(scored) if pmid in pmids}
    counts = {"tp": stored & gold, "fp": stored - gold, "fn": gold - stored}
    assert all(counts.values())
    wanted = {"audited": 15} | {f"audit_{name}": len(pairs) for name, pairs in counts.items()}
    assert result["scoring"]["audit"] == wanted
    assert {(r["pmid"], ui) for r in rows(workspace, AUDITS) for ui in r["predicted"]} == stored
    for name, pairs in (("accepted", counts["tp"]), ("rejected", counts["fp"])):
        by_heading = Counter({row["ui"]: row[name] for row in acceptance_in_audits(workspace)})
        assert by_heading == Counter(ui for _, ui in pairs)


def test_runs_has_the_nights_counts_timings_and_drift(night):
    workspace, *_ = night
    runs = {row["job"]: row for row in sorted(rows(workspace, RUNS), key=lambda r: r["started"])}
    counts = dict(runs["score"]["counts"])
    new = [r for r in rows(workspace, PREDICTIONS) if "0001" not in r["source_file"]]
    assert (counts["scored"], counts["headings"], counts["without_abstract"]) == (14, len(new), 1)
    assert counts["mean_score_ppm"] / 1e6 == pytest.approx(
        sum(row["score"] for row in new) / len(new), abs=1e-5
    )
    rates = {row["ui"]: row["positives"] / 300 for row in rows(workspace, MAPPING)}
    shift = sum(abs(sum(r["ui"] == ui for r in new) / 14 - rate) for ui, rate in rates.items())
    assert counts["heading_shift_ppm"] / 1e6 == pytest.approx(shift / sum(rates.values()), abs=1e-5)
    assert dict(runs["nightly"]["counts"])["deleted"] == 2
    assert dict(runs["nightly"]["timings"]).keys() == {"ingest", "score"}


def test_deltalake_opens_every_table(night):
    workspace, *_ = night
    for table in set(TABLES) - {REJECTS, REVIEWS}:
        found = DeltaTable(storage.local_path(workspace.location(table))).to_pandas()
        assert len(found)
        assert list(found.columns) == table.names


def test_a_rerun_and_an_empty_night_change_nothing(night, home, tmp_path):
    workspace = copy_of(night[0], tmp_path / "w")
    before = versions(workspace)
    assert "Scored 0 citations" in command(workspace, "nightly", home / "updates")
    (tmp_path / "empty").mkdir()
    assert nightly(workspace, str(tmp_path / "empty")).exit_code == 0
    assert versions(workspace) == before
    with pytest.raises(InputError, match="no such folder"):
        nightly(workspace, str(tmp_path / "unmounted"))


def test_a_gap_and_a_bad_file_are_reported_and_hold_nothing_up(workspace, tmp_path):
    folder, new = tmp_path / "updates", Citation("3000", "On bazel syndrome.")
    write_pubmed(folder / "pubmed24n0004.xml", [new])
    said = command(workspace, "nightly", folder, code=3)
    assert "missing pubmed24n0002 to pubmed24n0003" in said
    assert stored_headings(workspace) == expected(workspace, [*baseline(), new])
    assert nightly(workspace, str(folder), allow_gaps=True).exit_code == 0
    (folder / "pubmed24n0002.xml").write_text("<PubmedArticleSet><PubmedArticle>")
    assert "refused" in command(workspace, "nightly", folder, code=4)


@pytest.mark.parametrize(
    ("held", "gaps"),
    [
        ([], {}),
        (["25n1335", "25n1336"], {}),
        (["25n0003", "25n0007"], {"pubmed25n0004 to pubmed25n0006": 3}),
        (["25n0001", "25n0003", "25n0005"], {"pubmed25n0002": 1, "pubmed25n0004": 1}),
        (["25n0001", "25n0009", "26n0001"], {}),
        (["25n0001", "26n0002"], {"pubmed26n0001": 1}),
    ],
)
def test_missing_files(held, gaps):
    assert missing_files([0, *(nlm_number(f"pubmed{name}.xml") for name in held)]) == gaps


def test_only_nlms_files_are_taken_from_the_folder_unless_all_are_asked_for(workspace, tmp_path):
    folder, before = tmp_path / "updates", versions(workspace)
    write_pubmed(folder / ".ipynb_checkpoints/pubmed24n0002.xml", [Citation("3001", "Hidden")])
    for name in ("wget-log", "nightly.log", "pubmed24n0002.xml.gz.1"):
        (folder / name).write_text("Saving to: pubmed24n0002.xml.gz")
    assert "wget-log" in command(workspace, "nightly", folder)
    assert versions(workspace) == before
    write_pubmed(tmp_path / "own/own.xml", [Citation("3000", "On bazel syndrome.")])
    done = command(workspace, "nightly", tmp_path / "own", "--all-files", "--json")
    assert done["scoring"]["scored"] == 1


def test_a_changed_file_of_the_same_number_and_size_is_loaded(workspace, tmp_path):
    for title in ("On bazel syndrome.", "On fizel syndrome."):
        path = write_pubmed(tmp_path / "new/pubmed24n0002.xml", [Citation("3000", title)])
        assert nightly(workspace, str(path.parent)).scoring.scored == 1
        assert [r["title"] for r in rows(workspace, CITATIONS) if r["pmid"] == "3000"] == [title]
    path.touch()
    assert ingest(workspace, [path]).already_loaded == 1
    assert path.stat().st_mtime in {row["modified"] for row in rows(workspace, FILES)}


@pytest.mark.parametrize("loss", ["vacuumed", "rebuilt"])
def test_with_no_change_feed_score_compares_hashes(workspace, night, tmp_path, loss, capsys):
    folder = storage.local_path(workspace.location(CITATIONS))
    if loss == "vacuumed":
        shutil.rmtree(folder)
        shutil.copytree(storage.local_path(night[0].location(CITATIONS)), folder)
        shutil.rmtree(folder / "_change_data")
    else:
        shutil.rmtree(folder)
        ingest(workspace, [write_pubmed(tmp_path / "all.xml", after_the_night())])
        assert workspace.version(CITATIONS) == rows(workspace, SCORINGS)[0]["citations_version"]
    summary = score(workspace)
    assert "no longer on record" in capsys.readouterr().err
    assert (summary.scored, summary.removed) == (14, 2)
    assert stored_headings(workspace) == expected(workspace, after_the_night())
