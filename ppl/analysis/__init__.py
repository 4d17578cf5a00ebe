"""Summaries and checks of what inference returns."""
