"""The objective, the weights and the costs reach every fit and score."""

import numpy as np
import pandas as pd
import pytest
from helpers import made_up
from sklearn import metrics as oracle

import tuneline
from tuneline import Classifier, Regressor, user_code
from tuneline.families import FAMILIES
from tuneline.families.linear import Linear
from tuneline.metrics.losses import Quantile, Squared

SMALL = {"forest": {"min_samples_leaf": 25}}
OWN = """
import numpy as np

SHORT = 9


def shortage(truth, predicted, sample_weight=None):
    errors = truth - predicted
    return np.average(np.maximum(SHORT * errors, -errors), weights=sample_weight)


def unrelated():
    return 1
"""


def skewed(rows, seed=0):
    """log y is normal around a, with a deviation of 1."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({"a": random.choice([3.0, 4.0], rows), "b": random.normal(size=rows)})
    return frame, np.exp(frame.a + random.normal(size=rows)).rename("y")


@pytest.mark.parametrize("family", [one for one in FAMILIES.values() if one.can_fit(Quantile(0.5))])
@pytest.mark.parametrize(
    ("metric", "above_a"), [("mae", 0), ("rmsle", 0), ("poisson", 0.5), ("pinball", 1.2816)]
)
def test_each_family_predicts_what_the_metric_asks_for(family, metric, above_a):
    model = Regressor(metric=metric, quantile=0.9, models=[family.name], trials=1, folds=2)
    frame, target = skewed(1500)
    found = model.set_params(space=SMALL).fit(frame, target).predict(frame)
    for level in (3, 4):
        assert np.log(found[frame.a == level].mean()) == pytest.approx(level + above_a, abs=0.24)


def test_a_quantile_covers_its_share_of_new_rows_though_the_trees_overfit():
    space = {"boosting": {"n_estimators": 300, "learning_rate": 0.25, "min_child_samples": 5}}
    model = Regressor(metric="pinball", quantile=0.9, models=["boosting"], trials=1, space=space)
    new, truth = skewed(4000, seed=1)
    assert (truth <= model.fit(*skewed(1200)).predict(new)).mean() == pytest.approx(0.9, abs=0.03)


def test_a_skewed_target_is_tried_on_a_log_scale_and_no_other():
    frame, target = skewed(400)
    for values, scales in ((target, {False, True}), (np.log(target), {False})):
        trials = Regressor(models=["linear"], trials=12).fit(frame, values).trials_
        assert {one["log_scale"] for one in trials.hyperparameters} == scales


@pytest.mark.filterwarnings("ignore")
def test_a_target_that_is_never_negative_gets_no_negative_prediction():
    frame = made_up()[["age", "income"]]
    target = (frame.age - 40 + np.random.default_rng(0).normal(0, 9, 300)).clip(lower=0)
    model, young = Regressor(models=["linear"], trials=1), frame.assign(age=0)
    model.set_params(space={"linear": {"ramps": 0, "log_scale": False}})
    assert (model.fit(frame, target).predict(young) == 0).all()
    assert (model.fit(frame, target - 1).predict(young) < -1).all()


@pytest.mark.parametrize(
    ("objective", "constant"),
    [
        ({"metric": "mae"}, lambda y: np.quantile(y, 0.5, method="inverted_cdf")),
        ({"metric": "rmsle"}, lambda y: np.expm1(np.log1p(y).mean())),
        ({"metric": "pinball", "quantile": 0.9}, lambda y: np.quantile(y, 0.9, method="higher")),
    ],
)
def test_the_baseline_is_the_best_constant(project, objective, constant):
    frame = made_up("regression", 301)
    project.using(frame, {"objective": objective}).stages()
    tested = pd.read_csv(project / "predictions/test.csv")
    best = constant(frame.y.drop(index=tested.key - 1))
    assert project.json("test")["baseline"]["mae"] == pytest.approx(abs(tested.truth - best).mean())


@pytest.mark.parametrize("metric", ["rmsle", "poisson"])
def test_a_metric_that_does_not_fit_the_target_stops_prepare(project, metric):
    frame = made_up("regression")
    frame.loc[7, "y"] = -2
    said = project.using(frame, {"objective.metric": metric}).refusal("prepare")
    assert f"{metric} needs a target that is never negative" in said
    assert not (project / "prepared").exists()


def test_a_family_that_cannot_fit_the_loss_is_left_out_and_named(monkeypatch):
    monkeypatch.setattr(Linear, "can_fit", lambda self, loss: loss == Squared())
    with pytest.warns(UserWarning, match="linear is left out of the search"):
        model = Regressor(metric="mae", models=["linear", "boosting"], trials=2).fit(*skewed(200))
    assert set(model.trials_.family) == {"boosting"}


@pytest.mark.parametrize("family", FAMILIES)
def test_heavy_rows_decide_the_fit_and_the_encoding(family):
    """Each code's rows disagree: the heavy half say +1 for even codes, and the light half -1."""
    random = np.random.default_rng(0)
    codes, is_heavy = random.integers(70, size=1400), random.random(1400) < 0.5
    frame = pd.DataFrame({"code": [f"k{one}" for one in codes], "noise": random.random(1400)})
    heavy_view = np.where(codes % 2, -1, 1)
    target = np.where(is_heavy, heavy_view, -heavy_view) + random.normal(0, 0.3, 1400)
    model = Regressor(models=[family], trials=1, folds=2, random=True)
    model.fit(frame, target, sample_weight=np.where(is_heavy, 19, 1))
    assert np.mean(model.predict(frame) * heavy_view) > 0.6


def test_weights_reach_the_scores_the_baseline_and_the_plots(project):
    frame = made_up(rows=600)
    frame["w"] = np.where(frame.y == "yes", 4.0, 0.5) * np.resize([1, 3], 600)
    project.using(frame, {"data.weight": "w", "objective.threshold": "recall:0.8"}).stages()
    tested, scores = pd.read_csv(project / "predictions/test.csv"), project.json("test")
    truth, weights = tested.truth == "yes", frame.w[tested.key - 1].to_numpy()
    expected = oracle.log_loss(truth, tested.tuned_p_yes, sample_weight=weights)
    assert scores["tuned"]["log_loss"] == pytest.approx(expected)
    assert scores["baseline"]["recall"] == 1
    assert project.json("train")["cv"]["recall"] == pytest.approx(0.8, abs=0.02)
    counts = [one["count"] for one in project.json("plots/confusion") if one["model"] == "tuned"]
    assert sum(counts) == pytest.approx(weights.sum())


def test_an_own_estimator_must_take_the_weights(project):
    own = {"custom.own.estimator": "sklearn.neighbors.KNeighborsClassifier", "train.model": "own"}
    project.using(made_up().assign(w=2), own | {"data.weight": "w"})
    assert "takes no `sample_weight`" in project.refusal("prepare")


def test_costs_move_the_threshold_to_where_they_balance(project):
    costs = {"false_positive": 1, "false_negative": 4}
    objective = {"metric": "cost", "threshold": "cost", "costs": costs}
    project.using(made_up(rows=3000), {"objective": objective}).stages()
    assert project.json("tune")["threshold"] == pytest.approx(1 / 5, abs=0.06)
    tuned, baseline = (project.json("test")[name] for name in ("tuned", "baseline"))
    assert tuned["cost"] == pytest.approx((tuned["fp"] + 4 * tuned["fn"]) / 600)
    assert baseline["fn"] == 0
    curve = pd.DataFrame(project.json("plots/cost")).query("model == 'tuned'")
    assert curve[curve.chosen].cost.item() == pytest.approx(tuned["cost"], rel=1e-3)
    assert curve[curve.threshold == 0].cost.item() == pytest.approx(baseline["cost"], rel=1e-3)


def test_costs_that_the_threshold_ignores_are_pointed_out_and_none_at_all_refused():
    frame, model = made_up(), Classifier(metric="cost", models=["linear"], trials=1)
    X = frame.drop(columns="y")
    with pytest.warns(UserWarning, match=r"balance near 0\.2\."):
        model.set_params(costs={"false_negative": 4}).fit(X, frame.y)
    with pytest.raises(ValueError, match="both at 0"):
        model.set_params(costs={"false_negative": 0, "false_positive": 0}).fit(X, frame.y)


def test_a_metric_of_numbers_says_that_ratings_are_numbers(project):
    frame = made_up().assign(y=np.random.default_rng(1).integers(1, 6, 300))
    project.using(frame, {"objective.metric": "mae"})
    assert "set data.task: regression" in project.refusal("prepare")
    (project / "params.yaml").unlink()
    said = project.tuneline("init", "--data", "table.csv", "--target", "y", "--metric", "mae")
    assert "Task: regression" in said.out


def test_no_row_is_flagged_where_every_false_alarm_is_too_dear():
    frame = made_up().assign(y=np.random.default_rng(3).choice(["yes", "no"], 300, p=[0.1, 0.9]))
    model = Classifier(threshold="cost", costs={"false_positive": 1e6}, models=["linear"], trials=1)
    assert set(model.fit(frame[["age", "income"]], frame.y).predict(frame)) == {"no"}


@pytest.fixture
def with_own_metric(project):
    (project / "estimators").mkdir()
    (project / "estimators/scores.py").write_text(OWN)
    frame, target = skewed(1500)
    return project.using(frame.assign(y=target), {"objective.metric": "estimators.scores.shortage"})


def test_an_own_metric_steers_the_fit_and_gets_an_interval(with_own_metric):
    said = with_own_metric.stages()
    tested = pd.read_csv(with_own_metric / "predictions/test.csv")
    expected = 10 * oracle.mean_pinball_loss(tested.truth, tested.tuned_prediction, alpha=0.9)
    assert with_own_metric.json("test")["tuned"]["shortage"] == pytest.approx(expected)
    assert (tested.truth <= tested.tuned_prediction).mean() == pytest.approx(0.9, abs=0.05)
    assert "Against baseline, tuned shortage is better by" in said


def test_an_error_in_an_own_metric_shows_its_line(with_own_metric):
    (with_own_metric / "estimators/scores.py").write_text(OWN.replace("- predicted", "- guess"))
    said = with_own_metric.refusal("prepare")
    assert "estimators/scores.py, line 8: errors = truth - guess" in said


def test_an_own_metrics_digest_follows_what_it_uses_and_nothing_else(with_own_metric, monkeypatch):
    monkeypatch.chdir(with_own_metric.folder)

    def digest(code, helper="SHORT = 9"):
        (with_own_metric / "estimators/scores.py").write_text(code)
        (with_own_metric / "estimators/prices.py").write_text(helper)
        return user_code.function_digest("estimators.scores.shortage")

    assert digest(OWN) == digest(OWN.replace("return 1", "return 2") + "# a note", "other = 1")
    assert digest(OWN) != digest(OWN.replace("= 9", "= 8"))
    imported = OWN.replace("SHORT = 9", "from .prices import SHORT")
    assert digest(imported) != digest(imported, "SHORT = 8")
    reading = OWN.replace("= 9", "= int(open('estimators/price.txt').read())")
    before = digest(OWN), digest(reading)
    (with_own_metric / "estimators/price.txt").write_text("8")
    assert digest(OWN) == before[0]
    assert digest(reading) != before[1]


def test_a_relative_error_is_fitted_by_the_noise_and_not_by_the_targets_spread(project):
    """Under lognormal noise, the least MAPE is at exp(mean - variance) of the logarithm."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"a": random.choice([1.0, 2, 3, 4, 5], 1500), "b": random.random(1500)})
    frame["y"] = np.exp(frame.a + random.normal(0, 0.3, 1500))
    changes = {"objective.metric": "sklearn.metrics.mean_absolute_percentage_error"}
    changes |= {"data.keep": ["a"], "train.model": "boosting", "train.boosting.n_estimators": 200}
    project.using(frame, changes | {"tune.trials": 1, "evaluate.refits": 0}).stages()
    tested = pd.read_csv(project / "predictions/test.csv")
    above = np.log(tested.trained_prediction) - frame.a[tested.key - 1].to_numpy()
    assert above.median() == pytest.approx(-0.09, abs=0.08)
    trained = frame.y.drop(index=tested.key - 1)
    best = np.quantile(trained, 0.5, method="inverted_cdf", weights=1 / trained)
    found = project.json("test")["baseline"]["mean_absolute_percentage_error"]
    assert found == pytest.approx(np.mean(abs(1 - best / tested.truth)), rel=0.02)


def test_a_function_is_a_metric_in_python_and_its_direction_is_found():
    frame = made_up()
    model = Classifier(metric=oracle.roc_auc_score, models=["linear"], trials=4)
    usual = Classifier(models=["linear"], trials=4)
    found, expected = (one.fit(frame.drop(columns="y"), frame.y).trials_ for one in (model, usual))
    assert found.best.tolist() == pytest.approx(expected.best.tolist())


def test_the_final_model_has_learnt_from_every_row_and_changes_no_score(project):
    frame = made_up("regression", 400).assign(day=range(400))
    frame.loc[340:, ["colour", "y"]] = "mauve", 500.0
    project.using(frame, {"split.time": "day"}).stages("prepare", "train", "tune", "evaluate")
    before = project.results()
    assert "fitted on all 400 rows" in project.stages("refit")
    assert before.items() < project.results().items()
    means = []
    for options in ([], ["--model", "tuned"]):
        project.tuneline("predict", "table.csv", "--output", "out.csv", *options)
        means.append(pd.read_csv(project / "out.csv").prediction[340:].mean())
    assert means == pytest.approx([500, 100], abs=60)
    project.set({"refit.model": "trained", "train.model": "boosting"}).stages("train")
    assert "is the trained boosting" in project.stages("refit")


def test_predict_says_when_the_final_model_has_seen_the_file(project):
    project.using(made_up(), {"data.path": "pair"})
    (project / "pair").mkdir()
    for seed, name in enumerate(["pair/train.csv", "pair/test.csv", "new.csv"]):
        made_up(seed=seed).to_csv(project / name, index=False)
    assert "fitted on all 600 rows" in project.stages("prepare", "tune", "refit")
    for arguments, is_seen in (
        (["pair/test.csv"], True),
        (["pair/test.csv", "--model", "tuned"], False),
        (["new.csv"], False),
    ):
        said = project.tuneline("predict", *arguments, "--output", "out.csv").err
        assert ("has learnt from the rows of" in said) == is_seen
    assert isinstance(tuneline.load(project / "models/final.skops"), Classifier)


def final_predictions(project, train, test, changes, *options):
    project.using(train, changes | {"data.path": "pair", "tune.trials": 1})
    (project / "pair").mkdir()
    train.to_csv(project / "pair/train.csv", index=False)
    test.to_csv(project / "pair/test.csv", index=False)
    project.stages("prepare", "tune", "refit")
    project.tuneline("predict", "pair/test.csv", "--output", "out.csv", *options)
    return pd.read_csv(project / "out.csv")


def test_a_calibrated_final_model_learns_a_class_that_only_the_test_rows_have(project):
    train, test = made_up("many", 900), made_up("many", 100, seed=1).assign(colour="pink", y="new")
    train = train[(train.y != "high") | (train.index % 5 == 0)]
    found = final_predictions(project, train, test, {"tune.space.linear.class_weight": "balanced"})
    assert tuneline.load(project / "models/final.skops")._predictor.model.adjustments
    assert (found.prediction == "new").all()


def test_the_final_model_goes_below_zero_if_only_the_test_rows_did(project):
    train, test = made_up("regression"), made_up("regression", seed=1).assign(colour="pink")
    train.y, test.y = (train.y - 90).clip(lower=0), test.y - 200
    changes = {"objective": {"metric": "pinball", "quantile": 0.7}}
    found = final_predictions(project, train, test, changes, "--interval", 0.9)
    assert found.prediction.median() == pytest.approx(-95, abs=15)
    assert ((found.low > -300) & (found.low < found.prediction)).all()
