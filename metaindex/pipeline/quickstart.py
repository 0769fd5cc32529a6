"""From nothing to a full-size model: download, ingest, train, and compare with the built-in one.

Each step skips what is already done, so the same command resumes an interrupted run.
"""

import json
import shlex
import shutil
from dataclasses import asdict
from pathlib import Path
from typing import Any

from metaindex.download.nlm import Copier, copier, folder_url
from metaindex.download.plan import Plan, in_units, make_plan
from metaindex.download.transfer import DownloadError, shown
from metaindex.errors import InputError, SetupError
from metaindex.formats.io.atomic import write_atomically
from metaindex.model.evaluation.comparison import Comparer
from metaindex.pipeline.ingest.job import ingest
from metaindex.pipeline.score.held_out import compare_held_out
from metaindex.pipeline.spark.java import find_java
from metaindex.pipeline.train.job import train
from metaindex.progress import note
from metaindex.selection.settings import load_settings
from metaindex.workspace import storage
from metaindex.workspace.opening import open_model
from metaindex.workspace.workspace import Workspace

HOLDOUT, MOST_HELD_OUT = 0.1, 10_000
# Citations indexed by machine, for each one that people indexed.
AUTOMATIC_SHARE = 0.25
# Written once all of its files are there, so that the later steps need no network.
FETCHED_PLAN = ".quickstart.json"


def quickstart(
    uri: str,
    citations: int,
    folder: Path | None = None,
    mirror: str | None = None,
    mesh_url: str | None = None,
    dry_run: bool = False,
) -> dict[str, Any]:
    """`mirror` is a server with NLM's paths. The files go to `folder`, or into the workspace."""
    folder = (folder or (storage.local_path(uri) or Path()) / "nlm").absolute()
    automatic = min(int(AUTOMATIC_SHARE * citations), load_settings().automatic_citations)
    if not dry_run:
        find_java()
    if plan := _fetched_plan(folder, citations):
        note(f"{plan.describe()}\nAll of it is already in {folder}")
    else:
        with (
            copier(folder_url("baseline", mirror=mirror), folder / "baseline") as baseline,
            copier(folder_url("mesh", mesh_url, mirror), folder / "mesh") as mesh,
        ):
            plan = make_plan(baseline, mesh, citations, automatic)
            note(plan.describe())
            if not dry_run:
                _check_room(plan, folder)
                # A workspace that cannot be written should fail before the download.
                Workspace.open(uri, create=True)
                _fetch(plan, baseline, mesh, folder)
    sizes = {"download_bytes": plan.download_bytes, "disk_bytes": plan.disk_bytes}
    outcome = {"plan": asdict(plan) | sizes}
    if dry_run:
        return outcome
    outcome |= _learn(uri, plan, folder, automatic)
    return outcome | {"nightly": _nightly_command(uri, folder / "updates", mirror)}


def _files(plan: Plan, folder: Path) -> tuple[list[Path], list[Path]]:
    citation_files = [folder / "baseline" / name for name in plan.baseline]
    return citation_files, [folder / "mesh" / name for name in plan.mesh]


def _fetched_plan(folder: Path, citations: int) -> Plan | None:
    try:
        plan = Plan(**json.loads((folder / FETCHED_PLAN).read_bytes()))
    except (OSError, ValueError, TypeError):
        return None
    is_whole = all(file.exists() for files in _files(plan, folder) for file in files)
    return plan if is_whole and plan.asked_for == citations else None


def _check_room(plan: Plan, folder: Path) -> None:
    held = sum(file.stat().st_size for file in folder.glob("*/*"))
    if (free := shutil.disk_usage(folder).free + held) < plan.disk_bytes:
        fitting = int(0.9 * plan.citations * free / plan.disk_bytes)
        raise SetupError(
            f"{folder}: has room for {in_units(free)}, and {in_units(plan.disk_bytes)} may be"
            f" needed; make room, or try --citations {round(fitting, -3) or fitting}"
        )


def _fetch(plan: Plan, baseline: Copier, mesh: Copier, folder: Path) -> None:
    note("1/4 Download")
    if failed := mesh.fetch(list(plan.mesh)).failed or baseline.fetch(plan.baseline).failed:
        raise DownloadError(f"{'; '.join(failed)}. Run it again to resume")
    with write_atomically(folder / FETCHED_PLAN) as file:
        file.write(json.dumps(asdict(plan)).encode())


def _learn(uri: str, plan: Plan, folder: Path, automatic: int) -> dict[str, Any]:
    workspace = Workspace.open(uri, create=True)
    note("2/4 Ingest")
    ingested = ingest(workspace, *_files(plan, folder))
    if ingested.refused:
        raise InputError(f"{ingested.refused[0]}. Delete the file, and run it again")
    note("3/4 Train")
    holdout = min(HOLDOUT, MOST_HELD_OUT / plan.citations)
    settings = load_settings("default", {"holdout": holdout, "automatic_citations": automatic})
    training = train(workspace, settings)
    note("4/4 Evaluate")
    own, built_in = open_model(uri, training["id"]), open_model(None, None)
    comparer = Comparer(own.indexer, built_in.indexer)
    comparison = comparer.summarize(compare_held_out(workspace, own, built_in, comparer.point))
    return {"ingest": asdict(ingested), "training": training, "comparison": comparison}


def _nightly_command(uri: str, updates: Path, mirror: str | None) -> str:
    """The workspace holds only part of the baseline, so it has gaps."""
    source = ["--url", shown(folder_url("updates", mirror=mirror))] if mirror else []
    download = ["metaindex", "download", "updates", str(updates), *source]
    nightly = ["metaindex", "nightly", "-w", str(Workspace.open(uri)), str(updates), "--allow-gaps"]
    return f"{shlex.join(download)} && {shlex.join(nightly)}"
