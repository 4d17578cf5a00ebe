"""Finds programs that will run, but cannot mean what they say, from their text alone.

It goes by names, and passes over any that the program defines more than once.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

from ppl.errors import Error
from ppl.source import Span
from ppl.syntax import Tree

_FUNCTIONS = ("function", "arrow", "method", "function_declaration")
_WEIGHTS = ("observe", "condition", "factor")
_INFERENCE = ("Infer", "Enumerate", "Rejection", "MCMC", "MH", "SMC", "ParticleFilter")
_LOOPS = ("map", "map2", "mapN", "mapIndexed", "mapData", "repeat", "reduce", "filter", "forEach")
_CACHES = ("cache", "dp.cache")
_KEYED = ("member", "field")


def misuses(program: Tree, is_builtin: Callable[[str], bool]) -> Iterator[tuple[str, Span]]:
    """Warnings with their places. A misuse that leaves no doubt is an error."""
    if any(name in program.text for name in (*_INFERENCE, *_WEIGHTS, "cache")):
        yield from _Program(program, is_builtin).misuses()


def _within(tree: Tree, enter: Callable[[Tree], bool] = lambda part: True) -> Iterator[Tree]:
    waiting = [tree]
    while waiting:
        yield (part := waiting.pop())
        waiting += filter(enter, reversed(part.children))


def _names(tree: Tree) -> set[str]:
    """The variables that it reads, and not the fields."""
    parts = list(_within(tree))
    fields = {part.children[part.kind == "member"] for part in parts if part.kind in _KEYED}
    return {part.name for part in parts if part.kind == "NAME" and part not in fields}


class _Program:
    def __init__(self, program: Tree, is_builtin: Callable[[str], bool]) -> None:
        self.program, self.is_builtin = program, is_builtin
        self.calls: list[Tree] = []
        self.bindings = Counter[str]()
        definitions: dict[str, Tree] = {}
        for tree in _within(program, lambda part: bool(part.children)):
            match tree:
                case Tree("call"):
                    self.calls.append(tree)
                case Tree("declarator", [pattern, *value]):
                    self.bindings.update(_names(pattern))
                    definitions[pattern.text] = value[0] if value else pattern
                case Tree(kind, [*heading, _]) if kind in _FUNCTIONS:
                    self.bindings.update(name for part in heading for name in _names(part))
                    if kind == "function_declaration":
                        definitions[heading[0].text] = tree
        self.definitions = {k: v for k, v in definitions.items() if self.bindings[k] == 1}

    def misuses(self) -> Iterator[tuple[str, Span]]:
        for call in self.calls:
            name, arguments = self._builtin(call), call.children[-1].children
            if name in ("condition", "factor") and len(arguments) > 1:
                yield self._extra_argument(name, arguments, call.span)
            elif name in _CACHES and arguments and self._chooses(arguments[0], set()):
                message = "cache keeps this function's first random result for every execution"
                yield f"{message}; use mem to keep it within one", call.span
            elif name in _INFERENCE:
                for model in self._models(arguments):
                    yield from self._priors_outside(model)

    def _builtin(self, call: Tree) -> str:
        callee = call.children[0]
        is_named = callee.kind == "NAME" or callee.text in _CACHES
        return callee.text if is_named and callee.text not in self.bindings else ""

    def _extra_argument(self, name: str, arguments: Sequence[Tree], span: Span) -> tuple[str, Span]:
        first, second = (" ".join(part.text.split())[:60] for part in arguments[:2])
        # After a test, a string may be meant as a message.
        is_test = arguments[0].kind in ("binary", "logical", "unary")
        is_value = arguments[1].kind == "NUMBER" or (arguments[1].kind == "STRING" and not is_test)
        if name == "condition" and is_value:
            hint = f"write condition({first} === {second})"
            raise Error("condition takes one argument, a test", span, hint=hint)
        advice = "compare with ===, or join tests with &&" if name == "condition" else "add them up"
        return f"{name} ignores every argument after its first; {advice}", span

    def _function(self, tree: Tree) -> Tree | None:
        found = self.definitions.get(tree.text) if tree.kind == "NAME" else tree
        return found if found and found.kind in _FUNCTIONS else None

    def _draws(self, name: str) -> bool:
        """Each distribution, such as `Gaussian`, has its drawing function, `gaussian`."""
        has_twin = name[0].islower() and self.is_builtin(name[0].upper() + name[1:])
        return name in ("sample", "flip", "uniformDraw") or (has_twin and self.is_builtin(name))

    def _chooses(self, callee: Tree, seen: set[Tree]) -> bool:
        """Whether calling this surely reaches a random choice, outside any inference of its own."""
        if callee.kind == "NAME" and callee.text not in self.bindings:
            return self._draws(callee.text)
        if (function := self._function(callee)) is None or function in seen:
            return False
        seen.add(function)
        if (body := function.children[-1]).kind in _FUNCTIONS:
            return False
        for call in _within(body, lambda part: part.kind not in _FUNCTIONS):
            if call.kind == "call" and any(self._chooses(f, seen) for f in self._called(call)):
                return True
        return False

    def _models(self, arguments: Sequence[Tree]) -> Iterator[Tree]:
        for argument in arguments:
            fields = argument.children if argument.kind == "object" else ()
            given = [f for f in fields if f.children and f.children[0].text == "model"]
            for part in [f if f.kind == "method" else f.children[-1] for f in given] or [argument]:
                if model := self._function(part):
                    yield model

    def _priors_outside(self, model: Tree) -> Iterator[tuple[str, Span]]:
        """Earlier draws that the model weighs and returns, or that it has in place of choices."""
        if not (outside := self._drawn_at_top_level):
            return
        parts = self._reached([model], model)
        calls = [tree for part in parts for tree in _within(part) if tree.kind == "call"]
        weights = [c.children[-1].children[:1] for c in calls if self._builtin(c) in _WEIGHTS]
        weighed = self._reached([part for first in weights for part in first], model)
        suspects = _returned(model) & {name for part in weighed for name in _names(part)}
        if all(self._is_plain(callee) for call in calls for callee in self._called(call)):
            suspects = {name for part in parts for name in _names(part)}
        for name in sorted(suspects & outside):
            message = f"{name} is drawn once, before inference, which cannot change it"
            yield f"{message}; make this choice inside the model", self.definitions[name].span

    def _reached(self, trees: list[Tree], model: Tree) -> list[Tree]:
        """These, with the functions that they lead to, and the model's own variables."""
        for tree in trees:
            for found in filter(None, map(self.definitions.get, _names(tree))):
                is_local = model.span.start <= found.span.start < model.span.end
                if (is_local or found.kind in _FUNCTIONS) and found not in trees:
                    trees.append(found)
        return trees

    def _called(self, call: Tree) -> Sequence[Tree]:
        """What a call runs, which for `map` and its kin is the function that they are given."""
        callee, arguments = call.children[0], call.children[-1].children
        if self._builtin(call) in _LOOPS:
            return arguments[-1:] if callee.text in ("repeat", "mapData") else arguments[:1]
        is_loop = callee.kind == "member" and callee.children[-1].text in _LOOPS
        return arguments[-1:] if is_loop else [callee]

    def _is_plain(self, callee: Tree) -> bool:
        """Whether calling this surely makes no choice, other than in the program's functions."""
        name = callee.text
        if name in self.bindings or callee.kind in _FUNCTIONS:
            return self._function(callee) is not None
        is_maths = name.startswith("Math.") and name != "Math.random"
        is_distribution = name[0].isupper() and self._draws(name[0].lower() + name[1:])
        return is_maths or is_distribution or name in _WEIGHTS

    @cached_property
    def _drawn_at_top_level(self) -> set[str]:
        return {
            declarator.children[0].text
            for statement in self.program.children
            if statement.kind == "declaration"
            for declarator in statement.children
            if (value := self.definitions.get(declarator.children[0].text))
            and value.kind == "call"
            and self._chooses(value.children[0], set())
        }


def _returned(function: Tree) -> set[str]:
    """The variables that it returns as they are: alone, or in an array or object."""
    body = function.children[-1]
    statements = _within(body, lambda part: part.kind not in _FUNCTIONS)
    results = [s.children[0] for s in statements if s.kind == "return" and s.children]
    plain = ("NAME", "array", "object", "group", "shorthand", "field")
    names = set[str]()
    for result in results if body.kind == "block" else [body]:
        parts = list(_within(result, lambda part: part.kind in plain)) * (result.kind in plain)
        keys = {part.children[0] for part in parts if part.kind == "field"}
        names |= {part.name for part in parts if part.kind == "NAME" and part not in keys}
    return names
