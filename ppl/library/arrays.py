"""Arrays."""

from __future__ import annotations

from ppl.library.registry import builtin
from ppl.runtime.operators import add
from ppl.runtime.values import Value, require_array

PROVIDES = "sum"


@builtin("sum", symbolic=True)
def sum_(items: Value) -> Value:
    """The sum of the items. `true` counts as 1."""
    total: Value = 0.0
    for item in reversed(require_array(items, "sum")):
        total = (
            item + total
            if type(item) in (float, bool) and type(total) is float
            else add(item, total)
        )
    return total
