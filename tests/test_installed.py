"""The built wheel, unpacked away from the checkout, runs the demo with Spark's real settings."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder

from metaindex.errors import SetupError
from metaindex.report import demo
from tests.corpus import invented_citations
from tests.invented import write_pubmed

ROOT = Path(__file__).resolve().parents[1]


def test_the_demos_files_come_with_its_extra():
    assert [file.stat().st_size > 10**7 for file in demo.demo_files()] == [True, True]


def test_without_the_extra_the_demo_says_what_to_install(monkeypatch):
    monkeypatch.setattr(demo, "FILES", ("absent.xml.gz",))
    with pytest.raises(SetupError, match="pip install"):
        demo.demo_files()


def test_the_wheel_runs_the_demo_outside_the_checkout(tmp_path):
    site = tmp_path / "site"
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    zipfile.ZipFile(wheel).extractall(site)
    page = Path("metaindex/serve/page")
    assert {f.name for f in (site / page).iterdir()} == {f.name for f in (ROOT / page).iterdir()}
    # Numba takes these only if they were compiled from the same source.
    for kernel in ROOT.glob("metaindex/**/__pycache__/*.nb[ic]"):
        (folder := site / kernel.parent.relative_to(ROOT)).mkdir(parents=True, exist_ok=True)
        shutil.copy(kernel, folder)
    # Invented stand-ins for the sample files keep this quick.
    (info := site / "pubmed_parser-0.5.1.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: pubmed-parser\nVersion: 0.5.1\n")
    for number, name in enumerate(demo.FILES):
        write_pubmed(site / "data" / name, invented_citations(150, number, 1 + 150 * number))

    def run(*arguments):
        environment = os.environ | {"PYTHONPATH": str(site), "METAINDEX_SPARK_CONF": ""}
        options = {"cwd": tmp_path, "env": environment, "capture_output": True, "text": True}
        done = subprocess.run([sys.executable, *arguments], **options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    assert str(site) in run("-c", "import metaindex; print(metaindex.__file__)")
    printed = run("-m", "metaindex", "demo")
    assert "learned from 270 citations; the newest 30 are held out" in printed
    assert "Scored 300 citations" in printed
    assert "<html" in (tmp_path / "metaindex-demo/report.html").read_text()
    suggest = ("suggest", "-w", "metaindex-demo", "--json", "--text", "Kuzel syndrome in rats")
    headings = json.loads(run("-m", "metaindex", *suggest))["headings"]
    assert "Kuzel Syndrome" in [heading["name"] for heading in headings]
