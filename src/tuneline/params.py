"""The schema of params.yaml. `workflow.settings` checks the names that higher layers define."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.constructor import ConstructorError, SafeConstructor
from ruamel.yaml.error import YAMLError

from tuneline.errors import TunelineError, choices
from tuneline.layout import PARAMS

MOST_BYTES = 1_000_000
# Aliases of aliases let a few lines stand for billions of values.
MOST_VALUES = 1_000_000


def _as_list(value: object) -> object:
    return [] if value is None else [value] if isinstance(value, str) else value


Names = Annotated[list[str], BeforeValidator(_as_list)]
Task = Literal["auto", "classification", "regression"]
Kind = Literal["number", "category", "date", "text"]
Seed = Annotated[int, Field(ge=0, lt=2**31)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


def _as_dict(value: object) -> object:
    return {} if value is None else value


class FormatParams(Section):
    decimal: Literal[".", ","] | None = None
    date: str | None = None
    missing: Names = []


class DataParams(Section):
    path: str
    target: str
    task: Task = "auto"
    positive: str | None = None
    id: str | None = None
    drop: Names = []
    keep: Names = []
    encoding: str = "auto"
    kinds: Annotated[dict[str, Kind], BeforeValidator(_as_dict)] = {}
    formats: Annotated[dict[str, FormatParams], BeforeValidator(_as_dict)] = {}
    weight: str | None = None
    features: str | None = None
    segments: Names = []


class SplitParams(Section):
    test_size: float = Field(default=0.2, gt=0, lt=1)
    folds: int = Field(default=5, ge=2, le=100)
    group: str | None = None
    time: str | None = None
    gap: float = Field(default=0, ge=0)
    random: bool = False
    seed: Seed = 0


class CostParams(Section):
    false_positive: float = Field(default=1, ge=0)
    false_negative: float = Field(default=1, ge=0)


class ObjectiveParams(Section):
    metric: str = "auto"
    threshold: str = "0.5"
    beta: float = Field(default=1, gt=0, le=1000)
    quantile: float = Field(default=0.5, gt=0, lt=1)
    costs: CostParams = Field(default_factory=CostParams)


class MemberParams(Section):
    model: str
    share: float = Field(gt=0, lt=1)
    hyperparameters: dict[str, Any] | None = None


Members = Annotated[list[MemberParams], BeforeValidator(_as_list)]


class TrainParams(Section):
    """Every other key is a family, and holds its hyperparameters."""

    model_config = ConfigDict(extra="allow")
    model: str = "forest"
    blend: Annotated[dict[str, Members], BeforeValidator(_as_dict)] = {}


class TuneParams(Section):
    models: Names = Field(default=["boosting", "forest", "mlp", "kernel", "linear"], min_length=1)
    method: str = "genetic"
    trials: int = Field(default=16, ge=1, le=100_000)
    in_flight: int = Field(default=4, ge=1, le=10_000)
    blend: int | None = Field(default=None, ge=1, le=100)
    space: dict[str, dict[str, Any]] = {}


class EvaluateParams(Section):
    refits: int = Field(default=4, ge=0, le=100)


class RefitParams(Section):
    model: Literal["tuned", "trained"] = "tuned"


class ReviewParams(Section):
    guard: Names = []
    accept: str | None = None


class CustomParams(Section):
    estimator: str
    arguments: dict[str, Any] = {}
    trust: Names = []


class Params(Section):
    data: DataParams
    split: SplitParams = Field(default_factory=SplitParams)
    objective: ObjectiveParams = Field(default_factory=ObjectiveParams)
    seed: Seed = 0
    train: TrainParams = Field(default_factory=TrainParams)
    tune: TuneParams = Field(default_factory=TuneParams)
    evaluate: EvaluateParams = Field(default_factory=EvaluateParams)
    refit: RefitParams = Field(default_factory=RefitParams)
    review: ReviewParams = Field(default_factory=ReviewParams)
    custom: dict[str, CustomParams] = {}


class _TextConstructor(SafeConstructor):
    """Leaves scalars as text for the schema to type, since `01` or `1.50` may name a column."""

    def flatten_mapping(self, node: Any) -> None:
        # The library looks for repeated keys only in mappings that merge nothing.
        if node.merge is None:
            seen = set()
            for key, _ in node.value:
                if not isinstance(key.value, str):
                    raise ConstructorError(None, None, "a key must be plain text", key.start_mark)
                if key.value in seen:
                    raise ConstructorError(None, None, f"{key.value} is set twice", key.start_mark)
                seen.add(key.value)
            super().flatten_mapping(node)


for _tag in ("bool", "int", "float", "timestamp", "binary", "value", "merge"):
    _TextConstructor.add_constructor(f"tag:yaml.org,2002:{_tag}", SafeConstructor.construct_scalar)


def _unshared(value: Any, budget: Iterator[int]) -> Any:
    """A copy in which each alias is a value of its own."""
    if next(budget, None) is None:
        raise YAMLError(f"it holds over {MOST_VALUES:,} values")
    if isinstance(value, dict):
        return {key: _unshared(item, budget) for key, item in value.items()}
    if isinstance(value, list):
        return [_unshared(item, budget) for item in value]
    return value


def parse_yaml(content: bytes, source: object) -> dict[str, Any]:
    """Read YAML 1.2 with the library that DVC reads it with."""
    reader = YAML(typ="safe", pure=True)
    reader.Constructor = _TextConstructor
    try:
        tree = _unshared(reader.load(content), iter(range(MOST_VALUES)))
    except (YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f", line {mark.line + 1}" if mark else ""
        problem = getattr(error, "problem", None) or str(error).splitlines()[0]
        raise TunelineError(f"{source}{where}: not valid YAML: {problem}.") from None
    if not isinstance(tree, dict):
        raise TunelineError(f"{source} must hold `key: value` lines.")
    return tree


def typed(value: Any) -> Any:
    """Type text as YAML 1.2 does, for values that no schema of ours describes."""
    if isinstance(value, dict):
        return {typed(key): typed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [typed(item) for item in value]
    if isinstance(value, str) and value.lower() in ("true", "false"):
        return value.lower() == "true"
    if isinstance(value, str) and any(map(str.isdigit, value)):
        for kind in (int, float):
            try:
                return kind(value)
            except ValueError:
                continue
    return value


def bad_param(key: str, problem: str) -> TunelineError:
    return TunelineError(f"{PARAMS}: {key}: {problem}")


@contextmanager
def checking(key: str) -> Iterator[None]:
    """A ValueError in here is a fault of that param."""
    try:
        yield
    except ValueError as error:
        raise bad_param(key, str(error)) from None


def _keys_beside(location: tuple[int | str, ...]) -> list[str]:
    section: Any = Params
    for key in location[:-1]:
        is_section = isinstance(section, type)
        section = section.model_fields[key].annotation if is_section else get_args(section)[-1]
        if get_origin(section) is Annotated:
            section = get_args(section)[0]
    return list(section.model_fields)


def validate_params(tree: dict[str, Any]) -> Params:
    try:
        return Params.model_validate(tree)
    except ValidationError as invalid:
        # A misspelt key also leaves the right one missing, and the misspelling is the cause.
        error = min(invalid.errors(), key=lambda error: error["type"] != "extra_forbidden")
        location = error["loc"]
        if error["type"] == "extra_forbidden":
            problem = f"unknown key. {choices(str(location[-1]), _keys_beside(location))}"
        elif error["type"] == "missing":
            problem = "this key is required. Add it."
        elif error["type"] in ("model_type", "dict_type"):
            problem = "this is a section. Put `key: value` lines under it."
        else:
            found = error["input"]
            shown = f", not {found!r}" if isinstance(found, str | None) else ""
            problem = f"{error['msg'].replace('Input should', 'must')}{shown}."
        raise bad_param(".".join(map(str, location)), problem) from None


def parse_params(content: bytes) -> Params:
    if len(content) > MOST_BYTES:
        raise TunelineError(f"{PARAMS} is over {MOST_BYTES:,} bytes. Is it the right file?")
    return validate_params(parse_yaml(content, PARAMS))


def read_params(path: Path = PARAMS) -> Params:
    if not path.is_file():
        raise TunelineError(
            f"There is no {path} here. Go to the project's folder, or make one with "
            "`tuneline init --data PATH --target COLUMN`."
        )
    return parse_params(path.read_bytes())
