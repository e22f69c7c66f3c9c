"""The saved model: a JSON description and plain arrays, so that it outlives library versions."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from tuneline.arrays import Arrays
from tuneline.data.dataset import Schema
from tuneline.errors import TunelineError
from tuneline.files import check_format, replacing
from tuneline.models import storage
from tuneline.models.families import FAMILIES
from tuneline.models.families.custom import Custom
from tuneline.models.fitting import Fitted
from tuneline.models.space import Hyperparameters

FORMAT = 1


@dataclass(frozen=True)
class Recipe:
    family: str
    values: Hyperparameters
    seed: int


@dataclass(frozen=True)
class SavedModel:
    recipe: Recipe
    schema: Schema
    threshold: float
    # The fingerprint of the training rows, so that the model is never tested on them.
    trained_on: str
    state: Arrays

    def save(self, path: Path) -> None:
        description = json.dumps(asdict(replace(self, state={})))
        with replacing(path) as file:
            file.write(
                storage.dumps({"format": FORMAT, "description": description, "state": self.state})
            )


def load_model(path: Path, trusted: Iterable[str], threads: int) -> tuple[SavedModel, Fitted]:
    if not path.is_file():
        raise TunelineError(f"There is no model at {path}. Run `dvc repro`, or `dvc pull`.")
    try:
        stored = storage.loads(path.read_bytes())
        check_format(stored["format"], FORMAT, path)
        described = json.loads(stored["description"])
        model = SavedModel(
            Recipe(**described["recipe"]),
            Schema.from_dict(described["schema"]),
            described["threshold"],
            described["trained_on"],
            stored["state"],
        )
        family = FAMILIES.get(model.recipe.family) or Custom.for_loading(trusted)
        return model, Fitted(family, model.state, threads)
    except storage.UntrustedError as error:
        raise TunelineError(f"{path}: {error}") from None
    except storage.DAMAGE:
        raise TunelineError(
            f"{path} is damaged, or is not a tuneline model. "
            "Restore it with `dvc checkout --force`, or make it again with `dvc repro`."
        ) from None
