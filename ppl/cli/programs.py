"""Finds the programs that paths on the command line stand for."""

from __future__ import annotations

import os
from collections.abc import Iterable

# These hold shared definitions and other people's code, not programs to run.
SKIPPED_FOLDERS = ("lib", "node_modules")


def find_programs(paths: Iterable[str]) -> list[str]:
    """Each file that is named, and every program in or below each folder that is."""
    found = []
    for path in paths:
        if not os.path.isdir(path):
            found.append(path)
        for folder, below, files in os.walk(path):
            below[:] = sorted(
                name for name in below if name[0] != "." and name not in SKIPPED_FOLDERS
            )
            names = sorted(name for name in files if name.endswith((".ppl", ".wppl")))
            found += [os.path.join(folder, name) for name in names]
    return list(dict.fromkeys(map(os.path.normpath, found)))
