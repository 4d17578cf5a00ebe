"""The tables that name the library's modules agree with the modules themselves."""

import json
import subprocess
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from ppl.library import LIBRARY, prelude, root_of
from ppl.library.index import ROOTS_BY_MODULE, ROOTS_BY_PRELUDE_FILE
from ppl.library.symbolic.table import GENERIC, RULES
from ppl.machine.subset.paths import COMPILED

# Imports everything, and then each module afresh, so that it registers only its own names.
_ROOTS_REGISTERED = """
import importlib, json, pkgutil, sys
from ppl import library

folders = [each.name for each in pkgutil.iter_modules(library.__path__) if each.ispkg]
modules = [
    each.name
    for folder in folders
    for each in pkgutil.iter_modules([f"{library.__path__[0]}/{folder}"], f"{folder}.")
]
for module in modules:
    importlib.import_module(f"ppl.library.{module}")
roots = {}
for module in modules:
    library.REGISTRY.clear()
    for name in [name for name in sys.modules if f"{name}.".startswith(f"ppl.library.{module}.")]:
        del sys.modules[name]
    importlib.import_module(f"ppl.library.{module}")
    roots[module] = [library.root_of(name) for name in library.REGISTRY]
print(json.dumps(roots))
"""


def test_the_index_lists_what_each_module_registers():
    printed = subprocess.check_output([sys.executable, "-c", _ROOTS_REGISTERED])
    registered = {module: set(roots) for module, roots in json.loads(printed).items() if roots}
    assert {module: set(roots.split()) for module, roots in ROOTS_BY_MODULE.items()} == registered


def test_the_index_lists_what_each_file_of_the_prelude_defines():
    files = [path.stem for path in Path(prelude.__file__).parent.glob("*.ppl")]
    defined = {file: set(map(root_of, prelude.entries_in(file))) for file in files}
    assert {file: set(roots.split()) for file, roots in ROOTS_BY_PRELUDE_FILE.items()} == defined


def test_every_module_that_the_machine_compiles_exists():
    assert [module for module in COMPILED if find_spec(module) is None] == []


def test_the_symbolic_table_lists_only_built_ins_and_rules_that_exist():
    assert [name for name in [*GENERIC, *RULES] if LIBRARY.builtin(name) is None] == []
    assert GENERIC.isdisjoint(RULES)
    for module, function in [rule.split(".") for rule in RULES.values()]:
        assert callable(getattr(import_module(f"ppl.library.symbolic.{module}"), function))
