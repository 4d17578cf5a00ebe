"""Checks programs that sample: against a golden file, or against a teacher's key."""
