"""A tumor board's shortlist, from a collection of trials in pairs that want opposite patients."""

import json

import lxml.html
import pytest

from metaindex.errors import InputError, WorkspaceError
from metaindex.formats.citations.record import Citation
from metaindex.formats.search.collection import read_documents
from metaindex.search import search
from metaindex.search.index.store import Sources
from metaindex.search.language.criteria import criteria_of
from metaindex.search.patient import Patient
from metaindex.search.presets import find_presets
from metaindex.search.results import find_results
from metaindex.search.searcher import Searcher
from metaindex.search.shortlist import stages, therapies
from tests.invented import write_pubmed
from tests.search.invented import trial_json, trial_xml
from tests.search.test_commands import search as command


def study(number, title, wants, refuses="Pregnancy", status="RECRUITING", **more):
    criteria = f"Inclusion Criteria:\n\n* {wants}\n\nExclusion Criteria:\n\n* {refuses}"
    record = trial_json(number, title, more.get("day", "2025-01-01"), eligibilityCriteria=criteria)
    places = [{"facility": "A Hospital", "country": c} for c in more.get("countries", ["Germany"])]
    record["protocolSection"]["statusModule"]["overallStatus"] = status
    record["protocolSection"] |= {
        "conditionsModule": {},
        "designModule": {"studyType": "INTERVENTIONAL", "phases": more.get("phases", ["PHASE2"])},
        "contactsLocationsModule": {"locations": places},
    }
    return record


STUDIES = [
    study(1, "A-1 in HER2-Positive Breast Cancer", "HER2-positive breast cancer"),
    study(
        2,
        "A-2 <script>x()</script> in Breast Cancer",
        "HER2-negative disease\n* Stage IV breast cancer\n* Progression on endocrine therapy",
        "Prior CDK4/6 inhibitor",
        phases=["PHASE1", "PHASE2"],
        countries=["France", "Korea, Republic of"],
        day="2023-06-30",
    ),
    study(
        3,
        "A-3 in Breast Cancer",
        "Cohort A: HER2-positive\n* Cohort B: HER2-negative",
        phases=["PHASE3"],
    ),
    study(4, "A-4 in Breast Cancer", "Adults", status="TEMPORARILY_NOT_AVAILABLE"),
    study(5, "A-5 in Non-Small Cell Lung Cancer", "EGFR exon 19 deletion", "EGFR T790M mutation"),
    study(6, "A-6 in Non-Small Cell Lung Cancer", "EGFR wild-type"),
    study(7, "A-7 in Nonsmall Cell Lung Cancer", "EGFR T790M mutation"),
    study(8, "A-8 in Small Cell Lung Cancer", "Adults"),
    study(9, "A-9 in Cholangiocarcinoma", "FGFR2 fusion"),
]
ABSTRACTS = [
    Citation("1", "Survival with HER2-positive breast cancer", "HER2 therapy helped patients."),
    Citation("2", "HER2-negative breast cancer", "A cohort."),
    Citation("3", "Non-small cell lung cancer", "Non-small-cell tumors were treated."),
]
THESAURUS = "C1\t<iri>\t\tCholangiocarcinoma\nC2\t<iri>\t\tBreast Cancer\n"
THESAURUS += "C3\t<iri>\t\tSmall Cell Lung Cancer\nC4\t<iri>\t\tNon-Small Cell Lung Cancer\n"


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("board")
    write_pubmed(folder / "in/pubmed.xml", ABSTRACTS)
    (folder / "in/page.json").write_text(json.dumps({"studies": STUDIES, "nextPageToken": "x"}))
    (folder / "Thesaurus.txt").write_text(THESAURUS)
    return [str(folder / "in")], [], [str(folder / "Thesaurus.txt")]


@pytest.fixture(scope="module")
def local(indexed, inputs):
    from metaindex.progress import console

    with console.capture() as notes:
        workspace = indexed(Sources(*inputs))
    return workspace, notes.get()


@pytest.fixture(scope="module", params=["embedded", "server"])
def board(request, indexed, inputs):
    if request.param == "embedded":
        return Searcher(request.getfixturevalue("local")[0])
    return Searcher(indexed(Sources(*inputs, request.getfixturevalue("server_url"))))


def numbers(results):
    return "".join(result.id[-1] for result in results)


@pytest.mark.parametrize(
    ("disease", "findings", "first", "last", "sentence"),
    [
        ("breast cancer", "ER+, PR+, HER2-", "23", "1", "A-1 in HER2-Positive Breast Cancer"),
        ("breast cancer", "HER2+", "13", "2", "HER2-negative disease"),
        ("non-small cell lung cancer", "EGFR T790M", "7", "56", None),
        ("non-small cell lung cancer", "EGFR ex19del, T790M negative", "5", "67", None),
        ("non-small cell lung cancer", "EGFR: none detected", "6", "57", None),
    ],
)
def test_trials_that_contradict_come_last(board, disease, findings, first, last, sentence):
    trials = search(board, disease, findings).trials
    assert set(numbers(trials[: len(first)])) == set(first)
    assert set(numbers(trials[-len(last) :])) == set(last)
    assert [trial for trial in trials if trial.contradictions] == trials[-len(last) :]
    assert sentence in (None, trials[-1].contradictions[0])
    assert sum(trials[-1].why.values()) == pytest.approx(trials[-1].score, abs=0.02)
    ranked = board.rank(Patient.parse(disease, findings), *find_presets("default", "trials"))
    assert {name[-1] for name, score in ranked if score < 0} == set(last)


def test_the_papers_presets_set_them_aside_too(board):
    patient = Patient.parse("breast cancer", "HER2-")
    trials = find_results(board, patient, *find_presets("mayoctsimp", "trials"))
    assert numbers(trial for trial in trials if trial.contradictions) == numbers(trials[-1:]) == "1"


def test_an_unknown_status_sets_nothing_aside(board):
    assert not any(t.contradictions for t in search(board, "breast cancer", "HER2 unknown").trials)


def test_abstracts_about_the_opposite_status_rank_lower(board):
    assert numbers(search(board, "breast cancer", "HER2+").abstracts) == "12"
    own, opposite = search(board, "breast cancer", "HER2-").abstracts
    assert (own.id, own.contradictions, opposite.contradictions) == ("2", [], [ABSTRACTS[0].title])


def test_a_name_inside_its_own_negation_is_no_match(board):
    found = search(board, "small cell lung cancer")
    assert (numbers(found.trials), found.abstracts) == ("8", [])


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({"open_only": True}, "123"),
        ({"status": "Temporarily not available"}, "4"),
        ({"status": ["recruiting", "Active, not recruiting"]}, "123"),
        ({"phase": 1}, "2"),
        ({"phase": "Phase I, III"}, "23"),
        ({"study_type": "observational"}, ""),
        ({"country": "south korea"}, "2"),
        ({"country": "Germany", "phase": 2, "open_only": True}, "1"),
        ({"since": "2023-07"}, "134"),
        ({"since": "2023-06-30", "until": 2023}, "2"),
    ],
)
def test_filters(board, filters, expected):
    assert "".join(sorted(numbers(search(board, "breast cancer", **filters).trials))) == expected


@pytest.mark.parametrize(
    "bad", [{"phase": 7}, {"status": "open"}, {"since": "1/2/24"}, {"stage": "V"}]
)
def test_a_bad_filter_or_stage_is_refused(local, bad):
    with pytest.raises(InputError):
        search(local[0], "breast cancer", **bad)


def test_a_trial_shows_its_facts_and_what_speaks_for_and_against(board):
    about = {"stage": 4, "prior": ["letrozole", "palbociclib"], "country": "Korea"}
    (found,) = search(board, "breast cancer", "HER2 1+", **about).trials
    assert (found.date, found.trial.phases) == ("2023-06-30", ["1", "2"])
    assert found.trial.sites == ["A Hospital, Korea, Republic of", "A Hospital, France"]
    assert [(reason.side, reason.text) for reason in found.trial.criteria] == [
        ("against", "Prior CDK4/6 inhibitor"),
        ("for", "HER2-negative disease"),
        ("for", "Stage IV breast cancer"),
        ("for", "Progression on endocrine therapy"),
    ]


def test_the_legacy_layout_has_the_same_facts():
    site = "<facility><name>A Clinic</name><address><city>X</city><country>Peru</country></address>"
    xml = trial_xml(1, "A", phase="Phase 2/Phase 3", study_type="Observational [Patient Registry]")
    xml = xml.replace("<brief_s", f"<location>{site}</facility></location><brief_s")
    (trial,) = read_documents(xml.encode(), "a.xml")
    assert (trial.phases, trial.study_type) == (["2", "3"], "observational")
    assert (trial.sites, trial.countries) == (["A Clinic, X"], ["Peru"])


def sides(reasons, given, section, text):
    return [reason.side for reason in reasons(given, criteria_of(f"{section} criteria:\n* {text}"))]


@pytest.mark.parametrize(
    ("stage", "section", "text", "expected"),
    [
        ("IIIB", "Inclusion", "Stage IIIB/C or IV disease", ["for"]),
        ("IIIA", "Inclusion", "Stage IIIB-IV disease", ["against"]),
        ("III", "Inclusion", "Stage IIIB-IV disease", ["to check"]),
        ("II", "Inclusion", "Locally advanced or metastatic cancer", ["against"]),
        ("metastatic", "Inclusion", "No evidence of distant metastases", ["against"]),
        ("IV", "Exclusion", "Metastatic disease", ["against"]),
        ("IV", "Exclusion", "Metastatic disease in the brain", []),
        ("IV", "Exclusion", "Stage 4 kidney disease", []),
    ],
)
def test_stages(stage, section, text, expected):
    assert sides(stages.reasons, stage, section, text) == expected


@pytest.mark.parametrize(
    ("prior", "section", "text", "expected"),
    [
        ("carboplatin", "Inclusion", "Progression after platinum therapy", ["for"]),
        ("carboplatin", "Inclusion", "No prior chemotherapy", ["against"]),
        ("osimertinib", "Exclusion", "Prior EGFR TKI", ["against"]),
        ("osimertinib", "Exclusion", "Prior ALK inhibitor", []),
        ("nivolumab", "Exclusion", "Prior anti-PD-1 therapy within 4 weeks", ["to check"]),
        ("nivolumab", "Inclusion", "Prior immunotherapy is allowed", ["for"]),
        ("nivolumab", "Inclusion", "Must have received a taxane", ["to check"]),
        ("none", "Inclusion", "Must have received a taxane", ["against"]),
        ("none", "Inclusion", "Previously untreated disease", ["for"]),
    ],
)
def test_prior_therapies(prior, section, text, expected):
    assert sides(therapies.reasons, (prior,), section, text) == expected


def test_an_unrecognised_name_stops_the_query_unless_it_is_meant(board):
    with pytest.raises(InputError, match=r"Did you mean cholangiocarcinoma\?"):
        search(board, "cholangiocarcnoma", "FGFR2 fusion")
    with pytest.raises(InputError, match=r"the gene 'EGRF' is not recognised. Did you mean EGFR"):
        search(board, "breast cancer", "EGRF L858R")
    assert numbers(search(board, "cholangiocarcnoma", "FGFR2 fusion", as_typed=True).trials) == "9"


def test_a_page_with_more_to_follow_is_pointed_out(local):
    assert "nextPageToken" in local[1]


def test_a_file_of_patients_and_its_report(local, tmp_path):
    patients, report = tmp_path / "patients.csv", tmp_path / "board.html"
    patients.write_text(
        "Patient ID;Diagnosis;Biomarkers;Stage;Prior therapies\n"
        "<b>P1</b>;breast cancer;HER2-, odd <i>words;IV;palbociclib\nP2;small cell lung cancer;;;\n"
    )
    asked = "query", "-w", local[0], "--patients", patients
    found = json.loads(command(*asked, "--json", "-o", report))["patients"]
    assert [(p["id"], len(p["trials"])) for p in found] == [("<b>P1</b>", 4), ("P2", 1)]
    page = lxml.html.parse(report)
    assert page.xpath("//h1/text()") == ["Shortlist for <b>P1</b>", "Shortlist for P2"]
    assert not page.xpath("//script | //b | //i | //link | //img")
    for text in (page.getroot().text_content(), command(*asked)):
        shown = " ".join(text.split())
        assert 'Contradicts the patient: "A-1 in HER2-Positive Breast Cancer"' in shown
        assert "phase 1/2 · interventional · recruiting · updated 2023-06-30" in shown
        assert '"odd <i>words" (left out of the search)' in shown
        assert "eligible" not in shown
    patients.write_text("disease\nbreast cancer\nbrest cancer\n")
    with pytest.raises(InputError, match=r"patients\.csv, line 3: the disease 'brest cancer'"):
        command(*asked)


def test_an_index_of_format_1_never_gets_the_patient_backwards(released, capsys):
    old = Searcher(released / "workspace")
    assert "earlier release" in capsys.readouterr().err
    for findings, opposite in (("HER2-", "NCT00000016"), ("HER2+", "NCT00000015")):
        trials = search(old, "stomach cancer", findings).trials
        assert opposite in [trial.id for trial in trials if trial.contradictions]
        assert opposite not in [
            t.id for t in search(old, "stomach cancer", findings, limit=2).trials
        ]
    for disease, own, other in (("small", "24", "25"), ("non-small", "25", "24")):
        found = {
            r.id: r for r in search(old, f"{disease} cell lung cancer", as_typed=True).abstracts
        }
        assert "disease/title" in found[own].why
        assert other not in found or found[other].contradictions
    with pytest.raises(WorkspaceError, match="too old for these filters"):
        search(old, "melanoma", phase=2)
