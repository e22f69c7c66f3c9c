"""Made-up tables, and a project folder to run commands in."""

import contextlib
import copy
import io
import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from ruamel.yaml import YAML

from tuneline import cli
from tuneline.data.preparation import prepare_table
from tuneline.params import DataParams, SplitParams

ROOT = Path(__file__).parent.parent
STAGES = ("prepare", "train", "tune", "evaluate", "refit")
QUICK = {
    "train.model": "linear",
    "train.forest.n_estimators": 20,
    "train.boosting.n_estimators": 40,
    "tune.models": ["linear"],
    "tune.trials": 3,
    "tune.space.forest.n_estimators": 20,
    "tune.space.mlp.epochs": 10,
    "tune.space.mlp.networks": 2,
    "evaluate.refits": 2,
}


def made_up(task="binary", rows=300, seed=0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "age": random.integers(18, 80, rows),
            "income": random.lognormal(8, 1, rows).round(2),
            "colour": random.choice(["red", "green", "blue", "crème"], rows),
        }
    )
    signal = (frame.age - 50) / 15 + (frame.colour == "red") + random.normal(0, 1, rows)
    frame["y"] = {
        "binary": np.where(signal > 0.7, "yes", "no"),
        "many": np.array(["low", "mid", "high"])[np.digitize(signal, [-0.6, 0.8])],
        "regression": (100 + 10 * signal).round(3),
    }[task]
    return frame


def prepared(folder, table, split=None, name="table.csv", **data):
    """Prepare a frame, or a file's text or bytes."""
    text = table.to_csv(index=False) if isinstance(table, pd.DataFrame) else table
    (folder / name).write_bytes(text.encode() if isinstance(text, str) else text)
    params = DataParams(path=str(folder / name), **{"target": "y"} | data)
    return prepare_table(params, SplitParams(**split or {}))


@dataclass
class Result:
    code: int
    out: str
    err: str


class Project:
    def __init__(self, folder):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)

    def __truediv__(self, name):
        return self.folder / name

    def using(self, frame, changes=None):
        """A project with quick params, and without git or DVC."""
        frame.to_csv(self / "table.csv", index=False)
        (self / "params.yaml").write_text("data: {path: table.csv, target: y}\n")
        return self.set(QUICK | (changes or {}))

    def set(self, changes):
        yaml = YAML()
        tree = yaml.load(self / "params.yaml")
        for key, value in changes.items():
            *sections, last = key.split(".")
            branch = tree
            for section in sections:
                branch = branch.setdefault(section, {})
            branch[last] = copy.deepcopy(value)
        yaml.dump(tree, self / "params.yaml")
        return self

    def tuneline(self, *arguments, expect=0):
        out, err = io.StringIO(), io.StringIO()
        with (
            contextlib.chdir(self.folder),
            contextlib.redirect_stdout(out),
            contextlib.redirect_stderr(err),
        ):
            result = Result(cli.run(list(map(str, arguments))), out.getvalue(), err.getvalue())
        assert result.code == expect, result
        return result

    def refusal(self, *arguments):
        message = self.tuneline(*arguments, expect=2).err
        assert message.count("error: ") == 1
        return message

    def stages(self, *names):
        results = [self.tuneline(name) for name in names or STAGES]
        return "".join(result.out + result.err for result in results)

    def start(self, *command, **environment):
        return subprocess.Popen(
            [sys.executable if one == "python" else str(one) for one in command],
            cwd=self.folder,
            env=os.environ | environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )

    def shell(self, *command, expect=0, **environment):
        process = self.start(*command, **environment)
        output = process.communicate()[0]
        assert process.returncode == expect, output
        return output

    def commit(self, tag=None):
        self.shell("git", "add", "--all")
        self.shell("git", "commit", "--quiet", "--allow-empty", "--message", "A run")
        if tag:
            self.shell("git", "tag", tag)
        return self

    def copy(self, folder):
        shutil.copytree(self.folder, folder, symlinks=True, dirs_exist_ok=True)
        return Project(folder)

    def json(self, name):
        return json.loads((self / "metrics" / f"{name}.json").read_text())

    def results(self):
        paths = [*(self / "metrics").rglob("*.json"), *(self / "models").glob("*.skops")]
        return {path.name: path.read_bytes() for path in paths}
