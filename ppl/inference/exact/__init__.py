"""Exact inference, by search or by variable elimination. `planner/exact.py` picks between them."""
