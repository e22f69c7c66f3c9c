"""The saved model: a JSON description and plain arrays, so that it outlives library versions."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from tuneline.arrays import Arrays
from tuneline.data.schema import Schema
from tuneline.errors import TunelineError
from tuneline.families import FAMILIES
from tuneline.families.custom import Custom
from tuneline.families.family import Predict
from tuneline.families.recipe import Families, Member, Recipe, joined, restored
from tuneline.io.files import check_format, replacing
from tuneline.model import storage

FORMAT = 2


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


def _families(model: SavedModel, trusted: Iterable[str], path: Path) -> Families:
    families = dict(FAMILIES)
    members = enumerate(model.recipe.members)
    if own := [one.family for place, one in members if f"{place}.family.estimator" in model.state]:
        families |= dict.fromkeys(own, Custom.for_loading(trusted))
    if unknown := {member.family for member in model.recipe.members} - set(families):
        raise TunelineError(f"{path} holds the family {min(unknown)!r}. Upgrade tuneline for it.")
    return families


def load_model(path: Path, trusted: Iterable[str], threads: int) -> tuple[SavedModel, Predict]:
    if not path.is_file():
        raise TunelineError(f"There is no model at {path}. Run `dvc repro`, or `dvc pull`.")
    try:
        stored = storage.loads(path.read_bytes())
        check_format(stored["format"], FORMAT, path)
        described = json.loads(stored["description"])
        recipe, state = described["recipe"], stored["state"]
        if stored["format"] == 1:
            recipe["members"] = [{"family": recipe["family"], "values": recipe["values"]}]
            state = joined([state])
        model = SavedModel(
            Recipe([Member(**member) for member in recipe["members"]], recipe["seed"]),
            Schema.from_dict(described["schema"]),
            described["threshold"],
            described["trained_on"],
            state,
        )
        return model, restored(model.recipe, _families(model, trusted, path), state, threads)
    except storage.UntrustedError as error:
        raise TunelineError(f"{path}: {error}") from None
    except storage.DAMAGE:
        raise TunelineError(
            f"{path} is damaged, or is not a tuneline model. "
            "Restore it with `dvc checkout --force`, or make it again with `dvc repro`."
        ) from None
