"""Checks on the genuine trials. Run with -s to see the splitter's figures."""

import re
import tarfile
from collections import Counter
from pathlib import Path

import pytest

from metaindex.formats.search.collection import read_documents
from metaindex.search.evaluation.measures import Judgments, evaluate
from metaindex.search.index.store import Sources
from metaindex.search.language.criteria import split_criteria
from metaindex.search.patient import Patient, read_patients
from metaindex.search.presets import find_presets
from metaindex.search.searcher import MAX_RESULTS, Searcher

STANDARD = ["inclusion criteria:", "exclusion criteria:"]
DAYS = {"Year": 365.25, "Month": 30.44, "Week": 7, "Day": 1, "Hour": 1 / 24, "Minute": 1 / 1440}
(DEFAULT,) = find_presets("default", "trials")


@pytest.fixture(scope="module")
def criteria(shared_data):
    """Each genuine record's criteria, whole and in paragraphs."""
    trials = read_documents(shared_data / "trec-pm/trials/registry.tar.gz", "registry")
    paragraphs = ((t, re.split(r"\n\s*\n", t.criteria)) for t in trials)
    return {
        t.id: (t.criteria, [" ".join(p.split()) for p in ps if p.strip()]) for t, ps in paragraphs
    }


def tally(text, paragraphs, excluded):
    """Counts (label, answer) pairs, leaving out headings and paragraphs found on both sides."""
    split = split_criteria(text)
    sides = " ".join(split.unsectioned + split.inclusion), " ".join(split.exclusion)
    counts = Counter()
    for number, paragraph in enumerate(paragraphs):
        kept, refused = (paragraph.split(" ", 1)[-1][-40:] in side for side in sides)
        if kept != refused:
            counts[number in excluded, refused] += 1
    return counts


def check(name, records, counts, least):
    right = counts[True, True]
    precision, recall = right / (right + counts[False, True]), right / (right + counts[True, False])
    print(
        f"\n{name}: {records} records, {counts.total()} paragraphs, {precision=:.4f} {recall=:.4f}"
    )
    assert min(precision, recall) > least


def test_splitter_where_the_headings_give_the_answer(criteria):
    counts, records = Counter(), 0
    for text, paragraphs in criteria.values():
        lowered = [paragraph.lower() for paragraph in paragraphs]
        if [paragraph for paragraph in lowered if "clusion" in paragraph] == STANDARD:
            counts += tally(text, paragraphs, range(lowered.index(STANDARD[1]), len(lowered)))
            records += 1
    check("Standard", records, counts, 0.99)


def test_splitter_on_irregular_records(criteria):
    lines = Path(__file__).with_name("criteria_labels.txt").read_text().splitlines()
    labels = [line.replace("end", "99").split() for line in lines if line[0] != "#"]
    counts = Counter()
    for name, *ends in labels:
        counts += tally(*criteria[name], range(int(ends[0]), int(ends[1]) + 1) if ends else ())
    check("Irregular", len(labels), counts, 0.95)


@pytest.fixture(scope="module")
def real(indexed, shared_data):
    knowledge = [str(shared_data / "knowledge/Thesaurus.txt.gz")]
    return Searcher(indexed(Sources([str(shared_data / "trec-pm/trials")], [], knowledge)))


def test_no_trial_is_returned_whose_stated_limits_exclude_the_patient(real, shared_data):
    with tarfile.open(shared_data / "trec-pm/trials/registry.tar.gz") as archive:
        raw = {
            Path(m.name).stem: archive.extractfile(m).read().decode() for m in archive if m.isfile()
        }

    def days(record, tag, default):
        found = re.search(rf"<{tag}>(\d+) (\w+?)s?<", record)
        return int(found[1]) * DAYS[found[2]] if found else default

    checked = 0
    for age in (0, 1, 4, 17, 18, 40, 65, 66, 90):
        for sex, other in (("male", "Female"), ("female", "Male")):
            patient = Patient.parse("cancer", "", str(age), sex)
            for record in (raw[n] for n, _ in real.rank(patient, DEFAULT, MAX_RESULTS) if n in raw):
                assert f"<gender>{other}<" not in record
                assert days(record, "minimum_age", 0) <= age * 365.25 + 1
                assert age * 365.25 <= days(record, "maximum_age", 1e6) + 1
                checked += 1
    assert checked > 10_000


def test_the_default_beats_the_papers_tuned_run_on_2017(real, shared_data):
    patients = read_patients(shared_data / "trec-pm/topics2017.xml")
    judgments = Judgments.read([shared_data / "trec-pm/qrels/2017-trials.txt.gz"])
    judgments = judgments.within(real.holding(judgments.documents()))
    runs = (
        {topic: dict(real.rank(patient, preset, 100)) for topic, patient in patients.items()}
        for preset in (DEFAULT, *find_presets("mayoctcomp", "trials"))
    )
    ours, paper = (evaluate("", run, judgments).means["nDCG@100"] for run in runs)
    assert ours > paper + 0.1
