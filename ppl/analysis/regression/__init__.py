"""Regression from brms formulas: formula, then design, then source, then fit."""
