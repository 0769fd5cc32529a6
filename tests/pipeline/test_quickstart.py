import datetime
import gzip
import json
import shlex
import shutil
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from metaindex.cli import app
from metaindex.download.transfer import DownloadError
from metaindex.errors import SetupError
from metaindex.pipeline import quickstart as job
from metaindex.pipeline.quickstart import quickstart
from metaindex.workspace.opening import open_model
from metaindex.workspace.tables import DESCRIPTORS
from metaindex.workspace.workspace import Workspace
from tests import corpus
from tests.invented import write_mesh
from tests.mirror import publish, serving
from tests.workspaces import rows, unindexed

BASELINE, MESH = "pubmed/baseline/", "projects/mesh/MESH_FILES/xmlmesh/"
# Who indexed each file, of 100 citations. The fourth awaits indexing.
INDEXERS = ["human", "human", "human", None, "human", "curated", "automated"]


def name(number):
    return f"pubmed26n{number:04}.xml.gz"


def other_records(kind, ui, heading):
    record = f"<{kind}UI>{ui}</{kind}UI><{kind}Name><String>{heading}</String></{kind}Name>"
    tag = kind.removesuffix("Record") + "Record"
    return f"<{tag}Set><{tag}>{record}</{tag}></{tag}Set>".encode()


@pytest.fixture
def mirror(tmp_path):
    descriptors = write_mesh(tmp_path / "desc.xml", corpus.DESCRIPTORS).read_text()
    new = f"<DescriptorUI>{corpus.UNSEEN}</DescriptorUI>"
    dated = descriptors.replace(new, f"{new}<DateIntroduced><Year>2023</Year></DateIntroduced>")
    concepts = other_records("SupplementalRecord", "C900001", "quorblastat")
    with serving() as site:
        site.files |= {
            f"{MESH}desc2026.gz": gzip.compress(dated.encode()),
            f"{MESH}qual2026.xml": other_records("Qualifier", "Q000188", "drug therapy"),
            f"{MESH}supp2026.gz": gzip.compress(concepts),
        }
        for number, indexer in enumerate(INDEXERS, 1):
            citations = corpus.invented_citations(100, number, 1000 * number)
            if indexer is None:
                citations = map(unindexed, citations)
            elif indexer != "human":
                citations = [by_machine(citation, indexer) for citation in citations]
            publish(site, BASELINE + name(number), citations)
        yield site


def by_machine(citation, method):
    uis = [corpus.UNSEEN, corpus.RATS]
    return citation._replace(
        title="Quorble fever.", date=datetime.date(2024, 1, 1), indexing_method=method,
        heading_uis=uis, heading_names=[corpus.NAMES[ui] for ui in uis],
    )  # fmt: skip


def run(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def test_the_plan_goes_by_the_files_content_and_fetches_nothing(mirror, tmp_path):
    options = ["--citations", 250, "--mirror", mirror.url, "--dry-run", "--json"]
    result = run("quickstart", "-w", tmp_path / "w", *options)
    plan = json.loads(result.stdout)["plan"]
    assert list(plan["by_people"]) == [name(5), name(3), name(2)]
    assert list(plan["by_machine"]) == [name(7)]
    assert list(plan["mesh"]) == ["desc2026.gz", "qual2026.xml", "supp2026.gz"]
    taken = {*plan["by_people"], *plan["by_machine"], *plan["mesh"]}
    sizes = [len(body) for path, body in mirror.files.items() if path.split("/")[-1] in taken]
    assert plan["download_bytes"] == sum(sizes)
    assert all(said in result.stderr for said in ("About 300 citations", "Disk: ", "Time: "))
    assert BASELINE + name(1) not in dict(mirror.requests)
    assert not list(tmp_path.glob("w/nlm/*/[!.]*"))


def test_what_stops_it_before_the_download(mirror, tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10**7))
    with pytest.raises(SetupError, match=r"has room for 10 MB.*--citations 1\d\d$"):
        quickstart(str(tmp_path), 400, mirror=mirror.url)
    mirror.files = {k: v for k, v in mirror.files.items() if name(7) in k or MESH in k}
    with pytest.raises(DownloadError, match="none of its files was indexed mostly by people"):
        quickstart(str(tmp_path), 400, mirror=mirror.url)
    assert not list(tmp_path.glob("nlm/*/[!.]*"))


def test_it_resumes_and_ends_with_a_model_and_the_nightly_command(mirror, spark, tmp_path):
    def interrupt(*_):
        raise KeyboardInterrupt

    folder = str(tmp_path / "my work")
    mirror.faults[f"{BASELINE}{name(5)}.md5"] = [403]
    with pytest.raises(DownloadError, match=r"403 Forbidden\. Run it again"):
        quickstart(folder, 200, mirror=mirror.url)
    mirror.requests.clear()
    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(job, "train", interrupt)
        quickstart(folder, 200, mirror=mirror.url)
    assert [path for path, _ in mirror.requests if path.endswith(".xml.gz")] == [BASELINE + name(5)]
    mirror.requests.clear()
    printed = run("quickstart", "-w", folder, "--citations", 200, "--mirror", mirror.url).stdout
    assert not mirror.requests

    assert "learned from 180 citations; the newest 20 are held out" in printed
    assert "On 20 citations that neither model learned from" in printed
    own, built_in = open_model(folder).indexer, open_model(None).indexer
    assert f"{own.manifest['id']} is better" in printed and built_in.manifest["id"] in printed
    assert {row["record_class"] for row in rows(Workspace.open(folder), DESCRIPTORS)} == {-1, 0, 1}
    # Of the machine's two headings, only the new one is learned from it.
    positives = dict(
        zip(*own.mapping.select(["ui", "positives"]).to_pydict().values(), strict=True)
    )
    taught = [*corpus.invented_citations(100, 3), *corpus.invented_citations(80, 5)]
    assert positives[corpus.UNSEEN] == own.manifest["automatic_citations"] == 50
    assert positives[corpus.RATS] == sum(corpus.RATS in each.heading_uis for each in taught)

    publish(mirror, f"pubmed/updatefiles/{name(8)}", corpus.invented_citations(5, 8, 8000))
    download, nightly = (shlex.split(each)[1:] for each in printed.splitlines()[-1].split("&&"))
    run(*download)
    assert json.loads(run(*nightly, "--json").stdout)["scoring"]["scored"] == 305
