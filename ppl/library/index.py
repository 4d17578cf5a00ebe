"""Finds which module defines which names without importing any, so a program loads only its own.

Each module or package of the library lists its names in a string, `PROVIDES`. A name stands for
everything under it: `Math` for `Math.exp`, and `Array#` for the method `Array#concat`.
"""

import os
import re
from functools import cache

_PROVIDES = re.compile(r'^PROVIDES = "+([^"]*)"', re.MULTILINE)


@cache
def index() -> dict[str, list[str]]:
    found, folder = {}, os.path.dirname(__file__)
    for entry in sorted(os.listdir(folder)):
        path = os.path.join(folder, entry if entry.endswith(".py") else f"{entry}/__init__.py")
        if os.path.exists(path):
            with open(path, encoding="utf-8") as file:
                if match := _PROVIDES.search(file.read()):
                    found[entry.removesuffix(".py")] = match[1].split()
    return found
