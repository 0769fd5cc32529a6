import csv
import json
import os
import subprocess
import sys

import numpy as np
import openpyxl
import pytest
from typer.testing import CliRunner

from metaindex import read_files
from metaindex.cli import app
from metaindex.errors import InputError, ModelError
from metaindex.formats.citations.record import Citation
from metaindex.formats.io.bundle import bundle_bytes
from metaindex.model.file import FORMAT_VERSION, ModelFile, save_model
from metaindex.model.suggesting import Suggester
from metaindex.workspace.tables import CITATIONS
from metaindex.workspace.workspace import Workspace
from tests import corpus, invented, tiny

TEXT = "On bazel syndrome\nBaxa baxb baxc baxd. We dosed rats."


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return tiny.write_file(tmp_path_factory.mktemp("model") / "tiny.metaindex", tiny.trained()[0])


@pytest.fixture
def suggest(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, model=model, stdin=None):
        command = ["suggest", "--model", str(model), *map(str, arguments)]
        return CliRunner().invoke(app, command, stdin, catch_exceptions=False)

    return run


def records_in(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_jsonl_has_a_line_for_each_record_with_the_models_headings(suggest, tmp_path):
    path = invented.write_pubmed(tmp_path / "new.xml.gz", tiny.UNSEEN)
    records = records_in(suggest(path, "--format", "jsonl"))

    indexer = tiny.trained()[0]
    expected = indexer.predict(corpus.table_of(tiny.UNSEEN)).scores
    assert [record["id"] for record in records] == [c.pmid for c in tiny.UNSEEN]
    for record, row in zip(records, expected.toarray(), strict=True):
        scores = {indexer.vocabulary.uis[at]: row[at] for at in np.flatnonzero(row)}
        given = {heading["ui"]: heading["score"] for heading in record["headings"]}
        assert given == pytest.approx(scores, abs=1e-4)
        assert list(given.values()) == sorted(given.values(), reverse=True)
    assert list(records[0]["headings"][0]) == ["ui", "name", "score", "method"]


def test_order_holds_across_batches_and_input_is_read_only_as_needed():
    taken = []

    def endless():
        while True:
            taken.append(len(taken))
            yield Citation(str(taken[-1]), "On rats", problem="bad" if taken[-1] % 7 < 5 else None)

    suggester = Suggester(tiny.trained()[0])
    suggester.batch_size = 4
    stream = suggester.stream(endless())
    first = [next(stream) for _ in range(40)]
    assert [s.citation.pmid for s in first] == list(map(str, range(40)))
    assert all(bool(s.headings) != bool(s.citation.problem) for s in first)
    assert len(taken) <= 100


def test_a_bad_record_keeps_its_place_and_is_reported(suggest):
    lines = '{"id": "007", "title": "On rats"}\nnonsense\n{"id": "c"}\n{"id": "d", "title": "Rats"}'
    result = suggest("-", "--json", "--input-format", "jsonl", stdin=lines)
    records = records_in(result)
    assert [record["id"] for record in records] == ["007", "stdin#2", "c", "d"]
    assert [bool(record["headings"]) for record in records] == [True, False, False, True]
    assert "stdin, line 3: the record has no title or abstract" in result.stderr
    assert "2 of 4 records could not be indexed" in result.stderr


def test_the_table_lists_headings_and_passes_no_control_characters(suggest):
    shown = suggest("--text", f"\x1b]0;[bold]\x07{TEXT}").stdout
    assert "Bazel Syndrome" in shown and corpus.RATS in shown and "[bold]" in shown
    assert "\x1b" not in shown and "\x07" not in shown


def test_the_output_format_follows_the_ending_and_the_encoding_is_used(suggest, tmp_path):
    (tmp_path / "in.csv").write_bytes("id;title\né1;Rats é\n".encode("cp1252"))
    suggest("in.csv", "--encoding", "cp1252", "-o", "out.csv", "--why-not", "humans")
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines()))
    assert {row["id"] for row in rows} == {"é1"}
    assert "Humans" in {row["heading"] for row in rows if row["reason"]}


def test_each_file_gets_a_line_that_says_how_it_was_read(suggest, tmp_path):
    (tmp_path / "in.csv").write_text("Headline\nOn rats\n")
    assert suggest("in.csv", "--column", "title=Headline").stderr == (
        "in.csv: CSV, 1 record, 0 with no title, 1 with no abstract. Columns: title=Headline\n"
    )


def test_evaluate_reads_files_with_the_same_options(model, tmp_path):
    (tmp_path / "in.csv").write_text("Headline,Keywords\nWe dosed rats.,Rats; Animals\n")
    command = ["evaluate", "--model", str(model), str(tmp_path / "in.csv"), "--json"]
    flags = ["--column", "title=Headline", "--keywords-as-headings"]
    result = CliRunner().invoke(app, [*command, *flags], catch_exceptions=False)
    assert "Columns: title=Headline" in result.stderr
    assert '"group": "unknown", "citations": 1' in result.stdout


def test_a_csv_comes_back_as_it_came_with_one_more_column(suggest, tmp_path):
    lines = ['007;"On rats; or not";-5', "2;;=A1", "3;On rats", "4;On rats;1;extra"]
    (tmp_path / "in.csv").write_text("\n".join(["\ufeffid;Title;Änderung", *lines]))
    suggest("in.csv", "--add-column", "-o", "out.csv")
    text = (tmp_path / "out.csv").read_text()
    names = [
        "; ".join(heading["name"] for heading in record["headings"])
        for record in records_in(suggest("in.csv", "--json"))
    ]
    assert "Rats" in names[0] and list(csv.reader(text.splitlines(), delimiter=";")) == [
        ["\ufeffid", "Title", "Änderung", "Suggested MeSH"],
        ["007", "On rats; or not", "-5", names[0]],
        ["2", "", "'=A1", ""],
        ["3", "On rats", "", names[2]],
        ["4", "On rats", "1", "", "extra"],
    ]
    assert suggest("out.csv", "--add-column").stdout == text
    assert not any(citation.heading_names for citation in read_files("out.csv"))
    suggest("in.csv", "--add-column", "-o", "out.xlsx")
    assert list(openpyxl.load_workbook("out.xlsx").active.values)[1][::3] == ("007", names[0])


def test_a_workbook_comes_back_with_its_formats_formulas_and_other_sheets(suggest):
    book = openpyxl.Workbook()
    for row in (["My review"], ["title", "n"], ["On rats", 2], [], ["On rats", "=B3+1", "remark"]):
        book.active.append(row)
    book.active["A3"].font = openpyxl.styles.Font(bold=True)
    book.create_sheet("Notes")["A1"] = "Ask the library"
    book.save("in.xlsx")
    suggest("in.xlsx", "--add-column", "-o", "out.xlsx")
    sheet, notes = openpyxl.load_workbook("out.xlsx")
    assert [row[:3] for row in sheet.values] == list(book.active.values)
    assert sheet["A3"].font.bold and notes["A1"].value == "Ask the library"
    assert sheet["D2"].value == "Suggested MeSH" and "Rats" in sheet["D5"].value


def test_mti_output_says_where_and_how_each_heading_was_found(suggest):
    lines = [
        line.split("|") for line in suggest("--text", TEXT, "--format", "mti").stdout.split("\n")
    ]
    fields = {line[1]: (line[4], *line[6:]) for line in lines if len(line) == 8}
    assert fields["*Bazel Syndrome"] == ("MH", "TI", "MM;RC")
    assert fields["Rats"] == ("CT", "AB", "MM;RC")
    assert fields["Animals"] == ("CT", "", "RC")


def test_the_operating_point_sets_the_cut_off(suggest, tmp_path):
    base = tiny.trained()[0]
    cutoffs = {"cutoffs.precise": 2.0, "cutoffs.balanced": 2.0, "cutoffs.broad": 0.5}
    arrays = {name: np.full(len(base.vocabulary), at, np.float32) for name, at in cutoffs.items()}
    parts = base.parts | {"ranker": [base.parts["ranker"][0] | arrays]}
    shy = tiny.write_file(tmp_path / "shy.metaindex", ModelFile(base.manifest, parts))
    assert "Animals" not in suggest("--text", TEXT, model=shy).stdout
    assert "Animals" in suggest("--text", TEXT, "--point", "broad", model=shy).stdout
    answer = suggest("--text", TEXT, "--why-not", "Animals", "--json", model=shy).stdout
    assert "The broad operating point would add it" in answer


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "give either files"),
        (["in.csv", "--text", "x"], "give either files"),
        (["--text", " "], "--text is empty"),
        (["missing.ris"], "missing.ris: no such file"),
        (["in.csv", "-o", "./in.csv"], "is also an input"),
        (["in.csv", "-o", "out.docx"], "its ending names no format"),
        (["in.csv", "--format", "pdf"], "not an output format"),
        (["in.csv", "--format", "ris", "--explain"], "no place for --explain"),
        (["in.csv", "in.csv", "--add-column"], "takes one CSV"),
        (["in.csv", "--add-column", "-o", "out.ris"], "writes csv, tsv, xlsx"),
        (["cut.xml", "--input-format", "lines", "--add-column", "-o", "o.csv"], "needs a CSV"),
        (["in.csv", "--point", "wide"], "not an operating point"),
        (["in.csv", "--why-not", "Bazel Sindrome"], "nearest are: Bazel Syndrome"),
        (["in.csv", "cut.xml", "-o", "out.jsonl"], "cut.xml"),
    ],
)
def test_mistakes_are_named_and_nothing_is_written(suggest, tmp_path, arguments, message):
    (tmp_path / "in.csv").write_text("id,title\n1,Rats\n")
    (tmp_path / "cut.xml").write_bytes(invented.pubmed_xml(tiny.UNSEEN)[:5000])
    with pytest.raises(InputError, match=message):
        suggest(*arguments)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["cut.xml", "in.csv"]
    assert (tmp_path / "in.csv").read_text() == "id,title\n1,Rats\n"


def flip_a_bit(content):
    middle = len(content) // 2
    return content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (flip_a_bit, "checksum does not match"),
        (lambda content: content[: len(content) // 2], "cut off"),
        (lambda content: content[:-1], "cut off"),
        (lambda content: content + b"\n", "altered"),
        (lambda content: b"", "it is empty"),
        (lambda content: b"id,title\n" * 20, "does not begin as one"),
        (lambda content: bundle_bytes({"other": np.arange(3)}), "not a metaindex model"),
    ],
)
def test_a_file_that_is_not_a_whole_model_is_refused(suggest, model, tmp_path, spoil, message):
    (bad := tmp_path / "bad.metaindex").write_bytes(spoil(model.read_bytes()))
    with pytest.raises(ModelError, match=f"bad.metaindex: .*{message}"):
        suggest("--text", TEXT, model=bad)


@pytest.mark.parametrize(
    ("changes", "message"),
    [({"format": FORMAT_VERSION + 1}, "from a newer metaindex"), ({}, "lacks")],
)
def test_a_model_of_another_release_is_refused(suggest, tmp_path, changes, message):
    other = tmp_path / "other.metaindex"
    save_model(other, ModelFile(tiny.trained()[0].manifest | changes, {}))
    with pytest.raises(ModelError, match=f"other.metaindex: .*{message}"):
        suggest("--text", TEXT, model=other)


@pytest.mark.parametrize("name", ["missing.metaindex", "."])
def test_a_path_that_is_no_file_is_refused(suggest, name):
    with pytest.raises(ModelError, match=r"No such file|Is a directory"):
        suggest("--text", TEXT, model=name)


def test_its_own_process_needs_no_java_keeps_order_and_ends_quietly_on_a_closed_pipe(
    suggest, tmp_path
):
    workspace = tiny.write_workspace(tmp_path / "w")
    titles = [citation.title for citation in tiny.UNSEEN]
    (tmp_path / "many.txt").write_text("\n".join(titles * 100))
    script = (
        "import atexit, sys; from metaindex.cli import main;"
        "atexit.register(lambda: sys.stderr.write('pyspark' * ('pyspark' in sys.modules))); main()"
    )
    arguments = ["many.txt", "--input-format", "lines", "--json"]
    environment = os.environ | {"PATH": "", "JAVA_HOME": "", "METAINDEX_CACHE": str(tmp_path)}
    environment.pop("PYTHONUNBUFFERED", None)
    with subprocess.Popen(
        [sys.executable, "-c", script, "suggest", "-w", workspace, *arguments],
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    ) as process:
        found = [json.loads(process.stdout.readline()) for _ in range(4000)]
        process.stdout.close()
        assert process.stderr.read() == b""

    def names(records):
        return [(r["id"], {heading["name"] for heading in r["headings"]}) for r in records]

    assert names(found) == names(records_in(suggest(*arguments))[:4000])


def test_help_imports_nothing_heavy():
    script = "import sys, metaindex.cli; print({'numpy', 'pyarrow', 'pyspark'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_statistics_are_for_full_reasons_and_json_and_a_path_may_follow(suggest, tmp_path):
    (tmp_path / "full").write_text(TEXT)
    outputs = (suggest(flag, "full").stdout for flag in ("--explain", "--explain=full"))
    plain, full = (" ".join(output.split()) for output in outputs)
    assert '- "On bazel syndrome"' in plain and '- "On bazel syndrome"' in full
    for statistic in ("mean F1", "cross-validated precision"):
        assert statistic in full and statistic not in plain
    (record,) = records_in(suggest("--explain", "full", "--json"))
    why = next(h for h in record["headings"] if h["name"] == "Bazel Syndrome")["explanation"]
    assert "mean F1" in why["reason"]
    assert {"field": "title", "start": 3, "end": 17, "kind": "term"} in why["spans"]


def test_similar_citations_have_the_titles_that_the_workspace_has(tmp_path, monkeypatch):
    monkeypatch.setenv("METAINDEX_CACHE", str(tmp_path / "cache"))
    folder = tiny.write_workspace(tmp_path / "work")
    titles = {c.pmid: c.title for c in corpus.invented_citations(400)[::2]}
    rows = [{"pmid": pmid, "title": title} for pmid, title in titles.items()]
    tiny.write_rows(Workspace.open(folder), CITATIONS, rows)
    # Enough for several batches, in a process that forks.
    path = invented.write_pubmed(tmp_path / "new.xml", tiny.UNSEEN)
    command = [sys.executable, "-m", "metaindex", "suggest", "-w", folder, path, "--explain"]
    records = records_in(subprocess.run([*command, "--json"], capture_output=True, check=True))
    similar = [s for r in records for h in r["headings"] for s in h["explanation"]["similar"]]
    assert {bool(each["title"]) for each in similar} == {True, False}
    assert all(each["title"] == titles.get(each["id"], "") for each in similar)
