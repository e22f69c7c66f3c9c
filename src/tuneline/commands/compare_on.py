"""`tuneline compare --on FILE`: both revisions' models on the same new rows."""

import contextlib
import os
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from tuneline import layout, user_code
from tuneline.arrays import Array
from tuneline.console import say
from tuneline.cores import usable_cores
from tuneline.data.cells import Vocabulary
from tuneline.data.kinds.kind import Given
from tuneline.data.non_data import data_rows
from tuneline.data.segments import pooled, segments_of
from tuneline.data.source import Part, given_by_column, naming_only, usable_rows
from tuneline.errors import TunelineError, counted, listed
from tuneline.evaluation.segments import scored_segments, segment_metrics
from tuneline.io.header import Expected
from tuneline.io.reader import read_table
from tuneline.io.table import name_key
from tuneline.metrics.jackknife import FEWEST_BUCKETS, estimates, hashed_buckets, period_buckets
from tuneline.metrics.outcomes import Classified, Outcome, Regressed
from tuneline.metrics.own_metric import with_function
from tuneline.metrics.table import Metric, metrics_for
from tuneline.reporting.cached_models import file_md5, lay_out
from tuneline.reporting.comparison import Comparison
from tuneline.reporting.locks import locked_stages
from tuneline.reporting.runs import Run


def _refuse_own_data(run: Run, file: Path) -> None:
    md5 = file_md5(file) if file.is_file() else None
    prepare = (stage for stage in locked_stages(run.revision) if stage.name == "prepare")
    inputs = [one for stage in prepare for one in stage.recorded("deps")]
    # A lock has one hash for a whole folder, so its files are known by their place.
    place = Path(os.path.relpath(file)).as_posix()
    is_in_folder = any(one.md5.endswith(".dir") and one.holds(place) for one in inputs)
    is_test_file = file.name.lower().startswith("test.")
    if any(one.md5 == md5 for one in inputs) or (is_in_folder and not is_test_file):
        raise TunelineError(
            f"{run.revision.name} was trained on {file}, so its scores there would be too good. "
            "Give --on a table of rows that neither revision has seen."
        )


def _labelled_rows(run: Run, file: Path) -> tuple[pd.Index, Part]:
    """The place of every row in the file, and the rows that can be scored."""
    data, split = run.section("data").data, run.section("split").split
    whole = read_table(file, Expected([data.target]))
    table, left_out = data_rows(whole, Counter()), Counter[str]()
    present = set(map(name_key, table.frame.columns))
    task = run.uncertainty.question.task.split()[0]
    data = naming_only(data, lambda key: key in present)
    data = data.model_copy(update={"task": task, "keep": []})
    if split.time and name_key(split.time) not in present:
        split = split.model_copy(update={"time": None})
    part = usable_rows(table, data, split, given_by_column(table, data), None, left_out)
    for reason, count in (+left_out).items():
        say(f"Left out ({reason}): {counted(count, 'row')}")
    return whole.frame.index, part


def _column(part: Part, name: str | None) -> str | None:
    return name if name and name_key(name) in map(name_key, part.table.frame.columns) else None


def _buckets(run: Run, part: Part) -> Array:
    if part.times is not None:
        buckets = period_buckets(part.times)
        if len(np.unique(buckets)) >= FEWEST_BUCKETS:
            return buckets
    return hashed_buckets(part.keys(_column(part, run.uncertainty.origin.key), 0))


def _predicted(run: Run, folder: Path, model: str, file: Path) -> pd.DataFrame:
    """In a process of its own, since each revision has its own `estimators` package."""
    output = folder / f"{model}.csv"
    arguments = ["predict", str(file.resolve()), "--model", model, "--output", str(output)]
    done = subprocess.run(
        [sys.executable, "-m", "tuneline", *arguments],
        cwd=folder,
        capture_output=True,
        text=True,
        check=False,
    )
    said = done.stderr.replace(str(file.resolve()), os.fspath(file)).strip()
    if done.returncode:
        problem = said.rpartition("error: ")[2]
        raise TunelineError(f"The {model} model of {run.revision.name} cannot predict: {problem}")
    for note in said.splitlines()[:-1]:
        say(f"{run.revision.name}, {model}: {note}")
    return pd.read_csv(output, dtype=str, keep_default_na=False, skip_blank_lines=False)


def _outcome(run: Run, part: Part, predicted: pd.DataFrame) -> Outcome:
    terms, truth = run.uncertainty.terms, part.target
    # The file may begin with the id column, whatever its name.
    predicted = predicted.loc[:, "prediction":]
    if (is_skipped := (predicted["prediction"] == "").to_numpy()).any():
        row = part.table.frame.index[int(is_skipped.argmax())]
        raise TunelineError(f"{part.table.source}, row {row} looks like totals. Remove it.")
    if not truth.classes:
        numbers = predicted["prediction"].to_numpy(np.float64)
        return Regressed(truth.values, numbers, part.weights, terms.quantile)
    classes = [name.removeprefix("p_") for name in predicted.columns[1:]]
    known = Vocabulary(classes)
    places = np.array(list(map(known.place, truth.classes)))
    unseen = [truth.classes[one] for one in np.flatnonzero(places < 0)]
    if unseen and (len(classes) == 2 or len(unseen) == len(places)):
        raise TunelineError(
            f"{part.table.source} has the label {listed(unseen)}, and the models of "
            f"{run.revision.name} know {listed(classes)}. Mend the label."
        )
    places[places < 0] = len(classes) + np.arange(len(unseen))
    return Classified(
        places[truth.values.astype(np.intp)],
        known.places(predicted["prediction"]),
        len(classes) + len(unseen),
        np.pad(predicted.iloc[:, 1:].to_numpy(np.float64), [(0, 0), (0, len(unseen))]),
        terms.beta,
        part.weights,
        terms.costs,
    )


def _metrics(base: Run, folder: Path, scores: type[Outcome]) -> dict[str, Metric]:
    """The user's own metric is the base's, which is the head's too if the runs are comparable."""
    metrics, objective = metrics_for(scores), base.uncertainty.metric
    if base.uncertainty.terms.code is None:
        return metrics
    with contextlib.chdir(folder):
        function = user_code.imported(base.section("objective").objective.metric)
    return metrics | {objective.name: with_function(objective, function, scores)}


def _note_seen_periods(run: Run, part: Part) -> None:
    until = run.uncertainty.origin.trained_until
    if part.times is not None and until is not None and (seen := int((part.times <= until).sum())):
        say(
            f"{part.table.source} has {counted(seen, 'row')} from the time that "
            f"{run.revision.name} was trained on. If it saw them, its scores are too good."
        )


def compared_on(comparison: Comparison, file: Path) -> Comparison:
    runs = comparison.base, comparison.head
    if comparison.mismatches:
        return comparison
    every_row, part = _labelled_rows(comparison.head, file)
    scored, buckets = every_row.get_indexer(part.table.frame.index), _buckets(runs[1], part)
    groups = part.keys(_column(part, runs[1].uncertainty.origin.key), 0)
    segmentations = [
        pooled(segments_of(part.table, part.table.name(name), Given()), groups, is_published=True)
        for name in runs[1].section("data").data.segments
        if _column(part, name)
    ]
    with TemporaryDirectory() as scratch, ThreadPoolExecutor(usable_cores()) as pool:
        folders = [Path(scratch, side) for side in ("base", "head")]
        for run, folder in zip(runs, folders, strict=True):
            _refuse_own_data(run, file)
            _note_seen_periods(run, part)
            lay_out(run.revision, folder)
        running = [
            {model: pool.submit(_predicted, run, folder, model, file) for model in layout.MODELS}
            for run, folder in zip(runs, folders, strict=True)
        ]
        outcomes = [
            {model: _outcome(run, part, one.result().iloc[scored]) for model, one in own.items()}
            for run, own in zip(runs, running, strict=True)
        ]
        metrics = _metrics(runs[0], folders[0], type(outcomes[0]["tuned"]))
        rescored = []
        for run, own in zip(runs, outcomes, strict=True):
            few = segment_metrics(metrics, comparison.metric)
            uncertainty = replace(
                run.uncertainty,
                test_rows=len(scored),
                estimates={name: estimates(one, buckets, (), metrics) for name, one in own.items()},
                segments=list(scored_segments(segmentations, own, buckets, few)),
            )
            rescored.append(replace(run, uncertainty=uncertainty))
    return Comparison(rescored[0], rescored[1], on=file.as_posix())
