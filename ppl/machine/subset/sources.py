"""Finds a function's syntax tree, and what the translator needs to know about it."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Iterator
from functools import cache
from pathlib import Path as File
from types import CodeType

from ppl.runtime.generated import SOURCES

Definition = ast.FunctionDef | ast.Lambda


@cache
def _definitions(filename: str) -> dict[tuple[str, int], list[Definition]]:
    text = SOURCES.get(filename) or File(filename).read_text(encoding="utf-8")
    found: dict[tuple[str, int], list[Definition]] = {}
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.FunctionDef):
            line = (node.decorator_list[0] if node.decorator_list else node).lineno
            found[node.name, line] = [node]
        elif isinstance(node, ast.Lambda):
            found.setdefault(("<lambda>", node.lineno), []).append(node)
    return found


@cache
def definition(code: CodeType) -> Definition:
    nodes = _definitions(code.co_filename)[code.co_name, code.co_firstlineno]
    if len(nodes) == 1:
        return nodes[0]
    # Of several lambdas on a line, the innermost whose body holds all of this code.
    starts = [(line, column) for line, _, column, end in code.co_positions() if column or end]
    return [node for node in nodes if all(_holds(node, *start) for start in starts)][-1]


def _holds(node: Definition, line: int | None, column: int | None) -> bool:
    body = node.body
    assert isinstance(body, ast.expr)
    return (body.lineno, body.col_offset) <= (line, column) < (body.end_lineno, body.end_col_offset)


@cache
def _defaults(code: CodeType) -> str:
    return f"[{', '.join(map(ast.unparse, definition(code).args.defaults))}]"


def defaults_of(code: CodeType, namespace: dict[str, object]) -> tuple[object, ...]:
    return tuple(eval(_defaults(code), namespace))


def body_of(node: Definition) -> list[ast.stmt]:
    return [ast.Return(node.body)] if isinstance(node, ast.Lambda) else node.body


def _own_nodes(node: ast.AST) -> Iterator[ast.AST]:
    """Everything in a node but the insides of its functions, and its annotations."""
    yield node
    if not isinstance(node, Definition):
        for child in ast.iter_child_nodes(node):
            if child is not getattr(node, "annotation", None):
                yield from _own_nodes(child)


@cache
def assignments(node: Definition) -> Counter[str]:
    """How many places in a function bind each name. A parameter counts as one."""
    names = [each.arg for each in ast.walk(node.args) if isinstance(each, ast.arg)]
    for statement in body_of(node):
        for part in _own_nodes(statement):
            match part:
                case ast.Name(name, ast.Store()) | ast.FunctionDef(name):
                    names.append(name)
                case ast.ExceptHandler(_, str(name)) | ast.alias(name, None) | ast.alias(_, name):
                    names.append(str(name))
    return Counter(names)


@cache
def size_of(node: Definition) -> int:
    """Roughly how much code a function makes. A loop is never worth copying into callers."""
    parts = [part for statement in body_of(node) for part in _own_nodes(statement)]
    loops = sum(isinstance(part, ast.For | ast.While | ast.comprehension) for part in parts)
    return sum(isinstance(part, ast.expr) for part in parts) + 100 * loops


def mentions(node: Definition, name: str) -> bool:
    return any(isinstance(part, ast.Name) and part.id == name for part in ast.walk(node))


def annotation_text(annotation: ast.expr | None) -> str:
    return "" if annotation is None else ast.unparse(annotation)


def assigned_fields(node: Definition) -> Iterator[tuple[str, str]]:
    """Each `self.name` that a method assigns, with the name of its type where that is plain."""
    parameters = {each.arg: annotation_text(each.annotation) for each in node.args.args}

    def fields(
        target: ast.expr, value: ast.expr | None, kind: str = ""
    ) -> Iterator[tuple[str, str]]:
        match target, value:
            case ast.Tuple(targets), _:
                values = value.elts if isinstance(value, ast.Tuple) else [None] * len(targets)
                for pair in zip(targets, values, strict=False):
                    yield from fields(*pair)
            case ast.Attribute(ast.Name("self"), name), ast.Name(source):
                yield name, kind or parameters.get(source, "")
            case ast.Attribute(ast.Name("self"), name), ast.Call(ast.Name(maker)):
                yield name, kind or maker
            case ast.Attribute(ast.Name("self"), name), ast.Constant(constant):
                yield name, kind or type(constant).__name__
            case ast.Attribute(ast.Name("self"), name), _:
                yield name, kind

    for part in ast.walk(node):
        match part:
            case ast.Assign(targets, value):
                for target in targets:
                    yield from fields(target, value)
            case ast.AugAssign(target):
                yield from fields(target, None)
            case ast.AnnAssign(target, annotation, value):
                yield from fields(target, value, annotation_text(annotation))
