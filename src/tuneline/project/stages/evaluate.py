"""Score the trained model, the tuned model and a no-skill baseline on the test rows."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from tuneline import layout
from tuneline.console import print_table, say
from tuneline.cores import usable_cores
from tuneline.data.dataset import Dataset, HeldOutRows, load_rows
from tuneline.data.schema import Schema
from tuneline.data.writer import write_csv
from tuneline.errors import TunelineError, listed
from tuneline.evaluation.curves import Records, plot_data, plot_label
from tuneline.evaluation.uncertainty_file import Evidence, Question
from tuneline.execution.workers import Workers
from tuneline.families.family import Predict
from tuneline.families.saved import SavedModel, load_model
from tuneline.io import files
from tuneline.metrics.jackknife import estimates
from tuneline.metrics.outcomes import Classified, Outcome, Regressed
from tuneline.metrics.probabilities import log_losses
from tuneline.metrics.regression import absolute_loss
from tuneline.metrics.table import METRICS, Scores, binary_counts, score
from tuneline.project.stages.scoring import Scorer, start_refits
from tuneline.project.stages.settings import Settings, read_settings
from tuneline.reporting.formatting import gains, metric_rows

Models = dict[str, tuple[SavedModel, Predict]]


def run() -> None:
    settings = read_settings()
    rows = load_rows(layout.TRAINING_ROWS, Dataset)
    test = load_rows(layout.TEST_ROWS, HeldOutRows)
    objective = settings.objective(len(rows.schema.classes))
    scorer, models = Scorer(rows, test, objective), _load_models(settings, rows)
    families = settings.families

    with Workers(
        rows, settings.families_of(model.recipe for model, _ in models.values())
    ) as workers:
        count = settings.params.evaluate.refits
        running = {
            name: start_refits(workers, families, model.recipe, objective, count)
            for name, (model, _) in models.items()
        }
        outcomes = {name: scorer.outcome(fit, one.threshold) for name, (one, fit) in models.items()}
        plots = _plots(scorer, models, outcomes)
        refits = {
            name: [scorer.refitted(families, refit) for refit in trainings]
            for name, trainings in running.items()
        }
    write_csv(layout.TEST_PREDICTIONS, [list(_prediction_columns(test, outcomes))])

    outcomes["baseline"] = scorer.baseline()
    evidence = Evidence(
        _question(rows.schema),
        objective.metric.name,
        objective.beta,
        len(test.target),
        test.origin,
        {
            name: estimates(one, test.buckets, refits.get(name, []))
            for name, one in outcomes.items()
        },
    )
    for name, records in plots.items():
        files.write_plot(name, records)
    files.write_text(layout.UNCERTAINTY, evidence.dumps())
    scores = {name: score(outcome) for name, outcome in outcomes.items()}
    files.write_json(
        layout.TEST_METRICS,
        {
            name: files.rounded_values(scores[name].values) | binary_counts(outcome)
            for name, outcome in outcomes.items()
        },
    )
    for name, outcome in outcomes.items():
        for note in _notes(name, outcome, scores[name], test.classes):
            say(note)
    _print_results(evidence)


def _load_models(settings: Settings, rows: Dataset) -> Models:
    models = {}
    for name, path in layout.MODELS.items():
        models[name] = model, _ = load_model(path, settings.trusted(), usable_cores())
        is_known = all(member.family in settings.families for member in model.recipe.members)
        if model.trained_on != rows.fingerprint or not is_known:
            raise TunelineError(f"{path} comes from other rows or params. Run `dvc repro`.")
    return models


def _question(schema: Schema) -> Question:
    if not schema.classes:
        return Question(schema.target, "regression", None)
    positive = schema.classes[1] if len(schema.classes) == 2 else None
    return Question(schema.target, f"classification of {len(schema.classes)} classes", positive)


def _plots(scorer: Scorer, models: Models, outcomes: dict[str, Outcome]) -> dict[str, Records]:
    """Every plot is written, and those of the other task are empty."""
    plots: dict[str, Records] = {name: [] for name in layout.TEST_PLOTS}
    for name, (model, fitted) in models.items():
        drawn = plot_data(outcomes[name], scorer.test.classes, model.threshold)
        drawn["importance"] = [
            {"column": plot_label(column), "importance": files.rounded(rise, 4)}
            for column, rise in scorer.importance(fitted, model.threshold).items()
        ]
        for plot, records in drawn.items():
            plots[plot] += [{"model": name, **record} for record in records]
    return plots


def _prediction_columns(
    test: HeldOutRows, outcomes: dict[str, Outcome]
) -> Iterator[tuple[str, ArrayLike]]:
    labels = np.array(test.classes, dtype=object)
    yield "key", test.names
    yield "truth", labels[test.target] if test.classes else test.target
    for name, outcome in outcomes.items():
        if isinstance(outcome, Regressed):
            yield f"{name}_prediction", outcome.predicted
            yield f"{name}_loss", absolute_loss(outcome.truth, outcome.predicted)
            continue
        yield f"{name}_prediction", labels[outcome.predicted]
        yield f"{name}_loss", log_losses(outcome.truth, outcome.scored)
        for label, column in zip(test.classes, outcome.scored.T, strict=True):
            yield f"{name}_p_{label}", column


def _notes(name: str, outcome: Outcome, scores: Scores, classes: list[str]) -> Iterator[str]:
    for metric, reason in scores.undefined.items():
        yield f"{name}: {metric} is left out, since {reason}."
    if isinstance(outcome, Classified) and name != "baseline":
        never = [classes[one] for one in np.flatnonzero(outcome.confusion.sum(axis=0) == 0)]
        advice = "objective.threshold: f_beta" if len(classes) == 2 else "class_weight: balanced"
        if never:
            yield f"{name} never predicts {listed(never)} on the test rows. Try {advice}."


def _print_results(evidence: Evidence) -> None:
    found = evidence.estimates
    header = [f"{evidence.test_rows:,} test rows", *(f"{name} (95% interval)" for name in found)]
    print_table([header, *metric_rows(found)])
    for sentence in gains(found, METRICS[evidence.objective]):
        print(sentence)
