"""Whether a run's trained model came from a search, which chose it on the cross-validated rows."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from tuneline import layout
from tuneline.families import FAMILIES
from tuneline.git import blobs, git
from tuneline.reporting.revisions import Revision
from tuneline.reporting.runs import Run

MOST_SEARCHES = 200


def _earlier_winners(revision: Revision) -> Iterator[dict[str, Any]]:
    """The search may have changed since its winner was adopted."""
    path = layout.TUNE_METRICS.as_posix()
    log = git("log", f"-{MOST_SEARCHES}", "--format=%H", revision.commit or "HEAD", "--", path)
    for _, chunks in blobs(f"{one}:{revision.rooted(path)}" for one in (log or "").split()):
        with suppress(ValueError, TypeError):
            yield dict(json.loads(b"".join(chunks)))


def _came_from(train: dict[str, Any], winner: dict[str, Any]) -> bool:
    """Most of what the search chose is still there, though a value or two may have been edited."""
    family = winner.get("model")
    if family is None or family != train.get("model"):
        return False
    if winner.get("blend") and winner["blend"] == (train.get("blend") or {}).get(family):
        return True
    defaults = FAMILIES[family].defaults if family in FAMILIES else {}
    values, searched = train.get(family) or {}, winner.get("hyperparameters", {})
    chosen = {name: one for name, one in searched.items() if one != defaults.get(name)}
    return sum(values.get(name) == one for name, one in chosen.items()) > len(chosen) / 2


def is_adopted(run: Run, compared: Iterable[Run]) -> bool:
    winners = [*(one.results.get("tuned", {}) for one in compared), *_earlier_winners(run.revision)]
    return any(_came_from(run.params.get("train") or {}, winner) for winner in winners)
