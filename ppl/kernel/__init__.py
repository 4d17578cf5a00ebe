"""The Jupyter kernel. Jupyter starts it as `python -m ppl.kernel`."""
