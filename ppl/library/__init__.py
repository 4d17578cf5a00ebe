"""Every built-in name. Modules load, and prelude entries compile, on first use.

The folders `javascript`, `webppl` and `additions` hold the built-ins that are written in Python,
and `prelude` holds those that are written in the language. `index.py` lists them all.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from importlib import import_module

from ppl.compiler.emit import compile_program
from ppl.compiler.lower import lower
from ppl.compiler.support import support
from ppl.errors import Error
from ppl.library.index import ROOTS_BY_MODULE, ROOTS_BY_PRELUDE_FILE
from ppl.library.prelude import PreludeEntry, entries_in
from ppl.library.registry import ITEM_ONLY, REGISTRY, Builtin
from ppl.runtime.run import ACTIVE
from ppl.runtime.values import Value
from ppl.source import Source
from ppl.syntax import Tree, parse

# The names that belong in ITEM_ONLY. Other dotted names are left out, since many share a function
# with JavaScript's: `ad.scalar.pow` is `Math.pow`.
_NOT_JAVASCRIPT = re.compile(r"(?!parseInt$|Array$)(T\.|viz\.)?\w+")


def root_of(name: str) -> str:
    """'Math' for 'Math.exp', and 'Array#' for the method 'Array#map'."""
    return re.split(r"(?<=#)|\.", name)[0]


def _by_root(roots_by_home: dict[str, str]) -> dict[str, list[str]]:
    homes: dict[str, list[str]] = {}
    for home, roots in roots_by_home.items():
        for root in roots.split():
            homes.setdefault(root, []).append(home)
    return homes


_MODULES, _PRELUDE_FILES = _by_root(ROOTS_BY_MODULE), _by_root(ROOTS_BY_PRELUDE_FILE)


def _prelude(files: Iterable[str]) -> dict[str, PreludeEntry]:
    return {name: entry for file in files for name, entry in entries_in(file).items()}


class Library:
    """The built-ins hold no state of their own, so every session shares them."""

    def __init__(self) -> None:
        self._found: dict[str, Builtin | None] = {}

    def builtin(self, name: str) -> Builtin | None:
        if name in self._found:
            return self._found[name]
        found = self._load(name)
        if found and callable(found.value) and _NOT_JAVASCRIPT.fullmatch(name):
            if (run := ACTIVE.get(None)) is not None:
                run.dependencies.tell_watchers(ITEM_ONLY)
            ITEM_ONLY.add(found.value)
        if found is not None or len(self._found) < 10_000:
            self._found[name] = found
        return found

    def value(self, name: str) -> Value:
        builtin = self.builtin(name)
        return builtin and builtin.value

    def is_builtin(self, name: str) -> bool:
        return name in _MODULES or name in _PRELUDE_FILES

    def names(self) -> Iterable[str]:
        """The names that a program can start an expression with."""
        return [root for root in _PRELUDE_FILES | _MODULES if root[0] != "$" and root[-1] != "#"]

    def members(self, prefix: str) -> list[str]:
        """The full names that start with a prefix such as 'Math.' or 'Array#'."""
        root = root_of(prefix)
        for module in _MODULES.get(root, ()):
            import_module(f"ppl.library.{module}")
        names = [*REGISTRY, *_prelude(_PRELUDE_FILES.get(root, ()))]
        return [name for name in names if name.startswith(prefix)]

    def documented(self) -> dict[str, Builtin]:
        """Every public built-in by its full name, for help and the reference."""
        for module in ROOTS_BY_MODULE:
            import_module(f"ppl.library.{module}")
        names = [name for name in [*REGISTRY, *_prelude(ROOTS_BY_PRELUDE_FILE)] if name[0] != "$"]
        return {name: builtin for name in names if (builtin := self.builtin(name))}

    def _load(self, name: str) -> Builtin | None:
        root = root_of(name)
        for file in _PRELUDE_FILES.get(root, ()):
            if name in entries_in(file):
                return self._compile(entries_in(file)[name])
        for module in _MODULES.get(root, ()):
            import_module(f"ppl.library.{module}")
            if name in REGISTRY:
                return REGISTRY[name]
        if "#" in name or not self.members(f"{name}."):
            return None
        return Builtin(name, lambda at: self._namespace(name), "", "", "", computed=True)

    def _namespace(self, name: str) -> dict[str, Value]:
        """An object such as Math, made afresh because a program could change it."""
        fields = {full[len(name) + 1 :].split(".")[0]: None for full in self.members(f"{name}.")}
        builtins = {field: self.builtin(f"{name}.{field}") for field in fields}
        return {k: b.value(None) if b.computed else b.value for k, b in builtins.items() if b}

    def names_by_identity(self) -> dict[int, str]:
        """The name of each built-in loaded so far, by the id of its value."""
        loaded = [*REGISTRY.values(), *filter(None, self._found.copy().values())]
        return {id(builtin.value): builtin.name for builtin in loaded}

    def compile(self, code: str) -> Value:
        """The value of an expression that uses only built-ins."""
        block, unknown = lower(parse(Source(f"({code})", "prelude", internal=True)), self)
        assert not unknown, unknown[0]
        return compile_program(block, support())(None)

    def _compile(self, entry: PreludeEntry) -> Builtin:
        function = self.compile(entry.code)
        return Builtin(entry.name, function, entry.signature, entry.doc, entry.topic, pure=False)

    # The compiler needs these two methods of its environment. The prelude sees only built-ins.
    def is_defined(self, name: str) -> bool:
        return False

    def include(self, path: Tree) -> Tree:
        raise Error("the prelude includes nothing", path.span)


LIBRARY = Library()
