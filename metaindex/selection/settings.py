"""The settings of a training run, and the profiles that supply them."""

import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError, model_validator

from metaindex.conf_files import conf_path
from metaindex.errors import InputError
from metaindex.methods.complete.parts import BY_CONCEPT, RIVALS
from metaindex.methods.ranker.operating_points import BY_POLICY, RANKER
from metaindex.methods.ranker.svm_solver import LANES
from metaindex.methods.registry import BOOSTED, BUILT_IN, Recipe, can_be_evidence, method_class

PROFILES = ("default", "paper")
# The names of the second stage's methods, of what adds a heading afterwards, and of the model
# that ships in the package.
RESERVED = (*RIVALS, BY_CONCEPT, BY_POLICY, "built-in")


class Settings(BaseModel):
    """docs/training.md describes each."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    profile: str = "default"
    methods: list[str] = Field(min_length=1)
    default: str
    evidence: list[str] = []
    options: dict[str, dict[str, Any]] = {}
    complete: bool = False
    built_in: bool = False
    voting: bool = False
    boost_min_positives: int | None = Field(None, ge=1)
    repeats: int = Field(ge=1, le=20)
    folds: int = Field(ge=2, le=20)
    racing: bool = False
    measure: Literal["f1", "f2", "f0.5", "precision", "recall", "accuracy"] = "f1"
    test: Literal["two-sample", "paired"]
    significance: float = Field(gt=0, lt=1)
    guard: bool = True
    holdout: float = Field(0, ge=0, lt=1)
    window: int = Field(1_000_000, ge=100)
    indexing: list[Literal["human", "curated", "automated", "unknown"]] = Field(
        ["human"], min_length=1
    )
    automatic_citations: int = Field(0, ge=0)
    seed: int = Field(0, ge=0, lt=2**31)
    partitions: int | None = Field(None, ge=1, le=100_000)

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        if self.test == "paired" and self.repeats > 1:
            raise ValueError("the paired test counts each citation once, so repeats must be 1")
        if self.racing and self.voting:
            raise ValueError("racing drops methods that a vote would need; turn one of them off")
        return self

    @property
    def fold_count(self) -> int:
        return self.repeats * self.folds

    def recipes(self, boosting: bool, imports: Sequence[str] = ()) -> list[Recipe]:
        """Every method of the run, in running order."""
        own: dict[str, Recipe] = {}

        def add(name: str) -> None:
            for source in method_class(name).inputs:
                add(source)
            own[name] = {"name": name, "kind": "method", "options": self._options_of(name)}

        named = [name for name in self.evidence if name not in imports]
        for name in [*self.methods, *named, *(BOOSTED if boosting else ())]:
            add(name)
        if "candidates" in own and (self.repeats > 1 or self.folds >= LANES):
            raise InputError(f"svm and ranker need repeats = 1 and folds of at most {LANES - 1}")
        if taken := [
            name for name in imports if name in (*own, *RESERVED) or name.startswith("vote-")
        ]:
            raise InputError(f"--import {taken[0]}: a method already has that name")
        if self.default not in [*own, *imports]:
            raise InputError(
                f"default: {self.default!r} is not one of {', '.join([*own, *imports])}"
            )
        if stray := [name for name in self.options if name not in [*own, *BOOSTED]]:
            raise InputError(f"options.{stray[0]}: that method is not part of this run")
        fallback = {"fallback": self.default if self.default in own else self.methods[0]}
        recipes = [*own.values()]
        recipes += [{"name": name, "kind": "import", "options": fallback} for name in imports]
        voters = [recipe["name"] for recipe in recipes]
        recipes += [
            {"name": f"{RANKER}+{name}", "kind": "informed", "options": {"source": name}}
            for name in self._evidence_among(list(own), imports)
        ]
        return recipes + [
            {"name": f"vote-{k}", "kind": "vote", "options": {"needed": k, "voters": voters}}
            for k in range(1, len(voters) + 1)
            if self.voting and len(voters) > 1
        ]

    def _evidence_among(self, methods: Sequence[str], imports: Sequence[str]) -> list[str]:
        """Those that `evidence` names, and every import, plug-in and boosting."""
        if self.default != RANKER:
            if self.evidence:
                raise InputError("evidence: only the ranker takes it, and it is not the default")
            return []
        if unfit := [n for n in self.evidence if n in methods and not can_be_evidence(n)]:
            raise InputError(f"evidence: the ranker cannot take the scores of {unfit[0]}")
        wanted = [n for n in methods if n in (*self.evidence, *BOOSTED) or n not in BUILT_IN]
        return [*filter(can_be_evidence, wanted), *imports]

    def _options_of(self, name: str) -> dict[str, Any]:
        """With defaults filled in, so that a stored model does not change when they do."""
        kind, given = method_class(name), self.options.get(name, {})
        known: list[str] = list(getattr(kind, "__dataclass_fields__", ()))
        if stray := [option for option in given if option not in known]:
            offered = ", ".join(known) or "none"
            raise InputError(f"options.{name}.{stray[0]}: no such option; there are: {offered}")
        if not known:
            return {}
        try:
            adapter = TypeAdapter(kind)
            return adapter.dump_python(adapter.validate_python(given), mode="json")
        except ValidationError as error:
            raise InputError(_described(error, f"options.{name}")) from None


def load_settings(profile: str = "default", changes: Mapping[str, Any] | None = None) -> Settings:
    """`profile` is a built-in one, or a TOML file of changes to the one that its `profile` names.

    A key of `changes` may be dotted, as in `options.adaboost.rounds`.
    """
    values = {"profile": profile} if profile in PROFILES else _read_toml(Path(profile))
    if (base := values.get("profile", "default")) not in PROFILES:
        raise InputError(f"{profile}: profile is {base!r}; it must be default or paper")
    values = _read_toml(conf_path(f"profiles/{base}.toml")) | values
    for key, value in (changes or {}).items():
        *path, last = key.split(".")
        table: Any = values
        for name in path:
            table = table.setdefault(name, {})
            if not isinstance(table, dict):
                raise InputError(f"{key}: {name} has no parts to set")
        table[last] = value
    try:
        return Settings(**values)
    except ValidationError as error:
        raise InputError(f"settings of {profile}: {_described(error)}") from None


def parse_change(text: str) -> tuple[str, Any]:
    """Reads KEY=VALUE, where the value is TOML or a bare word."""
    key, equals, value = (part.strip() for part in text.partition("="))
    if not equals or not key:
        raise InputError(f"--set {text}: write it as KEY=VALUE")
    try:
        return key, tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        is_list = key in ("methods", "evidence", "indexing")
        return key, [name.strip() for name in value.strip("[]").split(",")] if is_list else value


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        raise InputError(f"{path}: not default, paper or a settings file") from None
    except (OSError, UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
        raise InputError(f"{path}: {error}") from None


def _described(error: ValidationError, *prefix: str) -> str:
    faults = [
        (".".join(map(str, (*prefix, *fault["loc"]))), fault["msg"].removeprefix("Value error, "))
        for fault in error.errors()
    ]
    return "; ".join(f"{place}: {cause}" if place else cause for place, cause in faults)
