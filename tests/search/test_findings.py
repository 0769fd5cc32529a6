"""A patient's findings, as reports write them."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from metaindex.errors import InputError
from metaindex.search.biomarkers.findings import read_findings
from metaindex.search.patient import Patient

SEEDED = settings(max_examples=400, deadline=None, derandomize=True)
READINGS = """
ER+, PR+, HER2- | ER: present; PR: present; HER2: absent
ER-/PR-/HER2- | ER: absent; PR: absent; HER2: absent
ER-PR-HER2+ | ER: absent; PR: absent; HER2: present
ER + PR + HER2 - | ER: present; PR: present; HER2: absent
ER/PR positive | ER: present; PR: present
triple-negative | ER: absent; PR: absent; HER2: absent
HER2 (-) | HER2: absent
HER2 0 | HER2: absent (0)
HER2 2+ | HER2: unknown (2+)
HER2 IHC 2+, FISH negative | HER2: low (2+)
HER2 2+ (FISH amplified) | HER2 amplification: present (2+)
HER2 IHC 3+, FISH not done | HER2: present (3+)
MSI-H not detected | MSI: low
MLH1, PMS2 intact | MLH1 loss: absent; PMS2 loss: absent
ER 95%, PR 5%, Ki-67 30% | ER: present (95%); PR: low (5%); Ki-67: high (30%)
EGFR L858R, T790M negative | EGFR L858R: present; EGFR T790M: absent
EGFR L858R (T790M negative) | EGFR L858R: present; EGFR T790M: absent
EGFR exon 19 deletion, T790M negative | EGFR exon 19 deletion: present; EGFR T790M: absent
EGFR ex19del without T790M | EGFR exon 19 deletion: present; EGFR T790M: absent
ALK negative, T790M positive | ALK: absent; EGFR T790M: present
EGFR (L858R and T790M) | EGFR L858R T790M: present
EGFR: none detected | EGFR: absent
BRAF unknown | BRAF: unknown
BRCA2 VUS | BRCA2: unknown
BRAF V600E, not detected | BRAF V600E: absent
MSI-low; TMB-low; PD-L1 <1% | MSI: low; TMB: low; PD-L1: low (<1%)
MSS, pMMR | MSI: absent; MMR loss: absent
not MSI-H or dMMR | MSI: low; MMR loss: absent
loss of MLH1 and PMS2, MSH2 retained | MLH1 loss: present; PMS2 loss: present; MSH2 loss: absent
NM_004333.6(BRAF):c.1799T>A (p.Val600Glu) | BRAF V600E: present
BRCA1 c.68_69delAG (p.Glu23ValfsTer17) | BRCA1 E23Vfs*17: present
KRAS G12D (VAF 23%) | KRAS G12D: present
KRAS, NRAS and BRAF wt | KRAS mutation: absent; NRAS mutation: absent; BRAF mutation: absent
negative for EGFR, ALK, ROS1 | EGFR: absent; ALK: absent; ROS1: absent
Not detected: EGFR, ALK | EGFR: absent; ALK: absent
no KRAS mutation, BRAF V600E | KRAS mutation: absent; BRAF V600E: present
BRAF V600E and KRAS wild-type | BRAF V600E: present; KRAS mutation: absent
ALK/ROS1 fusion negative | ALK fusion: absent; ROS1 fusion: absent
RB1, TP53, KRAS | RB1: present; TP53: present; KRAS: present
CCND1 Amplification and ATM | CCND1 amplification: present; ATM: present
TMPRSS2-ERG Fusion transcript | TMPRSS2-ERG fusion: present
BCR::ABL1 (T315I) | BCR-ABL1 T315I fusion: present
braf v600e/k | BRAF V600E V600K: present
BRAF, p.Val600Glu | BRAF V600E: present
BRCA1/2 | BRCA1: present; BRCA2: present
PDGFRA Exon 18 (D842_H845del) | PDGFRA exon 18 D842_H845del: present
p53; B2M loss | TP53: present; B2M loss: present
t(9;22) | t(9;22): present
MGMT unmethylated | MGMT methylation: absent
tumor cells negative for PD-L1 expression | PD-L1 expression: absent
"""


@pytest.mark.parametrize("line", READINGS.strip().splitlines())
def test_readings(line):
    text, expected = line.split(" | ")
    assert "; ".join(map(str, read_findings(text))) == expected


@pytest.mark.parametrize(
    "text",
    [
        "BRAF negativ",
        "EGFR ND",
        "KRAS G12D was excluded",
        "genome wobble burden",
        "HER2 positive negative",
        "HER2 3+, FISH negative",
        "MMR positive",
        "EGFR T790M lost",
        "V654A",
    ],
)
def test_what_is_not_understood_is_shown_and_says_nothing(text):
    (finding,) = read_findings(text)
    assert str(finding) == f'"{text}": not understood'
    assert Patient.parse("glioma", text).statuses == []


@pytest.mark.parametrize(
    "text",
    ["KRAS, BRAF wild-type", "KRAS G12C and BRAF V600E not detected", "Negative: ALK, KRAS G12C"],
)
def test_a_state_that_may_be_a_neighbours_is_unknown(text):
    (kras,) = (finding for finding in read_findings(text) if finding.symbols == ("KRAS",))
    assert kras.state == "unknown" and "give each finding a state" in kras.problem


def test_a_diagnosis_may_hold_findings_and_a_stage():
    patient = Patient.parse("metastatic HR+/HER2- breast cancer")
    assert (patient.disease, patient.stage) == ("metastatic breast cancer", "metastatic")
    assert list(map(str, patient.findings)) == ["HR: present", "HER2: absent"]
    assert Patient.parse("non-small cell lung cancer").findings == ()


def test_findings_that_contradict_each_other_are_refused():
    with pytest.raises(InputError, match="contradict each other"):
        Patient.parse("triple-negative breast cancer", "HER2 3+")


PRESENT = "{}+|{} (+)|{} positive|{}-positive|{}: POS|{} detected|{} +ve|positive for {}"
ABSENT = (
    "{}-|{} (-)|{}\u2212|{} negative|{}-negative|{} neg|{}: not detected|{}: none detected"
    "|{} -ve|no {}|negative for {}|{} absent"
)
UNKNOWN = "{} unknown|{}: not tested|{} pending|{} equivocal|{} status unknown|{} n/a"
SIGNED = {"present": PRESENT, "absent": ABSENT, "unknown": UNKNOWN}
GENE = SIGNED | {"absent": ABSENT + "|{} wt|{} wild-type|wild type {}|{} not mutated"}
VARIANT = SIGNED | {"present": PRESENT + "|{}|{} mutation|{} (VAF 12%)"}
RECEPTOR = {
    "present": PRESENT + "|{} 90%|{} positive (80%)|{} Allred 7/8",
    "absent": ABSENT + "|{} 0%|{} <1%",
    "low": "{} 5%|{}-low",
}
LEVELS = {"high": "{}-high|{} high|high {}|{}: elevated", "low": "{}-low|{} low|low {}"}
# What is meant, its names, and each state's spellings.
SUBJECTS = [
    (("ER",), (), "ER|er|estrogen receptor|Oestrogen receptor (ER)", RECEPTOR),
    (("PR",), (), "PR|PgR|progesterone receptor", RECEPTOR),
    (
        ("HER2",),
        (),
        "HER2|Her-2|HER2/neu|ERBB2",
        {
            "present": PRESENT + "|{} 3+|{} IHC 3+|{} amplified|{} 2+ FISH positive",
            "absent": ABSENT + "|{} 0|{} IHC 0|{} not amplified|{} non-amplified",
            "low": "{} 1+|{}-low|{} IHC 2+/ISH-|{} 2+, FISH negative",
            "unknown": UNKNOWN + "|{} 2+",
        },
    ),
    (
        ("PD-L1",),
        (),
        "PD-L1|PDL1|pd-l1",
        {
            "high": LEVELS["high"] + "|{} TPS 80%|{} ≥50%|{} CPS 20",
            "present": PRESENT + "|{} 1-49%|{} TPS 5%",
            "low": LEVELS["low"] + "|{} <1%|{} CPS <1",
            "absent": ABSENT + "|{} 0%",
        },
    ),
    (
        ("TMB",),
        (),
        "TMB|tumor mutational burden",
        {"high": LEVELS["high"] + "|{} 17 mut/Mb", "low": LEVELS["low"] + "|{} 2.5 mutations/Mb"},
    ),
    (("MSI",), (), "MSI|microsatellite instability", LEVELS),
    (("MSI",), (), "MSS|microsatellite stable|MSI-stable", {"absent": "{}"}),
    (
        ("MMR",),
        (),
        "MMR|mismatch repair",
        {"present": "{} deficient|dMMR", "absent": "{} intact|pMMR"},
    ),
    (("KRAS",), (), "KRAS|K-ras|kras", GENE),
    (("SMAD4",), (), "SMAD4|smad4", GENE),
    (("ROS1",), (), "ROS1 fusion|ROS-1 rearrangement", SIGNED),
    (("EML4", "ALK"), (), "EML4-ALK|EML4::ALK fusion", SIGNED),
    (
        ("BRAF",),
        ("V600E",),
        "BRAF V600E|BRAFV600E|braf (v600e)|BRAF p.Val600Glu|BRAF p.(V600E)"
        "|NM_004333.6(BRAF):c.1799T>A (p.Val600Glu)",
        VARIANT,
    ),
    (("EGFR",), ("exon 19 deletion",), "EGFR exon 19 deletion|EGFR ex19del|EGFR del19", VARIANT),
    (("MET",), ("exon 14 skipping",), "MET exon 14 skipping|c-Met ex14 skipping", VARIANT),
    (("FLT3",), ("ITD",), "FLT3-ITD|FLT3 ITD", VARIANT),
]


@st.composite
def written(draw):
    """Findings as (symbols, variants, state), and a text for them."""
    meant, texts = [], []
    subjects = st.lists(st.sampled_from(SUBJECTS), min_size=1, max_size=6, unique_by=lambda s: s[0])
    for symbols, variants, names, states in draw(subjects):
        state = draw(st.sampled_from(sorted(states)))
        name, form = (draw(st.sampled_from(text.split("|"))) for text in (names, states[state]))
        meant.append((symbols, variants, state))
        texts.append(form.format(name))
    # After a comma, "negative for" may still be in force.
    opens_list = any(text.startswith("negative for") for text in texts)
    separator = draw(st.sampled_from(["; ", "\n", ". ", *[", ", ","] * (not opens_list)]))
    return meant, separator.join(texts)


@SEEDED
@given(written())
def test_any_list_of_findings_reads_back_as_that_list(case):
    meant, text = case
    assert [(f.symbols, f.variants, f.state) for f in read_findings(text)] == meant, text


PIECES = (
    "BRAF HER2 er PD-L1 MSI V600E exon 19 no not non loss wt high and or ( ) , - + / :: % < 0 3+ é"
)


@SEEDED
@given(st.lists(st.sampled_from([*PIECES.split(), *[" "] * 20]), max_size=16).map("".join))
def test_any_text_is_read_or_shown(text):
    for finding in read_findings(text):
        assert finding.symbols or (finding.state, finding.problem) == ("unknown", "not understood")
