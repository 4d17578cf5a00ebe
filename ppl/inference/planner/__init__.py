"""Chooses the method for `Infer(model)`, and the engine for every method."""
