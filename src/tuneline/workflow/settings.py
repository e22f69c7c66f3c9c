"""The params, checked in full against the families, metrics and optimisers that exist."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from tuneline.data.dataset import Dataset
from tuneline.errors import choices
from tuneline.families import FAMILIES
from tuneline.families.custom import Custom
from tuneline.families.family import Families, Family
from tuneline.families.space import Dimension, Hyperparameters, Range, parse_dimension
from tuneline.metrics.objective import Objective
from tuneline.model.blend_spec import BlendSpec, MemberSpec
from tuneline.params import Params, TrainParams, bad_param, checking, typed
from tuneline.search.optimisers import OPTIMISERS
from tuneline.workflow.objectives import check_objective, objective_for
from tuneline.workflow.own_objective import Function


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
        with checking(f"{key}.{name}"):
            values[name] = tunable.allowed.checked(values[name])
    return values


def _spec(name: str, params: Params, families: Families) -> BlendSpec:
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
        others.append(MemberSpec(member.model, values, member.share))
    spec = BlendSpec.of(name, usual(name), others, params.seed)
    if round(spec.main.share, 9) <= 0:
        raise bad_param(f"train.blend.{name}", f"the shares leave none for {name}. Lower them.")
    return spec


def _dimensions(family: Family, content: object) -> dict[str, Dimension]:
    key = f"tune.space.{family.name}"
    dimensions = family.searched
    for name, spec in _section(key, content, family).items():
        usual, tunable = dimensions.get(name), family.tunables.get(name)
        with checking(f"{key}.{name}"):
            log = isinstance(usual, Range) and usual.log
            dimensions[name] = parse_dimension(spec, tunable.allowed if tunable else None, log)
    return dimensions


@dataclass(frozen=True)
class Settings:
    params: Params
    families: dict[str, Family]
    specs: dict[str, BlendSpec]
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
        check_objective(params.objective)
        return cls(
            params,
            families,
            {name: _spec(name, params, families) for name in families},
            {name: _dimensions(one, params.tune.space.get(name)) for name, one in families.items()},
        )

    def objective(self, rows: Dataset, function: Function | None = None) -> Objective:
        """Check all that depends on the rows. `function` is a metric that was given, not named."""
        objective = objective_for(self.params.objective, rows, function)
        used = [*self.specs[self.params.train.model].members]
        for member in used + [self.specs[name].main for name in self.params.tune.models]:
            if isinstance(family := self.families[member.family], Custom):
                names = [*member.values, *self.spaces[family.name]]
                with checking(f"custom.{family.name}"):
                    family.check(names, bool(rows.schema.classes), rows.weights is not None)
        cannot = f"cannot be fitted for {objective.metric.name}"
        for member in used:
            if not self.families[member.family].can_fit(objective.loss):
                raise bad_param("train.model", f"{member.family} {cannot}. Choose another family.")
        if not any(self.families[one].can_fit(objective.loss) for one in self.params.tune.models):
            raise bad_param("tune.models", f"these {cannot}. Add boosting.")
        return objective

    def families_of(self, specs: Iterable[BlendSpec]) -> list[Family]:
        return [self.families[member.family] for one in specs for member in one.members]

    def trusted(self) -> Iterator[str]:
        """The extra types that the user has vouched for, in `trust` or by naming an estimator."""
        for name, family in self.families.items():
            if isinstance(family, Custom):
                with checking(f"custom.{name}"):
                    yield from family.trusted
