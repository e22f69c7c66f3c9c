"""How often a new seed alone looks real, and how small a real loss is still caught."""

import itertools
from dataclasses import replace

import numpy as np
import pandas as pd
from tuneline.execution.validation import Training
from tuneline.project.stages.scoring import Scorer, start_refits

from benchmarks.records import Records, print_markdown
from benchmarks.searches import measure_all
from benchmarks.tables import BY_NAME
from tuneline.execution.cache import FitCache
from tuneline.execution.workers import Workers
from tuneline.families import FAMILIES
from tuneline.metrics.jackknife import change, estimates
from tuneline.metrics.objective import outcome_of
from tuneline.params import SplitParams, validate_params
from tuneline.project.stages.held_out import held_out
from tuneline.project.stages.tune import search_for
from tuneline.search.blending import blend
from tuneline.workflow.settings import Settings

TABLES = ["credit_data", "OJ", "BEPS", "concrete"]
SEEDS = 8


def measure(table: str, family: str, model: str) -> dict:
    """As the stages do it, for each seed. Then every pair of seeds is compared."""
    prepared, runs, losses = BY_NAME[table].prepared(SplitParams()), [], []
    rows, tune = prepared.training, {} if family == "all" else {"models": [family]}
    for seed in range(SEEDS):
        params = validate_params({"data": {"path": "", "target": ""}, "seed": seed, "tune": tune})
        settings = Settings.of(params)
        objective = settings.objective(len(rows.schema.classes))
        scorer = Scorer(rows, held_out(prepared, params), objective)
        with Workers(rows, [], FitCache(None, "")) as workers:
            recipe = settings.recipes.get(family)
            if model == "tuned":
                search = search_for(settings, workers)
                winner = search.run(params.tune.trials, params.tune.in_flight, lambda _: None)
                recipe = blend(search, winner, params.tune.blend).recipe
            training = Training(workers, FAMILIES, recipe, objective)
            outcome, metric = scorer.refitted(FAMILIES, training), objective.metric
            refits = start_refits(workers, FAMILIES, recipe, objective, params.evaluate.refits)
            refits = [scorer.refitted(FAMILIES, refit) for refit in refits]
        runs.append(estimates(outcome, scorer.test.buckets, refits)[metric.name])
        if table == "credit_data" and model == "trained":
            losses += _real_losses(scorer, outcome, runs[-1], seed)
    verdicts = [change(*pair, metric).verdict for pair in itertools.combinations(runs, 2)]
    return {
        "alarms": sum(one in ("better", "worse") for one in verdicts),
        "pairs": len(verdicts),
        "losses": losses,
    }


def _real_losses(scorer: Scorer, outcome, base, seed: int) -> list[tuple[float, float, bool]]:
    """Noise added to the log odds makes a model that is truly worse, by a known mean AUC."""
    random, metric, found = np.random.default_rng(seed), scorer.objective.metric, []
    for deviation in (0.2, 0.35, 0.5, 0.8, 1.2):
        heads = []
        for _ in range(3):
            noisy = outcome.scored * np.exp(
                random.normal(0, deviation / 2**0.5, outcome.scored.shape)
            )
            head = outcome_of(outcome.truth, noisy / noisy.sum(axis=1, keepdims=True), 0.5, 1)
            head = estimates(head, scorer.test.buckets)[metric.name]
            heads.append(
                change(base, replace(head, retraining_variance=base.retraining_variance), metric)
            )
        found += [(deviation, -one.change, one.verdict == "worse") for one in heads]
    return found


def main() -> None:
    keys = [
        {"table": table, "family": family, "model": model}
        for model, families in (("trained", list(FAMILIES)), ("tuned", [*FAMILIES, "all"]))
        for family in families
        for table in TABLES
    ]
    found = pd.DataFrame(measure_all(Records("verdicts"), keys, measure))
    sums = found.groupby(["model", "family"], sort=False)[["alarms", "pairs"]].sum()
    shares = (sums.alarms / sums.pairs).map("{:.1%}".format).unstack().fillna("")
    print_markdown(shares.rename_axis(f"false alarms in {sums.pairs.max()} pairs").reset_index())
    losses = pd.DataFrame(found.losses.sum(), columns=["noise", "AUC lost", "caught"])
    means = losses.groupby("noise").mean()
    print_markdown(
        pd.DataFrame(
            {"AUC lost": means["AUC lost"].round(3), "caught": means.caught.map("{:.0%}".format)}
        )
    )


if __name__ == "__main__":
    main()
