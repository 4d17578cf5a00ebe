"""Writes the LLVM function that runs one shape of statement on several rows at a time.

Its rows must not read each other's results. It has the signature of any other loop, but its
operands are a slot for each leaf, then the number of rows, then the address of its table. The table
has a block for each `LANES` rows, with a line for each leaf that is `LISTED`.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from ppl.maths.symbolic import Real
from ppl.native.code.lanes import DOUBLES, LANES, MULTIPLY_ADD, TRUTHS, WORDS, LaneMaths, everywhere
from ppl.native.code.text import INSTRUCTIONS, INTRINSICS, LOGIC, SIGNATURE, LoopWriter
from ppl.native.graph.rewrites import is_truth

if TYPE_CHECKING:
    from ppl.native.code.template import Expr

# A leaf is the same in all rows, is in consecutive slots, or has its slots or values listed.
STEADY, CONSECUTIVE, LISTED = range(3)
_VECTORS = {"double": DOUBLES, "i1": TRUTHS, "i64": WORDS}
_ZEROS = "zeroinitializer"


class VectorWriter(LoopWriter):
    """What is steady is computed once, by the scalar code that this inherits."""

    def __init__(
        self, operands: Sequence[Expr], constants: Sequence[Expr], kinds: Sequence[int]
    ) -> None:
        self.kinds = dict(zip([*operands, *constants], kinds, strict=True))
        super().__init__(operands, constants, {x for x in self.kinds if self.kinds[x] == STEADY})
        self._listed = [leaf for leaf, kind in self.kinds.items() if kind == LISTED]
        self._varies = {leaf: kind != STEADY for leaf, kind in self.kinds.items()}
        self._vectors: dict[tuple[Real, str], str] = {}
        self._maths = LaneMaths(self._add)
        self.imports.add(f"declare {DOUBLES} @{MULTIPLY_ADD}({DOUBLES}, {DOUBLES}, {DOUBLES})")

    def forward(self, result: Real, is_term: bool) -> str:
        """A term's one slot gets the total of its rows."""
        value = self._vector(result)
        if is_term:
            self._sums.append((value, None))
        else:
            self._store(value, self._element("%v", "%here"))
        return self._loop(stores_total=is_term)

    def backward(self, result: Real, adjoint: Expr | None, gains: Mapping[Expr, Real]) -> str:
        if adjoint is None:
            self._sums.append((self._vector(result), None))
        else:
            own = self._element("%g", "%here")
            self._vectors[adjoint, "double"], self._varies[adjoint] = self._load(own), True
            self._store(_ZEROS, own)
        for operand, gain in gains.items():
            amount = self._vector(gain)
            if self.kinds[operand] == STEADY:
                self._sums.append((amount, self._element("%g", self._cell(operand, "%o"), True)))
            elif self.kinds[operand] == CONSECUTIVE:
                at = self._element("%g", self._first_slot(operand))
                self._store(self._add(f"fadd {DOUBLES} {self._load(at)}, {amount}"), at)
            else:
                # One at a time, because two lanes may have the same slot.
                amount = self._in_range(amount)
                for lane, slot in enumerate(self._slots(operand)):
                    part = self._add(f"extractelement {DOUBLES} {amount}, i64 {lane}")
                    self.body += self._increase(self._element("%g", slot), part)
        return self._loop(stores_total=False)

    def _loop(self, stores_total: bool) -> str:
        head, after, result = [], [], "0.0"
        total = f"llvm.vector.reduce.fadd.v{LANES}f64"
        self.imports.add(f"declare double @{total}(double, {DOUBLES})")
        for i, (amount, target) in enumerate(self._sums):
            head.append(f"%sum{i} = phi {DOUBLES} [{_ZEROS}, %entry], [%more{i}, %loop]")
            more = self._add(f"fadd contract {DOUBLES} %sum{i}, {amount}")
            self.body.append(
                f"%more{i} = select {TRUTHS} %inside, {DOUBLES} {more}, {DOUBLES} %sum{i}"
            )
            after.append(f"%all{i} = call reassoc double @{total}(double 0.0, {DOUBLES} %more{i})")
            after += self._increase(target, f"%all{i}") if target else []
            result = result if target else f"%all{i}"
        if stores_total:
            after.append(f"store double {result}, ptr {self._element('%v', '%slot', True)}")
        leaves = len(self.columns["%o"])
        count, table = (self._element("%o", leaves + i, True) for i in (0, 1))
        self.before += f"%rows = load i64, ptr {count}", f"%table = load ptr, ptr {table}"
        limit = self._spread("%rows", "i64")
        lines = [
            f'define double @({SIGNATURE}) nounwind "stackrealign" alignstack(64) {{\nentry:',
            *self.before,
            "br label %loop\nloop:",
            "%i = phi i64 [0, %entry], [%next, %loop]",
            f"%each = phi {WORDS} [<{', '.join(f'i64 {i}' for i in range(LANES))}>, %entry], "
            "[%each.next, %loop]",
            *head,
            f"%inside = icmp slt {WORDS} %each, {limit}",
            "%here = add i64 %slot, %i",
            f"%block = getelementptr [{len(self._listed)} x i64], ptr %table, i64 %i",
            *self.body,
            f"%next = add i64 %i, {LANES}\n%each.next = add {WORDS} %each, {everywhere(LANES)}",
            "%done = icmp sge i64 %next, %rows\nbr i1 %done, label %exit, label %loop\nexit:",
            *after,
            f"ret double {result}\n}}",
        ]
        return "\n".join(lines)

    def _in_range(self, vector: str, otherwise: str = _ZEROS) -> str:
        """The last block has lanes past the last row."""
        return self._add(f"select {TRUTHS} %inside, {DOUBLES} {vector}, {DOUBLES} {otherwise}")

    def _load(self, at: str) -> str:
        return self._add(f"load {DOUBLES}, ptr {at}, align 8")

    def _store(self, vector: str, at: str) -> None:
        self.body.append(
            f"store {DOUBLES} {self._in_range(vector, self._load(at))}, ptr {at}, align 8"
        )

    def _first_slot(self, operand: Expr) -> str:
        cell = self._element("%o", self.columns["%o"].index(operand), True)
        return self._add(f"add i64 {self._add(f'load i64, ptr {cell}', True)}, %i")

    def _slots(self, operand: Expr) -> list[str]:
        start = LANES * self._listed.index(operand)
        cells = [self._element("%block", start + lane) for lane in range(LANES)]
        return [self._add(f"load i64, ptr {cell}") for cell in cells]

    def _spread(self, scalar: str, kind: str) -> str:
        vector = _VECTORS[kind]
        first = self._add(f"insertelement {vector} poison, {kind} {scalar}, i64 0", True)
        mask = f"<{LANES} x i32> {_ZEROS}"
        return self._add(f"shufflevector {vector} {first}, {vector} poison, {mask}", True)

    def _from_lanes(self, scalars: list[str]) -> str:
        vector = "poison"
        for lane, x in enumerate(scalars):
            vector = self._add(f"insertelement {DOUBLES} {vector}, double {x}, i64 {lane}")
        return vector

    def _is_varying(self, value: Real) -> bool:
        if hasattr(value, "op") and value not in self._varies:
            self._varies[value] = any([self._is_varying(arg) for arg in value.args])  # noqa: C419
        return hasattr(value, "op") and self._varies[value]

    def _vector(self, value: Real, wanted: str = "double") -> str:
        if not self._is_varying(value):
            return self._spread(self._typed(value, wanted)[0], wanted)
        if (value, wanted) not in self._vectors:
            natural = "i1" if is_truth(value) and value not in self.kinds else "double"
            if wanted == natural:
                name = self._read(value) if value in self.kinds else self._operate(value, natural)
            elif wanted == "i1":
                name = self._add(f"fcmp one {DOUBLES} {self._vector(value)}, {_ZEROS}")
            else:
                name = self._add(f"uitofp {TRUTHS} {self._vector(value, 'i1')} to {DOUBLES}")
            self._vectors[value, wanted] = name
        return self._vectors[value, wanted]

    def _read(self, leaf: Expr) -> str:
        if self.kinds[leaf] == CONSECUTIVE:
            return self._load(self._element("%v", self._first_slot(leaf)))
        if leaf in self.columns["%c"]:
            return self._load(self._element("%block", LANES * self._listed.index(leaf)))
        cells = [self._element("%v", slot) for slot in self._slots(leaf)]
        return self._from_lanes([self._add(f"load double, ptr {cell}") for cell in cells])

    def _operate(self, expr: Expr, kind: str) -> str:
        name = expr.op.name
        if name == "select":
            test, yes, no = map(self._vector, expr.args, ["i1", kind, kind])
            vector = _VECTORS[kind]
            return self._add(f"select {TRUTHS} {test}, {vector} {yes}, {vector} {no}")
        args = [self._vector(arg, "i1" if name in LOGIC else "double") for arg in expr.args]
        if name in LOGIC:
            form = LOGIC[name].replace("i1", TRUTHS).replace("true", "splat (i1 true)")
            return self._add(form.format(*args))
        if name in INSTRUCTIONS:
            fuses = "" if expr.boolean else "contract "
            return self._add(INSTRUCTIONS[name].replace("double", fuses + DOUBLES).format(*args))
        if name in INTRINSICS:
            function = f"llvm.{name}.v{LANES}f64"
            self.imports.add(f"declare {DOUBLES} @{function}({DOUBLES})")
            return self._add(f"call {DOUBLES} @{function}({DOUBLES} {args[0]})")
        if name in ("exp", "log", "log1p"):
            return getattr(self._maths, name)(*args)
        lanes = [
            [self._add(f"extractelement {DOUBLES} {x}, i64 {lane}") for x in args]
            for lane in range(LANES)
        ]
        return self._from_lanes([self._add(self._function_call(name, x, False)) for x in lanes])
