"""Chooses the files for a first full-size model, and estimates what it will take."""

import os
from dataclasses import dataclass

from metaindex.download.nlm import Copier
from metaindex.download.survey import Survey
from metaindex.download.transfer import DownloadError
from metaindex.progress import step

# The rates of docs/sizing.md. Seconds are of one core, and training's include the second stage.
WORK_BYTES_A_CITATION = 25_000 + 23_000
INGEST_SECONDS_A_RECORD, TRAIN_SECONDS_A_CITATION = 0.3e-3, 1.25 * 1.7e-3
# Starting Spark, reading MeSH, and the ranker's networks.
FIXED_SECONDS = 180
ASSUMED_BYTES_A_SECOND = 10e6


@dataclass
class Plan:
    """Files by name, with their sizes. The counts are estimates."""

    asked_for: int
    mesh: dict[str, int]
    by_people: dict[str, int]
    by_machine: dict[str, int]
    years: list[int]
    records: int
    citations: int
    automatic_citations: int

    @property
    def baseline(self) -> list[str]:
        return sorted(self.by_people | self.by_machine)

    @property
    def download_bytes(self) -> int:
        return sum((self.mesh | self.by_people | self.by_machine).values())

    @property
    def disk_bytes(self) -> int:
        """At the peak. The tables are smaller than the files that they come from."""
        learned = self.citations + self.automatic_citations
        return 2 * self.download_bytes + WORK_BYTES_A_CITATION * learned

    def describe(self) -> str:
        cores = os.cpu_count() or 1
        work = INGEST_SECONDS_A_RECORD * self.records
        work += TRAIN_SECONDS_A_CITATION * (self.citations + self.automatic_citations)
        years = f" of {min(self.years)} to {max(self.years)}" if self.years else ""
        lines = [
            f"To fetch, {in_units(self.download_bytes)} in all:",
            f"  MeSH: {', '.join(self.mesh)}",
            f"  About {self.citations:,} citations{years} that people indexed,"
            f" in {_span(self.by_people)}",
        ]
        if self.by_machine:
            lines.append(
                f"  About {self.automatic_citations:,} indexed by machine, for new headings only,"
                f" in {_span(self.by_machine)}"
            )
        return "\n".join([
            *lines,
            f"Disk: up to {in_units(self.disk_bytes)}, most of it only while training",
            f"Time: about {_minutes(self.download_bytes / ASSUMED_BYTES_A_SECOND)} to fetch at"
            f" {in_units(ASSUMED_BYTES_A_SECOND)}/s, then {_minutes(FIXED_SECONDS + work / cores)}"
            f" or more on {cores} cores",
        ])  # fmt: skip


def make_plan(baseline: Copier, mesh: Copier, citations: int, automatic: int) -> Plan:
    """Goes back from the newest file, until people indexed `citations` in those taken.

    On the way it takes the newest files for up to `automatic` citations indexed by machine.
    """
    mesh_sizes = {name: mesh.size_of(name) for name in mesh.mesh_names(supplementary=True)}
    people: dict[str, Survey] = {}
    machine: dict[str, Survey] = {}
    with step("Looking for the newest files that people indexed"):
        for name in reversed(baseline.citation_names()):
            survey = baseline.survey(name)
            if survey.is_by_people:
                people[name] = survey
            elif survey.by_machine and sum(s.by_machine for s in machine.values()) < automatic:
                machine[name] = survey
            if sum(s.by_people for s in people.values()) >= citations:
                break
    if not people:
        raise DownloadError(f"{baseline}: none of its files was indexed mostly by people")
    taken = [*people.values(), *machine.values()]
    return Plan(
        asked_for=citations,
        mesh=mesh_sizes,
        by_people={name: survey.size for name, survey in people.items()},
        by_machine={name: survey.size for name, survey in machine.items()},
        years=sorted({year for s in people.values() if (year := s.commonest_year)}),
        records=sum(survey.records for survey in taken),
        citations=sum(survey.by_people for survey in taken),
        automatic_citations=min(sum(survey.by_machine for survey in taken), automatic),
    )


def in_units(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{max(size / 1e6, 1):.0f} MB"


def _minutes(seconds: float) -> str:
    return f"{max(seconds / 60, 1):,.0f} min"


def _span(files: dict[str, int]) -> str:
    return f"{len(files)} files from {min(files)} to {max(files)}" if len(files) > 1 else min(files)
