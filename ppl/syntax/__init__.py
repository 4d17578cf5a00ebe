"""Text to syntax tree."""

from ppl.syntax.parser import parse
from ppl.syntax.tree import Tree

__all__ = ["Tree", "parse"]
