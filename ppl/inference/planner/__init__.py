"""Makes the decisions that a program leaves to ppl. Start with the two lists of rules:

- `which_method.py`: what `Infer(model)` does. `exact.py`, `pilot.py`, `chains.py` and
  `escalation.py` each have the detail of one of its rules.
- `which_engine.py`: where each method runs. `engines.py` carries that out.

The rules compare counts of work with the figures in `costs.py`. They never read the clock, so a
seed gives the same decisions, and the same draws, on any computer.
"""
