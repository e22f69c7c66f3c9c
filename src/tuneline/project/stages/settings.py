"""params.yaml, checked in full against the families, metrics and optimisers that exist."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from tuneline import __version__
from tuneline.errors import TunelineError, choices
from tuneline.families import FAMILIES
from tuneline.families.custom import Custom
from tuneline.families.family import Family
from tuneline.families.recipe import Families, Member, Recipe
from tuneline.families.space import Dimension, Hyperparameters, Range, parse_dimension
from tuneline.layout import PIPELINE, STAGES, VERSION
from tuneline.metrics.objective import Objective
from tuneline.params import Params, TrainParams, bad_param, read_params, typed
from tuneline.search.optimisers import OPTIMISERS


@contextmanager
def _checking(key: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise bad_param(key, str(error)) from None


def _known(key: str, name: str, allowed: Mapping[str, Any], what: str) -> None:
    if name not in allowed:
        raise bad_param(key, f"{name!r} is not a known {what}. {choices(str(name), allowed)}")


def _section(key: str, content: object, family: Family) -> dict[str, Any]:
    if not isinstance(content, dict | None):
        raise bad_param(key, "this is a section. Put `key: value` lines under it.")
    for name in content or {}:
        if not isinstance(family, Custom):
            _known(f"{key}.{name}", name, family.tunables, "hyperparameter")
    return {str(name): typed(value) for name, value in (content or {}).items()}


def _values(key: str, family: Family, content: object) -> Hyperparameters:
    values = family.defaults | _section(key, content, family)
    for name, tunable in family.tunables.items():
        with _checking(f"{key}.{name}"):
            values[name] = tunable.allowed.checked(values[name])
    return values


def _recipe(name: str, params: Params, families: Families) -> Recipe:
    """What `train` fits if `train.model` is this family."""

    def usual(name: str) -> Hyperparameters:
        return _values(f"train.{name}", families[name], (params.train.model_extra or {}).get(name))

    others = []
    for place, member in enumerate(params.train.blend.get(name, [])):
        key, given = f"train.blend.{name}.{place}", member.hyperparameters
        _known(f"{key}.model", member.model, families, "model")
        values = (
            usual(member.model)
            if given is None
            else _values(f"{key}.hyperparameters", families[member.model], given)
        )
        others.append(Member(member.model, values, member.share))
    recipe = Recipe.of(name, usual(name), others, params.seed)
    if round(recipe.main.share, 9) <= 0:
        raise bad_param(f"train.blend.{name}", f"the shares leave none for {name}. Lower them.")
    return recipe


def _dimensions(family: Family, content: object) -> dict[str, Dimension]:
    key = f"tune.space.{family.name}"
    dimensions = family.searched
    for name, spec in _section(key, content, family).items():
        usual, tunable = dimensions.get(name), family.tunables.get(name)
        with _checking(f"{key}.{name}"):
            log = isinstance(usual, Range) and usual.log
            dimensions[name] = parse_dimension(spec, tunable.allowed if tunable else None, log)
    return dimensions


@dataclass(frozen=True)
class Settings:
    params: Params
    families: dict[str, Family]
    recipes: dict[str, Recipe]
    spaces: dict[str, dict[str, Dimension]]

    @classmethod
    def of(cls, params: Params) -> "Settings":
        families = dict(FAMILIES)
        for name, custom in params.custom.items():
            if name in FAMILIES or name in TrainParams.model_fields or not name.isidentifier():
                raise bad_param(f"custom.{name}", "choose another name, of letters and digits.")
            families[name] = Custom(name, custom.estimator, typed(custom.arguments), custom.trust)
        trained = params.train.model_extra or {}
        for key, names in {
            "train.model": [params.train.model],
            "tune.models": params.tune.models,
        }.items():
            for name in names:
                _known(key, name, families, "model")
        for name in trained:
            _known(f"train.{name}", name, TrainParams.model_fields | families, "key")
        for name in params.train.blend:
            _known(f"train.blend.{name}", name, families, "model")
        for name in params.tune.space:
            _known(f"tune.space.{name}", name, families, "model")
        _known("tune.method", params.tune.method, OPTIMISERS, "method")
        Objective.from_params(params.objective, classes=None)
        return cls(
            params,
            families,
            {name: _recipe(name, params, families) for name in families},
            {name: _dimensions(one, params.tune.space.get(name)) for name, one in families.items()},
        )

    def objective(self, classes: int) -> Objective:
        """Check all that depends on the task. `classes` is 0 for regression."""
        used = [*self.recipes[self.params.train.model].members]
        for member in used + [self.recipes[name].main for name in self.params.tune.models]:
            if isinstance(family := self.families[member.family], Custom):
                with _checking(f"custom.{family.name}"):
                    family.check([*member.values, *self.spaces[family.name]], classes > 0)
        return Objective.from_params(self.params.objective, classes)

    def families_of(self, recipes: Iterable[Recipe]) -> list[Family]:
        return [self.families[member.family] for one in recipes for member in one.members]

    def trusted(self) -> Iterator[str]:
        """The extra types that the user has vouched for, in `trust` or by naming an estimator."""
        for name, family in self.families.items():
            if isinstance(family, Custom):
                with _checking(f"custom.{name}"):
                    yield from family.trusted


def _has_earlier_pipeline() -> bool:
    """Whether dvc.yaml is as 0.2.0 left it, whose manual had users edit tuneline.version alone."""
    text = PIPELINE.read_text("utf-8", "replace") if PIPELINE.is_file() else ""
    has_every_stage = all(f"tuneline {name}" in text for name in STAGES)
    return "python -m tuneline" in text and not has_every_stage


def _refuse_other_version() -> None:
    recorded = VERSION.read_text("utf-8-sig", "replace").strip()
    if recorded != __version__:
        raise TunelineError(
            f"The results here come from tuneline {recorded[:20]}, and this is {__version__}. "
            "Install that version, or run `tuneline upgrade` and then `dvc repro`."
        )
    if _has_earlier_pipeline():
        raise TunelineError(
            f"{VERSION} says {__version__}, but {PIPELINE} is an earlier version's. "
            "Run `tuneline upgrade`, and then `dvc repro`."
        )


def read_settings() -> Settings:
    """Also refuses to add results from this version to those of another."""
    if VERSION.is_file():
        _refuse_other_version()
    return Settings.of(read_params())
