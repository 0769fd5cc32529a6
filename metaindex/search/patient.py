"""The patient that a search is for, and whether a trial's stated limits admit them."""

import re
from dataclasses import dataclass
from pathlib import Path

from metaindex.errors import InputError
from metaindex.formats.search.documents import ALL, FEMALE, MALE, NO_AGE_LIMIT, Document
from metaindex.formats.search.trec import Topic, read_topics
from metaindex.formats.search.trials import PER_YEAR
from metaindex.search.language.findings import Finding, parse_gene_field

MAX_FIELD_CHARACTERS = 1_000
MAX_FINDINGS = 20
SEXES = {
    **dict.fromkeys(("female", "f", "woman", "girl"), FEMALE),
    **dict.fromkeys(("male", "m", "man", "boy"), MALE),
}
UNITS = {"y": "year", "mo": "month", "w": "week", "d": "day"}
AGE = re.compile(
    r"(?<![\d.-])(\d+(?:[.,]\d+)?)[\s\-\u2010-\u2015]*"
    r"(?:(y(?:ears?|rs?|/?o|\.o\.)?|mo(?:nths?|s)?|w(?:eeks?|ks?)?|d(?:ays?)?)(?![a-z]))?"
    r"(?:[\s\-\u2010-\u2015]*old)?",
    re.IGNORECASE,
)
WITHIN, UNKNOWN = "within limits", "unknown"


@dataclass(frozen=True)
class Patient:
    disease: str
    findings: tuple[Finding, ...] = ()
    # In years. A whole number stands for any day of that year of life.
    age: float | None = None
    sex: str | None = None

    @classmethod
    def parse(cls, disease: str, gene: str = "", age: str = "", sex: str = "") -> "Patient":
        if max(map(len, (disease, gene, age, sex))) > MAX_FIELD_CHARACTERS:
            raise InputError(f"a patient's field is over {MAX_FIELD_CHARACTERS:,} characters long")
        if not any(map(str.isalnum, disease)):
            raise InputError("the patient has no disease")
        findings = parse_gene_field(gene)
        if sum(len(finding.symbols) or 1 for finding in findings) > MAX_FINDINGS:
            raise InputError(f"the patient has more than {MAX_FINDINGS} genes and biomarkers")
        age, sex = age.strip(), sex.strip()
        if sex and sex.lower() not in SEXES:
            raise InputError(f"the sex {sex!r} is not female or male")
        years = _years(age) if age else None
        return cls(" ".join(disease.split()), tuple(findings), years, SEXES.get(sex.lower()))

    @classmethod
    def from_topic(cls, topic: Topic) -> "Patient":
        ages = [found[0] for found in AGE.finditer(topic.demographic)]
        words = re.findall(r"[^\W_]+", AGE.sub(" ", topic.demographic).lower())
        sexes = {SEXES[word] for word in words if word in SEXES}
        try:
            # A limit that went unread would let through trials that exclude the patient.
            unread = set(words) - {*SEXES, "age", "aged", "patient", "a", "an"}
            if len(ages) > 1 or len(sexes) > 1 or (unread and not (ages and sexes)):
                cause = "is not like '64-year-old male'"
                raise InputError(f"the demographic {topic.demographic!r} {cause}")
            return cls.parse(topic.disease, topic.gene, "".join(ages), "".join(sexes))
        except InputError as error:
            raise InputError(f"{topic.place}: {error}") from None


def read_patients(topics: Path) -> dict[str, Patient]:
    return {topic.number: Patient.from_topic(topic) for topic in read_topics(topics)}


def _years(age: str) -> float:
    if found := AGE.fullmatch(age):
        unit = next(
            name for start, name in UNITS.items() if (found[2] or "y").lower().startswith(start)
        )
        if (years := float(found[1].replace(",", ".")) / PER_YEAR[unit]) < NO_AGE_LIMIT:
            return years
    raise InputError(f"the age {age!r} is not like 64 or '18 months', or is over 150 years")


def eligibility(patient: Patient, trial: Document) -> dict[str, str]:
    """Verdicts on age and sex for a trial that passed the filters. Other criteria need a reader."""
    youngest, limit = trial.minimum_age, trial.age_limit
    if youngest is None or limit is None:
        age_fits = False
    elif patient.age is None:
        age_fits = youngest == 0 and limit == NO_AGE_LIMIT
    else:
        # A one-year-old may or may not be under a limit of 18 months.
        age_fits = patient.age + (patient.age > 0 and float(patient.age).is_integer()) <= limit
    sex_fits = trial.sex is not None and trial.sex in (ALL, patient.sex)
    verdicts = {"age": age_fits, "sex": sex_fits, "overall": age_fits and sex_fits}
    return {name: WITHIN if fits else UNKNOWN for name, fits in verdicts.items()}
