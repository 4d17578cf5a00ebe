"""Syntax tree to core form (`lower`), to Python bytecode (`emit`)."""
