"""The machine's runtime: memory, and Python's own types and built-ins. It only runs compiled."""
