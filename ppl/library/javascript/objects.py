"""JavaScript's Object, and the methods of objects and functions."""

from __future__ import annotations

from math import copysign

from ppl.library.arguments import changing, is_nil, typed
from ppl.library.javascript.arrays import Items, array_from
from ppl.library.registry import builtin, computed, control
from ppl.runtime import calls
from ppl.runtime.execution import Container
from ppl.runtime.keys import is_compiled
from ppl.runtime.late import free_variables
from ppl.runtime.members import Binding, index, member, method, spread_object
from ppl.runtime.operators import has_position, strict_equal
from ppl.runtime.values import (
    Function,
    Host,
    Value,
    array_index,
    check_length,
    keys_of,
    mismatch,
    require_array,
    require_object,
    to_string,
)
from ppl.source import Address


def fields_of(value: Value) -> dict[str, Value]:
    """A value's own fields, in order. Those of an array or string are its positions."""
    if isinstance(typed(value), Host):
        value = value.to_json()
    record = value if isinstance(value, dict) else spread_object(value)
    return {key: record[key] for key in keys_of(record)}


def _fields(value: Value, who: str) -> dict[str, Value]:
    if is_nil(value):
        raise mismatch(who, "an object", value)
    return fields_of(value)


@builtin("Object.keys", "Object.getOwnPropertyNames")
def keys(object_: Value) -> list[str]:
    """The array of an object's keys: integers in order, then the rest as they were written."""
    return list(_fields(object_, "Object.keys"))


@builtin("Object.values")
def values(object_: Value) -> Items:
    """The array of an object's values."""
    return list(_fields(object_, "Object.values").values())


@builtin("Object.entries")
def entries(object_: Value) -> list[Items]:
    """The array of an object's `[key, value]` pairs."""
    return [list(pair) for pair in _fields(object_, "Object.entries").items()]


@builtin("Object.fromEntries")
def from_entries(pairs: Value) -> dict[str, Value]:
    """An object from an array of `[key, value]` pairs."""
    given = require_array(pairs, "Object.fromEntries")
    return {to_string(index(typed(pair), 0.0)): index(pair, 1.0) for pair in given}


def put(container: Container, key: str, value: Value) -> None:
    """container[key] = value, for a container that is new or has been through `changing`."""
    if isinstance(container, dict):
        container[key] = value
    elif (place := array_index(key)) is None:
        raise mismatch("an array", "a position as its key", key)
    else:
        container += [None] * (check_length(place + 1) - len(container))
        container[place] = value


def require_container(value: Value, who: str) -> Container:
    return value if type(value) is list else require_object(value, who)


@builtin("Object.assign")
def assign(target: Value, *sources: Value) -> Container:
    """Copies the sources' fields into `target`, in place, and gives it."""
    fields = spread_object(*map(typed, sources))
    changing(require_container(target, "assign"))
    for key, value in fields.items():
        put(target, key, value)
    return target


@builtin("Object.defineProperty")
def define_property(target: Value, key: Value, descriptor: Value) -> Container:
    """Sets one field of `target` to `descriptor.value`, in place, and gives `target`."""
    value = require_object(descriptor, "Object.defineProperty").get("value")
    return assign(target, {to_string(key): value})


@builtin("Object.freeze", "Object#valueOf")
def itself(value: Value) -> Value:
    """The value itself."""
    return value


@builtin("Object.is")
def identical(a: Value, b: Value) -> bool:
    """Like `===`, except that NaN is itself, and 0 is not -0."""
    if type(a) is float and type(b) is float:
        return (a != a and b != b) or (a == b and copysign(1, a) == copysign(1, b))
    return strict_equal(a, b)


@builtin("Object#hasOwnProperty", "Object.hasOwn")
def has_own(object_: Value, key: Value) -> bool:
    """Whether the object has a field with this key."""
    name = to_string(key)
    if isinstance(typed(object_), list | str):
        return has_position(object_, name)
    if isinstance(object_, Host):
        return object_.field(name) is not None
    return isinstance(object_, dict) and name in object_


@builtin("Object#toString")
def to_text(value: Value) -> str:
    """The value as text, as `'' + value` gives. A marginal gives its table."""
    return to_string(value)


@computed("Object.prototype")
def prototype() -> dict[str, Value]:
    """A method to borrow: `Object.prototype.hasOwnProperty.call(object, key)`."""
    return {"hasOwnProperty": member([], "hasOwnProperty")}


def _borrowed(function: Value, owner: Value) -> Function:
    """Rebind a built-in method to `owner`. Other functions have no `this`, so are unchanged."""
    held = [] if is_compiled(function) else free_variables(function)
    if len(held) != 1 or type(held[0]) is not Binding:
        return function
    lent = held[0]
    found = lent.unbound if type(owner) is type(lent.owner) else method(owner, lent.name)
    return lambda at, *args: calls.apply(at, found, (owner, *args))


@control("Function#call")
def call(at: Address, fn: Function, owner: Value = None, *args: Value) -> Value:
    """Calls the function with the arguments after `owner`, which only a method uses."""
    return apply(at, fn, owner, list(args))


def _arguments(args: Value, who: str) -> Items:
    return [] if is_nil(args) else array_from(args)


@control("Function#apply", args=_arguments)
def apply(at: Address, fn: Function, owner: Value, args: Items) -> Value:
    """Calls the function with the items of `args`. Only a method uses `owner`."""
    return calls.apply(at, _borrowed(fn, owner), args)


@builtin("Function#bind")
def bind(fn: Function, owner: Value, *leading: Value) -> Function:
    """A function that calls this one with these leading arguments. Only a method uses `owner`."""
    function = _borrowed(fn, owner)
    return lambda at, *args: calls.apply(at, function, (*leading, *args))
