"""Values as text."""

from __future__ import annotations

import json

from ppl.runtime.values import Host, Value, is_function, keys_of, to_string


def inspect(value: Value) -> str:
    """A value as Node's console shows it inside another: strings have quotes."""
    if isinstance(value, str):
        return repr(value)
    if isinstance(value, list):
        return f"[ {', '.join([inspect(x) for x in value])} ]" if value else "[]"
    if isinstance(value, dict):
        fields = [f"{key}: {inspect(value[key])}" for key in keys_of(value)]
        return f"{{ {', '.join(fields)} }}" if value else "{}"
    return "[Function]" if is_function(value) else to_string(value)


def show(value: Value) -> str:
    """What `display` prints."""
    return value if isinstance(value, str) else inspect(value)


def to_json_text(value: Value) -> str:
    """A value as compact JSON, with Infinity, NaN and undefined spelt out."""
    if isinstance(value, Host):
        return to_json_text(value.to_json())
    if isinstance(value, str):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, list):
        return f"[{','.join([to_json_text(x) for x in value])}]"
    if isinstance(value, dict):
        fields = [f"{to_json_text(key)}:{to_json_text(value[key])}" for key in keys_of(value)]
        return f"{{{','.join(fields)}}}"
    return to_string(value)
