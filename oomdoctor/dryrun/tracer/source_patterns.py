"""Static tests on user code: what a block calls, and what code an exception skips."""

from __future__ import annotations

import ast
import functools
import linecache
import re
from collections.abc import Iterable
from types import FrameType, FunctionType, ModuleType
from typing import Any

from .user_frames import get_user_file_name, open_variables

MODEL_CALL_PATTERN = re.compile(r"(?i)backward|step|train|epoch|fit|learn|optimi|loss|model|net|^self$")
EVALUATION_CALL_PATTERN = re.compile(r"(?i)eval|valid|test|predict|generate|sample")
_GPU_WORK_PATTERN = re.compile(
    r"(?i)^(?!(load|save|log|print|plot|get|set)_)"
    r"((.*_)?(backward|step|train|fit|finetune|evaluate|validate|test|predict|generate|forward|cuda)(_.*)?"
    r"|(.*_)?(model|net)|main|run)$"
)
_OUTPUT_CALL_PATTERN = re.compile(
    r"(?i)print|^_?log|_log|save|write|dump|^(info|debug|warn|warning|error|flush|add_scalars?|set_postfix"
    r"|set_description|format|join|item|state_dict|len|str|int|float|round|time|makedirs)$"
)
_SCOPE_NODES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)


def get_callee_name(call: ast.Call) -> str:
    return getattr(call.func, "attr", "") or getattr(call.func, "id", "")


def is_reference(node: ast.expr) -> bool:
    """Return whether `node` is a name or a chain of attributes, which can be evaluated twice."""
    return isinstance(node, ast.Name) or (isinstance(node, ast.Attribute) and is_reference(node.value))


def walk_nodes(statements: Iterable[ast.AST]) -> list[ast.AST]:
    return [node for statement in statements for node in ast.walk(statement)]


def contains_call(nodes: Iterable[ast.AST], names: re.Pattern[str]) -> bool:
    return any(names.search(get_callee_name(node)) for node in nodes if isinstance(node, ast.Call))


def may_use_gpu(statements: Iterable[ast.AST]) -> bool:
    return contains_call(walk_nodes(statements), _GPU_WORK_PATTERN)


def is_output_only(statements: list[ast.stmt]) -> bool:
    """Return whether `statements` only print, log or save, so that running them cannot change the memory."""
    calls = (node for node in walk_nodes(statements) if isinstance(node, ast.Call))
    return all(isinstance(statement, (ast.Expr, ast.Pass)) for statement in statements) and all(
        _OUTPUT_CALL_PATTERN.search(get_callee_name(call)) for call in calls
    )


def is_exit(statement: ast.AST) -> bool:
    if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call):
        return get_callee_name(statement.value) in ("exit", "quit")
    return isinstance(statement, (ast.Break, ast.Raise))


def find_skipped_work(frames: Iterable[tuple[FrameType, int]], end_line: int | None = None) -> str:
    """Return the first line of GPU work that is skipped if `frames` are unwound, or "" if there is none.

    `frames` holds each frame with its line number, outermost first. If an exception is caught, the first frame
    continues after `end_line`, and the statement that raised it counts as skipped too.
    """
    user_frames = [(frame, line) for frame, line in frames if get_user_file_name(frame.f_code.co_filename)]
    for index, (frame, line) in reversed(list(enumerate(user_frames))):
        path = frame.f_code.co_filename
        includes_line = end_line is not None and index == len(user_frames) - 1
        for statement in _list_later_statements(_parse_file(path), line, includes_line):
            if (index or end_line is None or statement.lineno <= end_line) and may_use_gpu([statement]):
                return f"{get_user_file_name(path)}:{statement.lineno}"
    return ""


def list_loop_values(frame: FrameType) -> list[Any]:
    """Return the objects that the outermost loop around the current line of `frame` names, also through a function."""
    loop = next((node for node in _list_loops(frame.f_code.co_filename) if _spans_line([node], frame.f_lineno)), None)
    nodes = walk_nodes([loop] if loop else [])
    attribute_names = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    with open_variables(frame) as variables:
        names = sorted({node.id for node in nodes if isinstance(node, ast.Name)})
        values = [variables[name] if name in variables else frame.f_globals.get(name) for name in names]
    for value in list(values):
        if type(value) is FunctionType:
            values += [value.__globals__.get(name) for name in value.__code__.co_names]
        elif type(value) is not ModuleType and type(attributes := getattr(value, "__dict__", None)) is dict:
            values += [attributes[name] for name in sorted(attribute_names & attributes.keys())]
    return values


@functools.cache
def _list_loops(path: str) -> list[ast.stmt]:
    """Return the loops of the file at `path`, each before those that it contains."""
    return [node for node in walk_nodes(_parse_file(path)) if isinstance(node, (ast.For, ast.While))]


@functools.cache
def _parse_file(path: str) -> list[ast.stmt]:
    try:
        return ast.parse("".join(linecache.getlines(path))).body
    except (SyntaxError, RecursionError, ValueError):
        return []


def _list_later_statements(block: list[ast.stmt], line: int, includes_line: bool) -> list[ast.stmt]:
    """Return the statements that follow `line` in the innermost function that contains it, or in the module `block`."""
    later: list[ast.stmt] = []
    while current := next((item for item in block if _spans_line([item], line)), None):
        following = [item for item in block[block.index(current) + 1 :] if not isinstance(item, _SCOPE_NODES)]
        later = [] if isinstance(current, _SCOPE_NODES) else following + later
        inner_blocks = (getattr(current, name, []) for name in ("body", "orelse", "finalbody"))
        block = next((inner for inner in inner_blocks if _spans_line(inner, line)), [])
        if not block and includes_line:
            return [current, *later]
    return later


def _spans_line(block: list[ast.stmt], line: int) -> bool:
    return bool(block) and block[0].lineno <= line <= (block[-1].end_lineno or 0)


def is_accumulation_loop(loop: ast.stmt, later_statements: list[ast.stmt]) -> bool:
    """Return whether `loop` only accumulates gradients for an optimizer step in `later_statements`.

    Its variable may be compared with the last index, but must choose no data.
    """
    match loop:
        case ast.For(ast.Name(variable), ast.Call(ast.Name("range"), [stop]), body):
            nodes, last_index = walk_nodes(body), f"{ast.unparse(stop)} - 1"
            comparisons = (node for node in nodes if isinstance(node, ast.Compare))
            allowed_names = {test.left for test in comparisons if ast.unparse(test.comparators[0]) == last_index}
            return (
                contains_call(nodes, re.compile("^backward$"))
                and not contains_call(nodes, re.compile("step|update"))
                and contains_call(walk_nodes(later_statements), re.compile("^step$"))
                and all(node in allowed_names for node in nodes if isinstance(node, ast.Name) and node.id == variable)
            )
    return False


def find_token_update(loop: ast.stmt) -> ast.stmt | None:
    """Return the statement like `tokens = torch.cat((tokens, token), dim=1)`, if `loop` accumulates nothing else.

    The other statements must read the tokens, and not the loop's variable, which could choose a larger input.
    """
    if not isinstance(loop, ast.For):
        return None
    nodes = walk_nodes(loop.body)
    has_other_state = any(isinstance(node, (ast.AugAssign, ast.Yield)) for node in nodes)
    if has_other_state or contains_call(nodes, re.compile("^(append|extend|next|backward|step)$")):
        return None
    for statement in loop.body:
        match statement:
            case ast.Assign(
                [ast.Name(name)], ast.Call(ast.Attribute(_, "cat"), [ast.List(parts) | ast.Tuple(parts), *_])
            ):
                others = walk_nodes(other for other in loop.body if other is not statement)
                names = {node.id for node in others if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)}
                is_fed_back = name in names and ast.unparse(loop.target) not in names
                has_call = contains_call(walk_nodes(parts), MODEL_CALL_PATTERN)
                if is_fed_back and not has_call and list(map(ast.unparse, parts[:1])) == [name]:
                    return statement
    return None
