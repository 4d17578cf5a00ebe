"""Names for Python objects that hold in any process. Cached machine code refers to them so."""

from __future__ import annotations

import sys
import zlib
from collections.abc import Iterator
from functools import cache, cached_property
from importlib import import_module
from types import CodeType, FunctionType, ModuleType
from typing import Any

from ppl.runtime.run import current

# ("module", name), ("attribute", path, name), ("cell", path, name), ("item", path, key),
# ("definition", path), ("builtin", name), ("code", module, name, checksum) or ("literal", value).
Path = tuple[Any, ...]

# The modules whose functions and classes the machine compiles. All others stay in Python.
COMPILED = frozenset(
    f"ppl.{folder}.{name}"
    for folder, names in {
        "machine.core": """builtins collector dynamic entries heap intrinsics objects sequences
            stand_ins strings support tables words""",
        "compiler": "support",
        "maths": "functions linear saddle special symbolic tables",
        "runtime": """algebra cache calls dependencies execution handlers keys late members
            operators places printing rng run tensor values work""",
        "distributions": """base constraints constructors continuous counts dispersed draws
            factored independent kde lines listed marginal mixtures multivariate ordered ordinal
            point_masses positive supports truncated vectors""",
        "inference": """collect fingerprint methods metropolis options proposals rejection reuse
            small_jobs trace weighing""",
        "inference.exact": "distinct_states enumeration frontiers search",
        "inference.mcmc": "chain nested_health trace_chains",
        "inference.tempering": "trace_chains trace_moves",
        "inference.smc": "collapse conditional particles population variety",
        "library": "arguments callbacks registry",
        "library.symbolic": "adapters",
        "library.javascript": "arrays numbers numerals objects ordering patterns serial strings",
        "library.webppl": """assertions choices distributions expectation infer lists loops
            marginals memory utilities""",
        "library.additions": "cumulative statistics",
        "library.javascript.lodash": """arithmetic arrays collections iteratees kinds objects sets
            text""",
        "library.webppl.tensors": "arguments elementwise matrices shapes",
    }.items()
    for name in names.split()
)
_LITERALS = (type(None), bool, int, float, str)
_builtin_names: dict[int, str] = {}


def is_literal(value: object) -> bool:
    return type(value) in _LITERALS or (type(value) is tuple and not value)


def resolve(path: Path) -> Any:
    match path:
        case ("module", name):
            return import_module(name)
        case ("attribute", owner, name):
            return attribute_of(resolve(owner), name)
        case ("cell", owner, name):
            function = definition_of(resolve(owner))
            return function.__closure__[function.__code__.co_freevars.index(name)].cell_contents
        case ("definition", owner):
            return definition_of(resolve(owner))
        case ("item", owner, key):
            return resolve(owner)[key]
        case ("builtin", name):
            return current().library.value(name)
        case ("code", module, *_):
            return _codes_in(module)[path]
    return path[1] if path[0] == "literal" else _UNNAMED[path[1]]


# Classes that no module names.
_UNNAMED = {"NoneType": type(None), "function": FunctionType}


def attribute_of(owner: Any, name: str) -> Any:
    """For a class, the attribute as it was defined, before any binding."""
    if isinstance(owner, type) and (home := home_of(owner, name)) and home.__module__ != "builtins":
        return vars(home)[name]
    return getattr(owner, name)


def home_of(cls: type, name: str) -> type | None:
    return next((each for each in cls.__mro__ if name in vars(each)), None)


def definition_of(value: Any) -> Any:
    """The function inside a property, a cache, or a method that writes itself on first use."""
    if isinstance(value, property | cached_property | classmethod | staticmethod):
        names = ("fget", "func", "__func__")
        return next(getattr(value, name) for name in names if hasattr(value, name))
    if type(value) is FunctionType and "definition" in vars(value):
        return vars(value)["definition"]()
    return value.__wrapped__ if type(value).__name__ == "_lru_cache_wrapper" else value


def path_of(value: Any) -> Path | None:
    """The one name that a literal, module, class, top-level function or built-in goes by."""
    if is_literal(value):
        return "literal", value
    if isinstance(value, ModuleType):
        return "module", value.__name__
    if not callable(value):
        return None
    module, name = getattr(value, "__module__", None), getattr(value, "__name__", None)
    if type(name) is str and getattr(sys.modules.get(module or ""), name, None) is value:
        return "attribute", ("module", module), name
    if _UNNAMED.get(name or "") is value:
        return "unnamed", name
    if type(value) is not FunctionType:
        return None
    if id(value) not in _builtin_names:
        _builtin_names.update(current().library.names_by_identity())
    return ("builtin", _builtin_names[id(value)]) if id(value) in _builtin_names else None


def is_compilable(function: Any) -> bool:
    return (
        type(function) is FunctionType
        and function.__globals__.get("__name__") in COMPILED
        and "stays_in_python" not in vars(function)
    )


def code_path(module: str, code: CodeType) -> Path:
    # Lambdas can share a name and a line, but not their columns.
    return "code", module, code.co_qualname, code.co_firstlineno, zlib.crc32(code.co_linetable)


def codes_inside(code: CodeType) -> Iterator[CodeType]:
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield inner
            yield from codes_inside(inner)


@cache
def _codes_in(module: str) -> dict[Path, CodeType]:
    loader: Any = import_module(module).__loader__
    return {code_path(module, code): code for code in codes_inside(loader.get_code(module))}
