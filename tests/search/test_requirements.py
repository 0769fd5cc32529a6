"""What trials require. Run with -s to see the figures for the labelled genuine trials."""

import re
from pathlib import Path

import pytest

from metaindex.formats.search.collection import read_documents
from metaindex.formats.search.documents import TRIALS, Document
from metaindex.search.biomarkers import requirements
from metaindex.search.biomarkers.statuses import verdict
from metaindex.search.patient import Patient


def refuses(trial, findings, disease="cancer"):
    known = Patient.parse(disease, findings).statuses
    needs = requirements.required(requirements.of_trial(trial))
    return any(verdict(requirement, known) is False for requirement in needs)


def trial_with(place, text):
    if place == "title":
        return Document("1", TRIALS, text)
    items = "".join(f"\n* {item}" for item in text.split(" // "))
    return Document("1", TRIALS, "A study", criteria=f"{place.capitalize()} Criteria:{items}")


# Where a sentence stands, the sentence, the patients that it refuses, and those that it does not.
SENTENCES = """
title | Z-1 in HER2-Positive Breast Cancer | HER2- & HER2 1+ | HER2+ & HER2 2+ & ER+
title | Z-1 in HR+/HER2- Breast Cancer | HER2+ & ER-, PR- | ER+, HER2 1+ & ER-, HER2-
title | Z-1 in Triple-Negative Breast Cancer | ER+ & HER2 3+ | TNBC & ER 5%
title | Z-1 in HER2-Low Breast Cancer | HER2 3+ & HER2 0 | HER2 1+ & HER2 negative
title | Z-1 in EGFR-Mutant Non-Small Cell Lung Cancer | EGFR wt | EGFR L858R
title | Z-1 in KRAS G12C Colorectal Cancer | KRAS G12D & RAS wt | KRAS G12C & KRAS mutation
title | Z-1 in MSS and MSI-High Colorectal Cancer | | MSS & dMMR
title | Z-1 in CML and Ph+ Acute Leukemia | | BCR-ABL1 negative
title | BRAF Mutations in Thyroid Cancer | | BRAF wt
title | Z-1 in IDH-Mutant Low Grade Glioma | IDH1 wt, IDH2 wt | IDH1 R132H & IDH1 wt
inclusion | CD20 positive with no evidence of transformation | CD20- | CD20+
inclusion | EGFR exon 19 deletion or L858R | EGFR exon 20 insertion | EGFR E746_A750del
inclusion | EGFR T790M mutation | EGFR L858R, T790M negative | EGFR L858R
inclusion | ER and/or PR positive, HER2 negative | ER-, PR- & HER2+ | ER-, PR+ & ER-
inclusion | Must not have EGFR mutations or ALK fusions | EGFR L858R & EML4-ALK | EGFR amplification
inclusion | RAS (KRAS and NRAS exons 2, 3, 4) and BRAF V600E wild-type | NRAS Q61K | RAS wt, BRAF wt
inclusion | No KRAS exon 2 mutation | KRAS G12D | KRAS A146T
inclusion | Non-MSI-H/dMMR disease | MSI-H & loss of MLH1 | MSS & pMMR
inclusion | PD-L1 tumor proportion score (TPS) ≥ 50% | PD-L1 20% & PD-L1 <1% | PD-L1 60% & PD-L1+
inclusion | Estrogen receptor status positive, negative, or unknown | | ER+ & ER-
inclusion | KRAS mutant or wild-type | | KRAS wt & KRAS G12D
inclusion | Patients with an EGFR mutation must have had osimertinib | | EGFR wt
inclusion | Tissue is needed to determine EGFR mutation | | EGFR wt
inclusion | Known BRAF V600 mutation status | | BRAF wt
inclusion | Cohort A: HER2-positive // Cohort B: HER2-negative | | HER2+ & HER2-
inclusion | One of the following: // BRCA1 mutation // Prior platinum | | BRCA1 wt
inclusion | HER2-negative breast cancer | HER2 amplified | HER2 mutation
exclusion | Known EGFR mutation or ALK rearrangement | EGFR L858R & ALK+ | EGFR wt
exclusion | EGFR mutation, unless treated with osimertinib | | EGFR L858R
exclusion | Prior KRAS G12C inhibitor | | KRAS G12C
exclusion | Patients without a BRAF mutation | BRAF wt | BRAF V600E
exclusion | Triple negative breast cancer | TNBC | ER+, PR-, HER2-
exclusion | Patients with a BRAF mutation are allowed | | BRAF V600E
exclusion | eGFR below 30, or HIV positive | | EGFR+ & EGFR-
"""


@pytest.mark.parametrize("line", SENTENCES.strip().splitlines())
def test_sentences(line):
    place, text, *patients = (part.strip() for part in line.split("|"))
    refused, kept = (list(filter(None, listed.split(" & "))) for listed in patients)
    trial = trial_with(place, text)
    assert [findings for findings in refused + kept if refuses(trial, findings)] == refused


def test_a_cohort_in_the_criteria_relaxes_the_title():
    titled = trial_with("title", "Z-1 in HER2-Positive Breast Cancer")
    wider = titled._replace(criteria="Inclusion Criteria:\n* Cohort 2: HER2-negative disease")
    assert refuses(titled, "HER2-") and not refuses(wider, "HER2-")


@pytest.mark.parametrize(
    ("title", "disease", "expected"),
    [
        ("Z-1 in Non-Small Cell Lung Cancer", "small cell lung cancer", True),
        ("Z-1 in NSCLC", "SCLC", True),
        ("Z-1 in Small Cell Lung Cancer", "lung adenocarcinoma", True),
        ("Z-1 in Small Cell or Non-Small Cell Lung Cancer", "small cell lung cancer", False),
        ("Z-1 in NSCLC and Other Solid Tumors", "small cell lung cancer", False),
        ("Z-1 in Non-Small Cell Lung Cancer", "lung cancer", False),
        ("Z-1 in Nonsquamous NSCLC", "squamous cell lung cancer", True),
        ("Z-1 in Non-Hodgkin's Lymphoma", "Hodgkin lymphoma", True),
        ("Z-1 in Non-Hodgkin's Lymphoma", "follicular lymphoma", False),
    ],
)
def test_a_cancer_is_not_the_one_named_for_not_being_it(title, disease, expected):
    assert refuses(trial_with("title", title), "", disease) == expected


@pytest.fixture(scope="module")
def labelled(shared_data):
    """Each labelled trial, with its labels."""
    lines = Path(__file__).with_name("status_labels.txt").read_text().splitlines()
    labels = {name: own for name, *own in map(str.split, lines) if name != "#"}
    files = "trec-pm/trials/summaries", "formats/trials-v2", "trec-pm/trials/registry"
    read = (read_documents(shared_data / f"{name}.tar.gz", name) for name in files)
    trials = {trial.id: trial for documents in read for trial in documents if trial.id in labels}
    return [(trials[name], own) for name, own in labels.items()]


def answers(trial, label):
    """For a patient with the marker and one without: is each refused, and should they be?"""
    marker, sign, detail = re.fullmatch(r"(.+)([-+?~])(\w*)", label).groups()
    lacking = f"{marker} {detail * detail.islower()} negative"
    if marker == "HER2" and not detail:
        lacking = "HER2 1+" if sign == "~" else "HER2 0"
    return [
        (refuses(trial, f"{marker} {detail} positive"), sign in "-~"),
        (refuses(trial, lacking), sign == "+"),
    ]


def test_genuine_trials(labelled):
    each = [[a for label in labels for a in answers(trial, label)] for trial, labels in labelled]
    right = sum(all(found == meant for found, meant in own) for own in each)
    fitting = [found for own in each for found, meant in own if not meant]
    print(f"\n{right} of {len(each)} right; {sum(fitting)} of {len(fitting)} fits set aside")
    assert right >= 0.93 * len(each)
    assert sum(fitting) <= 0.01 * len(fitting)
