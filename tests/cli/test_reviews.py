import csv

import openpyxl
import pytest

from metaindex.errors import InputError
from metaindex.workspace.reviews.places import open_store, saved_reviews
from metaindex.workspace.reviews.review import ACCEPTED
from metaindex.workspace.workspace import Workspace
from tests import tiny
from tests.workspaces import command

LIBRARY = """pmid,title,abstract
11,On bazel syndrome,Baxa baxb baxc baxd. We dosed rats.
12,=On dezel syndrome,Dexa dexb dexc dexd. We dosed rats.
"""


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("METAINDEX_CACHE", str(tmp_path / "cache"))
    (tmp_path / "library.csv").write_text(LIBRARY)
    return Workspace.open(tiny.write_workspace(tmp_path / "work"))


@pytest.fixture
def sheet(workspace, tmp_path):
    """The exported rows, by id and heading."""
    command(workspace, "reviews", "export", "library.csv", "-o", "sheet.csv")
    with (tmp_path / "sheet.csv").open() as file:
        return {(row["id"], row["heading"]): row for row in csv.DictReader(file)}


def imported(workspace, rows, reviewer="ana", code=0):
    rows = list(rows)
    with open("edited.csv", "w", encoding="utf-8-sig") as file:  # noqa: PTH123
        writer = csv.DictWriter(file, list(rows[0]), delimiter=";")
        writer.writeheader()
        writer.writerows(rows)
    arguments = ["edited.csv", "--reviewer", reviewer, "--json"]
    return command(workspace, "reviews", "import", *arguments, code=code)


def indexing(workspace):
    return {
        review.id: review.is_finished and sorted(h.medline for h in review.result().headings)
        for review in saved_reviews(workspace)
    }


def all_accepted(sheet):
    return [row | {"decision": "Yes "} for row in sheet.values()]


def test_decisions_edits_and_additions_finish_a_review_and_a_blank_does_not(workspace, sheet):
    rows = [
        sheet["11", "Rats"] | {"decision": "no"},
        sheet["11", "Animals"] | {"heading": "human"},
        sheet["11", "Bazel Syndrome"] | {"decision": "y", "heading": "Bazel Syndrome/*DT"},
        {"heading": "bazelosis/diagnosis", "decision": "yes"},
        {"id": "11", "heading": "*Quorble Fever"},
        {"id": "11", "heading": "Case Reports"},
        sheet["12", "Rats"] | {"decision": "no"},
        sheet["12", "Animals"],
    ]
    assert imported(workspace, rows) == {
        "finished": 1,
        "unfinished": 1,
        "unchanged": 0,
        "conflicts": [],
    }
    headings = ["*Quorble Fever", "Bazel Syndrome/diagnosis/*drug therapy", "Humans"]
    assert indexing(workspace) == {"11": headings, "12": False}
    assert saved_reviews(workspace)[0].indexed().publication_types == ["Case Reports"]
    assert imported(workspace, rows)["unchanged"] == 2

    status = command(workspace, "reviews", "status", "--json")
    counts = {r["name"]: (r["accepted"], r["rejected"], r["added"]) for r in status["acceptance"]}
    assert (status["finished"], status["unfinished"]) == (1, 1)
    assert counts == {
        "Rats": (0, 1, 0), "Animals": (0, 1, 0), "Bazel Syndrome": (1, 0, 0),
        "Humans": (0, 0, 1), "Quorble Fever": (0, 0, 1),
    }  # fmt: skip
    assert "accepted 1 of 3 suggested headings, and added 2" in command(
        workspace, "reviews", "status"
    )
    command(workspace, "report", "-o", "report.html")
    with open("report.html") as page:  # noqa: PTH123
        assert "By reviewers: 1 of 3 suggestions were accepted" in page.read()


def test_a_workbook_goes_round_and_comes_out_again_with_its_decisions(workspace):
    command(workspace, "reviews", "export", "library.csv", "-o", "sheet.xlsx")
    book = openpyxl.load_workbook("sheet.xlsx")
    for row in book.active.iter_rows(min_row=2):
        assert row[1].data_type == "s"
        row[0].value, row[3].value = int(row[0].value), row[2].value != "Rats"
    book.save("sheet.xlsx")
    command(workspace, "reviews", "import", "sheet.xlsx", "--reviewer", "ana")
    assert indexing(workspace)["12"] == ["Animals", "Dezel Syndrome"]
    with pytest.raises(InputError, match="may hold decisions"):
        command(workspace, "reviews", "export", "library.csv", "-o", "sheet.xlsx")
    command(workspace, "reviews", "export", "library.csv", "-o", "again.xlsx")
    decided = {row[2:4] for row in openpyxl.load_workbook("again.xlsx").active.values}
    assert {("Rats", "no"), ("Animals", "yes")} < decided


def test_a_sheet_never_overwrites_what_another_reviewer_decided_since(workspace, sheet):
    store = open_store(workspace)
    rats = next(entry for entry in store.get("11").entries if entry.name == "Rats")
    store.save("11", 0, "ben", [rats._replace(verdict=ACCEPTED)])
    rows = [
        row | {"decision": "no" if row["heading"] == "Rats" else "yes"} for row in sheet.values()
    ]
    summary = imported(workspace, rows, code=4)
    assert summary["conflicts"] == ["ben has changed the review of 11 meanwhile"]
    assert indexing(workspace) == {"11": False, "12": ["Animals", "Dezel Syndrome"]}
    # Agreeing with him is no conflict, and nor is changing one's own mind.
    assert imported(workspace, all_accepted(sheet))["finished"] == 2
    assert "Rats" in indexing(workspace)["12"]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"heading": "Rats", "decision": "x"}, "the decision 'x' is unclear"),
        ({"heading": "Ratz"}, "'Ratz' is not a heading"),
        ({"heading": "Quorble Fever/dancing"}, "'dancing' is not a subheading"),
        ({"heading": "Rats", "decision": "no"}, "Rats is both accepted and rejected"),
        ({"id": "13", "heading": "Rats"}, "13 was not exported"),
    ],
)
def test_a_wrong_row_is_named_and_nothing_is_stored(workspace, sheet, row, cause):
    with pytest.raises(InputError, match=f"edited.csv, line {len(sheet) + 2}: {cause}"):
        imported(workspace, [*all_accepted(sheet), row])
    assert indexing(workspace) == {}
