"""Importing LightGBM, in a fifth of the usual time."""

import sys
import threading
from functools import cache
from types import ModuleType

from tuneline.errors import TunelineError

# LightGBM imports these if it can, for interfaces that tuneline does not use.
UNUSED = ("sklearn", "pandas")


@cache
def _own_copy() -> ModuleType:
    """It stays out of `sys.modules`, so that anyone else's `import lightgbm` gets a whole one."""
    hidden = [name for name in UNUSED if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        import lightgbm
    finally:
        for name in [*hidden, *(one for one in sys.modules if one.split(".")[0] == "lightgbm")]:
            del sys.modules[name]
    return lightgbm


def load_lightgbm() -> ModuleType:
    # Another thread might import a package while it is hidden.
    can_hide = threading.active_count() == 1 and "sklearn" not in sys.modules
    try:
        if "lightgbm" not in sys.modules and (can_hide or _own_copy.cache_info().currsize):
            return _own_copy()
        import lightgbm
    except (ImportError, OSError) as error:
        raise TunelineError(
            f"LightGBM cannot load: {str(error).splitlines()[0][:200]}. It usually lacks OpenMP: "
            "run `brew install libomp` on a Mac, or `apt-get install libgomp1` on Debian or "
            "Ubuntu. Otherwise run `pip install --force-reinstall lightgbm`."
        ) from None
    return lightgbm
