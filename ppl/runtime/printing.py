"""Values as text: as Node's console lays them out, and as JSON."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from math import copysign, isfinite, sqrt

from ppl.runtime.engine import asked_once
from ppl.runtime.values import (
    Host,
    Tabular,
    Value,
    check_depth,
    check_length,
    is_function,
    keys_of,
    to_string,
)

WIDTH = 80
ITEMS_SHOWN = 100
LEVELS_SHOWN = 1_000
# A container with more levels than this inside it takes several lines.
LEVELS_ON_A_LINE = 3
MOST_COLUMNS = 12

_ESCAPES = {"\b": "b", "\t": "t", "\n": "n", "\f": "f", "\r": "r", "\\": "\\", '"': '"', "'": "'"}
_UNPRINTABLE = "\x00-\x1f\x7f-\x9f\ud800-\udfff"
_UNSAFE_IN_JSON = re.compile('["\\\\\x00-\x1f\ud800-\udfff]')


def show(value: Value) -> str:
    """What `display` prints."""
    return value if isinstance(value, str) else inspect(value)


def inspect(value: Value) -> str:
    """A value as Node's console shows it inside another: strings have quotes."""
    return _Layout().of(value, 0)


def harmless(text: str) -> str:
    """Text for a message, with whatever could steer a terminal spelt out."""
    return re.sub(f"(?![\n\t])[{_UNPRINTABLE}]", _escape, text)


def _escape(match: re.Match[str]) -> str:
    code = ord(match[0])
    return "\\" + _ESCAPES.get(match[0], f"x{code:02X}" if code < 256 else f"u{code:04X}")


def _quote(text: str) -> str:
    marks = "'\"" if "${" in text else "'\"`"
    mark = next((mark for mark in marks if mark not in text), "'")
    return mark + re.sub(f"[{mark}\\\\{_UNPRINTABLE}]", _escape, text) + mark


class _Layout:
    def __init__(self) -> None:
        self.open: set[int] = set()
        self.cycles: dict[int, int] = {}
        self.latest_depth = 0
        # Shared parts can make a small value print at any length.
        self.size = 0

    def of(self, value: Value, depth: int) -> str:
        if isinstance(value, Tabular):
            return str(value).replace("\n", "\n" + "  " * depth)
        if isinstance(value, list | dict):
            return self._container(value, depth)
        margin = "\n" + "  " * depth
        if isinstance(value, str):
            is_long = len(value) > max(16, WIDTH - 2 * depth - 4)
            lines = re.findall(".*\n|.+", value) if is_long else [value]
            return f" +{margin}  ".join(map(_quote, lines))
        if type(value) is float and value == 0 and copysign(1, value) < 0:
            return "-0"
        if is_function(value):
            return "[Function (anonymous)]"
        return to_string(value).replace("\n", margin)

    def _container(self, value: Value, depth: int) -> str:
        opening, closing = "[]" if isinstance(value, list) else "{}"
        if not value:
            return opening + closing
        if id(value) in self.open:
            return f"[Circular *{self.cycles.setdefault(id(value), len(self.cycles) + 1)}]"
        if depth > LEVELS_SHOWN:
            return "[Array]" if isinstance(value, list) else "[Object]"
        self.latest_depth = depth
        self.open.add(id(value))
        entries, may_join = self._entries(value, depth)
        self.open.remove(id(value))
        label = f"<ref *{self.cycles[id(value)]}> " if id(value) in self.cycles else ""
        if may_join and self.latest_depth - depth < LEVELS_ON_A_LINE:
            line = ", ".join(entries)
            if 2 * depth + len(label.strip()) + len(line) + 13 <= WIDTH and "\n" not in line:
                return f"{label}{opening} {line} {closing}"
        margin = "\n" + "  " * depth
        return f"{label}{opening}{margin}  {f',{margin}  '.join(entries)}{margin}{closing}"

    def _entries(self, value: Value, depth: int) -> tuple[list[str], bool]:
        """The text of each entry, and whether they may go on one line."""
        if isinstance(value, dict):
            fields = [f"{_key(key)}: {self._part(value[key], depth)}" for key in keys_of(value)]
            return fields, True
        items = [self._part(item, depth) for item in value[:ITEMS_SHOWN]]
        left = len(value) - len(items)
        more = [f"... {left} more item{'s' * (left > 1)}"] if left else []
        are_numbers = all(type(item) is float for item in value[: ITEMS_SHOWN + 1])
        rows = _in_columns(items, len(more), 2 * depth, are_numbers)
        return rows + more, len(rows) == len(items)

    def _part(self, value: Value, depth: int) -> str:
        text = self.of(value, depth + 1)
        own_size = 0 if isinstance(value, list | dict) else len(text)
        self.size = check_length(self.size + own_size + 2 * depth + 2)
        return text


def _key(key: str) -> str:
    return key if key.isascii() and key.isidentifier() else _quote(key)


def _in_columns(items: list[str], extra: int, indent: int, align_right: bool) -> list[str]:
    """Many short items as the rows of a table that looks roughly square."""
    sizes = [len(item) + 2 for item in items]
    widest, total = max(sizes), sum(sizes)
    if len(items) <= 6 or 3 * widest + indent >= WIDTH or (total <= 5 * widest and widest > 8):
        return items
    typical = max(widest - 3 - sqrt(widest - total / (len(items) + extra)), 1)
    square = int(sqrt(2.5 * typical * len(items)) / typical + 0.5)
    count = min(square, (WIDTH - indent) // widest, MOST_COLUMNS)
    if count <= 1:
        return items
    widths = [max(sizes[column::count], default=0) for column in range(count)]
    pad = str.rjust if align_right else str.ljust
    cells = [pad(f"{item}, ", widths[i % count]) for i, item in enumerate(items)]
    rows = ["".join(cells[start : start + count]) for start in range(0, len(cells), count)]
    return [row.rstrip().removesuffix(",") for row in rows]


def to_json_text(value: Value) -> str:
    """A value as compact JSON, with Infinity, NaN and undefined spelt out."""
    return _Json(to_string).of(value, 0) or ""


def stringify(value: Value, indent: str = "", keys: Sequence[str] | None = None) -> str | None:
    """JSON.stringify, which has no text for undefined or a function."""
    return _Json(lambda x: "null" if type(x) is float else None, indent, keys).of(value, 0)


def _json_string(text: str) -> str:
    is_safe = text.isprintable() and '"' not in text and "\\" not in text
    return '"' + (text if is_safe else _escaped_for_json(text)) + '"'


@asked_once
def _escaped_for_json(text: str) -> str:
    return _UNSAFE_IN_JSON.sub(_json_escape, text)


def _json_escape(match: re.Match[str]) -> str:
    return "\\" + _ESCAPES.get(match[0], f"u{ord(match[0]):04x}")


class _Json:
    def __init__(
        self,
        spell: Callable[[Value], str | None],
        indent: str = "",
        keys: Sequence[str] | None = None,
    ) -> None:
        # The text of a value that JSON lacks, or None to leave it out.
        self.spell = spell
        self.indent, self.keys = indent, keys
        self.size = 0

    def of(self, value: Value, depth: int) -> str | None:
        if isinstance(value, str):
            self.size += len(value)
            return _json_string(value)
        if isinstance(value, list):
            self._enter(value, depth)
            return self._enclose("[]", [self.of(x, depth + 1) or "null" for x in value], depth)
        if isinstance(value, dict):
            self._enter(value, depth)
            keys = keys_of(value) if self.keys is None else [k for k in self.keys if k in value]
            colon = ": " if self.indent else ":"
            texts = [(key, self.of(value[key], depth + 1)) for key in keys]
            fields = [_json_string(key) + colon + text for key, text in texts if text]
            return self._enclose("{}", fields, depth)
        if isinstance(value, Host):
            return self.of(value.to_json(), depth)
        if value is None or is_function(value) or (type(value) is float and not isfinite(value)):
            return self.spell(value)
        return to_string(value)

    def _enter(self, container: Value, depth: int) -> None:
        check_depth(depth)
        self.size = check_length(self.size + len(container) * (2 + depth * len(self.indent)))

    def _enclose(self, brackets: str, parts: list[str], depth: int) -> str:
        if not self.indent or not parts:
            return brackets[0] + ",".join(parts) + brackets[1]
        margin = "\n" + self.indent * depth
        inner = margin + self.indent
        return brackets[0] + inner + f",{inner}".join(parts) + margin + brackets[1]
