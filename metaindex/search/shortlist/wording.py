"""The lines about a patient and a result that the terminal and the report share."""

from typing import TYPE_CHECKING

from metaindex.search.biomarkers.findings import NOT_UNDERSTOOD

if TYPE_CHECKING:
    from metaindex.search.patient import Patient
    from metaindex.search.ranking.passages import Passage
    from metaindex.search.results import Result, TrialFacts
    from metaindex.search.shortlist.reasons import Reason

SITES_SHOWN, COUNTRIES_SHOWN = 3, 8
CAUTION = (
    "No trial here is known to accept this patient. The quoted criteria were picked out by a"
    " program, and may be incomplete or wrong: read a trial's full record before relying on it."
)


def patient_lines(patient: "Patient") -> dict[str, str]:
    age = "age not given" if patient.age is None else f"age {patient.age:.3g}"
    stage = [f"stage {patient.stage}"] * (
        bool(patient.stage) and patient.stage not in patient.disease
    )
    fate = "searched for as typed" if patient.as_typed else "left out of the search"
    unread = [f'"{f.text}"' for f in patient.findings if f.problem == NOT_UNDERSTOOD]
    lines = {
        "Patient": "; ".join([patient.disease, *stage, age, patient.sex or "sex not given"]),
        "Findings": "; ".join(str(f) for f in patient.findings if f.problem != NOT_UNDERSTOOD),
        "Not understood": f"{', '.join(unread)} ({fate})" * bool(unread),
        "Prior therapies": ", ".join(patient.prior_therapies),
    }
    return {label: text for label, text in lines.items() if text}


def summary(result: "Result") -> str:
    if not (trial := result.trial):
        return " · ".join(str(part) for part in (result.id, result.venue, result.year) if part)
    phase = f"phase {'/'.join(trial.phases)}" if trial.phases else "no phase stated"
    updated = f"updated {result.date}" if result.date else "undated"
    parts = result.id, phase, trial.study_type, trial.status or "status unknown", updated
    return " · ".join(filter(None, parts))


def trial_lines(trial: "TrialFacts") -> dict[str, str]:
    verdicts = trial.eligibility
    age = f"age {verdicts['age']} ({trial.stated_ages or 'not stated'})"
    sex = f"sex {verdicts['sex']} ({trial.stated_sex or 'not stated'})"
    sites = "; ".join(trial.sites[:SITES_SHOWN]) or "none listed"
    if more := len(trial.sites[SITES_SHOWN:]):
        countries = trial.countries[:COUNTRIES_SHOWN] + ["…"] * (
            len(trial.countries) > COUNTRIES_SHOWN
        )
        sites += f"; and {more} more. Countries: {', '.join(countries)}"
    return {"Sites": sites, "Limits": f"{age}; {sex}"}


def quoted(reason: "Reason", result: "Result") -> str:
    return "as above" if reason.text == result.title else f'"{reason.text}"'


def warning(result: "Result") -> str:
    if result.contradictions:
        claim = "Contradicts the patient" if result.trial else "About the opposite status"
        return f'{claim}: "{result.contradictions[0]}"'
    is_excluded = result.trial and result.trial.may_exclude
    return "Names this disease only to exclude it" if is_excluded else ""


def further_passages(result: "Result") -> list["Passage"]:
    """Those below the title, less any from a section whose criteria are quoted already."""
    quoted = {reason.section for reason in result.trial.criteria} if result.trial else set()
    return [passage for passage in result.passages[1:] if passage.section not in quoted]
