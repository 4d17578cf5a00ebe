"""What the suites share: timing a whole process, and printing Markdown."""

import argparse
import compileall
import json
import os
import platform
import subprocess
import sys
import tempfile
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from math import floor, log10
from pathlib import Path
from time import perf_counter
from typing import Any

HERE = Path(__file__).resolve().parent
PPL = Path(sys.executable).with_name("ppl")
QUICK = 0.7  # Seconds. A run under this is repeated, since noise is a larger share of it.


class Failure(Exception):
    """A measured process that failed or ran out of time."""


@dataclass(frozen=True)
class Process:
    seconds: float
    cpu_seconds: float
    megabytes: float
    output: str
    errors: str

    @property
    def last_line(self) -> str:
        return self.output.strip().rpartition("\n")[2]


def measure(*command: object, stdin: str = "", timeout: float = 120) -> Process:
    """Runs a command to its end.

    GNU time reads the memory, because a child of this process would count ours as its own.
    """
    with tempfile.NamedTemporaryFile("r") as usage:
        timer = ("time", "--format=%U %S %M", "--output", usage.name)
        words = [str(word) for word in (*timer, "timeout", "--foreground", timeout, *command)]
        started = perf_counter()
        done = subprocess.run(words, input=stdin, capture_output=True, text=True)
        seconds = perf_counter() - started
        if done.returncode == 124:
            raise Failure(f"no answer in {timeout:g} s")
        if done.returncode:
            raise Failure(f"exit status {done.returncode}\n{(done.stderr or done.stdout)[-1500:]}")
        user, system, kilobytes = map(float, usage.read().split())
    return Process(seconds, user + system, kilobytes / 1024, done.stdout, done.stderr)


def best(run: Callable[[], Process], repeats: int | None) -> Process:
    """The fastest of several runs: by default three of a quick one, and one of a slow one."""
    first = run()
    repeats = repeats or (3 if first.seconds < QUICK else 1)
    return min([first, *(run() for _ in range(repeats - 1))], key=lambda done: done.seconds)


def remembered(path: Path | None, key: str, compute: Callable[[], Any]) -> Any:
    """A peer's result from a JSON file, which gains it if it is not there yet."""
    results = json.loads(path.read_text()) if path and path.exists() else {}
    if key not in results:
        results[key] = compute()
        if path:
            path.write_text(json.dumps(results, indent=1))
    return results[key]


def parser_for(description: str | None) -> argparse.ArgumentParser:
    # An ordinary install has bytecode. An editable one under PYTHONDONTWRITEBYTECODE would not.
    compileall.compile_dir(HERE.parent / "ppl", quiet=1)
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("names", nargs="*", help="what to measure (default: everything)")
    return parser


def chosen(parser: argparse.ArgumentParser, names: list[str], known: Collection[str]) -> list[str]:
    if unknown := [name for name in names if name not in known]:
        parser.error(f"unknown: {', '.join(unknown)}; choose from {', '.join(known)}")
    return names or list(known)


def figure(number: float) -> str:
    """A positive number to three significant digits, or to the unit if it has more."""
    return f"{number:,.{max(0, 2 - floor(log10(number)))}f}"


def print_table(title: str, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints each row as it arrives, so that an interrupted suite keeps what it measured."""
    print(f"\n### {title}\n\n| {' | '.join(columns)} |\n{'|---' * len(columns)}|")
    for row in rows:
        cells = [figure(c) if isinstance(c, float) and c > 0 else str(c) for c in row]
        print(f"| {' | '.join(cells + [''] * (len(columns) - len(cells)))} |", flush=True)


def print_setting(*peers: str) -> None:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    names = (line.partition(": ")[2] for line in lines if line.startswith("model name"))
    gigabytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    ours = [f"{name} {version(name)}" for name in ("ppl-lang", "llvmlite", "numpy")]
    print(
        f"{next(names, platform.machine())}, {len(os.sched_getaffinity(0))} cores,",
        f"{gigabytes:.0f} GB, {platform.system()}, load {os.getloadavg()[0]:.1f} at the start.",
    )
    print(", ".join([f"Python {platform.python_version()}", *ours, *peers]) + ".")
