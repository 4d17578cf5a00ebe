"""Writes the LLVM function that runs one shape of statement over a strip of rows.

Every such function is
    double f(values, adjoints, operands, constants, first slot, number of rows, generator)
and returns the total of its results if they are terms.
"""

from __future__ import annotations

import struct
from collections.abc import Container, Mapping, Sequence
from typing import TYPE_CHECKING

from ppl.maths.special import FROM_SCIPY
from ppl.maths.symbolic import Real
from ppl.native.graph.rewrites import is_truth

if TYPE_CHECKING:
    from ppl.native.code.template import Expr

INSTRUCTIONS = {
    "add": "fadd double {0}, {1}",
    "subtract": "fsub double {0}, {1}",
    "multiply": "fmul double {0}, {1}",
    "divide": "fdiv double {0}, {1}",
    "negate": "fneg double {0}",
    "less": "fcmp olt double {0}, {1}",
    "at_most": "fcmp ole double {0}, {1}",
    "equal": "fcmp oeq double {0}, {1}",
}
LOGIC = {"and": "and i1 {0}, {1}", "or": "or i1 {0}, {1}", "not": "xor i1 {0}, true"}
INTRINSICS = ("sqrt", "fabs", "floor", "ceil", "trunc")
SIGNATURE = (
    "ptr noalias %v, ptr noalias %g, ptr noalias %o, ptr noalias %c, i64 %slot, i64 %n, ptr %rng"
)

# Binary search of table[0:last] for the first entry above x.
_SEARCH = """define internal double @search(ptr %table, i64 %last, double %x) {
entry: br label %test
test: %low = phi i64 [0, %entry], [%low2, %halve]
  %high = phi i64 [%last, %entry], [%high2, %halve]
  %open = icmp slt i64 %low, %high
  br i1 %open, label %halve, label %done
halve: %sum = add i64 %low, %high
  %middle = lshr i64 %sum, 1
  %at = getelementptr double, ptr %table, i64 %middle
  %entry.value = load double, ptr %at
  %above = fcmp ogt double %entry.value, %x
  %past = add i64 %middle, 1
  %low2 = select i1 %above, i64 %low, i64 %past
  %high2 = select i1 %above, i64 %middle, i64 %high
  br label %test
done: %found = sitofp i64 %low to double
  ret double %found
}"""


def is_instruction(name: str) -> bool:
    return name == "select" or name in INSTRUCTIONS or name in LOGIC or name in INTRINSICS


def literal(number: float) -> str:
    return "0x" + struct.pack(">d", number).hex()


class LoopWriter:
    """`operands` and `constants` are the leaves in the order of a row's columns.

    Whatever depends only on `steady` leaves, which are the same in every row, is computed once.
    """

    def __init__(
        self, operands: Sequence[Expr], constants: Sequence[Expr], steady: Container[Expr]
    ) -> None:
        self.columns = {"%o": list(operands), "%c": list(constants)}
        self.steady = steady
        # What the function needs declared beside it.
        self.imports: set[str] = set()
        self.before: list[str] = []
        self.body: list[str] = []
        self._names: dict[tuple[Real, str], tuple[str, bool]] = {}
        self._count = 0
        self._sums: list[tuple[str, str | None]] = []

    def forward(self, result: Real, is_term: bool) -> str:
        value = self._number(result)[0]
        self.body.append(f"store double {value}, ptr {self._element('%v', '%here')}")
        if is_term:
            self._sums.append((value, None))
        return self._function(backwards=False)

    def backward(self, result: Real, adjoint: Expr | None, gains: Mapping[Expr, Real]) -> str:
        """The reverse pass. A statement reads its adjoint, and resets it to 0 for the next pass.

        A term has no adjoint to read, and adds its value to the total that is returned.
        """
        if adjoint is None:
            self._sums.append((self._number(result)[0], None))
        else:
            own = self._element("%g", "%here")
            self._names[adjoint, "double"] = self._add(f"load double, ptr {own}"), False
            self.body.append(f"store double 0.0, ptr {own}")
        for operand, gain in gains.items():
            amount, steady = self._number(gain)[0], operand in self.steady
            target = self._element("%g", self._cell(operand, "%o"), steady)
            if steady:
                self._sums.append((amount, target))
            else:
                self.body += self._increase(target, amount)
        return self._function(backwards=True)

    def _increase(self, target: str, amount: str) -> list[str]:
        old, new = self._fresh(), self._fresh()
        return [
            f"{old} = load double, ptr {target}",
            f"{new} = fadd double {old}, {amount}",
            f"store double {new}, ptr {target}",
        ]

    def _function(self, *, backwards: bool) -> str:
        """The text, with @ for the function's name."""
        head, tail, after, result = [], [], [], "0.0"
        for i, (amount, target) in enumerate(self._sums):
            head.append(f"%sum{i} = phi double [0.0, %entry], [%more{i}, %loop]")
            tail.append(f"%more{i} = fadd double %sum{i}, {amount}")
            after += self._increase(target, f"%more{i}") if target else []
            result = result if target else f"%more{i}"
        first, step, end = ("%last", -1, "-1") if backwards else ("0", 1, "%n")
        lines = [
            f"define double @({SIGNATURE}) nounwind {{\nentry:",
            "%last = sub i64 %n, 1",
            *self.before,
            "br label %loop\nloop:",
            f"%i = phi i64 [{first}, %entry], [%next, %loop]",
            *head,
            "%here = add i64 %slot, %i",
            *(
                f"{base}.row = getelementptr [{len(row)} x i64], ptr {base}, i64 %i"
                for base, row in self.columns.items()
            ),
            *self.body,
            *tail,
            f"%next = add i64 %i, {step}\n%done = icmp eq i64 %next, {end}",
            "br i1 %done, label %exit, label %loop\nexit:",
            *after,
            f"ret double {result}\n}}",
        ]
        return "\n".join(lines)

    def _fresh(self) -> str:
        self._count += 1
        return f"%t{self._count}"

    def _add(self, instruction: str, steady: bool = False) -> str:
        (self.before if steady else self.body).append(f"{(name := self._fresh())} = {instruction}")
        return name

    def _element(self, array: str, position: object, steady: bool = False) -> str:
        return self._add(f"getelementptr i64, ptr {array}, i64 {position}", steady)

    def _cell(self, leaf: Expr, base: str) -> str:
        """A leaf's entry in the present row: a slot for an operand, and a constant's own value."""
        if (leaf, base) not in self._names:
            steady = leaf in self.steady
            at = self._element(
                base if steady else f"{base}.row", self.columns[base].index(leaf), steady
            )
            loaded = self._add(f"load {'i64' if base == '%o' else 'double'}, ptr {at}", steady)
            self._names[leaf, base] = loaded, steady
        return self._names[leaf, base][0]

    def _number(self, value: Real) -> tuple[str, bool]:
        return self._typed(value, "double")

    def _typed(self, value: Real, wanted: str) -> tuple[str, bool]:
        """The name of a value as a double or an i1, and whether it is steady."""
        if not hasattr(value, "op"):
            return (literal(float(value)) if wanted == "double" else str(bool(value)).lower()), True
        if (value, wanted) not in self._names:
            other = "i1" if wanted == "double" else "double"
            if (value, other) not in self._names:
                name, steady, kind = self._compute(value)
                self._names[value, kind] = name, steady
            if (value, wanted) not in self._names:
                name, steady = self._names[value, other]
                widen, narrow = (
                    f"select i1 {name}, double 1.0, double 0.0",
                    f"fcmp one double {name}, 0.0",
                )
                self._names[value, wanted] = (
                    self._add(widen if other == "i1" else narrow, steady),
                    steady,
                )
        return self._names[value, wanted]

    def _compute(self, expr: Expr) -> tuple[str, bool, str]:
        steady, name = expr in self.steady, expr.op.name
        if expr in self.columns["%c"]:
            return self._cell(expr, "%c"), steady, "double"
        if expr in self.columns["%o"]:
            at = self._element("%v", self._cell(expr, "%o"), steady)
            return self._add(f"load double, ptr {at}", steady), steady, "double"
        kind = "i1" if is_truth(expr) else "double"
        kinds = (
            ["i1", kind, kind] if name == "select" else ["i1" if name in LOGIC else "double"] * 9
        )
        args, steadies = zip(
            *map(self._typed, expr.args, kinds), ("", not expr.op.random), strict=True
        )
        steady, args = all(steadies), args[:-1]
        if name == "select":
            instruction = f"select i1 {args[0]}, {kind} {args[1]}, {kind} {args[2]}"
        elif name in INSTRUCTIONS or name in LOGIC:
            instruction = (INSTRUCTIONS | LOGIC)[name].format(*args)
        elif expr.op.random:
            instruction = self._draw(name, args)
        else:
            instruction = self._function_call(name, args, steady)
        return self._add(instruction, steady), steady, kind

    def _function_call(self, name: str, args: Sequence[str], steady: bool) -> str:
        if name in ("lookup", "search"):
            return self._read_table(name, args, steady)
        typed = [f"double {x}" for x in args]
        if name in FROM_SCIPY:
            return self._call(f"ppl_import_{name}", [*typed, "i32 0"])
        return self._call(f"llvm.{name}.f64" if name in INTRINSICS else name, typed)

    def _call(self, function: str, args: list[str], result: str = "double") -> str:
        self.imports.add(f"declare {result} @{function}({', '.join(x.split()[0] for x in args)})")
        return f"call {result} @{function}({', '.join(args)})"

    def _draw(self, name: str, args: Sequence[str]) -> str:
        given = ["ptr %rng", *(f"double {x}" for x in args)]
        if name == "binomial":
            # numpy wants room to keep its set-up, whose first field says whether it is filled.
            room = self._add("alloca [32 x i64]", steady=True)
            self.before.append(f"store i64 0, ptr {room}")
            given = [
                "ptr %rng",
                given[2],
                f"i64 {self._add(f'fptosi {given[1]} to i64')}",
                f"ptr {room}",
            ]
        if name not in ("binomial", "poisson"):
            return self._call(f"ppl_import_{name}", given)
        return f"sitofp i64 {self._add(self._call(f'ppl_import_{name}', given, 'i64'))} to double"

    def _read_table(self, name: str, args: Sequence[str], steady: bool) -> str:
        """Tables lie among the values. A position is clamped, so that no read can leave one."""
        start, last, x = args
        table = self._element("%v", self._add(f"fptosi double {start} to i64", steady), steady)
        if name == "search":
            self.imports.add(_SEARCH)
            count = self._add(f"fptosi double {last} to i64", steady)
            return f"call double @search(ptr {table}, i64 {count}, double {x})"
        x = self._add(self._call("llvm.maxnum.f64", [f"double {x}", "double 0.0"]), steady)
        x = self._add(self._call("llvm.minnum.f64", [f"double {x}", f"double {last}"]), steady)
        position = self._add(f"fptosi double {x} to i64", steady)
        return f"load double, ptr {self._element(table, position, steady)}"
