"""A sentence of a trial's record that bears on the patient."""

from dataclasses import dataclass

FOR, AGAINST, TO_CHECK = "for", "against", "to check"


@dataclass(frozen=True)
class Reason:
    # "for", "against", or "to check" where the sentence has a condition that needs a reader.
    side: str
    # "biomarker", "histology", "stage" or "prior therapy".
    topic: str
    section: str
    text: str
