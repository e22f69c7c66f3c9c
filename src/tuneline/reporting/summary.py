"""The report's opening: what is predicted, how well, what changed, and what to check."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from tuneline import layout
from tuneline.console import number
from tuneline.errors import counted
from tuneline.evaluation.coverage import COVERAGE, LEVEL, WIDTH
from tuneline.evaluation.curves import OTHER_CLASSES
from tuneline.metrics.jackknife import Change, change, confidence_for, interval
from tuneline.metrics.thresholds import DEFAULT_THRESHOLD
from tuneline.reporting import comment
from tuneline.reporting.check import check
from tuneline.reporting.comparison import Comparison
from tuneline.reporting.formatting import with_interval
from tuneline.reporting.markdown import code, codes
from tuneline.reporting.plots import Plots
from tuneline.reporting.runs import Run

MOST_NAMED = 3
# With this share of all the importance, one column is nearly the whole model.
DOMINANT_SHARE = 0.9
# Coverage is doubted this many standard errors below its level.
COVERAGE_ERRORS = 3


@dataclass(frozen=True)
class Summary:
    """Of the model that `refit` ships. Each sentence is Markdown."""

    run: Run
    plots: Plots
    comparison: Comparison | None

    @cached_property
    def model(self) -> str:
        return self.run.section("refit").refit.model

    @cached_property
    def _scores(self) -> dict[str, float]:
        return self.run.test_scores.get(self.model, {})

    def _against(self, rival: str) -> Change | None:
        found = self.run.uncertainty
        old, new = (found.estimates[one].get(found.objective) for one in (rival, self.model))
        return change(old, new, found.metric) if old and new else None

    def _importances(self) -> dict[str, float]:
        records = self.plots.of_model("importance", self.run, self.model)
        return {one["column"]: one["importance"] for one in records if one["importance"] > 0}

    def what_is_predicted(self) -> Iterator[str]:
        found, question = self.run.uncertainty, self.run.uncertainty.question
        what = f"the value of {code(question.target)}"
        if question.positive is not None:
            what = f"whether {code(question.target)} is {code(question.positive)}"
        elif question.task != "regression":
            what = f"{code(question.target)}, one of {question.task.partition(' of ')[2]}"
        columns = f", from {counted(len(found.columns), 'column')}" if found.columns else ""
        yield f"The {self.model} model predicts {what}{columns}."
        if ranked := list(self._importances()):
            yield f"It leans most on {codes(ranked[:MOST_NAMED])}."

    def _in_plain_terms(self) -> Iterator[str]:
        scores = self._scores
        if "tp" in scores and "recall" in scores and "precision" in scores:
            positive = code(self.run.uncertainty.question.positive)
            threshold = self.run.results.get(self.model, {}).get("threshold", DEFAULT_THRESHOLD)
            yield (
                f"At a threshold of {threshold:.3g} it finds "
                f"{scores['recall']:.0%} of the {positive} rows, and "
                f"{scores['precision']:.0%} of the rows that it flags are {positive}."
            )
        elif "accuracy" in scores:
            yield f"It names the right class for {scores['accuracy']:.0%} of the rows."
        elif "mae" in scores:
            yield f"It is off by {number(scores['mae'])} on average."
        if COVERAGE in scores:
            yield (
                f"Its {LEVEL:.0%} intervals hold {scores[COVERAGE]:.0%} of the true values, "
                f"and are {number(scores[WIDTH])} wide on average."
            )

    def how_well(self) -> Iterator[str]:
        found, metric = self.run.uncertainty, self.run.uncertainty.metric
        score = with_interval(found.estimates[self.model].get(metric.name), metric)
        rows = counted(found.test_rows, "test row")
        yield f"On {rows} that it never saw, its {code(metric.name)} is **{score}**."
        if gain := self._against("baseline"):
            relation = {"better": "really better than", "worse": "worse than"}
            yield (
                f"That is {relation.get(gain.verdict, 'not clearly better than')} the "
                f"{number(gain.base)} of the baseline, a guess that looks at no column."
            )
        yield from self._in_plain_terms()

    def what_changed(self) -> Iterator[str]:
        if (comparison := self.comparison) is None:
            return
        headline = comment.headline(comparison, check(self.run, comparison))
        yield f"Against {code(comparison.base.revision.name)}: {headline}."
        if comparison.base.uncertainty.origin.table != self.run.uncertainty.origin.table:
            yield "The data changed."
        if keys := [one.key for one in comparison.params if not comparison.is_idle(one)]:
            yield f"Params changed: {codes(keys, MOST_NAMED)}."
        yield from comment.column_sentences(comparison)

    def _weak_segments(self) -> Iterator[str]:
        found, metric = self.run.uncertainty, self.run.uncertainty.metric
        whole = found.estimates[self.model].get(metric.name)
        for segment in found.segments:
            if whole and (own := segment.estimates[self.model].get(metric.name)):
                gap = change(whole, own, metric, paired=False)
                if gap.is_surely_worse(metric, confidence_for(len(found.segments))):
                    yield (
                        f"Where {code(segment.column)} is {code(segment.name)}, "
                        f"{code(metric.name)} is {number(own.value)}: really worse than overall."
                    )

    def _never_predicted(self) -> list[str]:
        cells = self.plots.of_model("confusion", self.run, self.model)
        predicted = {one["predicted"] for one in cells if one["count"]} | {OTHER_CLASSES}
        return sorted({one["actual"] for one in cells if one["count"]} - predicted)

    def _doubts(self) -> Iterator[str]:
        found, gain = self.run.uncertainty, self._against("baseline")
        score = found.estimates[self.model].get(found.objective)
        if score is None or score.replicates is None:
            yield "There are too few test rows to tell how good the model is."
        elif interval(score, found.metric) is None:
            yield "The score never varies from row to row. Does a column give the target away?"
        elif gain and gain.verdict != "better":
            yield "The model does not clearly beat the baseline. The columns may say too little."
        other = next(one for one in layout.MODELS if one != self.model)
        if (lead := self._against(other)) and lead.verdict == "worse":
            yield f"The {other} model is really better on the test rows than the one that ships."
        if never := self._never_predicted():
            yield f"It never predicts {codes(never)} on the test rows."
        shares = self._importances()
        if len(found.columns) > MOST_NAMED and shares:
            top = max(shares, key=shares.__getitem__)
            if shares[top] > DOMINANT_SHARE * sum(shares.values()):
                yield f"Nearly all rests on {code(top)}. Is it known when a prediction is needed?"
        error = (LEVEL * (1 - LEVEL) / found.test_rows) ** 0.5
        if self._scores.get(COVERAGE, LEVEL) < LEVEL - COVERAGE_ERRORS * error:
            yield f"The {LEVEL:.0%} intervals are too narrow for the test rows."

    def what_to_check(self) -> Iterator[str]:
        yield from comment.stale_notes([self.run])
        if self.comparison:
            yield from comment.check_notes(check(self.run, self.comparison))
        yield from self._doubts()
        yield from list(self._weak_segments())[:MOST_NAMED]
