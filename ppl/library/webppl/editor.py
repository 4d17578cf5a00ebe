"""What WebPPL's web pages supply for passing results from one code box to the next."""

from __future__ import annotations

from ppl.library.registry import builtin
from ppl.runtime.run import current
from ppl.runtime.values import Value, to_string


class EditorStore(dict[str, Value]):
    """What `editor.put` was given, by its name."""


def _kept() -> EditorStore:
    run = current()
    run.effect("uses the editor's store")
    return run.part(EditorStore)


@builtin("editor.put", "wpEditor.put")
def put(key: Value, value: Value) -> Value:
    """Keeps `value` under `key` for the rest of the session. Given one value, returns a new key."""
    kept = _kept()
    if value is None:
        kept[name := f"r{len(kept)}"] = current().execution.outliving(key)
        return name
    kept[to_string(key)] = current().execution.outliving(value)
    return None


@builtin("editor.get", "wpEditor.get")
def get(key: Value) -> Value:
    """What `editor.put` kept under `key`, or undefined."""
    return _kept().get(to_string(key))


@builtin("editor.MCMCProgress", "wpEditor.MCMCProgress")
def progress() -> dict[str, Value]:
    """An empty entry for `callbacks`. A terminal shows a progress bar without being asked."""
    return {}
