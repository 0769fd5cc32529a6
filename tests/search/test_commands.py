import json
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from metaindex.cli import app
from metaindex.errors import InputError

PATIENT = ["--disease", "melanoma", "--gene", "BRAF (V600E)", "--age", "64", "--sex", "M"]
WITHOUT = "import sys; sys.modules[sys.argv.pop(1)] = None; from metaindex.cli import main; main()"


def search(*arguments):
    result = CliRunner().invoke(app, ["search", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def without(module, *arguments):
    command = [sys.executable, "-c", WITHOUT, module, "search", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


def test_query_needs_no_spark(embedded):
    shown = " ".join(without("pyspark", "query", "-w", embedded, *PATIENT).stdout.split())
    assert "1. Zorafenib for *BRAF* *V600E* *melanoma*" in shown
    assert "age unknown (not stated)" in shown
    assert "age within limits (18 Years to N/A)" in shown
    assert 'Contradicts the patient: "BRAF V600E mutation"' in shown


def test_a_missing_extra_is_one_line(embedded):
    failed = without("tantivy", "query", "-w", embedded, *PATIENT)
    assert (failed.returncode, failed.stderr.count("\n")) == (1, 1)
    assert "needs the tantivy package" in failed.stderr


def test_a_records_text_stays_text(embedded):
    shown = search("query", "-w", embedded, "--disease", "chordoma")
    assert "Control  31m codes and [bold]markup[/bold]" in shown
    found = json.loads(search("query", "-w", embedded, "--disease", "chordoma", "--json"))
    assert [r["id"] for r in found["abstracts"] + found["trials"]] == ["14", "NCT00000008"]


def test_tune_run_and_evaluate(embedded, files, tmp_path):
    qrels, run, weights = (tmp_path / name for name in ("qrels", "run", "weights.json"))
    qrels.write_text("1 0 4 1\n1 0 999 1\n1 0 1 0\n2 0 6 1\n")
    common = ["-w", embedded, "--task", "abstracts", "--preset", "medcomp", files / "topics.xml"]
    saving = ["-o", weights, "--plot", tmp_path / "tune.png"]
    curve = json.loads(search("tune", *common, "--qrels", qrels, *saving, "--json"))["curve"]
    assert curve[-1] > curve[0]
    run.write_text(search("run", *common, "--weights", weights))
    scoring = ["evaluate", run, "--qrels", qrels]
    cut = json.loads(search(*scoring, "-w", embedded, "--json", "--plot", tmp_path / "run.svg"))
    assert cut["runs"][0]["mean"]["MAP"] == pytest.approx(curve[-1])
    judged = json.loads(search(*scoring, "-w", embedded, "--json", "--judged-only"))
    assert judged["runs"][0]["mean"]["MAP"] > cut["runs"][0]["mean"]["MAP"]
    assert len(search(*scoring, "--per-topic").splitlines()) == 4
    assert (tmp_path / "tune.png").read_bytes().startswith(b"\x89PNG")
    assert "medcomp" in (tmp_path / "run.svg").read_text()
    with pytest.raises(InputError, match="these weights are for --preset medcomp"):
        search("query", "-w", embedded, *PATIENT, "--task", "trials", "--weights", weights)
