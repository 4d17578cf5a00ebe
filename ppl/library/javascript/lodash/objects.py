"""lodash's functions on objects."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

from ppl.library.arguments import changing, flattened, is_nil, typed
from ppl.library.callbacks import failing, passing
from ppl.library.javascript import objects
from ppl.library.javascript.lodash.iteratees import follow, for_fields, steps_of
from ppl.library.javascript.objects import fields_of, has_own, put, require_container
from ppl.library.registry import builtin
from ppl.runtime.execution import Container
from ppl.runtime.members import member
from ppl.runtime.values import Row, Value, array_index, check_depth, to_string

Fields = dict[str, Value]


@builtin("_.keys", "_.keysIn")
def keys(object_: Value) -> list[str]:
    """The array of an object's keys."""
    return list(fields_of(object_))


@builtin("_.values", "_.valuesIn")
def values(object_: Value) -> list[Value]:
    """The array of an object's values."""
    return list(fields_of(object_).values())


@builtin("_.toPairs", "_.entries")
def to_pairs(object_: Value) -> list[list[Value]]:
    """The array of an object's `[key, value]` pairs."""
    return objects.entries(fields_of(object_))


@builtin("_.invert")
def invert(object_: Value) -> Fields:
    """An object from each value to its key."""
    return {to_string(value): key for key, value in fields_of(object_).items()}


@builtin("_.has", "_.hasIn")
def has(object_: Value, path: Value) -> bool:
    """Whether there is a field at a path such as `'a.b[0]'`."""
    for step in steps_of(path, object_):
        if not has_own(object_, step):
            return False
        object_ = member(object_, step)
    return True


@builtin("_.get")
def get(object_: Value, path: Value, fallback: Value) -> Value:
    """The value at a path such as `'a.b[0]'`, or `fallback` if that is undefined."""
    found = follow(dict(object_) if type(object_) is Row else object_, path)
    return fallback if fallback is not None and typed(found) is None else found


@builtin("_.at")
def at(object_: Value, *paths: Value) -> list[Value]:
    """The array of the values at these paths."""
    return [get(object_, path, None) for path in flattened(paths)]


@builtin("_.set")
def set_(object_: Value, path: Value, value: Value) -> Value:
    """Sets the value at a path, in place, making whatever leads to it. Gives the object."""
    owner, steps = require_container(object_, "_.set"), steps_of(path, object_)
    for step, following in pairwise(steps):
        inner = typed(get(owner, [step], None))
        if not isinstance(inner, list | dict):
            inner = {} if array_index(following) is None else []
            put(changing(owner), step, inner)
        owner = inner
    if steps:
        put(changing(owner), steps[-1], value)
    return object_


@builtin("_.unset")
def unset(object_: Value, path: Value) -> bool:
    """Removes the field at a path, in place."""
    *leading, key = steps_of(path, object_) or [""]
    if isinstance(owner := typed(get(object_, leading, None)), dict):
        changing(owner).pop(key, None)
    elif has_own(owner, key) and type(owner) is list:
        put(changing(owner), key, None)
    return True


def _by_first_step(object_: Value, paths: Sequence[Value]) -> dict[str, list[list[str]]]:
    """For each key that a path starts with, what is left of those paths."""
    branches: dict[str, list[list[str]]] = {}
    for steps in filter(None, [steps_of(path, object_) for path in paths]):
        branches.setdefault(steps[0], []).append(steps[1:])
    return branches


# `pick` and `omit` build new objects, since inference would have to track a change in place.
@builtin("_.pick")
def pick(object_: Value, *paths: Value) -> Fields:
    """A new object with only these fields."""
    present = [path for path in flattened(paths) if has(object_, path)]
    return {
        key: pick(member(object_, key), rests) if all(rests) else member(object_, key)
        for key, rests in _by_first_step(object_, present).items()
    }


@builtin("_.omit")
def omit(object_: Value, *paths: Value) -> Fields:
    """A new object without these fields."""
    kept = fields_of(object_)
    for key, rests in _by_first_step(object_, flattened(paths)).items():
        if not all(rests):
            kept.pop(key, None)
        elif isinstance(typed(kept.get(key)), dict):
            kept[key] = omit(kept[key], rests)
    return kept


@for_fields("_.pickBy")
def pick_by(fields: Fields, tests: list[Value]) -> Fields:
    """A new object with the fields for which `fn(value, key)` holds."""
    return dict(passing(list(fields.items()), tests))


@for_fields("_.omitBy")
def omit_by(fields: Fields, tests: list[Value]) -> Fields:
    """A new object without the fields for which `fn(value, key)` holds."""
    return dict(failing(list(fields.items()), tests))


@for_fields("_.mapValues")
def map_values(fields: Fields, results: list[Value]) -> Fields:
    """A new object with the same keys, and `fn(value, key)` for each value."""
    return dict(zip(fields, results, strict=True))


@for_fields("_.mapKeys")
def map_keys(fields: Fields, results: list[Value]) -> Fields:
    """A new object with the same values, and `fn(value, key)` for each key."""
    return dict(zip(map(to_string, results), fields.values(), strict=True))


@builtin("_.assign", "_.assignIn", "_.extend")
def assign(target: Value, *sources: Value) -> Container:
    """Copies the sources' fields into `target`, in place, and gives it."""
    return objects.assign({} if is_nil(target) else target, *sources)


@builtin("_.defaults")
def defaults(target: Value, *sources: Value) -> Container:
    """Fills the undefined fields of `target` from the sources, in place, and gives it."""
    filled = assign(target)
    for source in sources:
        fields = fields_of(source).items()
        assign(filled, {k: value for k, value in fields if _is_unset(filled, k)})
    return filled


def _is_unset(owner: Value, key: str) -> bool:
    return typed(get(owner, [key], None)) is None


@builtin("_.merge")
def merge(target: Value, *sources: Value) -> Container:
    """Like `_.assign`, except that inner objects and arrays are merged too."""
    merged = assign(target)
    for source in sources:
        _merge_into(merged, source, 0)
    return merged


def _merge_into(target: Value, source: Value, depth: int) -> Value:
    check_depth(depth)
    for key, new in fields_of(source).items():
        if isinstance(typed(new), list | dict):
            old = typed(get(target, [key], None))
            fits = type(old) is list or (isinstance(old, dict) and isinstance(new, dict))
            new = _merge_into(old, new, depth + 1) if fits else clone_deep(new)
        if new is not None or not has_own(target, key):
            put(changing(target), key, new)
    return target


@builtin("_.clone")
def clone(value: Value) -> Value:
    """A copy of an array or object, which shares what is inside it."""
    return type(value)(value) if isinstance(typed(value), list | dict) else value


@builtin("_.cloneDeep")
def clone_deep(value: Value) -> Value:
    """A copy of an array or object, and of all those inside it."""
    copies: dict[int, Value] = {}

    def copy(part: Value) -> Value:
        if not isinstance(typed(part), list | dict):
            return part
        if id(part) not in copies:
            new = copies[id(part)] = clone(part)
            for key in range(len(part)) if isinstance(part, list) else part:
                new[key] = copy(part[key])
        return copies[id(part)]

    return copy(value)
