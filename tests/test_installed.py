"""The built wheel, unpacked away from the checkout, and run with Spark's real settings."""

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
from metaindex.model import built_in
from metaindex.report import demo
from metaindex.workspace.reading import read_table
from metaindex.workspace.tables import DESCRIPTORS
from metaindex.workspace.workspace import Workspace
from tests import tiny
from tests.corpus import invented_citations
from tests.invented import write_pubmed

ROOT = Path(__file__).resolve().parents[1]


def test_the_demos_files_come_with_its_extra():
    assert [file.stat().st_size > 10**7 for file in demo.demo_files()] == [True, True]


def test_without_the_extra_the_demo_says_what_to_install(monkeypatch):
    monkeypatch.setattr(demo, "FILES", ("absent.xml.gz",))
    with pytest.raises(SetupError, match="pip install"):
        demo.demo_files()


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(folder), versions=["standard"])
    zipfile.ZipFile(wheel).extractall(folder)
    # Numba takes these only if they were compiled from the same source.
    for kernel in ROOT.glob("metaindex/**/__pycache__/*.nb[ic]"):
        (cache := folder / kernel.parent.relative_to(ROOT)).mkdir(parents=True, exist_ok=True)
        shutil.copy(kernel, cache)
    return folder


def run(*arguments, site, **variables):
    environment = os.environ | variables | {"PYTHONPATH": str(site), "METAINDEX_SPARK_CONF": ""}
    done = subprocess.run([sys.executable, *arguments], env=environment, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode()


def suggested(*options, **settings):
    printed = run("-m", "metaindex", "suggest", "--json", *options, **settings)
    return [heading["name"] for heading in json.loads(printed)["headings"]]


def test_the_wheel_has_the_review_page(site):
    page = Path("metaindex/serve/page")
    assert {f.name for f in (site / page).iterdir()} == {f.name for f in (ROOT / page).iterdir()}


def test_the_wheel_gives_headings_with_no_java_and_no_model_named(site, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = "Inhaled budesonide reduces exacerbations of asthma in children."
    assert "Asthma" in suggested("--text", text, site=site, PATH="", JAVA_HOME=str(tmp_path))


def test_the_wheel_runs_the_demo_outside_the_checkout(site, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # Invented stand-ins for the sample files and the built-in model keep this quick.
    site = shutil.copytree(site, tmp_path / "site")
    (info := site / "pubmed_parser-0.5.1.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: pubmed-parser\nVersion: 0.5.1\n")
    for number, name in enumerate(demo.FILES, 2):
        write_pubmed(site / "data" / name, invented_citations(150, number, 1000 * number))
    tiny.write_file(site / built_in.FILE.relative_to(ROOT), tiny.trained()[0])

    assert str(site) in run("-c", "import metaindex; print(metaindex.__file__)", site=site)
    printed = run("-m", "metaindex", "demo", site=site)
    assert "Learned from 270 citations, and scored 300." in printed
    assert "Micro-F on 30 held out" in printed
    lines = [line for line in printed.splitlines() if not line.startswith("Report: ")]
    assert len(lines) < 23 and max(map(len, lines)) < 80
    assert "<html" in (tmp_path / "metaindex-demo/report.html").read_text()
    # No citation has the second heading, so only the built-in vocabulary can have given it.
    vocabulary = read_table(Workspace.open("metaindex-demo"), DESCRIPTORS)["name"].to_pylist()
    assert {"Kuzel Syndrome", "Quorble Fever"} <= set(vocabulary)
    options = "-w", "metaindex-demo", "--text", "Kuzel syndrome in rats"
    assert "Kuzel Syndrome" in suggested(*options, site=site)
