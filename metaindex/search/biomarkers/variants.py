"""Variants in one spelling: V600E, exon 19 deletion, codon 12, 1799T>A or ITD."""

import re

AMINO_ACIDS = {
    pair[:3]: pair[3]
    for pair in """ALAA ARGR ASNN ASPD CYSC GLNQ GLUE GLYG HISH ILEI LEUL LYSK METM PHEF PROP SERS
    THRT TRPW TYRY VALV TER*""".split()  # noqa: SIM905
}
SPELLED = "|".join(AMINO_ACIDS)
ACID = rf"(?:{SPELLED}|[ACDEFGHIKLMNPQRSTVWY])"
RESULT = rf"(?:{ACID}|[X*])"
PROTEIN = (
    rf"(?:p\. ?\(?)?(?P<protein>{ACID}\d{{1,4}}(?:[_-]{ACID}?\d{{2,4}}(?=del|dup|ins))?"
    rf"(?:(?:delins|del|dup|ins)[A-Z*\d]*|{RESULT}?fs(?:(?:ter|[X*])\d*)?|{RESULT}(?:/{ACID}\b)*)?)"
)
KINDS = {"del": "deletion", "ins": "insertion", "ski": "skipping"}
KIND = r"(?:del(?:etions?)?|ins(?:ertions?)?|skipping)"
NUMBERS = r"\d{1,3}(?:(?:, ?|/|-|,? (?:and/or|and|or) )\d{1,3}\b(?![%+.]))*"
VARIANT = re.compile(
    rf"(?:(?:(?P<before>{KIND}) (?:in |of )?)?(?P<unit>exons?|ex|codons?|e(?=\d\d(?:del|ins)))"
    rf"[ -]?(?P<numbers>{NUMBERS})(?:[ -]?(?:in-frame )?(?P<after>{KIND}))?"
    r"|(?P<del19>del[ -]?19|19[ -]?del)"
    r"|c\. ?(?P<coding>[\d_+*-]+(?:[ACGT]+>[ACGT]+|(?:delins|del|dup|ins)[ACGT\d]*))"
    r"|(?P<region>\d+_\d+(?:del|dup|ins)?[A-Z]*|ITD|TKD|vIII)"
    rf"|{PROTEIN})(?![A-Z\d])",
    re.IGNORECASE,
)
SPELLED_ACID = re.compile(SPELLED)
LOWER_CASE_PARTS = re.compile("DEL|DUP|INS|FS")
POSITION = re.compile(r"(?:[A-Z]|codon )(\d+)")
# The last codon of each exon that trials name.
RAS_EXONS = {2: 37, 3: 97, 4: 150}
EXONS = {
    "EGFR": {17: 687, 18: 728, 19: 761, 20: 823, 21: 875},
    **dict.fromkeys(("KRAS", "NRAS", "HRAS"), RAS_EXONS),
}
# A tumor all but never has two different variants of these genes, or two of these of EGFR.
ONE_VARIANT_ONLY = ("KRAS", "NRAS", "HRAS", "BRAF", "IDH1", "IDH2")
EGFR_DRIVERS = {"exon 19 deletion", "exon 20 insertion", "L858R"}


def spelled(found: re.Match[str]) -> tuple[str, ...]:
    """The variants in a match of VARIANT. V600E/K is two."""
    if found["del19"]:
        return ("exon 19 deletion",)
    if found["unit"]:
        unit = "codon" if found["unit"].lower().startswith("c") else "exon"
        kind = KINDS.get((found["before"] or found["after"] or "").lower()[:3], "")
        numbers = [int(number) for number in re.findall(r"\d+", found["numbers"])]
        if "-" in found["numbers"] and unit == "exon":
            numbers = list(range(numbers[0], min(numbers[-1], numbers[0] + 10) + 1)) or numbers
        return tuple(f"{unit} {number} {kind}".strip() for number in numbers)
    written = (found["protein"] or found["coding"] or found["region"]).upper()
    written = LOWER_CASE_PARTS.sub(lambda part: part[0].lower(), written).replace("VIII", "vIII")
    if not found["protein"]:
        return (written,)
    first, *others = SPELLED_ACID.sub(lambda acid: AMINO_ACIDS[acid[0]], written).split("/")
    return (first.replace("-", "_"), *(first[:-1] + acid for acid in others))


def is_coding(variant: str) -> bool:
    return variant[0].isdigit()


def broader(gene: str, variant: str) -> set[str]:
    """The variant and the classes that it belongs to: G12D is at G12, codon 12 and exon 2."""
    classes = {variant}
    if variant.startswith("exon"):
        classes.add(" ".join(variant.split()[:2]))
    elif position := POSITION.match(variant):
        codon = int(position[1])
        classes |= {position[0], f"{position[0]}X", f"codon {codon}"}
        if exon := next((n for n, last in EXONS.get(gene, {}).items() if codon <= last), None):
            kind = "del" if "del" in variant else "ins" if re.search("ins|dup", variant) else ""
            classes |= {f"exon {exon}", f"exon {exon} {KINDS.get(kind, '')}".strip()}
    return classes


def rules_out(gene: str, had: str, other: str) -> bool:
    """True if a tumor with the one variant can be taken to lack the other."""
    own, others = broader(gene, had), broader(gene, other)
    if other in own or had in others:
        return False
    if gene == "EGFR" and own & EGFR_DRIVERS and others & EGFR_DRIVERS:
        return own.isdisjoint(others & EGFR_DRIVERS)
    one, two = POSITION.match(had), POSITION.match(other)
    return bool(one and two and (gene in ONE_VARIANT_ONLY or one[1] == two[1]))
