"""The biomarkers that oncologists name every day, and what a bare sign means for each.

Any other gene is read too, and "positive" then means mutated.
"""

import re
from typing import NamedTuple

MUTATION, AMPLIFICATION, LOSS = "mutation", "amplification", "loss"
FUSION, METHYLATION = "fusion", "methylation"
EXPRESSION, OVEREXPRESSION = "expression", "overexpression"
# For a marker that is measured on a scale, such as the mutational burden.
LEVEL = "high"


class Biomarker(NamedTuple):
    symbol: str
    # What "positive" may mean, the likeliest first.
    usual: tuple[str, ...] = (MUTATION,)
    # The names to search for, if the symbol is no gene's.
    names: tuple[str, ...] = ()
    # Other spellings. Case, hyphens and spaces do not count.
    spellings: tuple[str, ...] = ()


def _marker(symbol: str, usual: str, names: str = "", spellings: str = "") -> Biomarker:
    lists = (tuple(filter(None, text.split(", "))) for text in (usual, names, spellings))
    return Biomarker(symbol, *lists)


def _each(symbols: str, usual: str) -> list[Biomarker]:
    return [_marker(symbol, usual) for symbol in symbols.split()]


# On a stain "negative" means that the protein is lost, and on a gene panel that all is well.
SUPPRESSORS = "PTEN RB1 ATRX BAP1 SMARCB1 SMARCA4 MTAP SDHB MLH1 MSH2 MSH6 PMS2"
BIOMARKERS = (
    _marker(
        "HER2",
        EXPRESSION,
        spellings="HER2 neu, ERBB2, c-erbB2, human epidermal growth factor receptor 2,"
        " human epidermal growth factor 2, human epidermal growth factor receptor type 2",
    ),
    _marker("ER", EXPRESSION, "estrogen receptor", "oestrogen receptor, estrogen, oestrogen"),
    _marker("PR", EXPRESSION, "progesterone receptor, PgR", "progesterone"),
    _marker("HR", EXPRESSION, "hormone receptor, estrogen receptor", "hormonal receptor"),
    _marker("AR", EXPRESSION, spellings="androgen receptor"),
    _marker(
        "PD-L1",
        EXPRESSION,
        spellings="CD274, programmed death ligand 1, programmed cell death ligand 1",
    ),
    _marker("HPV", EXPRESSION, "human papillomavirus", "human papilloma virus"),
    _marker("EBV", EXPRESSION, "Epstein-Barr virus"),
    _marker("MRD", EXPRESSION, "minimal residual disease, measurable residual disease"),
    _marker("ctDNA", EXPRESSION, "circulating tumor DNA", "circulating tumour DNA"),
    _marker("CLDN18.2", EXPRESSION, "claudin 18.2"),
    _marker("AR-V7", EXPRESSION, "AR-V7"),
    _marker("NY-ESO-1", EXPRESSION, "NY-ESO-1"),
    *_each("P16 PD-L2 PSMA TROP2 FOLR1 DLL3", EXPRESSION),
    _marker("MSI", LEVEL, "microsatellite instability, mismatch repair", "microsatellite"),
    _marker("MMR", "", "mismatch repair, microsatellite instability", "DNA mismatch repair"),
    _marker(
        "TMB",
        LEVEL,
        "tumor mutational burden, mutational burden, mutation burden, mutational load",
        "tumor mutation burden, tumour mutational burden, tumour mutation burden, mutation load",
    ),
    _marker(
        "HRD", LEVEL, "homologous recombination deficiency", "homologous recombination deficient"
    ),
    _marker("LDH", LEVEL, "lactate dehydrogenase"),
    _marker(
        "TIL", LEVEL, "tumor infiltrating lymphocytes", "TILs, tumour infiltrating lymphocytes"
    ),
    _marker("Ki-67", LEVEL, "Ki-67, Ki67", "MIB-1"),
    _marker("PSA", LEVEL, "prostate-specific antigen"),
    _marker("AFP", LEVEL, "alpha-fetoprotein"),
    _marker("CEA", LEVEL, "carcinoembryonic antigen"),
    _marker("CA-125", LEVEL, "CA-125, CA125"),
    _marker("CA19-9", LEVEL, "CA19-9, CA 19-9"),
    _marker("Ph", FUSION, "Philadelphia chromosome, BCR-ABL", "Philadelphia, Ph chromosome"),
    _marker("1p/19q", LOSS, "1p/19q"),
    _marker("ABL1", FUSION, spellings="ABL"),
    _marker("ALK", FUSION, spellings="anaplastic lymphoma kinase"),
    _marker("NTRK", FUSION, "NTRK, TRK, NTRK1, NTRK3", "TRK"),
    *_each("ROS1 RET NTRK1 NTRK2 NTRK3 NRG1", FUSION),
    _marker("EGFR", "mutation, expression", spellings="epidermal growth factor receptor"),
    _marker("KIT", "mutation, expression", spellings="c-KIT"),
    _marker("MET", "mutation, amplification, expression", spellings="c-MET"),
    _marker("FGFR", "mutation, amplification, fusion", "FGFR"),
    *_each("FGFR1 FGFR2 FGFR3 FGFR4", "mutation, amplification, fusion"),
    _marker("MGMT", METHYLATION),
    _marker("TP53", MUTATION, spellings="p53"),
    _marker("RAS", MUTATION, "RAS, KRAS, NRAS"),
    _marker("BRCA", MUTATION, "BRCA, BRCA1, BRCA2"),
    _marker("IDH", MUTATION, "IDH, IDH1, IDH2", "isocitrate dehydrogenase"),
    *_each("MYC MYCN MDM2 CDK4 CDK6 CCND1 CCNE1", AMPLIFICATION),
    *_each("KRAS NRAS HRAS BRAF BRCA1 BRCA2 PALB2 IDH1 IDH2 FLT3 NPM1 JAK2 PIK3CA", MUTATION),
    *_each("AKT1 ESR1 PDGFRA TERT STK11 KEAP1 CDKN2A NF1 NF2 ATM POLE IGHV", MUTATION),
    *_each(SUPPRESSORS, ""),
)
BY_SYMBOL = {marker.symbol: marker for marker in BIOMARKERS}
RECEPTORS = frozenset(("ER", "PR", "HR", "HER2"))
# A group is positive if any member is, and negative if all but the rare ones are.
GROUPS = {
    "HR": ("ER", "PR"),
    "RAS": ("KRAS", "NRAS", "HRAS"),
    "BRCA": ("BRCA1", "BRCA2"),
    "IDH": ("IDH1", "IDH2"),
    "NTRK": ("NTRK1", "NTRK2", "NTRK3"),
    "FGFR": ("FGFR1", "FGFR2", "FGFR3", "FGFR4"),
}
RARE_MEMBERS = ("HRAS",)
# Variants that are often named without their gene.
OWNERS = {
    **dict.fromkeys(("T790M", "L858R", "C797S", "exon 19 deletion"), "EGFR"),
    **dict.fromkeys(("V600", "V600E", "V600K"), "BRAF"),
    "T315I": "ABL1",
    "V617F": "JAK2",
    "ITD": "FLT3",
}
SURFACE_ANTIGEN = re.compile(r"CD\d+[A-Z]?")


def usual_changes(symbol: str) -> tuple[str, ...]:
    if symbol in BY_SYMBOL:
        return BY_SYMBOL[symbol].usual
    return (EXPRESSION,) if SURFACE_ANTIGEN.fullmatch(symbol) else (MUTATION,)


def is_protein(symbol: str) -> bool:
    return usual_changes(symbol) == (EXPRESSION,)
