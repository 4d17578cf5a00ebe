"""exp and log as LLVM text for several numbers at once. The C library's take one at a time.

They are within two units of the last digit, and have the IEEE results at their edges.
"""

from __future__ import annotations

from collections.abc import Callable
from math import e, factorial, inf, log2, nan, sqrt
from sys import float_info

import numpy as np

from ppl.native.code.text import literal

# LLVM splits these vectors where the processor's are narrower.
LANES = 8
DOUBLES, WORDS, TRUTHS = (f"<{LANES} x {kind}>" for kind in ("double", "i64", "i1"))
MULTIPLY_ADD = f"llvm.fmuladd.v{LANES}f64"
# log(2) in two parts, of which the first has so few digits that its multiples are exact.
_LOG_2_HIGH, _LOG_2_LOW = 0.693145751953125, 1.4286068203094173e-06
# Adding this rounds a number to a whole one, which then shows in the lowest bits.
_ROUNDER = 1.5 * 2.0**52
# The layout of a double.
_MANTISSA_BITS, _BIAS = 52, 1023

Operand = str | float


def everywhere(number: float | int) -> str:
    return f"splat ({f'i64 {number}' if type(number) is int else f'double {literal(number)}'})"


class LaneMaths:
    """`add` writes an instruction, and gives the name of its result."""

    def __init__(self, add: Callable[[str], str]) -> None:
        self._add = add

    def exp(self, x: str) -> str:
        """exp(k log(2) + r) = 2^k exp(r), with r small enough for a Taylor series."""
        x = self._select("olt", x, -746.0, -746.0, self._select("ogt", x, 710.0, 710.0, x))
        rounded = self._fused(x, log2(e), _ROUNDER)
        k = self._do("fsub", rounded, _ROUNDER)
        r = self._fused(k, -_LOG_2_LOW, self._fused(k, -_LOG_2_HIGH, x))
        series = self._polynomial([1 / factorial(n) for n in range(2, 14)], r)
        result = self._do("fadd", self._fused(self._do("fmul", r, r), series, r), 1.0)
        whole = self._do("sub", self._bits(rounded), _bits_of(_ROUNDER))
        half = self._do("ashr", whole, 1)
        # In two steps, because 2^k itself may be out of range.
        for power in (half, self._do("sub", whole, half)):
            bits = self._do("shl", self._do("add", power, _BIAS), _MANTISSA_BITS)
            result = self._do("fmul", result, self._number(bits))
        return result

    def log(self, x: str) -> str:
        """log(2^k m) = k log(2) + 2 atanh((m - 1) / (m + 1)), with m near 1."""
        tiny = float_info.min
        bits = self._bits(self._select("olt", x, tiny, self._do("fmul", x, 2.0**64), x))
        whole = self._do("ashr", self._do("sub", bits, _bits_of(sqrt(0.5))), _MANTISSA_BITS)
        m = self._number(self._do("sub", bits, self._do("shl", whole, _MANTISSA_BITS)))
        rounded = self._number(self._do("add", whole, _bits_of(_ROUNDER)))
        k = self._do("fsub", rounded, self._select("olt", x, tiny, _ROUNDER + 64, _ROUNDER))
        s = self._do("fdiv", self._do("fsub", m, 1.0), self._do("fadd", m, 1.0))
        square = self._do("fmul", s, s)
        series = self._polynomial([2 / n for n in range(3, 21, 2)], square)
        near_one = self._fused(self._do("fmul", s, square), series, self._do("fadd", s, s))
        result = self._fused(k, _LOG_2_HIGH, self._fused(k, _LOG_2_LOW, near_one))
        result = self._select("olt", x, inf, result, x)
        return self._select("ogt", x, 0.0, result, self._select("oeq", x, 0.0, -inf, nan))

    def log1p(self, x: str) -> str:
        """What rounding took from 1 + x is added back."""
        sum_ = self._do("fadd", x, 1.0)
        lost = self._do("fsub", x, self._do("fsub", sum_, 1.0))
        return self._do("fadd", self.log(sum_), self._select("olt", x, 1.0, lost, 0.0))

    def _polynomial(self, coefficients: list[float], x: str) -> Operand:
        """By Estrin's scheme, whose steps wait on each other less than Horner's."""
        terms: list[Operand] = list(coefficients)
        while len(terms) > 1:
            pairs = zip(terms[::2], terms[1::2], strict=False)
            terms = [self._fused(b, x, a) for a, b in pairs] + terms[len(terms) // 2 * 2 :]
            x = self._do("fmul", x, x)
        return terms[0]

    def _do(self, instruction: str, a: Operand, b: Operand) -> str:
        kind = DOUBLES if instruction.startswith("f") else WORDS
        return self._add(f"{instruction} {kind} {_text(a)}, {_text(b)}")

    def _fused(self, a: Operand, b: Operand, c: Operand) -> str:
        """a * b + c"""
        args = ", ".join(f"{DOUBLES} {_text(x)}" for x in (a, b, c))
        return self._add(f"call {DOUBLES} @{MULTIPLY_ADD}({args})")

    def _select(self, comparison: str, a: str, b: float, yes: Operand, no: Operand) -> str:
        test = self._do(f"fcmp {comparison}", a, b)
        return self._add(f"select {TRUTHS} {test}, {DOUBLES} {_text(yes)}, {DOUBLES} {_text(no)}")

    def _bits(self, x: str) -> str:
        return self._add(f"bitcast {DOUBLES} {x} to {WORDS}")

    def _number(self, bits: str) -> str:
        return self._add(f"bitcast {WORDS} {bits} to {DOUBLES}")


def _text(operand: Operand) -> str:
    return operand if isinstance(operand, str) else everywhere(operand)


def _bits_of(number: float) -> int:
    return int(np.float64(number).view(np.int64))
