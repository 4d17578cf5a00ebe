"""The inference methods. `methods.py` finds one by its name, and `planner/` picks its engine."""
