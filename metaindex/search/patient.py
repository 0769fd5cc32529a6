"""The patient that a search is for, and whether a trial's stated limits admit them."""

import re
from dataclasses import dataclass
from itertools import permutations
from pathlib import Path

from metaindex.errors import InputError
from metaindex.formats.search.documents import ALL, FEMALE, MALE, NO_AGE_LIMIT, Document
from metaindex.formats.search.trec import Topic, read_topics
from metaindex.formats.search.trials import PER_YEAR
from metaindex.progress import note
from metaindex.search.biomarkers import histology
from metaindex.search.biomarkers.findings import Finding, findings_of, read_findings
from metaindex.search.biomarkers.prose import prose_mentions
from metaindex.search.biomarkers.statuses import Status, known_from, verdict
from metaindex.search.biomarkers.tokens import TRIPLE, tidied
from metaindex.search.shortlist.stages import read_stage, stage_in
from metaindex.search.shortlist.therapies import read_therapies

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
    # Such as "IIIB" or "metastatic". Empty if not given.
    stage: str = ""
    # ("none",) for a patient who is known to be untreated.
    prior_therapies: tuple[str, ...] = ()
    # Names that no vocabulary has, and text that was not understood, are searched for all the same.
    as_typed: bool = False

    @classmethod
    def parse(
        cls,
        disease: str,
        gene: str = "",
        age: str = "",
        sex: str = "",
        stage: str = "",
        prior: str = "",
        as_typed: bool = False,
    ) -> "Patient":
        if max(map(len, (disease, gene, age, sex, stage, prior))) > MAX_FIELD_CHARACTERS:
            raise InputError(f"a patient's field is over {MAX_FIELD_CHARACTERS:,} characters long")
        if not any(map(str.isalnum, disease)):
            raise InputError("the patient has no disease")
        disease, implied = _without_findings(" ".join(disease.split()))
        findings = list(dict.fromkeys(implied + read_findings(gene)))
        if sum(len(finding.symbols) or 1 for finding in findings) > MAX_FINDINGS:
            raise InputError(f"the patient has more than {MAX_FINDINGS} genes and biomarkers")
        _check_agreement(findings)
        age, sex = age.strip(), sex.strip()
        if sex and sex.lower() not in SEXES:
            raise InputError(f"the sex {sex!r} is not female or male")
        years = _years(age) if age else None
        stage = read_stage(stage) if stage.strip() else stage_in(disease)
        person = years, SEXES.get(sex.lower())
        return cls(disease, tuple(findings), *person, stage, read_therapies(prior), as_typed)

    @property
    def statuses(self) -> list[Status]:
        return known_from(self.findings) + histology.of_patient(self.disease)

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
            person = "".join(ages), "".join(sexes)
            return cls.parse(topic.disease, topic.gene, *person, as_typed=True)
        except InputError as error:
            raise InputError(f"{topic.place}: {error}") from None


def read_patients(topics: Path) -> dict[str, Patient]:
    patients = {}
    for topic in read_topics(topics):
        patients[topic.number] = patient = Patient.from_topic(topic)
        for finding in (finding for finding in patient.findings if finding.problem):
            note(f"{topic.place}: {finding}")
    return patients


def _without_findings(disease: str) -> tuple[str, list[Finding]]:
    """A diagnosis such as "HER2-negative breast cancer" holds a finding."""
    text = tidied(disease)
    findings: list[Finding] = []
    for mention in reversed(prose_mentions(text)):
        if found := findings_of(mention):
            findings[:0] = found
            # Vocabularies know triple-negative breast cancer by that name.
            if mention.symbols != [TRIPLE]:
                text = f"{text[: mention.start]} {text[mention.end :]}"
    name = " ".join(re.sub(r"(?<!\w)[^\w\s]+(?!\w)|\b(?:with|and)\W*$", " ", text).split())
    return (name if findings and name else disease), findings


def _check_agreement(findings: list[Finding]) -> None:
    for one, other in permutations(findings, 2):
        denied = (status for status in known_from([other]) if not status.holds)
        if any(verdict((status,), known_from([one])) is False for status in denied):
            raise InputError(f"the findings '{one}' and '{other}' contradict each other")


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
