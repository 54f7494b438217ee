"""Find where the imports and definitions at the top of a user file end, and mark the fork point there."""

from __future__ import annotations

import ast
import re

from .fork_point import FORK_POINT_BUILTIN

# Calls that commonly stand between imports. They change only the process's memory, which a fork copies.
_SETUP_CALL_PATTERN = re.compile(
    r"""(?x)(os\.environ|os\.path|sys\.path|warnings)\.\w+ | (os\.)?getenv | os\.getcwd | (matplotlib|mpl)\.use
    | (logging\.)?(getLogger|get_logger) | check_min_version | require_version | TypeVar | (collections\.)?namedtuple
    | str | int | float | dict | list | tuple | set | re\.compile
    | (pathlib\.)?Path(\(.*\)[\w.]*\.(resolve|absolute))?"""
)
_DEFINITIONS = (ast.Import, ast.ImportFrom, ast.FunctionDef, ast.AsyncFunctionDef)
_SIMPLE_STATEMENTS = (ast.Assign, ast.AnnAssign, ast.Expr, ast.Pass)


def mark_fork_point(block: list[ast.stmt]) -> None:
    """Insert a call of the fork point before the first statement on each path through `block` that does other work."""
    for index, statement in enumerate(block):
        if isinstance(statement, ast.Try):
            handlers = [handler.body for handler in statement.handlers]
            for branch in (statement.body, *handlers, statement.orelse, statement.finalbody):
                mark_fork_point(branch)
        elif isinstance(statement, ast.If) and _has_only_setup_calls(statement.test):
            mark_fork_point(statement.body)
            mark_fork_point(statement.orelse)
        elif not _is_setup(statement):
            call = ast.Expr(ast.Call(ast.Name(FORK_POINT_BUILTIN, ast.Load()), [], []))
            block.insert(index, ast.fix_missing_locations(ast.copy_location(call, statement)))
            return


def _is_setup(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.ClassDef):
        return not any(map(_creates_empty_list, statement.body))
    if isinstance(statement, _SIMPLE_STATEMENTS):
        return _has_only_setup_calls(statement) and not _creates_empty_list(statement)
    return isinstance(statement, _DEFINITIONS)


def _creates_empty_list(statement: ast.stmt) -> bool:
    """Return whether `statement` creates a list for results, which cannot be found if it precedes the fork point."""
    return isinstance(statement, _SIMPLE_STATEMENTS) and any(
        isinstance(node, (ast.List, ast.Call)) and ast.unparse(node) in ("[]", "list()") for node in ast.walk(statement)
    )


def _has_only_setup_calls(node: ast.AST) -> bool:
    calls = (child for child in ast.walk(node) if isinstance(child, ast.Call))
    return all(_SETUP_CALL_PATTERN.fullmatch(ast.unparse(call.func)) for call in calls)
