"""The LALR table that Lark makes from the grammar.

It is cached as plain data, because importing Lark takes longer than most programs do.
"""

import marshal
import os
import sys
from functools import cache
from typing import NamedTuple

from ppl.disk_cache import cached

END = "$END"


class Table(NamedTuple):
    start: int
    accept: int
    # By state and symbol: the state to shift to, or ~n to reduce by rule n.
    actions: list[dict[str, int]]
    # Each rule's symbol, kind of tree (None: pass its one part on), length, and parts to keep.
    rules: list[tuple[str, str | None, int, tuple[int, ...]]]


@cache
def load_table() -> Table:
    with open(_grammar_path(), "rb") as file:
        grammar = file.read()
    with open(__file__, "rb") as file:
        recipe = grammar + file.read() + sys.version.encode()
    content = cached("grammar", recipe, lambda: marshal.dumps(tuple(_build(grammar.decode()))))
    return Table(*marshal.loads(content))


def _grammar_path() -> str:
    """A wheel has the grammar beside this file, and a checkout has it in grammar/."""
    here = os.path.dirname(__file__)
    packaged = os.path.join(here, "ppl.lark")
    return packaged if os.path.exists(packaged) else os.path.join(here, "../../grammar/ppl.lark")


def _build(grammar: str) -> Table:
    from lark import Lark
    from lark.parsers.lalr_analysis import Shift

    lark = Lark(grammar, parser="lalr", lexer="basic")
    table = lark.parse_interactive("").parser_state.parse_conf.parse_table
    spelling = {str(terminal.name): terminal.pattern.value for terminal in lark.terminals}
    numbers = {rule: number for number, rule in enumerate(lark.rules)}
    actions = [
        {
            # Quoted, so that the token "if" is not mistaken for a rule of that name.
            f"'{spelling[symbol]}'" if symbol in spelling else "".join(symbol): (
                target if action is Shift else ~numbers[target]
            )
            for symbol, (action, target) in table.states[state].items()
        }
        for state in range(len(table.states))
    ]
    rules = []
    for rule in lark.rules:
        keep_all = rule.options.keep_all_tokens
        kept = tuple(
            place
            for place, part in enumerate(rule.expansion)
            if keep_all or not getattr(part, "filter_out", False)
        )
        passes_on = rule.options.expand1 and not rule.alias and len(rule.expansion) == 1
        kind = None if passes_on else "".join(rule.alias or rule.origin.name)
        rules.append(("".join(rule.origin.name), kind, len(rule.expansion), kept))
    return Table(table.start_states["start"], table.end_states["start"], actions, rules)
