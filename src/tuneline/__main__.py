"""The entry point of both `python -m tuneline` and the `tuneline` script."""

import gc
import os
import signal
import sys
import threading
from pathlib import Path
from typing import Any


def _restart_with_project_code() -> None:
    """A DVC experiment runs in a copy of the repository, and must run that copy's code."""
    project = Path("src/tuneline")
    if (project / "__main__.py").is_file() and not project.samefile(Path(__file__).parent):
        paths = [str(project.parent.resolve()), *filter(None, [os.environ.get("PYTHONPATH")])]
        command = [sys.executable, "-P", "-m", "tuneline", *sys.argv[1:]]
        os.execve(sys.executable, command, os.environ | {"PYTHONPATH": os.pathsep.join(paths)})


def _repeat_lost_interrupt(unraisable: Any) -> None:
    """Python discards a Ctrl-C that lands inside a finaliser, so send it again."""
    if unraisable.exc_type is KeyboardInterrupt:
        threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
    else:
        sys.__unraisablehook__(unraisable)


def main() -> None:
    sys.unraisablehook = _repeat_lost_interrupt
    # Parallel work is by fit. More threads inside one would also change its rounding.
    for variable in (
        "OMP_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
        "MKL_NUM_THREADS",
        "VECLIB_MAXIMUM_THREADS",
    ):
        os.environ[variable] = "1"
    # Collecting garbage during imports, and again at exit, takes a third of a short run.
    gc.set_threshold(200_000)
    try:
        from tuneline.cli import run

        code = run(sys.argv[1:])
    except KeyboardInterrupt:
        # Once a command runs, it reports Ctrl-C itself.
        code = 130
    gc.freeze()
    sys.exit(code)


if __name__ == "__main__":
    _restart_with_project_code()
    main()
