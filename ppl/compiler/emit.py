"""Turns the core form into direct-style Python functions.

Any tail of a block can also be compiled alone, on demand, as a *fragment*: a function of its free
variables. Fragments serve as continuations, and as the two ways of a symbolic branch.

A program's text reaches Python only as the `repr` of a string or number.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from math import isfinite
from types import CellType, FunctionType
from typing import Any

from ppl.compiler.core import (
    Atom,
    Block,
    Call,
    Const,
    Declare,
    Expression,
    If,
    Lambda,
    Let,
    MethodCall,
    Primitive,
    TableLiteral,
    Var,
    analyse,
    fresh,
    in_order,
    may_suspend,
    uses,
)
from ppl.compiler.heat import TOP_LEVEL
from ppl.runtime.run import current
from ppl.runtime.values import COMPILED_FILE, Function
from ppl.source import Address, Source, Span

# Python allows 20 nested `try` blocks, so deeper code moves into fragments.
MAX_INDENT = 17
# A block with more lets than this is written to compile quickly, and suspends more slowly.
LONG_BLOCK = 100
# What it costs to compile a character of the program, in function calls.
CALLS_PER_CHARACTER = 4
# A namespace has the core form of each function under this, followed by the function's name.
LAMBDA = "lambda "

# The runtime's function for each operator. Any other primitive is named for its function.
OPERATIONS = {
    **{"+": "add", "-": "subtract", "*": "multiply", "/": "divide", "%": "remainder"},
    **{"<": "less", "<=": "at_most", ">": "greater", ">=": "at_least", "**": "power"},
    **{"==": "loose_equal", "===": "strict_equal", "in": "contains", "!": "negation"},
    **{"&": "bit_and", "|": "bit_or", "^": "bit_xor", "<<": "shift_left", ">>": "shift_right"},
    **{">>>": "shift_unsigned", "negate": "negative", "number": "to_number"},
    **{"typeof": "type_of", "rest": "rest_of"},
}
# The operators that need no call for two floats, as Python spells them.
_INLINE = {**{sign: sign for sign in "+ - * / % < <= > >= ==".split()}, "===": "=="}  # noqa: SIM905
_TEMPLATES = {
    "!": "False if {0} is True else True if {0} is False else negation({0})",
    "unknown": "unknown(namespace, {0}, {1})",
}


class Fragment:
    """The lets of a block from `start` on, which `awaited` receives the given result ahead of."""

    def __init__(
        self,
        namespace: dict[str, Any],
        block: Block,
        saved: list[Var],
        start: int = 0,
        awaited: Var | None = None,
    ) -> None:
        self.namespace = namespace
        self.block = block
        self.saved = saved
        self.start = start
        self.awaited = awaited

    @cached_property
    def ignores_result(self) -> bool:
        return self.awaited not in Block(self.block.lets[self.start :], self.block.result).free

    @cached_property
    def run(self) -> Function:
        # A long block is compiled again from each choice in it, which a trial must pay for.
        if rest := self.block.lets[self.start :]:
            current().work.spend(
                CALLS_PER_CHARACTER * max(0, rest[-1].span.end - rest[0].span.start)
            )
        emitter = Emitter(self.namespace, self.block.lets[0].span if self.block.lets else None)
        names = [self.awaited.identifier if self.awaited else "_", *_identifiers(self.saved)]
        return emitter.compile(", ".join(["at", *names]), self.block, self.start)


def compile_program(block: Block, namespace: dict[str, Any]) -> Function:
    """A function of an address, which runs the program with its variables in `namespace`."""
    analyse(block)
    return Emitter(namespace, None, suspends=False).compile("at", block, 0)


def lambda_named(namespace: dict[str, Any], name: str) -> Lambda:
    """The core form of the function with this name."""
    return namespace[LAMBDA + name]


def function_code(namespace: dict[str, Any], name: str, node: Lambda) -> FunctionType:
    """The interpreter's form of a function that the machine made. Its cells are empty."""
    if (key := f"code of {name}") not in namespace:
        var, free = Var(), in_order(set(uses(node)))
        var.identifier, span = name.removeprefix("f"), next((x.span for x in node.body.lets), None)
        block = Block([Let(var, node, span or Span(Source("", internal=True), 0, 0))], var)
        make = Emitter(namespace, span).compile(", ".join(["at", *_identifiers(free)]), block, 0)
        namespace[key] = make(None, *[None] * len(free))
    model = namespace[key]
    cells = tuple([CellType() for _ in model.__closure__ or ()])
    return FunctionType(model.__code__, namespace, name, model.__defaults__, cells)


def _fragment_name(
    namespace: dict[str, Any], block: Block, saved: list[Var], start: int, awaited: Var | None
) -> str:
    """One for each place in the program, so that equal continuations can be recognised."""
    key = start, tuple(saved)
    if key not in block.fragments:
        name = block.fragments[key] = fresh("c")
        namespace[name] = Fragment(namespace, block, saved, start, awaited)
    return block.fragments[key]


def rest_of_block(
    namespace: dict[str, Any], block: Block, start: int, variables: dict[str, Any]
) -> tuple[Fragment, Address, tuple[Any, ...]]:
    """What a long block had left to do. It stopped at the first call that has no result yet."""
    lets = block.lets
    place = min(
        [p for p in block.suspensions if p >= start and lets[p].var.identifier not in variables]
    )
    saved = block.suspensions[place]
    name = _fragment_name(namespace, block, saved, place + 1, lets[place].var)
    return namespace[name], variables["at"], tuple([variables[var.identifier] for var in saved])


def _identifiers(variables: Iterable[Var]) -> list[str]:
    return [var.identifier for var in variables]


class Emitter:
    def __init__(self, namespace: dict[str, Any], span: Span | None, suspends: bool = True) -> None:
        self.namespace = namespace
        self.span = span
        # The top level of a program is never suspended.
        self.suspends = suspends
        self.lines: list[str] = []
        self.spans: list[Span | None] = []

    def compile(self, parameters: str, block: Block, start: int) -> Function:
        name, file = fresh("f" if self.suspends else TOP_LEVEL), fresh(COMPILED_FILE)
        self._line(0, f"def {name}({parameters}):")
        self._block(block, 1, None, start)
        self.namespace[file] = self.spans
        exec(compile("\n".join(self.lines), file, "exec"), self.namespace)
        return self.namespace.pop(name)

    def _line(self, indent: int, text: str) -> None:
        self.lines.append(" " * indent + text)
        self.spans.append(self.span)

    def _constant(self, value: Any) -> str:
        self.namespace[name := fresh("c")] = value
        return name

    def _fragment(self, block: Block, saved: list[Var], start: int = 0, var: Any = None) -> str:
        return _fragment_name(self.namespace, block, saved, start, var)

    def _block(self, block: Block, indent: int, target: str | None, start: int = 0) -> None:
        """Emit a block that assigns its value to `target`, or returns it if there is none."""
        give = f"{target} = " if target else "return "
        if indent > MAX_INDENT and block.lets:
            saved = in_order(block.free)
            args = ", ".join(["at", "None", *_identifiers(saved)])
            self._call(indent, give, f"{self._fragment(block, saved)}.run({args})")
            return
        lets = block.lets
        if self.suspends and len(lets) - start > LONG_BLOCK:
            start = self._long_stretch(block, indent, start)
            needed = {}
        else:
            needed = block.suspensions if self.suspends else {}
        for place in range(start, len(lets)):
            let = lets[place]
            self.span = let.span
            if block.ends_in_place and place == len(lets) - 1:
                self._assign(let, indent, target)
                return
            if place not in needed:
                self._let(let, indent)
                continue
            self._line(indent, "try:")
            self._assign(let, indent + 1, let.var.identifier)
            self.span, saved = let.span, needed[place]
            fragment = self._fragment(block, saved, place + 1, let.var)
            values = "".join(f"{name}, " for name in _identifiers(saved))
            self._line(indent, "except Capture as c:")
            self._line(indent + 1, f"c.frames.append(({fragment}, at, ({values}))); raise")
        self._line(indent, give + self._value(block.result))

    def _long_stretch(self, block: Block, indent: int, start: int) -> int:
        """Emit all but a final let that gives the block's value, and say where that is.

        One handler serves all the calls. With one for each, most of the code would be handlers.
        """
        end = len(block.lets) - block.ends_in_place
        self._line(indent, "try:")
        for let in block.lets[start:end]:
            self.span = let.span
            self._let(let, indent + 1)
        self._line(indent + 1, "pass")
        rest = f"rest_of_block(namespace, {self._constant(block)}, {start}, locals())"
        self._line(indent, f"except Capture as c: c.frames.append({rest}); raise")
        return end

    def _let(self, let: Let, indent: int) -> None:
        var, value = let.var, let.value
        name = var.identifier
        if isinstance(value, Declare):
            meanwhile = None if value.meanwhile is None else self._value(value.meanwhile)
            if var.boxed:
                self._line(indent, f"{name} = Late({var.name!r}, {meanwhile or 'UNSET'})")
            elif var.is_global:
                self.namespace.setdefault("__names__", {})[name] = var.name
                if meanwhile:
                    self._line(indent, f"namespace[{name!r}] = {meanwhile}")
        elif var.boxed:
            self._line(indent, f"{name}.define({self._value(value)})")
        else:
            self._assign(let, indent, f"namespace[{name!r}]" if var.is_global else name)

    def _assign(self, let: Let, indent: int, target: str | None) -> None:
        give = f"{target} = " if target else "return "
        match let.value:
            case If() as choice:
                self._if(choice, indent, target)
            case Lambda(parameters, rest, body):
                # The name stays the same in every fragment that holds this function.
                name = "f" + let.var.identifier
                signature = "".join(f"{var.identifier}=None, " for var in parameters)
                self._line(
                    indent, f"def {name}(at, {signature}*{rest.identifier if rest else '_'}):"
                )
                if rest:
                    self._line(indent + 1, f"{rest.identifier} = list({rest.identifier})")
                suspends, self.suspends = self.suspends, True
                self.namespace[LAMBDA + name] = let.value
                self._report_heat(body, indent + 1)
                self._block(body, indent + 1, None)
                self.suspends = suspends
                self._line(indent, give + name)
            case value if may_suspend(value):
                self._call(indent, give, self._value(value))
            case value:
                self._line(indent, give + self._value(value))

    def _call(self, indent: int, give: str, call: str) -> None:
        """A call at the top level that runs for long is suspended, and finished by the machine."""
        if self.suspends:
            self._line(indent, give + call)
        else:
            self._line(indent, f"try: begin_call(); {give}{call}")
            self._line(indent, f"except Capture as c: {give}finish(c, namespace)")

    def _report_heat(self, body: Block, indent: int) -> None:
        # The prelude is shared by all sessions, and one's count must not depend on another's.
        if self.span is None or not self.span.source.internal:
            saved = in_order(body.free)
            args = ", ".join([self._fragment(body, saved), "at", *_identifiers(saved)])
            self._line(indent, f"if tick(): heat({args})")

    def _if(self, choice: If, indent: int, target: str | None) -> None:
        span, test = self.span, self._value(choice.test)
        self._line(
            indent, f"if (t := {test}) is True or t is not False and (t := truth(t)) is True:"
        )
        self._block(choice.yes, indent + 1, target)
        self._line(indent, "elif t is False:")
        self._block(choice.no, indent + 1, target)
        self.span, saved = span, in_order(choice.yes.free | choice.no.free)
        ways = [self._fragment(block, saved) for block in (choice.yes, choice.no)]
        give = f"{target} = " if target else "return "
        self._line(
            indent, f"else: {give}branch({', '.join(['t, at', *ways, *_identifiers(saved)])})"
        )

    def _value(self, value: Expression) -> str:
        if type(value) is Var:
            var = value.identifier
            return (
                f"({var}.read() if {var}.value is UNSET else {var}.value)" if value.boxed else var
            )
        match value:
            case TableLiteral(numbers=numbers):
                table = self._constant(numbers)
                return f"[*{table}]" if type(numbers[0]) is float else f"copy_table({table})"
            case Const(constant):
                plain = constant is None or isinstance(constant, bool | str)
                if plain or (isinstance(constant, float) and isfinite(constant)):
                    return f"({constant!r})"
                return self._constant(constant)
            case Call(function, args):
                return f"{self._name(function)}({self._arguments(args)})"
            case MethodCall(owner, name, args):
                o, key, site = self._name(owner), self._value(name), self._arguments(())
                rest = "".join(f", {self._value(arg)}" for arg in args)
                return (
                    f"t({site}{rest}) if type({o}) is dict and (t := {o}.get({key})) is not None "
                    f"else (METHODS[{key}].get(type({o})) or method({o}, {key}))({site}, {o}{rest})"
                )
            case Primitive(name, args):
                return self._primitive(name, args)
        raise AssertionError(value)

    def _name(self, value: Expression) -> str:
        """The value in a form that Python lets one call, subscript and compare by identity."""
        return self._constant(value.value) if isinstance(value, Const) else self._value(value)

    def _arguments(self, args: tuple[Atom, ...]) -> str:
        return ", ".join([f"(at, {self._constant(self.span)})", *map(self._value, args)])

    def _primitive(self, name: str, args: tuple[Expression, ...]) -> str:
        if name in _INLINE:
            return self._binary(name, *args)
        if name == "index":
            return self._index(*args)
        if name in _TEMPLATES:
            return _TEMPLATES[name].format(*map(self._name, args))
        constants = tuple([arg.value for arg in args if type(arg) is Const])
        if name == "array" and len(args) == len(constants) > 2:
            # Python would take longer to compile a table of data than to do anything else with it.
            return f"[*{self._constant(constants)}]"
        values = [self._value(arg) for arg in args]
        if name == "array":
            return f"[{', '.join(values)}]"
        if name == "object":
            for place in range(0, len(args), 2):
                key = values[place]
                values[place] = key if isinstance(args[place], Const) else f"known_key({key})"
            return "{" + ", ".join(map("{}: {}".format, values[::2], values[1::2])) + "}"
        return f"{OPERATIONS.get(name, name)}({', '.join(values)})"

    def _binary(self, sign: str, left: Expression, right: Expression) -> str:
        inline, function = _INLINE[sign], OPERATIONS[sign]
        a, b = self._value(left), self._value(right)
        general = f"{function}({a}, {b})"
        known = {type(side.value) for side in (left, right) if isinstance(side, Const)}
        if sign == "===" and known == {type(None)} and isinstance(left, Var):
            return f"{a} is None or type({a}) not in KNOWN and {general}"
        if inline == "==" and not known:
            return f"{a} == {b} if type({a}) is type({b}) in PRIMITIVES else {general}"
        kind = "str" if known == {str} and inline == "==" else "float"
        if kind == "float" and known - {float}:
            return general
        tests = [
            f"type({text}) is {kind}"
            for text, side in ((a, left), (b, right))
            if not isinstance(side, Const)
        ]
        tests += {"/": [b], "%": [f"{a} > 0.0 < {b}"]}.get(sign, [])
        return f"{a} {inline} {b} if {' and '.join(tests) or 'True'} else {general}"

    def _index(self, owner: Expression, key: Expression) -> str:
        o, k = self._name(owner), self._value(key)
        match key:
            case Const("length"):
                return f"len({o}) + 0.0 if type({o}) is list else member({o}, {k})"
            case Const(str()):
                return f"{o}[{k}] if type({o}) is dict and {k} in {o} else member({o}, {k})"
            case Const(float(place)) if place.is_integer() and 0 <= place < 2**31:
                i = int(place)
                return f"{o}[{i}] if type({o}) is list and len({o}) > {i} else index({o}, {k})"
        return f"index({o}, {k})"
