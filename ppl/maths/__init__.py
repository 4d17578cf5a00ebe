"""Arithmetic that takes floats and symbolic numbers alike, and diagnostics over arrays of draws."""

from ppl.maths.symbolic import Real, Truth

__all__ = ["Real", "Truth"]
