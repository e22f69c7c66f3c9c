"""Score the trained model, the tuned model and a no-skill baseline on the test rows."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from tuneline import layout
from tuneline.console import print_table, say
from tuneline.data.dataset import Dataset, HeldOutRows, load_rows
from tuneline.data.schema import Schema
from tuneline.errors import listed
from tuneline.evaluation.coverage import coverage_sentence, interval_scores
from tuneline.evaluation.uncertainty_file import Question, Uncertainty
from tuneline.io import files
from tuneline.io.writer import write_csv
from tuneline.metrics.outcomes import Classified, Outcome, Regressed
from tuneline.metrics.probabilities import log_losses
from tuneline.metrics.regression import absolute_loss
from tuneline.metrics.table import Scores, binary_counts, score
from tuneline.project.stages.inputs import project_workers, read_model, read_settings
from tuneline.reporting.formatting import gains, metric_rows, segment_rows
from tuneline.workflow.evaluating import evaluate


def run() -> None:
    settings = read_settings()
    params = settings.params
    rows = load_rows(layout.TRAINING_ROWS, Dataset)
    test = load_rows(layout.TEST_ROWS, HeldOutRows)
    objective = settings.objective(rows)
    models = {name: read_model(name, settings, rows) for name in layout.MODELS}

    # No family's libraries are loaded beforehand, since some models need no refit.
    with project_workers(rows, []) as workers:
        refits, trusted = params.evaluate.refits, settings.trusted()
        found = evaluate(workers, settings.families, models, test, objective, refits, trusted)

    outcomes = {name: found.outcomes[name] for name in models}
    write_csv(layout.TEST_PREDICTIONS, [list(_prediction_columns(test, outcomes))])
    # Every plot is written, and those of the other task are empty.
    for name in layout.TEST_PLOTS:
        files.write_plot(name, found.plots.get(name, []))
    uncertainty = Uncertainty(
        _question(rows.schema, params.data.weight),
        objective.metric.name,
        objective.metric.direction,
        objective.terms,
        len(test.target),
        test.origin,
        found.estimates,
        {column.name: column.kind for column in rows.schema.columns},
        found.validated_rows,
        {"trained": found.validated},
        found.segments,
    )
    files.write_text(layout.UNCERTAINTY, uncertainty.dumps())
    scores = {name: score(one, objective.metrics) for name, one in found.outcomes.items()}
    covered = {
        name: interval_scores(models[name], test, one.predicted) for name, one in outcomes.items()
    }
    files.write_json(
        layout.TEST_METRICS,
        {
            name: files.rounded_values(
                scores[name].values | binary_counts(outcome) | covered.get(name, {})
            )
            for name, outcome in found.outcomes.items()
        },
    )
    for name, outcome in found.outcomes.items():
        for note in _notes(name, outcome, scores[name], test.classes):
            say(note)
    _print_results(uncertainty)
    for name in filter(covered.get, covered):
        print(coverage_sentence(name, covered[name]))


def _question(schema: Schema, weight: str | None) -> Question:
    if not schema.classes:
        return Question(schema.target, "regression", None, weight)
    positive = schema.classes[1] if len(schema.classes) == 2 else None
    task = f"classification of {len(schema.classes)} classes"
    return Question(schema.target, task, positive, weight)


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
        for label, column in zip(test.classes, outcome.scored.T, strict=False):
            yield f"{name}_p_{label}", column


def _notes(name: str, outcome: Outcome, scores: Scores, classes: list[str]) -> Iterator[str]:
    for metric, reason in scores.undefined.items():
        yield f"{name}: {metric} is left out, since {reason}."
    if isinstance(outcome, Classified) and name != "baseline":
        never = [classes[one] for one in np.flatnonzero(outcome.confusion.sum(axis=0) == 0)]
        advice = "objective.threshold: f_beta" if len(classes) == 2 else "class_weight: balanced"
        if never:
            yield f"{name} never predicts {listed(never)} on the test rows. Try {advice}."


def _print_results(uncertainty: Uncertainty) -> None:
    found = uncertainty.estimates
    header = [f"{uncertainty.test_rows:,} test rows", *(f"{name} (95% interval)" for name in found)]
    print_table([header, *metric_rows(found, uncertainty.metrics)])
    if uncertainty.segments:
        print()
        print_table(segment_rows(uncertainty.segments, uncertainty.metric))
        print()
    for sentence in gains(found, uncertainty.metric):
        print(sentence)
