"""The tests of the language and its library, again, with their code running on the machine."""

import re
from importlib import import_module

import pytest
from compiler.test_language import PROGRAMS
from helpers import evaluate, machine_at_once

from ppl.errors import Error
from ppl.interpreter import Interpreter
from ppl.machine.process import Machine
from ppl.runtime.printing import to_json_text
from ppl.source import Source
from ppl.syntax import parse

MODULES = [
    *("compiler.test_language", "compiler.test_sharing", "compiler.test_slips"),
    *("library.test_javascript", "library.test_lists", "library.test_lodash"),
    *("library.test_tensors", "runtime.test_against_node"),
]
AS_WRITTEN = r"function|mem\(|cache\(|[A-Z0-9]|[\w(), ]*=>"
for module in MODULES:
    for name, test in vars(import_module(module)).items():
        # Exact digits are always written by Python.
        if name.startswith("test_") and name != "test_numbers_as_text":
            globals()[f"{name}_in_{module.rpartition('test_')[2]}"] = test


def in_functions(source):
    """Top-level code is never compiled, so each of its expressions becomes a function's body."""
    parts = []
    for statement in parse(source).children:
        if statement.kind == "expression_statement":
            parts.append(statement.children[0])
        elif statement.kind == "declaration":
            values = [each.children[-1] for each in statement.children if each.children[1:]]
            # The compiler checks the uses of what is plainly a function or a distribution.
            parts += [value for value in values if not re.match(AS_WRITTEN, value.text)]
    text = source.text
    for start, end in [(part.span.start, part.span.end) for part in reversed(parts)]:
        if text[start:end].count("(") == text[start:end].count(")"):
            text = f"{text[:start]}apply(() => ({text[start:end]}), []){text[end:]}"
    return Source(text, source.name)


@pytest.fixture(autouse=True)
def on_the_machine(monkeypatch):
    execute = Interpreter.execute

    def execute_in_functions(interpreter, source):
        """If that fails, the program must fail as it was written too, which keeps its places."""
        try:
            return execute(interpreter, in_functions(source))
        except Error as first:
            message = first.message
        try:
            execute(Interpreter(interpreter.run.console, seed=1), source)
        except Error as second:
            assert second.message == message
            raise
        raise AssertionError(message)

    monkeypatch.setattr(Interpreter, "execute", execute_in_functions)
    with machine_at_once():
        yield


@pytest.mark.parametrize("program", [p for p in PROGRAMS if "0000" not in p])
def test_value_with_a_collection_at_every_allocation(program, monkeypatch):
    monkeypatch.setattr(Machine, "stressed", True)
    assert to_json_text(evaluate(program)) == PROGRAMS[program]
