"""`tuneline export`."""

import keyword
import re
import shlex
import subprocess
import sys
from functools import partial
from pathlib import Path

from tuneline import layout
from tuneline.console import say
from tuneline.data.own_features.naming import project_function
from tuneline.errors import TunelineError, listed
from tuneline.model.saved import load_model
from tuneline.project.export.folder import refuse_to_overwrite, write_package
from tuneline.project.export.package import Package, package_of
from tuneline.project.export.provenance import provenance_of
from tuneline.project.stages.inputs import read_settings

NAME = re.compile(r"[A-Za-z][A-Za-z0-9]*([-_][A-Za-z0-9]+)*")
VERSION = re.compile(r"\d+(\.\d+)*((a|b|rc)\d+)?(\.post\d+)?(\.dev\d+)?(\+\w+(\.\w+)*)?", re.ASCII)
# A feature function may refuse a row of gaps. Only a missing file or module is the export's fault.
TRIAL = """
import importlib, sys
sys.path.insert(0, "")
package = importlib.import_module(sys.argv[1])
model = package.load()
try:
    model.predict(dict.fromkeys(package.provenance["columns"]))
except package.TunelineError as error:
    if isinstance(error.__cause__, (ImportError, OSError)):
        raise
"""


def _try_elsewhere(package: Package, folder: Path) -> None:
    """The user's code may rely on the project's folder, which a server does not have."""
    if not package.own_files:
        return
    command = [sys.executable, "-B", "-c", TRIAL, package.name]
    done = subprocess.run(command, cwd=folder, capture_output=True, check=False)
    if done.returncode:
        reason = done.stderr.decode(errors="replace").strip().rpartition("\n")[2][:400]
        raise TunelineError(
            f"The model does not run outside the project: {reason.partition(': ')[2] or reason} "
            f"Keep what its code needs in {layout.ESTIMATORS}/, and find files there from "
            "`Path(__file__).parent`."
        )


def _check_arguments(output: Path, name: str, version: str | None) -> None:
    if not NAME.fullmatch(name) or keyword.iskeyword(name):
        raise TunelineError(
            f"--name {name!r} cannot name a package. Use letters, digits and single underscores, "
            "as in churn_model."
        )
    if version is not None and not VERSION.fullmatch(version):
        raise TunelineError(f"--version {version!r} is not a version. Give one such as 1.4.0.")
    if output.resolve().is_relative_to(layout.ESTIMATORS.resolve()):
        raise TunelineError(
            f"Every stage depends on {layout.ESTIMATORS}/. Choose an --output outside it."
        )


def export_model(
    output: Path, name: str, version: str | None, chosen: str, trust: list[str]
) -> None:
    _check_arguments(output, name, version)
    name = name.replace("-", "_")
    refuse_to_overwrite(output, name)
    settings, path = read_settings(), layout.MODELS.get(chosen, layout.FINAL_MODEL)
    model = load_model(path, [*trust, *settings.trusted()])
    function = settings.params.data.features if project_function(model.schema) else None
    provenance = provenance_of(chosen, path, model, settings.params)

    package = package_of(name, model, function, provenance)
    write_package(output, package, version, partial(_try_elsewhere, package))

    print(f"Exported the {chosen} model, {model.spec}, as {name}.")
    if package.own_files:
        print(f"It holds your {listed(one.as_posix() for one in package.own_files)}.")
    print(f"It needs {' '.join(package.requirements)}")
    # pip takes a bare name for a package in its index.
    place = output.as_posix() if output.is_absolute() else f"./{output.as_posix()}"
    print(f"Install it with `pip install {shlex.quote(place)}`, and call {name}.load().")
    if provenance["uncommitted_changes"]:
        say("No commit holds this model yet. To record one, commit and export again.")
