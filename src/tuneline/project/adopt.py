"""`tuneline adopt`: copy the search's winner into `train`, keeping params.yaml's comments."""

import io
import json

from ruamel.yaml import YAML

from tuneline import layout
from tuneline.errors import TunelineError
from tuneline.io import files
from tuneline.params import parse_params, read_params
from tuneline.project.stages.results import described
from tuneline.project.stages.settings import Settings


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

    editor = YAML()
    editor.preserve_quotes, editor.width = True, 4096
    editor.representer.add_representer(
        type(None), lambda dumper, _: dumper.represent_scalar("tag:yaml.org,2002:null", "null")
    )
    tree = editor.load(layout.PARAMS.read_bytes())
    train = tree.setdefault("train", {})
    train["model"] = family
    section = train[family] = train.get(family) or {}
    # A leftover value would make the trained model differ from the tuned one.
    for name in set(section) - set(values):
        del section[name]
    for name, value in values.items():
        section[name] = value
    blends = {**(train.get("blend") or {}), family: blend}
    train["blend"] = {name: members for name, members in blends.items() if members}
    edited = io.BytesIO()
    editor.dump(tree, edited)

    recipe = Settings.of(parse_params(edited.getvalue())).recipes[family]
    with files.replacing(layout.PARAMS) as file:
        file.write(edited.getvalue())
    print(f"train in {layout.PARAMS} is now the tuned {described(recipe)}. Run `dvc repro`.")
