"""The language server. It reads programs, and never runs one."""
