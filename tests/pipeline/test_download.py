import datetime
import gzip
import json

import pytest
from filelock import FileLock
from typer.testing import CliRunner

from metaindex.cli import app
from metaindex.download import nlm
from metaindex.download.nlm import download
from metaindex.download.transfer import DownloadError
from metaindex.errors import InputError
from metaindex.formats.citations.record import Citation
from metaindex.workspace.locks import WorkspaceBusyError
from tests.corpus import invented_citations
from tests.invented import write_mesh
from tests.mirror import publish, serving

ERROR_PAGE = b"<html><body>Try later. Reference 0123456789abcdef0123456789abcdef</body></html>"
FIRST, SECOND = "pubmed26n0001.xml.gz", "pubmed26n0002.xml.gz"


@pytest.fixture(autouse=True)
def mirror():
    with serving() as site:
        site.url += "/pub"
        site.folder, site.files["README.txt"] = "pub/", b""
        for name in (FIRST, SECOND):
            publish(site, name, [Citation("1", name)])
        yield site


def held(folder):
    return {path.name: path.read_bytes() for path in folder.glob("[!.]*")}


def test_a_second_run_fetches_only_what_is_new(mirror, tmp_path):
    download("updates", tmp_path, mirror.url, limit=1)
    mirror.requests.clear()
    summary = download("updates", tmp_path, mirror.url)
    assert (summary.fetched, summary.already_present) == ([str(tmp_path / SECOND)], 1)
    assert [name for name, _ in mirror.requests] == ["", f"{SECOND}.md5", SECOND]
    assert held(tmp_path) == {name: mirror.files[name] for name in (FIRST, SECOND)}


def test_a_cut_transfer_resumes(mirror, tmp_path):
    mirror.faults[FIRST] = ["cut", "cut"]
    download("baseline", tmp_path, mirror.url, limit=1)
    ranges = [wanted for name, wanted in mirror.requests if name == FIRST]
    assert ranges == [None, "bytes=50-", "bytes=100-"]
    assert held(tmp_path) == {FIRST: mirror.files[FIRST]}


@pytest.mark.parametrize(
    "faults",
    [[503, 429], ["cut", "no ranges"], [ERROR_PAGE], [gzip.compress(b"other")], ["encoded"]],
    ids=["busy", "no ranges", "error page", "wrong checksum", "content encoding"],
)
def test_passing_faults_are_overcome(mirror, tmp_path, faults):
    mirror.faults[FIRST] = list(faults)
    assert not download("baseline", tmp_path, mirror.url, limit=1).failed
    assert held(tmp_path) == {FIRST: mirror.files[FIRST]}


@pytest.mark.parametrize("left", ["whole", "stale"])
def test_a_partial_file_from_an_earlier_run(mirror, tmp_path, left):
    (tmp_path / f"{FIRST}.part").write_bytes(mirror.files[FIRST] if left == "whole" else b"stale")
    download("baseline", tmp_path, mirror.url, limit=1)
    assert held(tmp_path) == {FIRST: mirror.files[FIRST]}


@pytest.mark.parametrize(
    ("served", "cause"),
    [
        ({FIRST: ERROR_PAGE}, "error page"),
        ({FIRST: gzip.compress(b"other")}, "MD5 checksum does not match"),
        ({f"{FIRST}.md5": ERROR_PAGE}, "holds no checksum"),
        ({FIRST: ERROR_PAGE, f"{FIRST}.md5": None}, "error page"),
        ({FIRST: gzip.compress(b"other")[:-3], f"{FIRST}.md5": None}, "cut off"),
        ({FIRST: None}, "404"),
    ],
)
def test_a_bad_file_is_named_and_not_kept(mirror, tmp_path, served, cause):
    mirror.files |= served
    url = mirror.url.replace("//", "//user:secret@")
    result = CliRunner().invoke(app, ["download", "updates", str(tmp_path), "--url", url, "--json"])
    (failure,) = json.loads(result.stdout)["failed"]
    assert result.exit_code == 1
    assert failure.startswith(f"{mirror.url}/{FIRST}: ")
    assert cause in failure
    assert "secret" not in result.output
    assert list(held(tmp_path)) == [SECOND]


def test_it_stops_when_every_file_fails(mirror, tmp_path):
    mirror.files = dict.fromkeys(f"pubmed26n{number:04}.xml.gz" for number in range(1, 11))
    assert download("baseline", tmp_path, mirror.url).failed[3:] == ["stopped; 7 files not tried"]


def test_mesh_is_the_newest_year_and_must_parse(mirror, tmp_path):
    good = write_mesh(tmp_path / "source.gz", [("D1", "Newts")]).read_bytes()
    mirror.files = dict.fromkeys(
        ["desc2025.gz", "desc2026.xml", "desc2026.gz", "qual2026.xml", "qual2027.gz"], good
    )
    mirror.files["supp2026.gz"] = ERROR_PAGE
    summary = download("mesh", tmp_path / "mesh", mirror.url, supplementary=True)
    assert held(tmp_path / "mesh") == {"desc2026.gz": good, "qual2026.xml": good}
    assert "supp2026.gz" in summary.failed[0]
    assert "the XML root is <html>" in summary.failed[0]


@pytest.mark.parametrize(
    ("options", "numbers"),
    [
        ("--newest 2", [5, 6]),
        ("--years 2019", [4]),
        ("--years 1977-1980", [1, 3]),
        ("--years 2000-2020 --newest 2", [4, 5]),
        ("--years 2000-2020 --limit 2", [2, 4]),
    ],
)
def test_files_are_chosen_by_place_or_by_their_years(mirror, tmp_path, options, numbers):
    # As in the real baseline, the years are not in order, and a file has stray records of others.
    for number, year in enumerate([1977, 2003, 1979, 2019, 2020, 2024], 1):
        dated = [Citation("1", "A title", date=datetime.date(y, 1, 1)) for y in [2019, *[year] * 9]]
        publish(mirror, f"pubmed26n{number:04}.xml.gz", dated)
    arguments = ["download", "baseline", str(tmp_path), "--url", mirror.url, *options.split()]
    assert CliRunner().invoke(app, arguments, catch_exceptions=False).exit_code == 0
    assert sorted(held(tmp_path)) == [f"pubmed26n{number:04}.xml.gz" for number in numbers]


@pytest.mark.parametrize("fault", [None, "no ranges", "no length", ERROR_PAGE])
def test_a_files_start_gives_its_contents_and_is_asked_for_once(
    mirror, tmp_path, monkeypatch, fault
):
    citations = invented_citations(900)
    citations[::3] = [each._replace(indexing_method="automated") for each in citations[::3]]
    publish(mirror, FIRST, citations)
    monkeypatch.setattr(nlm, "SAMPLE_BYTES", len(mirror.files[FIRST]) // 4)
    mirror.faults[FIRST] = [fault]
    with nlm.copier(nlm.folder_url("baseline", mirror.url), tmp_path) as source:
        survey = source.survey(FIRST)
        mirror.requests.clear()
        assert source.survey(FIRST).records == survey.records and not mirror.requests
    assert survey.size == len(mirror.files[FIRST]) and survey.commonest_year == 2001
    assert survey[1:4] == pytest.approx((900, 600, 300), rel=0.15)


def test_what_stops_a_download_before_it_starts(mirror, tmp_path):
    mirror.faults[""] = [ERROR_PAGE]
    with pytest.raises(DownloadError, match="lists no baseline files"):
        download("baseline", tmp_path, mirror.url)
    with pytest.raises(InputError, match="must start with http"):
        download("baseline", tmp_path, "pub/baseline")
    with pytest.raises(DownloadError, match="no file is of 1990 to 1991"):
        download("baseline", tmp_path, mirror.url, years=range(1990, 1992))
    with pytest.raises(InputError, match="give one of them"):
        download("baseline", tmp_path, mirror.url, limit=1, newest=1)
    backwards = ["download", "baseline", str(tmp_path), "--url", mirror.url, "--years=2020-2018"]
    assert "as in 2018-2020" in CliRunner().invoke(app, backwards).output
    with FileLock(tmp_path / ".download.lock"), pytest.raises(WorkspaceBusyError):
        download("baseline", tmp_path, mirror.url)
