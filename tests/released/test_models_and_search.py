"""Model files and a search index that an earlier release made still give what they gave."""

import json

import pytest
from typer.testing import CliRunner

from metaindex.cli import app
from tests.released import PATIENT


def printed(*arguments):
    result = CliRunner().invoke(app, [*map(str, arguments), "--json"], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def scores(lines):
    return {
        (record["id"], heading["ui"], heading["method"]): heading["score"]
        for record in map(json.loads, lines.splitlines())
        for heading in record["headings"]
    }


@pytest.mark.parametrize("profile", ["default", "paper"])
def test_a_model_file_gives_the_same_headings_and_scores(released, profile):
    model, citations = released / f"{profile}.metaindex", released / "inputs/unseen.xml"
    before = scores((released / f"outputs/suggest-{profile}.jsonl").read_text())
    assert len(set(before.values())) > 10
    # Another kind of processor may round the last digit differently.
    now = scores(printed("suggest", "--model", model, citations))
    assert now == pytest.approx(before, abs=1.5e-3)


@pytest.mark.parametrize("task", ["abstracts", "trials"])
def test_the_search_index_finds_the_same_documents(released, task):
    """Their scores and order belong to the release that ranks them."""
    before = json.loads((released / "outputs/search.json").read_text())[task]
    now = json.loads(printed("search", "query", "-w", released / "workspace", *PATIENT))[task]
    assert len(before) > 3 and now[0]["id"] == before[0]["id"]
    assert {r["id"]: r["title"] for r in now} == {r["id"]: r["title"] for r in before}
