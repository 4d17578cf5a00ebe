"""Arithmetic that takes floats and symbolic numbers alike, and diagnostics over arrays of draws."""
