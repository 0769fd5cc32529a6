"""A small invented collection, in the layouts that the real one has."""

import json
import zipfile
from xml.sax.saxutils import escape

from metaindex.formats.citations.record import Citation
from tests.invented import write_mesh, write_pubmed

MESH = [
    ("D008545", "Melanoma", ["Malignant Melanoma"], ["C04.557.665"]),
    ("D008175", "Lung Neoplasms", ["Pulmonary Cancer"], ["C04.588.894"]),
    ("D013274", "Stomach Neoplasms", ["Gastric Cancer", "Stomach Cancer"], ["C04.588.274"]),
    ("D008875", "Middle Aged", [], ["M01.060.116"]),
]
THESAURUS = "".join(
    f"{code}\t<iri>\t{parent}\t{terms}\t\t\t\tNeoplastic Process\t\n"
    for code, parent, terms in [
        ("C1", "", "Malignant Neoplasm"),
        ("C2", "C1", "Melanoma|Malignant Melanoma"),
        ("C3", "C1", "Lung Carcinoma|Lung Cancer"),
        ("C4", "C3", "Pancoast Tumor"),
    ]
)
GENE_INFO = "#tax_id\tGeneID\tSymbol\tSynonyms\tdescription\n" + "".join(
    f"9606\t{number}\t{symbol}\t{aliases}\t{name}\n"
    for number, symbol, aliases, name in [
        (673, "BRAF", "B-raf", "B-Raf proto-oncogene"),
        (2064, "ERBB2", "HER2|NEU", "erb-b2 receptor tyrosine kinase 2"),
        (4233, "MET", "c-Met|HGFR", "MET proto-oncogene"),
        (5979, "RET", "PTC|CAMP", "ret proto-oncogene"),
    ]
)
OMOP = (
    "concept_id\tconcept_name\tdomain_id\tstandard_concept\tinvalid_reason\n"
    "77\tMalignant melanoma\tCondition\tS\t\n"
)
OMOP_SYNONYMS = "concept_id\tconcept_synonym_name\n77\tMelanoma\n77\tBlack mole cancer\n"
COSMIC = "Gene name\tMutation CDS\tMutation AA\nBRAF\tc.1799T>A\tp.V600E\n"
PUBTATOR = "13\tGene\t673\tthe kinase\tGNorm2\n"


def _citation(pmid, title, abstract, *headings):
    return Citation(str(pmid), title, abstract, heading_names=list(headings))


CITATIONS = [
    _citation(
        1,
        "Zorafenib for BRAF V600E melanoma",
        "Patients with BRAFV600E melanoma had treatment. Survival improved.",
        "Melanoma",
        "Middle Aged",
    ),
    _citation(2, "BRAF in melanoma cell lines", "We grew BRAF mutant melanoma cells in mice."),
    _citation(3, "BRAF V600E in thyroid nodules", "BRAF V600E was common in these nodules."),
    _citation(4, "Sunlight and melanoma", "Melanoma is more common near the equator."),
    _citation(5, "MET amplification in lung cancer", "MET was amplified in lung cancer."),
    _citation(6, "A lung cancer clinic", "All of them met the nurse, at a camp, with a PTC."),
    _citation(7, "Her-2 in stomach cancer", "Stomach cancer with Her-2 gain responds."),
    _citation(8, "Pancoast tumor with c-met activation", "One Pancoast tumor had c-met signal."),
    _citation(9, "TMB and melanoma", "A high mutation burden predicted response in melanoma."),
    _citation(10, "A base change in melanoma", "The BRAF change 1799T>A was found in melanoma."),
    _citation(11, "A base change in melanoma", "The BRAF change 1801A>G was found in melanoma."),
    _citation(12, "Black mole cancer", "Black mole cancer was studied."),
    _citation(13, "A kinase", "The kinase was studied."),
    _citation(14, "Control \x9b31m codes and [bold]markup[/bold] in chordoma", "Chordoma."),
    *(
        _citation(
            20 + n, title, "Pulmonary cancer (PUCA) had ERBB2 or genome wobble burden (GWOB)."
        )
        for n, title in enumerate(("Vandalinib for PUCA", "More on vandalinib", "A third report"))
    ),
    _citation(23, "A score", "GWOB was high."),
    _citation(24, "Small cell lung cancer", "A cohort."),
    _citation(25, "Non-small cell lung cancer", "A cohort."),
    _citation(26, "A letter on BRAF V600K in glioma", ""),
    _citation(27, "BRAF V600K in glioma", "A cohort."),
]
MEETING = "Meeting: 2015 ASCO Annual Meeting\nTitle: RET fusions in lung cancer\n\n\nRET was fused."


def trial_xml(number, title, summary="", conditions=(), criteria="", limits=(), **others):
    """`limits` is sex, minimum age and maximum age."""

    def tags(pairs):
        return "".join(f"<{name}>{escape(value)}</{name}>" for name, value in pairs)

    wrapped = "".join(f"        {line}&#xD;\n&#xD;\n" for line in escape(criteria).splitlines())
    eligibility = f"<criteria><textblock>\n{wrapped}</textblock></criteria>" + tags(
        zip(("gender", "minimum_age", "maximum_age"), limits, strict=False)
    )
    return (
        f"<clinical_study><id_info><nct_id>NCT{number:08}</nct_id></id_info>"
        + tags([("brief_title", title), *(("condition", c) for c in conditions), *others.items()])
        + f"<brief_summary><textblock>{escape(summary)}</textblock></brief_summary>"
        + (f"<eligibility>{eligibility}</eligibility>" if limits else "")
        + "</clinical_study>"
    )


def trial_json(number, title, updated="2024-01-05", **eligibility):
    return {
        "protocolSection": {
            "identificationModule": {"nctId": f"NCT{number:08}", "briefTitle": title},
            "statusModule": {
                "overallStatus": "NOT_YET_RECRUITING",
                "lastUpdatePostDateStruct": {"date": updated},
            },
            "conditionsModule": {"conditions": ["Melanoma"]},
            "eligibilityModule": eligibility,
        }
    }


ADULTS = ("All", "18 Years", "N/A")
WANTS = "Inclusion Criteria:\n- BRAF V600E mutation\nExclusion Criteria:\n- Prior BRAF inhibitor"
REFUSES = "Inclusion Criteria:\n- Measurable disease\nExclusion Criteria:\n- BRAF V600E mutation"
DENIES = "Inclusion Criteria:\n- No known BRAF mutation\nExclusion Criteria:\n- Pregnancy"
SILENT = "Inclusion Criteria:\n- Measurable disease\nExclusion Criteria:\n- Pregnancy"
TRIALS = [
    trial_xml(1, "A study of Z-1", "", ["Melanoma"], WANTS, ADULTS, overall_status="Completed"),
    trial_xml(2, "A study of Z-2", "", ["Melanoma"], REFUSES, ADULTS),
    trial_xml(3, "A study of Z-3", "", ["Melanoma"], DENIES, ADULTS),
    trial_xml(4, "A study of Z-4", "", ["Melanoma"], SILENT, ADULTS),
    trial_xml(5, "Z-5 in melanoma", "For melanoma with a BRAF V600E mutation."),
    trial_xml(6, "A study of Z-6", "", ["Melanoma"], WANTS, ("Female", "N/A", "N/A")),
    trial_xml(7, "A study of Z-7", "", ["Melanoma"], WANTS, ("Both", "6 Months", "17 Years")),
    trial_xml(8, "A study of Z-8", "", ["Advanced Solid Tumors"], WANTS, ADULTS),
    trial_xml(9, "A study of Z-9", "", ["Noonan Syndrome"], WANTS, ADULTS),
    trial_xml(11, "A drug for PUCA", "It tests vandalinib on tumors."),
    trial_xml(12, "A drug for PUCA", "It tests quietinib on tumors."),
    trial_xml(13, "A drug for stomach cancer", "ERBB2 must be amplified."),
    trial_xml(14, "A drug for advanced tumors", "ERBB2 must be amplified."),
    trial_xml(15, "A drug for ERBB2 negative stomach cancer"),
    trial_xml(16, "A drug for ERBB2 positive stomach cancer"),
    trial_xml(17, "A drug for stomach cancer", "For children."),
    trial_xml(18, "A study of Z-18", "It has been tried in glioma.", ["Sarcoid"]),
    trial_xml(19, "A study of Z-19", "It has been tried in glioma.", ["Advanced Tumors"]),
]
V2_TRIAL = trial_json(
    10,
    "A study of Z-10",
    eligibilityCriteria="Inclusion Criteria:\n\n* BRAF V600E\n* Platelets \\> 100",
    sex="MALE",
    minimumAge="65 Years",
)
TOPICS = """<topics>
<topic number="1"><disease>melanoma</disease><gene>BRAF (V600E)</gene>
<demographic>64-year-old male</demographic></topic>
<topic number="2"><disease>Lung cancer</disease><gene>MET Amplification</gene>
<demographic>48-year-old female</demographic><other>None</other></topic>
</topics>"""


def write_collection(folder):
    """Writes `documents/`, `knowledge/`, `desc2024.xml` and `topics.xml`."""
    write_mesh(folder / "desc2024.xml", MESH)
    write_pubmed(folder / "documents/pubmed.xml.gz", CITATIONS)
    with zipfile.ZipFile(folder / "documents/others.zip", "w") as archive:
        archive.writestr("meetings/ASCO_1-2.txt", MEETING)
        for number, trial in enumerate(TRIALS):
            archive.writestr(f"trials/{number}.xml", trial)
        archive.writestr("notes.md", "Not a record.")
    (folder / "documents/page.json").write_text(json.dumps({"studies": [V2_TRIAL]}))
    (folder / "knowledge").mkdir()
    files = THESAURUS, GENE_INFO, OMOP, OMOP_SYNONYMS, COSMIC, PUBTATOR
    for number, content in enumerate(files):
        (folder / f"knowledge/{number}.txt").write_text(content)
    (folder / "topics.xml").write_text(TOPICS)
    return folder
