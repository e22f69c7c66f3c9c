"""The function that `data.features` names. A model's file never chooses what is imported."""

from tuneline.data.own_features.applying import FeatureFunction
from tuneline.data.schema import Schema
from tuneline.errors import TunelineError
from tuneline.layout import PARAMS
from tuneline.user_code import function_digest, imported_function


def named_function(path: str) -> FeatureFunction:
    from tuneline.params import checking

    with checking("data.features"):
        return imported_function(path)


def project_function(schema: Schema) -> FeatureFunction | None:
    """For a model that has one: the function in params.yaml, which must be the same."""
    own = schema.own_features
    if own is None:
        return None
    # Slow to import, and no other model needs it to predict.
    from tuneline.params import read_params

    path = read_params().data.features if PARAMS.is_file() else None
    if path is None:
        raise TunelineError(
            f"The model needs the feature function {own.name!r}, and {PARAMS} names none. "
            "Set data.features to it, or run `dvc repro` for a model without it."
        )
    function = named_function(path)
    if own.code and own.code != function_digest(path):
        raise TunelineError(
            f"The model was fitted with {own.name!r} as it was then, and data.features or its "
            "code has changed since. Run `dvc repro`, or undo the change."
        )
    return function
