"""Hashable stand-ins for values, equal when the values count as the same."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from operator import is_
from types import FunctionType

from ppl.maths.symbolic import Formula, Opaque, Symbolic, Truth
from ppl.runtime.late import Late, free_variables
from ppl.runtime.operators import strict_equal
from ppl.runtime.run import current
from ppl.runtime.stack import SAFE_LEVELS, token_for
from ppl.runtime.values import COMPILED_FILE, MAX_DATA_DEPTH, PRIMITIVES, Host, Value, check_depth

# In Python True == 1.0, and NaN differs from itself.
_TRUE, _FALSE, _NAN = ("true",), ("false",), ("NaN",)
_CONTAINERS = (list, dict)


def key_of(value: Value, depth: int = 0, inside: tuple[FunctionType, ...] = ()) -> Hashable:
    """Equal for equal data, in any order of keys, and for the same code closed over equal data."""
    kind = type(value)
    if kind is str:
        return value
    if kind is float:
        return value if value == value else _NAN
    if kind is bool:
        return _TRUE if value else _FALSE
    if (depth := depth + 1) > MAX_DATA_DEPTH:
        check_depth(depth)
    # Strings and ordinary numbers are their own keys. Comprehensions would cost a call each.
    if kind is list or kind is tuple:
        parts: list[Hashable] = [list]
        for x in value:
            plain = type(x) is str or (type(x) is float and x == x)
            parts.append(x if plain else key_of(x, depth, inside))
        return tuple(parts) if depth % SAFE_LEVELS else token_for(tuple(parts))
    if isinstance(value, dict):
        parts = []
        for name, x in value.items():
            if type(x) is str or (type(x) is float and x == x):
                parts.append((name, x))
            elif x is not None:
                parts.append((name, key_of(x, depth, inside)))
        return frozenset(parts) if depth % SAFE_LEVELS else token_for(frozenset(parts))
    if kind is FunctionType and is_compiled(value):
        if value in inside:
            return "recursion", inside.index(value)
        inside = (*inside, value)
        return (value.__name__, *[key_of(x, depth, inside) for x in captured_by(value)])
    return value.key() if isinstance(value, Host) else value


def is_compiled(function: FunctionType) -> bool:
    """Whether a function was written in the language. Its name is then unique to its code."""
    return function.__code__.co_filename.startswith(COMPILED_FILE)


def captured_by(function: FunctionType) -> list[Value]:
    return [x.so_far() if type(x) is Late else x for x in free_variables(function)]


def find_symbolic(values: Iterable[Value], depth: int = 0) -> Symbolic | None:
    """The first symbolic value among these, or inside them."""
    check_depth(depth)
    for value in values:
        if type(value) is float or type(value) is str:
            continue
        if isinstance(value, Symbolic):
            return value
        if isinstance(value, list | dict | Host):
            if isinstance(value, Host):
                inner: Iterable[Value] = value.contents()
            else:
                inner = value.values() if isinstance(value, dict) else value
            if (found := find_symbolic(inner, depth + 1)) is not None:
                return found
    return None


def substitute(value: Value, old: Symbolic, new: Value) -> Value:
    """A value with `new` wherever it had `old`. Parts without it keep their identity."""
    if value is old:
        return new
    if not isinstance(value, _CONTAINERS):
        return value
    before = list(value.values()) if isinstance(value, dict) else value
    after = [x if type(x) in PRIMITIVES else substitute(x, old, new) for x in before]
    if all(map(is_, before, after)):
        return value
    return dict(zip(value, after, strict=True)) if isinstance(value, dict) else after


def same_value(a: Value, b: Value) -> Truth:
    """Whether two values count as one outcome, which is symbolic if their parts are."""
    if type(a) in PRIMITIVES and type(b) in PRIMITIVES:
        return type(a) is type(b) and (a == b or (a != a and b != b))
    if type(a) is type(b) and type(a) in _CONTAINERS and _plainly_differ(a, b):
        return False
    if not current().symbolic or find_symbolic((a, b)) is None:
        return key_of(a) == key_of(b)
    if isinstance(a, Opaque):
        return a.split(lambda case: same_value(case, b))
    if isinstance(b, Opaque):
        return b.split(lambda case: same_value(a, case))
    if isinstance(a, Formula) or isinstance(b, Formula):
        return strict_equal(a, b)
    if isinstance(a, dict) and isinstance(b, dict):
        pairs = [(a.get(name), b.get(name)) for name in a | b]
    elif isinstance(a, list) and isinstance(b, list) and len(a) == len(b):
        pairs = list(zip(a, b, strict=True))
    elif isinstance(a, Host) and type(a) is type(b):
        pairs = [(a.contents(), b.contents())]
    else:
        return False
    same: Truth = True
    for x, y in pairs:
        if (part := same_value(x, y)) is False:
            return False
        same = part if same is True else same & part
    return same


def _plainly_differ(a: Value, b: Value) -> bool:
    """Most comparisons end at the first string or number, with no need for whole keys."""
    for name, x in a.items() if type(a) is dict else enumerate(a[: len(b)]):
        y = b.get(name) if type(a) is dict else b[name]
        if type(x) in PRIMITIVES and type(y) in PRIMITIVES and x != y and x == x:
            return True
    return False
