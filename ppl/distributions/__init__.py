"""Probability distributions. Each is defined once, for floats, graphs and gradients alike."""
