"""How the machine lays out an instance: a header, and then one word for each field."""

from __future__ import annotations

import sys
from functools import cache, cached_property
from types import FunctionType, MemberDescriptorType
from typing import Any, Generic

from ppl.machine.layout import MOST_FIELDS
from ppl.machine.subset.paths import COMPILED, Path, definition_of, home_of, path_of, resolve
from ppl.machine.subset.store import stored
from ppl.maths.symbolic import Op, Symbolic, Undecided
from ppl.runtime.rng import Primitives, Rng
from ppl.runtime.run import Run
from ppl.runtime.values import Null

_PLAIN_BASES = (object, Exception, BaseException, tuple, Generic)
# Annotations that mean the same in every module, even one that imports `Run` only for mypy.
_KINDS = {kind.__name__: kind for kind in (int, float, bool, list, dict, Run)}


def never_occurs(cls: type) -> bool:
    return issubclass(cls, Symbolic | Undecided)


def is_record(cls: type) -> bool:
    return issubclass(cls, tuple) and cls is not tuple


def is_final(cls: type) -> bool:
    return vars(cls).get("__final__", False) or is_record(cls)


@cache
def has_layout(cls: type) -> bool:
    """Otherwise the machine holds only a handle to the Python object."""
    if cls in (Null, Op) or cls.__module__ not in COMPILED or path_of(cls) is None:
        return False
    if issubclass(cls, BaseException) and home_of(cls, "__init__") in _PLAIN_BASES:
        return False
    return all(base in _PLAIN_BASES or base.__module__ in COMPILED for base in cls.__mro__)


@cache
def fields_of(cls: type) -> dict[str, Path | None]:
    """Each field in order, with the class that it always holds, if there is one."""
    return stored(("fields", path_of(cls)), lambda: _find_fields(cls))


def kind_of_field(cls: type, name: str) -> type:
    path = fields_of(cls)[name]
    return object if path is None else resolve(path)


@cache
def index_of(cls: type, name: str) -> int:
    return 1 + list(fields_of(cls)).index(name)


def declared(cls: type, name: str) -> Any:
    """What a class says about a name, or None."""
    home = home_of(cls, name)
    return None if home is None else vars(home)[name]


def member_path(cls: type, name: str) -> Path:
    return "attribute", path_of(home_of(cls, name)), name


@cache
def is_lazy(cls: type, name: str) -> bool:
    return isinstance(declared(cls, name), cached_property)


def has_default(cls: type, name: str) -> bool:
    is_descriptor = isinstance(declared(cls, name), cached_property | MemberDescriptorType)
    return home_of(cls, name) is not None and not is_descriptor and not is_record(cls)


def kind_named(annotation: str, module: str) -> type:
    """The exact class that an annotation promises, or else `object`."""
    if "|" in annotation.rpartition("]")[2]:
        return object
    name = annotation.partition("[")[0]
    cls = vars(sys.modules[module]).get(name)
    cls = Rng if cls is Primitives else cls  # The graph's twin never comes here.
    if isinstance(cls, type) and is_final(cls) and has_layout(cls):
        return cls
    return _KINDS.get(name, object)


def _find_fields(cls: type) -> dict[str, Path | None]:
    from ppl.machine.subset.sources import assigned_fields, definition

    kinds: dict[str, type] = {}
    for base in reversed([base for base in cls.__mro__ if base not in _PLAIN_BASES]):
        for name, annotation in base.__annotations__.items():
            text = getattr(annotation, "__forward_arg__", annotation)
            text = text.__name__ if isinstance(text, type) else str(text)
            if "ClassVar" not in text:
                kinds[name] = kind_named(text, base.__module__)
        members = sorted(vars(base).items(), key=lambda item: item[0] != "__init__")
        for name, member in () if is_record(cls) else members:
            if isinstance(member, cached_property):
                kinds[name] = object
            if name == "__annotate_func__":
                continue  # Python 3.14 makes it from the annotations, so it has no source.
            if type(method := definition_of(member)) is FunctionType and _has_source(method):
                for field, kind in assigned_fields(definition(method.__code__)):
                    known = kind_named(kind, base.__module__) if name == "__init__" else object
                    kinds.setdefault(field, known)
    stored_only = [name for name in kinds if not _is_computed(declared(cls, name))]
    assert len(stored_only) < MOST_FIELDS, "the collector watches only so many"
    return {name: None if kinds[name] is object else path_of(kinds[name]) for name in stored_only}


def _has_source(method: FunctionType) -> bool:
    return method.__globals__.get("__name__") in COMPILED


def _is_computed(member: Any) -> bool:
    return isinstance(member, property | FunctionType)


def has_own_new(cls: type) -> bool:
    return not is_record(cls) and isinstance(declared(cls, "__new__"), staticmethod)
