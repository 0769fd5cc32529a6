"""Changes a trained model with no retraining: a newer MeSH, and the user's pins and blocks.

The result is a model file like any other, so every way of running it gives the same headings.
"""

import hashlib
import tomllib
from dataclasses import asdict, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from metaindex.arrays import Array, Arrays, nest
from metaindex.errors import InputError
from metaindex.formats.io.bundle import table_bytes
from metaindex.mesh.vocabulary import Vocabulary
from metaindex.model.controls import NO_CONTROLS, Controls, wanted_headings
from metaindex.model.file import FITTED_HEADINGS, MAPPING, ModelFile
from metaindex.model.indexer import ADJUSTMENT, VOCABULARY, Indexer
from metaindex.model.untrained import Blocked, NewTerms
from metaindex.text.dictionary import Dictionary

LAYOUT = (
    'write block = ["HEADING", ...] first, with any of include, exclude, limit, threshold and'
    ' most_specific, then [pin] with lines of "HEADING" = "METHOD"'
)


class Overrides(NamedTuple):
    """`entries` pairs each heading, as the user wrote it, with a method or with `blocked`."""

    file: str = ""
    entries: tuple[tuple[str, str], ...] = ()
    controls: Controls = NO_CONTROLS


class MeshChanges(NamedTuple):
    """UIs."""

    added: list[str]
    renamed: list[str]
    deleted: list[str]


def parse_overrides(content: bytes, file: str) -> Overrides:
    try:
        given = tomllib.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{file}: the text is not UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{file}: {error}; {LAYOUT}") from None
    blocks, pins = given.pop("block", []), given.pop("pin", {})
    controls = {name: given.pop(name) for name in asdict(NO_CONTROLS) if name in given}
    if given or not isinstance(blocks, list) or not isinstance(pins, dict):
        raise InputError(f"{file}: {next(iter(given), 'the layout')} is not understood; {LAYOUT}")
    entries = (*((heading, Blocked.name) for heading in blocks), *pins.items())
    for heading, method in entries:
        if not isinstance(heading, str) or not isinstance(method, str):
            raise InputError(f"{file}: {heading} is not understood; {LAYOUT}")
    try:
        return Overrides(file, entries, Controls(**controls))
    except InputError as error:
        raise InputError(f"{file}: {error}") from None


def pinned_headings(overrides: Overrides, vocabulary: Vocabulary) -> dict[str, Array]:
    """For each method, the headings that a training must fit it for."""
    chosen = _resolved(overrides, vocabulary)
    return {
        method: np.array(sorted(heading for heading, name in chosen.items() if name == method))
        for method in sorted(set(chosen.values()) - {Blocked.name})
    }


def mesh_changes(old: Vocabulary, new: Vocabulary) -> MeshChanges:
    before, after = (dict(zip(v.uis, v.names, strict=True)) for v in (old, new))
    return MeshChanges(
        [ui for ui in after if ui not in before],
        [ui for ui in after if before.get(ui, after[ui]) != after[ui]],
        [ui for ui in before if ui not in after],
    )


def adjusted(
    model: ModelFile, overrides: Overrides, mesh: Vocabulary | None = None, year: int | None = None
) -> ModelFile:
    """`model` is as it was trained. `mesh` is the vocabulary now in force, of that `year`."""
    indexer = Indexer(model)
    vocabulary, changes = indexer.vocabulary, MeshChanges([], [], [])
    if mesh is not None and not mesh.descriptors.equals(vocabulary.descriptors):
        changes = mesh_changes(vocabulary, mesh)
        if len(indexer.headings) < len(vocabulary):
            # A model of chosen headings keeps to them.
            changes = changes._replace(added=[])
        vocabulary = _widened(vocabulary, mesh, changes.added)
    if not any(changes) and not overrides.entries and overrides.controls == NO_CONTROLS:
        return model

    deleted = np.array([vocabulary.numbers[ui] for ui in changes.deleted], int)
    widened = {"table": table_bytes(vocabulary.descriptors), "deleted": deleted}
    parts = model.parts | {VOCABULARY: [widened]}
    rows = dict(zip(indexer.headings.tolist(), indexer.mapping.to_pylist(), strict=True))
    for heading in deleted.tolist():
        rows.pop(heading, None)
    added = np.arange(len(indexer.vocabulary), len(vocabulary))
    if len(added):
        parts[NewTerms.name] = [_new_terms(vocabulary, added)]
    for heading in added.tolist():
        reason = "New in MeSH since the model was trained, so its terms decide it"
        rows[heading] = {"method": NewTerms.name, "positives": 0, ADJUSTMENT: reason}
        rows[heading] |= {"ui": vocabulary.uis[heading], "mean_scores": []}
    chosen = _resolved(overrides, vocabulary)
    chosen = {h: name for h, name in chosen.items() if h in rows}
    _check_pins(indexer, vocabulary, chosen, overrides.file)
    for heading, name in chosen.items():
        reason = "Blocked" if name == Blocked.name else f"Pinned to {name}"
        if name != rows[heading]["method"]:
            rows[heading] |= {"method": name, "precision": None, "recall": None}
        rows[heading][ADJUSTMENT] = f"{reason} in the workspace's overrides"
    outside = [heading for heading in _outside_branches(overrides, vocabulary) if heading in rows]
    for heading in outside:
        chosen[heading] = Blocked.name
        rows[heading] |= {"method": Blocked.name, "precision": None, "recall": None}
        rows[heading][ADJUSTMENT] = "Outside the branches that the workspace's overrides allow"
    if blocked := sorted(h for h, name in chosen.items() if name == Blocked.name):
        parts[Blocked.name] = [{FITTED_HEADINGS: np.array(blocked)}]
    if not rows:
        raise InputError(f"{model.manifest['id']}: the workspace's MeSH has none of its headings")

    for heading, row in rows.items():
        row["name"] = vocabulary.names[heading]
    schema = indexer.mapping.schema.append(pa.field(ADJUSTMENT, pa.string()))
    mapping = table_bytes(pa.Table.from_pylist(list(rows.values()), schema))
    parts[MAPPING] = [model.parts[MAPPING][0] | {"table": mapping, "headings": np.array([*rows])}]
    summary: dict[str, Any] = {name: len(uis) for name, uis in changes._asdict().items()}
    summary |= {"pinned": len(chosen) - len(blocked), "blocked": len(blocked), "mesh_year": year}
    controls = replace(overrides.controls, include=(), exclude=())
    summary["digest"] = hashlib.sha256(mapping.data).hexdigest()[:12] + controls.digest()
    return ModelFile(model.manifest | {"adjustments": summary, "controls": asdict(controls)}, parts)


def _outside_branches(overrides: Overrides, vocabulary: Vocabulary) -> list[int]:
    try:
        wanted = wanted_headings(vocabulary, overrides.controls.include, overrides.controls.exclude)
    except InputError as error:
        raise InputError(f"{overrides.file}: {error}") from None
    return np.flatnonzero(~wanted).tolist()


def _widened(old: Vocabulary, new: Vocabulary, added: list[str]) -> Vocabulary:
    """Each old heading keeps its number, under its new record if it has one. New ones follow."""
    places = [new.numbers.get(ui, len(new) + at) for at, ui in enumerate(old.uis)]
    both = pa.concat_tables([new.descriptors, old.descriptors], promote_options="default")
    return Vocabulary(both.take(places + [new.numbers[ui] for ui in added]).combine_chunks())


def _new_terms(vocabulary: Vocabulary, added: Array) -> Arrays:
    arrays = Dictionary.build(Vocabulary(vocabulary.descriptors.take(added))).arrays
    arrays["headings"] = added[arrays["headings"]].astype(np.int32)
    return nest("dictionary", arrays) | {FITTED_HEADINGS: added}


def _resolved(overrides: Overrides, vocabulary: Vocabulary) -> dict[int, str]:
    chosen: dict[int, str] = {}
    for written, method in overrides.entries:
        if (heading := vocabulary.find(written)) is None:
            raise InputError(f"{overrides.file}: {written!r} is not a heading of the vocabulary")
        if chosen.setdefault(heading, method.strip()) != method.strip():
            raise InputError(
                f"{overrides.file}: {vocabulary.names[heading]} is listed twice,"
                f" as {chosen[heading]} and as {method}"
            )
    return chosen


def _check_pins(
    indexer: Indexer, vocabulary: Vocabulary, chosen: dict[int, str], file: str
) -> None:
    pins = {heading: name for heading, name in chosen.items() if name != Blocked.name}
    fitted = {name: indexer.fitted_headings(name) for name in indexer.methods} if pins else {}
    for heading, name in pins.items():
        able = [method for method, own in fitted.items() if heading in own]
        if name not in able:
            others = f"it can use {', '.join(able)}" if able else "the heading is newer than it"
            raise InputError(
                f"{file}: {vocabulary.names[heading]} is pinned to {name}, which model"
                f" {indexer.manifest['id']} did not fit for that heading ({others});"
                " change the pin, or train again with that method in the profile"
            )
