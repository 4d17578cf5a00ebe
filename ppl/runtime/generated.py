"""Python that ppl writes for itself. The text is kept, because the machine compiles from source."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

SOURCES: dict[str, str] = {}


def defined_by(text: str, namespace: dict[str, Any]) -> Callable[..., Any]:
    """The one function that `text` defines, with `namespace` for its globals."""
    SOURCES[filename := f"<generated {len(SOURCES)}>"] = text
    exec(compile(text, filename, "exec"), namespace, made := dict[str, Any]())
    return made.popitem()[1]
