"""What every stage starts from: the params, the fit cache and the saved models."""

import os
from collections.abc import Iterable
from pathlib import Path

from tuneline import __version__, layout
from tuneline.data.dataset import Dataset
from tuneline.errors import TunelineError
from tuneline.execution.cache import FitCache
from tuneline.execution.workers import Workers
from tuneline.families.family import Family
from tuneline.layout import PIPELINE, STAGES, VERSION
from tuneline.model.model import Model
from tuneline.model.saved import load_model
from tuneline.params import read_params
from tuneline.workflow.settings import Settings


def _has_earlier_pipeline() -> bool:
    """Whether dvc.yaml is as 0.2.0 left it, whose manual had users edit tuneline.version alone."""
    text = PIPELINE.read_text("utf-8", "replace") if PIPELINE.is_file() else ""
    has_every_stage = all(f"tuneline {name}" in text for name in STAGES)
    return "python -m tuneline" in text and not has_every_stage


def _refuse_other_version() -> None:
    recorded = VERSION.read_text("utf-8-sig", "replace").strip()
    if recorded != __version__:
        raise TunelineError(
            f"The results here come from tuneline {recorded[:20]}, and this is {__version__}. "
            "Install that version, or run `tuneline upgrade` and then `dvc repro`."
        )
    if _has_earlier_pipeline():
        raise TunelineError(
            f"{VERSION} says {__version__}, but {PIPELINE} is an earlier version's. "
            "Run `tuneline upgrade`, and then `dvc repro`."
        )


def read_settings() -> Settings:
    """Also refuses to add results from this version to those of another."""
    if VERSION.is_file():
        _refuse_other_version()
    return Settings.of(read_params())


def _cache_folder() -> Path | None:
    """In an experiment, DVC_ROOT is the main repository, so all experiments share one cache."""
    start = Path(os.environ.get("DVC_ROOT") or Path.cwd())
    roots = (folder for folder in (start, *start.parents) if (folder / ".dvc").is_dir())
    return next((root / ".dvc" / "tmp" / "tuneline" for root in roots), None)


def project_workers(rows: Dataset, families: Iterable[Family]) -> Workers:
    folder = _cache_folder()
    return Workers(rows, families, FitCache(folder, rows.fingerprint) if folder else None)


def read_model(name: str, settings: Settings, rows: Dataset) -> Model:
    """The trained or the tuned model, which must come from these rows."""
    path = layout.MODELS[name]
    model = load_model(path, settings.trusted())
    is_known = all(member.family in settings.families for member in model.spec.members)
    if model.trained_on != rows.fingerprint or not is_known:
        raise TunelineError(f"{path} comes from other rows or params. Run `dvc repro`.")
    return model
