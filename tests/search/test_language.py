import pytest

from metaindex.errors import InputError
from metaindex.formats.search.documents import Document
from metaindex.formats.search.trec import Topic
from metaindex.search.language.abbreviations import rewritten
from metaindex.search.language.analysis import phrase
from metaindex.search.language.criteria import split_criteria
from metaindex.search.patient import Patient, eligibility
from metaindex.text.negation import negated
from metaindex.text.tokens import tokenize


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("No BRAF or NRAS mutation. KIT is required.", "BRAF or NRAS mutation"),
        ("No surgery but KIT mutation", "surgery"),
        ("With or without BRAF mutation", ""),
        ("Including but not limited to melanoma", ""),
        ("HER2-negative breast cancer", "HER2"),
        ("Tumors with wild-type KRAS only", "KRAS"),
        ("Negative for PD-L1", "PD L1"),
        ("Non-small cell and non-melanoma cancers", "melanoma"),
        ("It is open. Ocular melanoma is not eligible.", "Ocular melanoma is not eligible"),
        ("Ocular melanoma is not excluded", "excluded"),
        ("Patients ineligible for surgery with melanoma", ""),
    ],
)
def test_negation(text, expected):
    tokens = tokenize(["not", text, "melanoma"])
    assert " ".join(tokens.words[word] for word in tokens.ids[negated(tokens)]) == expected


@pytest.mark.parametrize(
    "heading",
    [
        "EXCLUSION CRITERIA",
        "-  Exclusion criteria :",
        "Key Exclusion Criteria:",
        "Exclusion Criteria (both groups)",
        "Exclusion Criteria for Patients:",
        "**Exclusion Criteria:**",
        "Exclusion",
        "Exclusive criteria",
        "Eclusion critieria:",
        "Non-inclusion Criteria:",
    ],
)
def test_exclusion_headings(heading):
    text = f"Inclusion Criteria:\n\n* Adults\n\n{heading}\n\n1. Asthma"
    assert split_criteria(text) == (["Adults"], ["Asthma"], [])


def test_sections_switch_many_times_and_prose_is_no_heading():
    text = """
        Any race.

        Inclusion Criteria: Adults who are
           wrapped

          -  No exclusion criteria apply

        Exclusion Criteria:

          -  Does not meet inclusion criteria

        Donor Inclusion Criteria: Healthy. Exclusion criteria: Asthma
    """
    assert split_criteria(text) == (
        ["Adults who are wrapped", "No exclusion criteria apply", "Healthy."],
        ["Does not meet inclusion criteria", "Asthma"],
        ["Any race."],
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Renal cell cancers (RCC). RCC", "Renal cell cancers (RCC). Renal cell cancers RCC"),
        ("ER+/HER2-/HER2-low, HER2- or", "ER+/HER2 negative /HER2-low, HER2- or"),
        ("Overall survival (OS). OS, CDK4/6", "Overall survival (OS). OS, CDK4 CDK6"),
        (
            "Antigen-presenting cells (APCs). APC",
            "Antigen-presenting cells (). Antigen-presenting cells",
        ),
        ("Adenomatous polyposis coli (APC). APC", "Adenomatous polyposis coli (APC). APC"),
    ],
)
def test_shorthand_is_spelled_out(text, expected):
    assert rewritten([text], {"APC": "adenomatous polyposis coli protein"}) == [expected]


def test_terms():
    assert phrase("Tumours of the BRAFV600E type") == phrase("tumor BRAF V600E types")
    assert phrase("non-small cell")[0] not in phrase("small cell")
    assert phrase("MET") != phrase("met")
    assert phrase("EGFR") != phrase("eGFR")


@pytest.mark.parametrize(
    ("demographic", "age", "sex"),
    [
        ("64-year-old male", 64, "male"),
        ("Female, 18 months old", 1.5, "female"),
        ("7 yo girl", 7, "female"),
        ("52M", 52, "male"),
        ("", None, None),
    ],
)
def test_demographics(demographic, age, sex):
    patient = Patient.from_topic(Topic("1", "glioma", "", demographic, "here"))
    assert (patient.age, patient.sex) == (age, sex)


@pytest.mark.parametrize("demographic", ["sixty-year-old male", "-4 male", "200 male", "40 or 50"])
def test_an_unreadable_demographic_is_refused(demographic):
    with pytest.raises(InputError, match="here: "):
        Patient.from_topic(Topic("1", "glioma", "", demographic, "here"))


@pytest.mark.parametrize("fields", [(" ? ",), ("x" * 2000,), ("a", "", "old"), ("a", "", "", "x")])
def test_bad_patients(fields):
    with pytest.raises(InputError):
        Patient.parse(*fields)


@pytest.mark.parametrize(
    ("patient", "limits", "expected"),
    [
        (("40", "f"), ("all", 18, 150), "within limits"),
        (("40", "f"), (None, 18, 150), "unknown"),
        (("40", "f"), ("all", 18, None), "unknown"),
        (("", "f"), ("all", 18, 150), "unknown"),
        (("40", ""), ("female", 18, 150), "unknown"),
        (("1", "f"), ("all", 0, 19 / 12), "unknown"),
        (("13 months", "f"), ("all", 0, 19 / 12), "within limits"),
    ],
)
def test_what_is_not_known_is_never_within_limits(patient, limits, expected):
    trial = Document("x", **dict(zip(("sex", "minimum_age", "age_limit"), limits, strict=True)))
    assert eligibility(Patient.parse("glioma", "", *patient), trial)["overall"] == expected
