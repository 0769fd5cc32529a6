import json
import random
import shutil
from datetime import date

import pytest
from typer.testing import CliRunner

from metaindex.cli import app
from metaindex.errors import InputError
from metaindex.formats.citations.record import Citation
from metaindex.formats.vocabularies import mesh
from metaindex.pipeline.ingest.descriptors import load_mesh
from metaindex.pipeline.ingest.job import ingest, unload
from metaindex.workspace import tables
from metaindex.workspace.nlm_files import baseline_year, nlm_number
from metaindex.workspace.workspace import Workspace
from tests.invented import pubmed_xml, write_mesh, write_pubmed
from tests.workspaces import contents, copy_of, crash_copies, rows

pytestmark = [
    pytest.mark.usefixtures("spark"),
    pytest.mark.filterwarnings("ignore:The pyarrow engine:DeprecationWarning"),
]


def titles(workspace):
    found = rows(workspace, tables.CITATIONS)
    assert len({row["pmid"] for row in found}) == len(found)
    return {row["pmid"]: row["title"] for row in found}


def gone(pmid, version=1):
    return Citation(pmid, version=version, deleted=True)


def live_by_nlm_rules(files_in_rank_order):
    held = {}
    for records in files_in_rank_order:
        held |= {(r.pmid, r.version): r.title for r in records if not r.deleted}
        for record in records:
            if record.deleted:
                held.pop((record.pmid, record.version), None)
    return {pmid: title for (pmid, _), title in sorted(held.items())}


def test_any_history_in_any_arrival_order_equals_a_dictionary(tmp_path, spark):
    """Each PMID is a scenario of its own: a random history, dealt out over the same files."""
    rng = random.Random(1)
    nlm = [f"pubmed{year}n{number:04}.xml.gz" for year in (25, 26) for number in (2, 9, 10, 1400)]
    own = ["z.xml", "a.xml", "m.xml", "b.xml"]
    content = {name: [] for name in nlm + own}
    for pmid in map(str, range(1, 3001)):
        versions = rng.choice([[1], [1], [1, 2], [1, 2, 10]])
        for _ in range(rng.randint(1, 8)):
            # Few titles, so that many revisions change nothing or bring old text back.
            record = Citation(pmid, f"Title {rng.randrange(4)}", version=rng.choice(versions))
            content[rng.choice(nlm + own)].append(record._replace(deleted=rng.random() < 0.3))
    paths = {name: write_pubmed(tmp_path / name, records) for name, records in content.items()}
    loads = [
        [nlm[5], nlm[1], own[0]],
        [own[1], own[2], nlm[6], nlm[0], nlm[5]],
        [nlm[3], nlm[2], own[3], nlm[7], nlm[4], nlm[1]],
    ]
    workspace = Workspace.open(tmp_path / "w", create=True)
    arrived, before, version = [], {}, -1
    for load in loads:
        summary = ingest(workspace, [paths[name] for name in load])
        arrived += [name for name in load if name not in arrived]
        ranked = [name for name in arrived if name in own] + [n for n in nlm if n in arrived]
        expected = live_by_nlm_rules(content[name] for name in ranked)
        assert titles(workspace) == expected
        assert summary.added == len(expected.keys() - before.keys())
        assert summary.deleted == len(before.keys() - expected.keys())
        previous, before = before, expected
        version, last_version = workspace.version(tables.CITATIONS), version

    reader = spark.read.options(readChangeFeed=True, startingVersion=last_version + 1)
    feed = reader.format("delta").load(workspace.location(tables.CITATIONS)).collect()
    written = {r.pmid: r.title for r in feed if r._change_type in ("insert", "update_postimage")}
    removed = {r.pmid for r in feed if r._change_type == "delete"}
    assert {p: t for p, t in previous.items() if p not in removed} | written == expected
    assert len(written) == summary.added + summary.revised
    replaced = {r.pmid: r.title for r in feed if r._change_type == "update_preimage"}
    assert replaced == {p: previous[p] for p in written.keys() & previous.keys()}

    unloaded = [nlm[7], own[2], nlm[1]]
    unload(workspace, unloaded)
    assert titles(workspace) == live_by_nlm_rules(content[n] for n in ranked if n not in unloaded)


@pytest.fixture(scope="module")
def first_load(tmp_path_factory, spark):
    """The command's result on a folder with one of everything, and its workspace."""
    folder = tmp_path_factory.mktemp("first") / "my files [1]"
    newt = Citation(
        "1", "Newts", "They swim.", "Pond", "Lake Lab", date(1500, 2, 3), "MEDLINE", "curated",
        ["D1", "D2"], ["Newts", "Lakes"],
    )  # fmt: skip
    unnumbered = Citation("2", "Toads", heading_names=["lakes", "Toads"])
    write_pubmed(folder / "good.xml", [newt, unnumbered, Citation("", "No PMID")])
    write_pubmed(folder / "same again.xml", [newt, unnumbered, Citation("", "No PMID")])
    write_pubmed(folder / "pubmed25n0007.xml", [Citation("3", "Frogs"), Citation("4", "Efts")])
    many = pubmed_xml(Citation(str(number), "Lost") for number in range(1, 5000))
    (folder / "cut.xml").write_bytes(many[:-30])
    (folder / "empty.xml").touch()
    for inner in ("a", "b"):
        (folder / inner).mkdir()
        (folder / inner / "export.csv").write_text(f"title,abstract\nFrom {inner},Some text\n")
    result = CliRunner().invoke(app, ["ingest", "-w", str(folder / "w"), "--json", str(folder)])
    return result, Workspace.open(folder / "w"), folder, newt


def test_bad_files_are_refused_whole_while_good_ones_load(first_load):
    result, workspace, folder, _ = first_load
    summary = json.loads(result.stdout)
    assert result.exit_code == 1
    assert f"refused {folder}/cut.xml, line 5001" in result.stderr
    assert f"refused {folder}/empty.xml" in result.stderr
    assert (summary["files"], summary["already_loaded"], summary["added"]) == (4, 1, 6)
    found = sorted(titles(workspace).values())
    assert found == ["Efts", "Frogs", "From a", "From b", "Newts", "Toads"]
    (run,) = rows(workspace, tables.RUNS)
    assert "cut.xml" in run["error"]
    assert dict(run["counts"])["refused"] == 2


def test_every_field_is_stored(first_load):
    _, workspace, _, newt = first_load
    (row,) = (row for row in rows(workspace, tables.CITATIONS) if row["pmid"] == "1")
    stored = Citation(**{name: row[name] for name in Citation._fields if name in row})
    assert stored[:10] == newt[:10]
    assert row["source_file"] == "good.xml"


def test_a_bad_record_goes_to_rejects(first_load):
    (reject,) = rows(first_load[1], tables.REJECTS)
    assert (reject["source_file"], reject["line"]) == ("good.xml", 5)
    assert reject["reason"] == "the record has no PMID"


def test_without_mesh_the_vocabulary_is_the_citations_own(first_load, capsys):
    result, workspace, _, _ = first_load
    records, year = load_mesh(workspace)
    assert (records.schema, year) == (mesh.SCHEMA, None)
    assert records["ui"].to_pylist() == ["D1", "D2", "Toads"]
    assert records["terms"].to_pylist() == [["Newts"], ["lakes", "Lakes"], ["Toads"]]
    assert "no entry terms" in result.stderr
    assert "no entry terms" in capsys.readouterr().err


def test_loading_again_changes_nothing(first_load, tmp_path):
    _, original, folder, _ = first_load
    workspace = copy_of(original, tmp_path / "w")
    renamed = shutil.copy(folder / "pubmed25n0007.xml", tmp_path / "renamed.xml")
    summary = ingest(workspace, [folder / "good.xml", folder / "a", renamed])
    assert (summary.files, summary.already_loaded) == (0, 3)
    for table in (tables.CITATIONS, tables.REVISIONS, tables.REJECTS, tables.FILES):
        assert workspace.version(table) == 0


def test_a_rerun_after_a_crash_gives_the_undisturbed_tables(first_load, tmp_path):
    update = [Citation("3", "Frogs II", version=2), gone("4"), Citation("5", "New"), Citation("")]
    paths = [write_pubmed(tmp_path / "pubmed25n0008.xml", update), tmp_path / "own.csv"]
    paths[1].write_text("id,title\n5,Not the PMID\n5,Nor this\n")
    calm = copy_of(first_load[1], tmp_path / "calm")
    with crash_copies(calm, tmp_path / "crashed") as copies:
        ingest(calm, paths)
    assert [row["title"] for row in rows(calm, tables.EARLIER_VERSIONS)] == ["Frogs", "Efts"]
    # Other commits are crash points in test_recovery.
    for name in ("citations", "rejects"):
        ingest(shaken := dict(copies)[name], paths)
        assert contents(shaken) == contents(calm)


def test_a_new_baseline_replaces_the_old_only_once_it_is_whole(first_load, tmp_path):
    workspace = copy_of(first_load[1], tmp_path / "w")
    first = write_pubmed(
        tmp_path / "pubmed26n0001.xml", [Citation("10", "Olms"), Citation("12", "Efts")]
    )
    second = write_pubmed(tmp_path / "pubmed26n0002.xml", [Citation("3", "Frogs")])
    update = write_pubmed(tmp_path / "pubmed26n0003.xml", [gone("99")])
    ingest(workspace, [first, update])
    assert {"1", "3", "4", "10"} <= titles(workspace).keys()
    late = write_pubmed(tmp_path / "pubmed25n0009.xml", [Citation("11", "Stale")])
    assert ingest(workspace, [second, late]).deleted == 1
    assert {"1", "3", "4", "10", "11"} & titles(workspace).keys() == {"1", "3", "10"}


@pytest.mark.parametrize(
    ("files", "year"),
    [
        ({"26n0001": (9, 0), "26n0002": (9, 0)}, 0),
        ({"26n0001": (9, 0), "26n0003": (9, 1)}, 0),
        ({"26n0001": (9, 1)}, 0),
        ({"25n0001": (9, 0), "25n0002": (1, 1), "26n0001": (9, 0)}, 2025),
        ({"25n0001": (9, 0), "25n0002": (1, 1), "26n0001": (9, 0), "26n0002": (0, 1)}, 2026),
        ({"25n0500": (900, 0), "26n0001": (9, 0), "26n0002": (1, 1)}, 0),
    ],
)
def test_when_a_baseline_counts_as_whole(files, year):
    loaded = [
        {"nlm_number": nlm_number(f"pubmed{name}.xml.gz"), "records": records, "deletions": gone}
        for name, (records, gone) in files.items()
    ]
    assert baseline_year(loaded) == year


def test_mesh_alone_newest_year_wins_and_a_reissue_replaces(tmp_path):
    workspace = Workspace.open(tmp_path / "w", create=True)
    newer = write_mesh(tmp_path / "desc2025.xml.gz", [("D1", "Newts"), ("D2", "Dropped")])
    older = write_mesh(tmp_path / "desc2024.xml", [("D1", "Efts")])
    concepts = tmp_path / "supp2024.xml"
    concepts.write_text(
        "<SupplementalRecordSet><SupplementalRecord><SupplementalRecordUI>C1</SupplementalRecordUI>"
        "<SupplementalRecordName><String>newtin</String></SupplementalRecordName>"
        "</SupplementalRecord></SupplementalRecordSet>"
    )
    page = tmp_path / "desc2026.xml"
    page.write_text("<html></html>")
    summary = ingest(workspace, mesh_files=[newer, older, concepts, page])
    assert sorted(summary.mesh.values()) == [1, 1, 2]
    assert [refusal.split(":")[0] for refusal in summary.refused] == [str(page)]

    write_mesh(newer, [("D1", "Newts", ["Newt"], ["B01"])])
    assert ingest(workspace, mesh_files=[older, newer]).mesh == {"MeSH 2025 descriptors": 1}
    records, year = load_mesh(workspace)
    assert (records.schema, year) == (mesh.SCHEMA, 2025)
    assert records["terms"].to_pylist() == [["newtin"], ["Newts", "Newt"]]
    assert len(rows(workspace, tables.DESCRIPTORS)) == 3


def test_files_with_no_record_to_store_load_first_or_later(tmp_path):
    workspace = Workspace.open(tmp_path / "w", create=True)
    loads = [[], [Citation("1", "Newts")], [Citation("")], [gone("1")], [gone("2")]]
    held = [{}, {"1": "Newts"}, {"1": "Newts"}, {}, {}]
    for number, (records, expected) in enumerate(zip(loads, held, strict=True)):
        assert ingest(workspace, [write_pubmed(tmp_path / f"{number}.xml", records)]).files == 1
        assert titles(workspace) == expected


def test_standard_input_is_read_as_the_options_say_and_gets_its_line(tmp_path):
    options = ["-w", str(tmp_path), "--input-format", "csv", "--encoding", "cp1252", "-"]
    options += ["--column", "title=Name", "--keywords-as-headings", "--indexed-by", "curated"]
    table = "Name,Keywords\nSjögren's,Humans".encode("cp1252")
    result = CliRunner().invoke(app, ["ingest", *options], input=table)
    assert "stdin: CSV, 1 record, 0 with no title, 1 with no abstract" in result.stderr
    [row] = rows(Workspace.open(tmp_path), tables.CITATIONS)
    assert (row["title"], row["source_file"]) == ("Sjögren's", "stdin")
    assert (row["heading_names"], row["indexing_method"]) == (["Humans"], "curated")


def test_a_mistyped_path_makes_no_workspace(tmp_path):
    with pytest.raises(InputError, match=r"absent\.xml: no such file"):
        ingest(str(tmp_path / "w"), [tmp_path / "absent.xml"])
    assert not (tmp_path / "w").exists()
