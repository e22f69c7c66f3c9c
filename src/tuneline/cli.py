"""Arguments in, one call out. Each command imports what it needs only when it runs."""

import importlib
import io
import os
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from tuneline import __version__
from tuneline.errors import TunelineError
from tuneline.layout import STAGES

app = typer.Typer(
    help="Tune models on tables, and keep every result under DVC.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


class Model(StrEnum):
    final = "final"
    tuned = "tuned"
    trained = "trained"


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"tuneline {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    pass


@app.command()
def init(
    data: Annotated[Path, Option(help="A table, or a folder with a train and a test file.")],
    target: Annotated[str, Option(help="The column to predict.")],
    task: Annotated[str, Option(help="auto, classification or regression.")] = "auto",
    positive: Annotated[str | None, Option(help="The positive one of two classes.")] = None,
    row_id: Annotated[str | None, Option("--id", help="A column that names each row.")] = None,
    drop: Annotated[list[str] | None, Option(help="A column to leave out. Repeatable.")] = None,
    keep: Annotated[list[str] | None, Option(help="A column to use despite the checks.")] = None,
    group: Annotated[str | None, Option(help="Keep rows that share this column together.")] = None,
    time: Annotated[str | None, Option(help="Test on the latest rows by this column.")] = None,
    random: Annotated[
        bool, Option("--random", help="Rows to come are like these: split at random.")
    ] = False,
    encoding: Annotated[str, Option(help="The file's encoding, such as cp1250.")] = "auto",
    kind: Annotated[
        list[str] | None, Option(help="COLUMN=number, category, date or text. Repeatable.")
    ] = None,
    formats: Annotated[
        list[str] | None, Option("--format", help="COLUMN={decimal: ','}, as in data.formats.")
    ] = None,
    weight: Annotated[str | None, Option(help="A column of row weights.")] = None,
    metric: Annotated[str, Option(help="The metric to tune for.")] = "auto",
    segment: Annotated[
        list[str] | None, Option(help="A column to break the scores down by. Repeatable.")
    ] = None,
) -> None:
    """Make the current folder a tuneline project."""
    from tuneline.project.flags import column_params
    from tuneline.project.init import init_project

    columns = {"target": target, "positive": positive, "id": row_id, "drop": drop, "keep": keep}
    cells = {"encoding": encoding, "weight": weight, **column_params(kind or [], formats or [])}
    split = {"group": group, "time": time, "random": random}
    table = {"task": task, "segments": segment, **columns, **cells}
    init_project(data, {"data": table, "split": split, "objective": {"metric": metric}})


def _add_stage(name: str) -> None:
    @app.command(name, help=f"Stage: {STAGES[name]}.")
    def stage() -> None:
        importlib.import_module(f"tuneline.project.stages.{name}").run()


for _name in STAGES:
    _add_stage(_name)


@app.command()
def adopt() -> None:
    """Copy the search's winner into `train` in params.yaml."""
    from tuneline.project.adopt import adopt_winner

    adopt_winner()


@app.command()
def upgrade() -> None:
    """Bring the project's generated files and params keys up to this version."""
    from tuneline.project.upgrade import upgrade_project

    upgrade_project()


@app.command()
def predict(
    file: Annotated[Path, Argument(help="A table with the columns that training used.")],
    output: Annotated[Path, Option(help="The CSV file to write.")],
    model: Model = Model.final,
    trust: Annotated[list[str] | None, Option(help="A type that your own model may hold.")] = None,
    encoding: Annotated[str, Option(help="The file's encoding, such as cp1250.")] = "auto",
    accept: Annotated[
        list[str] | None, Option(help="A column that is right, though unlike training's.")
    ] = None,
    carry: Annotated[
        list[str] | None, Option(help="A column to copy to the output. Repeatable.")
    ] = None,
    interval: Annotated[
        float | None, Option(help="Add low and high, which hold this share of true values: 0.9.")
    ] = None,
    explain: Annotated[
        int | None, Option(help="Add this many columns that moved each row most.", min=1)
    ] = None,
) -> None:
    """Apply a saved model to a table."""
    from tuneline.commands.output_columns import Extras
    from tuneline.commands.predict import predict_file

    extras = Extras(carry or [], interval, explain or 0)
    predict_file(file, output, model.value, trust or [], extras, encoding, accept or [])


@app.command()
def export(
    output: Annotated[Path, Option(help="The folder to write.")],
    name: Annotated[str, Option(help="The package's name.")] = "tuneline_model",
    version: Annotated[str | None, Option(help="Its version. Default: from its content.")] = None,
    model: Model = Model.final,
    trust: Annotated[list[str] | None, Option(help="A type that your own model may hold.")] = None,
) -> None:
    """Write a saved model as a small package that pip installs."""
    from tuneline.project.export.command import export_model

    export_model(output, name, version, model.value, trust or [])


@app.command()
def score(
    file: Annotated[Path, Argument(help="A table of true values and predictions.")],
    truth: Annotated[str, Option(help="The column of true values.")],
    predicted: Annotated[
        str | None, Option(help="The column of predicted labels or numbers.")
    ] = None,
    probability: Annotated[
        list[str] | None, Option(help="The positive class's column, or one for each class.")
    ] = None,
    positive: Annotated[str | None, Option(help="The positive one of two classes.")] = None,
    beta: Annotated[
        float, Option(help="The weight of recall in f_beta.", min=1e-9, max=1000)
    ] = 1.0,
    task: Annotated[str, Option(help="auto, classification or regression.")] = "auto",
    logits: Annotated[bool, Option("--logits", help="Apply softmax to raw scores.")] = False,
    weight: Annotated[str | None, Option(help="A column of row weights.")] = None,
    by: Annotated[
        list[str] | None, Option(help="A column to break the scores down by. Repeatable.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
) -> None:
    """Print every metric for predictions from any tool."""
    from tuneline.commands.predictions import Request
    from tuneline.commands.score import score_file

    columns = truth, predicted, probability or []
    score_file(Request(file, *columns, positive, beta, task, logits, weight, by or []), as_json)


@app.command()
def compare(
    base: Annotated[str, Argument(help="A commit, branch, tag or experiment.")] = "HEAD",
    head: Annotated[str, Argument(help="Another one.")] = "workspace",
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    check: Annotated[
        bool, Option("--check", help="Exit 1 on a real regression, or stale runs.")
    ] = False,
    tolerance: Annotated[float, Option(help="The loss that --check allows.", min=0)] = 0.0,
    merge_base: Annotated[
        bool, Option("--merge-base", help="Start where HEAD branched from BASE.")
    ] = False,
    github: Annotated[
        bool, Option("--github", help="Also write the job summary and comment.")
    ] = False,
    on: Annotated[
        Path | None, Option(help="Score both revisions' models on this table of new rows.")
    ] = None,
) -> None:
    """Say whether the change between two revisions is real, in Markdown."""
    from tuneline.commands.compare import compare_revisions

    failures = compare_revisions(
        base, head, tolerance if check else None, as_json, merge_base, github, on
    )
    raise typer.Exit(1 if failures else 0)


@app.command()
def rank(
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    of_all_commits: Annotated[
        bool, Option("--all-commits", help="Also list the experiments of other commits.")
    ] = False,
) -> None:
    """List DVC's experiments, best first by the cross-validated score."""
    from tuneline.commands.rank import rank_experiments

    rank_experiments(as_json, of_all_commits)


@app.command()
def report(
    revisions: Annotated[list[str] | None, Argument(help="Default: the workspace.")] = None,
    output: Annotated[Path | None, Option(help="The HTML file to write.")] = None,
    images: Annotated[Path | None, Option(help="A folder for the plots as PNG.")] = None,
) -> None:
    """Write one page of verdicts, metrics and plots that opens offline."""
    from tuneline.commands.report import write_report

    write_report(revisions or ["workspace"], output, images)


def run(arguments: list[str]) -> int:
    """Run one command, and return its exit code."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    code = 0
    try:
        app(arguments, prog_name="tuneline")
    except SystemExit as stop:
        code = stop.code if isinstance(stop.code, int) else 0
    except TunelineError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except OSError as error:
        where = f"{os.path.relpath(error.filename)}: " if isinstance(error.filename, str) else ""
        print(
            f"error: {where}{error.strerror or error}. Fix that, then run again.", file=sys.stderr
        )
        return 2
    if code == 130:
        print("Interrupted. Run it again to go on: finished fits are kept.", file=sys.stderr)
    return code
