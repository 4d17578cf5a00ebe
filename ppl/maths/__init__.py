"""Arithmetic that takes floats and symbolic numbers alike, and never raises."""
