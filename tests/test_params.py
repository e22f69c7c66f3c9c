import contextlib

import pytest
from helpers import ROOT, STAGES, made_up
from hypothesis import given, settings
from hypothesis import strategies as st

from tuneline import TunelineError
from tuneline.params import parse_params
from tuneline.workflow.settings import Settings

LINES = (ROOT / "params.yaml").read_text().splitlines()


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"split.fold": 3}, "split.fold: unknown key. Did you mean 'folds'?"),
        ({"split.folds": "many"}, "split.folds: must be a valid integer"),
        ({"split.test_size": 20}, "split.test_size: must be less than 1"),
        ({"train.model": "forrest"}, "Did you mean 'forest'?"),
        ({"train.forest.trees": 5}, "train.forest.trees: 'trees' is not a known hyperparameter"),
        ({"train.mlp.learning_rate": -1}, "train.mlp.learning_rate: must be a number from"),
        ({"train.blend.mlp": [{"model": "liner", "share": 0.5}]}, "Did you mean 'linear'?"),
        ({"train.blend.mlp": [{"model": "mlp", "shares": 0.5}]}, "Did you mean 'share'?"),
        ({"train.blend.mlp": [{"model": "mlp", "share": 0.5}] * 2}, "leave none for mlp"),
        ({"tune.method": "genetics"}, "Did you mean 'genetic'?"),
        ({"tune.space.forest.n_estimators": {"low": 9, "high": 2}}, "low (9) is above high (2)"),
        ({"objective.metric": "auc"}, "Did you mean 'roc_auc'?"),
        ({"objective.threshold": "recall>0.9"}, "Did you mean 'recall:0.9'?"),
    ],
)
def test_a_bad_param_stops_every_stage_and_is_named(project, change, words):
    project.using(made_up(), change)
    assert all(words in project.refusal(stage) for stage in STAGES)
    assert not (project / "prepared").exists()


def test_a_metric_of_the_other_task_is_refused_with_the_right_ones(project):
    message = project.using(made_up(), {"objective.metric": "rmse"}).refusal("prepare")
    assert "objective.metric: 'rmse' is not a classification metric" in message
    assert "'kappa'" in message


def test_scalars_are_typed_as_dvc_writes_them():
    text = b"data: {path: t.csv, target: 01, positive: no}\ntrain: {mlp: {learning_rate: 1e-05}}"
    found = Settings.of(parse_params(text))
    assert (found.params.data.target, found.params.data.positive) == ("01", "no")
    assert found.specs["mlp"].main.values["learning_rate"] == 1e-5


def test_a_repeated_key_is_named_with_its_line():
    with pytest.raises(TunelineError, match=r"line 2.*seed is set twice"):
        parse_params(b"seed: 1\nseed: 2\n")


VALUES = [
    "",
    "[]",
    "{}",
    "[[1]]",
    "{a: {b: 1}}",
    "{[1]: 2}",
    "{low: a, high: []}",
    ".nan",
    "-1",
    "*a",
]
VALUES += [
    "1e999",
    "9" * 5000,
    "true",
    "!!binary x",
    "&a [*a]",
    "{low: 1, high: 1e999}",
    "[{}]",
    "0",
]


@settings(max_examples=250)
@given(st.integers(0, len(LINES) - 1), st.sampled_from(VALUES) | st.text(max_size=8), st.booleans())
def test_any_edit_gives_settings_or_our_own_error(line, value, whole_line):
    edited = value if whole_line else f"{LINES[line].partition(':')[0]}: {value}"
    text = "\n".join([*LINES[:line], edited, *LINES[line + 1 :]])
    with contextlib.suppress(TunelineError):
        assert Settings.of(parse_params(text.encode())).specs


def test_aliases_and_merge_keys_mean_what_they_do_to_dvc():
    text = b"""
data: {path: t.csv, target: 1.50, drop: [2020-01-01, =]}
train: {linear: &shared {alpha: 3, ramps: 4}, mlp: {<<: *shared, ramps: 0}}
"""
    params = parse_params(text)
    assert (params.data.target, params.data.drop) == ("1.50", ["2020-01-01", "="])
    assert params.train.mlp == {"alpha": "3", "ramps": "0"}


def test_aliases_cannot_fill_the_memory():
    lines = [f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 10}]" for n in range(12)]
    with pytest.raises(TunelineError, match="over 1,000,000 values"):
        parse_params("\n".join(["a0: &a0 x", *lines]).encode())
