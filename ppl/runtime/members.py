"""Reading fields and finding methods. No name from a program ever reaches a Python attribute."""

from __future__ import annotations

from collections import defaultdict
from types import FunctionType
from typing import NamedTuple

from ppl.errors import Error, suggestion
from ppl.maths.symbolic import Formula, Symbolic
from ppl.runtime.calls import apply
from ppl.runtime.engine import stays_in_python
from ppl.runtime.run import builtin_named, current
from ppl.runtime.values import (
    NULL,
    Function,
    Host,
    Row,
    Value,
    array_index,
    check_length,
    describe,
    keys_of,
    require_array,
    to_number,
    to_string,
)
from ppl.source import Address

_KINDS: dict[type, str] = {
    list: "Array",
    str: "String",
    float: "Number",
    bool: "Boolean",
    FunctionType: "Function",
}
# The built-in methods found so far, by name and type. Every session has the same library.
METHODS: defaultdict[str, dict[type, Function]] = defaultdict(dict)


def member(owner: Value, name: str) -> Value:
    """owner.name"""
    if isinstance(owner, dict):
        if name in owner:
            return owner[name]
        if type(owner) is Row:
            hint = suggestion(name, owner) or f"the columns are {', '.join(list(owner)[:12])}"
            raise Error(f"there is no column named {name!r}", hint=hint)
        return absent(owner, name)
    kind = type(owner)
    if kind is list or kind is str:
        if name == "length":
            return float(len(owner))
        if (position := array_index(name)) is not None:
            return owner[position] if position < len(owner) else None
        if name in ("lenght", "lenth", "legnth", "lengh", "Length"):
            raise Error(f"{describe(owner)} has no field {name}", hint="did you mean length?")
    elif owner is None or owner is NULL:
        raise Error(f"cannot read {name!r} of {to_string(owner)}", hint=current().explain_miss())
    elif isinstance(owner, Host):
        if (value := owner.field(name)) is not None or owner.lacks(name):
            return value
    elif isinstance(owner, Symbolic):
        return None if isinstance(owner, Formula) else owner.project(lambda x: member(x, name))
    if name == "constructor" and kind in _KINDS:
        return builtin_named(_KINDS[kind])
    unbound = find_method(owner, name)
    return unbound and _bind(Binding(unbound, owner, name))


def absent(record: Value, name: str) -> None:
    """The value of a field that an object lacks. A later error may be traced back to this."""
    current().missed = record, name


class Binding(NamedTuple):
    """A built-in method with its owner. `call` and `apply` look its name up on another owner."""

    unbound: Function
    owner: Value
    name: str


def _bind(binding: Binding) -> Function:
    return lambda at, *args: apply(at, binding.unbound, [binding.owner, *args])


def index(owner: Value, key: Value) -> Value:
    """owner[key]"""
    if type(key) is float and (type(owner) is list or type(owner) is str):
        return owner[int(key)] if key.is_integer() and 0 <= key < len(owner) else None
    if type(key) is str:
        return owner[key] if type(owner) is dict and key in owner else member(owner, key)
    if isinstance(key, Symbolic):
        if type(owner) is list and (item := key.pick(owner)) is not NotImplemented:
            return item
        return key.project(lambda case: index(owner, case))
    if type(owner) is list and kind_of(key) in ("Function", "Distribution"):
        to_number(key)  # It explains the slip.
    if type(key) is float and kind_of(owner) == "Tensor":
        current().warn("t[i] is undefined for a tensor, such as a Dirichlet draw; use T.get(t, i)")
    return member(owner, to_string(key))


@stays_in_python
def method(owner: Value, name: str) -> Function:
    """The function that `owner.name(...)` calls, with the owner as its first argument."""
    if isinstance(owner, Formula) and not owner.boolean:
        return method(0.0, name)
    if isinstance(owner, Symbolic):
        return lambda at, _, *args: owner.split(
            lambda case: apply(at, method(case, name), [case, *args])
        )
    found = None if isinstance(owner, dict) and name in owner else find_method(owner, name)
    if found is not None:
        if not isinstance(owner, dict):
            METHODS[name][type(owner)] = found
        return found
    field = None if type(owner) is Row and name not in owner else member(owner, name)
    if not callable(field):
        raise _no_method(owner, name, field)
    return lambda at, _, *args: apply(at, field, args)


def kind_of(owner: Value) -> str:
    return _KINDS.get(type(owner)) or (owner.kind if isinstance(owner, Host) else "Object")


def find_method(owner: Value, name: str) -> Function | None:
    return builtin_method(type(owner), name)


@stays_in_python
def method_names(cls: type) -> list[str]:
    kinds = _kind_of_class(cls), "Object"
    return [name.partition("#")[2] for k in kinds for name in current().library.members(f"{k}#")]


@stays_in_python
def builtin_method(cls: type, name: str) -> Function | None:
    if cls is type(None) or cls is type(NULL):
        return None
    return builtin_named(f"{_kind_of_class(cls)}#{name}") or builtin_named(f"Object#{name}")


def _kind_of_class(cls: type) -> str:
    return _KINDS.get(cls) or (cls.kind if issubclass(cls, Host) else "Object")


def _no_method(owner: Value, name: str, field: Value) -> Error:
    if field is not None:
        return Error(f"{name} is {describe(field)}, not a function")
    prefix = f"{kind_of(owner)}#"
    known = [n.removeprefix(prefix) for n in current().library.members(prefix)]
    hint = suggestion(name, [*known, *(owner if isinstance(owner, dict) else ())])
    if hint is None and kind_of(owner) == "Number" and name in ("score", "support", "sample"):
        hint = "gaussian(0, 1) draws a number; Gaussian({mu: 0, sigma: 1}) is a distribution"
    return Error(f"{describe(owner)} has no method {name!r}", hint=hint)


def spread_array(*parts: Value) -> Value:
    """[...a, ...b]"""
    for place, part in enumerate(parts):
        if isinstance(part, Symbolic):
            return _split_at(spread_array, parts, place)
    arrays = [require_array(part, "...") for part in parts]
    check_length(sum(map(len, arrays)))
    return [item for array in arrays for item in array]


def spread_object(*parts: Value) -> Value:
    """{...a, ...b}"""
    merged: dict[str, Value] = {}
    for part in parts:
        if isinstance(part, dict):
            merged |= part
        elif isinstance(part, Symbolic):
            return _split_at(spread_object, parts, parts.index(part))
        elif isinstance(part, list | str):
            merged.update({str(i): item for i, item in enumerate(part)})
    return merged


def _split_at(function: Function, args: tuple[Value, ...], place: int) -> Value:
    return args[place].split(lambda case: function(*args[:place], case, *args[place + 1 :]))


def rest_of(whole: Value, taken: Value) -> Value:
    """What a pattern's `...rest` gets, after a count of items or a list of keys."""
    if isinstance(whole, Symbolic):
        return whole.split(lambda case: rest_of(case, taken))
    if type(taken) is float:
        return require_array(whole, "an array pattern")[int(taken) :]
    record = spread_object(whole)
    return {key: record[key] for key in keys_of(record) if key not in taken}


def spread_call(at: Address, function: Function, args: Value) -> Value:
    """function(...args)"""
    if isinstance(args, Symbolic):
        return args.split(lambda case: apply(at, function, case))
    return apply(at, function, args)
