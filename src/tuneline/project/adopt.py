"""`tuneline adopt`: copy the search's winner into `train`, keeping params.yaml's comments."""

import json

from tuneline import layout
from tuneline.errors import TunelineError
from tuneline.io import files
from tuneline.params import parse_params, read_params
from tuneline.project.yaml_edit import YamlFile
from tuneline.workflow.settings import Settings


def adopt_winner() -> None:
    read_params()
    try:
        winner = json.loads(layout.TUNE_METRICS.read_bytes())
        family, values = winner["model"], dict(winner["hyperparameters"])
        blend = list(winner.get("blend", []))
    except (OSError, ValueError, LookupError, TypeError):
        raise TunelineError(
            f"{layout.TUNE_METRICS} holds no winner. Run `dvc repro` first."
        ) from None

    params = YamlFile(layout.PARAMS.read_bytes(), layout.PARAMS)
    tree = params.tree()
    train = tree.setdefault("train", {})
    train["model"] = family
    # A leftover value would make the trained model differ from the tuned one.
    train[family] = values
    blends = {**(train.get("blend") or {}), family: blend}
    train["blend"] = {name: members for name, members in blends.items() if members}
    edited = params.holding(tree)

    spec = Settings.of(parse_params(edited)).specs[family]
    with files.replacing(layout.PARAMS) as file:
        file.write(edited)
    print(f"train in {layout.PARAMS} is now the tuned {spec}. Run `dvc repro`.")
