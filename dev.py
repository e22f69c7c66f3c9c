"""Install the pinned environment in .venv, then run: repro, test, lint, or any command in it."""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
SCRIPTS = VENV / ("Scripts" if os.name == "nt" else "bin")
TASKS = {
    "repro": ["dvc repro"],
    "test": ["pytest -q -n auto --maxprocesses 4"],
    "lint": ["ruff check .", "ruff format --check .", "mypy", "lint-imports"],
}


def run(program: str, *arguments: str) -> None:
    path = f"{SCRIPTS}{os.pathsep}{os.environ.get('PATH', '')}"
    command = [SCRIPTS / program, *arguments]
    if code := subprocess.call(command, cwd=ROOT, env=os.environ | {"PATH": path}):
        sys.exit(code)


def install() -> None:
    wanted = (ROOT / "requirements.txt").read_bytes() + (ROOT / "pyproject.toml").read_bytes()
    stamp = VENV / "installed"
    if stamp.exists() and stamp.read_bytes() == wanted:
        return
    print("Installing the pinned environment in .venv. This takes a minute or two, once.")
    # As `python -m venv` does, since copies fail over the links of an environment that it made.
    venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    pip = ["python", "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--no-deps"]
    run(*pip, "--requirement", "requirements.txt")
    run(*pip, "--no-build-isolation", "--editable", ".")
    stamp.write_bytes(wanted)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    install()
    for line in TASKS.get(sys.argv[1], [sys.argv[1]]):
        run(*line.split(), *sys.argv[2:])
