"""The other packages that an export needs."""

import importlib.util
import re
import sys
from collections.abc import Iterable
from importlib.metadata import packages_distributions, requires, version

from tuneline.errors import TunelineError
from tuneline.layout import ESTIMATORS

# A saved estimator is tied to the versions that saved it.
STORE_ESTIMATORS = ("scikit-learn", "skops")


def _normal(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def _our_ranges() -> dict[str, str]:
    lines = [line for line in requires("tuneline") or [] if ";" not in line]
    return {_normal(re.split(r"[<>=!~ \[]", line)[0]): line for line in lines}


def requirements_for(modules: Iterable[str]) -> list[str]:
    """From the top-level names that are imported. What tuneline needs keeps its range.

    Others are pinned, since the user's code may give other results under another version.
    """
    providers, ranges, found = packages_distributions(), _our_ranges(), set()
    for module in sorted(set(modules) - sys.stdlib_module_names):
        if module not in providers and importlib.util.find_spec(module):
            raise TunelineError(
                f"The model's code imports {module}, which is neither in {ESTIMATORS}/ nor an "
                f"installed package. Move it into {ESTIMATORS}/, then run `dvc repro`."
            )
        # An import that finds nothing here is one that the code can do without.
        for name in map(_normal, providers.get(module, [])):
            is_pinned = name in STORE_ESTIMATORS or name not in ranges
            found.add(f"{name}=={version(name).partition('+')[0]}" if is_pinned else ranges[name])
    return sorted(found)
