"""Works in this checkout, after making or updating its virtual environment, .venv.

python3 dev.py run FILE [options]    ppl run
python3 dev.py test [options]        pytest
python3 dev.py lint                  ruff, mypy and import-linter
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
TOOLS = VENV / ("Scripts" if os.name == "nt" else "bin")

# For each task, what to install and the commands to run.
TASKS = {
    "run": (".", ["ppl run"]),
    "test": (".[test]", ["pytest -n 2"]),
    "lint": (".[test,lint]", ["ruff check", "ruff format --check", "mypy", "lint-imports"]),
}


def call(tool, *arguments, **options):
    """Run a tool from .venv, and stop if it fails."""
    if status := subprocess.call([TOOLS / tool, *arguments], **options):
        sys.exit(status)


def install(task, requirement):
    # A copy of pyproject.toml records that an install has finished, and from what.
    record, wanted = VENV / f"{task}.toml", (ROOT / "pyproject.toml").read_bytes()
    if record.exists() and record.read_bytes() == wanted:
        return
    print(f"Installing into {VENV}", file=sys.stderr)
    venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    call("python", "-m", "pip", "install", "-q", "-e", requirement, cwd=ROOT, stdout=sys.stderr)
    call("python", "-m", "compileall", "-q", "ppl", cwd=ROOT, stdout=sys.stderr)
    record.write_bytes(wanted)


def main(task=None, *arguments):
    if task not in TASKS:
        sys.exit(__doc__)
    requirement, commands = TASKS[task]
    install(task, requirement)
    for command in commands:
        call(*command.split(), *arguments, cwd=None if task == "run" else ROOT)


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(130)
