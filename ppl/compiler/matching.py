"""Spots `condition(x === sample(d))`, so that a search need not try the values that must fail.

Models of agents who reason about each other are full of it. It costs one execution, as
`observe(d, x)` does, in place of one for each value of `d`.
"""

from __future__ import annotations

from collections.abc import Callable

from ppl.compiler.core import Atom, Call, Const, Let, Primitive, Var
from ppl.runtime.values import Value


def tell_draw_its_match(lets: list[Let], builtin: Callable[[str], Value]) -> None:
    """The last of `lets` calls `condition`. If it tests a draw just made, rewrite that draw."""
    match [let.value for let in lets[-2:]]:
        case [Primitive("===" | "==", (a, b)), Call(_, (test,))] if test is lets[-2].var:
            pass
        case _:
            return
    # The draw may have been given a name on the way.
    place = -4 if len(lets) > 3 and lets[-3].value is lets[-4].var else -3
    drawn = [let.var for let in lets[place:-2]]
    others: list[Atom] = [x for x in (a, b) if isinstance(x, Var | Const) and x not in drawn]
    if not drawn or len(others) != 1:
        return
    match lets[place].value:
        case Call(Const(function), (dist,)) if function is builtin("sample"):
            call = Call(Const(builtin("$sampleToMatch")), (dist, others[0]))
            lets[place] = lets[place]._replace(value=call)
