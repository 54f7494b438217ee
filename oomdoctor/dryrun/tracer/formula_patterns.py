"""Find the expressions of user code that may compute a size from a step or epoch counter."""

from __future__ import annotations

import ast
import copy
import re
from collections.abc import Iterator
from typing import NamedTuple

from .source_patterns import get_callee_name, is_output_only, is_reference, walk_nodes

_SIZE_NAME_PATTERN = re.compile(
    r"(?i:(size|len|length|resolution|width|height|depth|horizon|frames|scale_factor)$|(^|[._])(res|seq|bs|dim|crop)$)"
    r"|^[TLHW]$"
)
_SCHEDULE_NAME_PATTERN = re.compile(r"(?i)^(?!.*(lr|rate)).*(size|len|resolution|schedule|curriculum)")
_COUNTER_NAME_PATTERN = re.compile(r"(?i)epoch|step|iter|progress|batch_idx|^(t|i|it|frac\w*)$")
# Results that are a counter or a position in the data.
_INDEX_NAME_PATTERN = re.compile(
    r"(?i)(^|[._])(epoch|step|iter|iteration|it|stage|phase|start|begin|end|stop|offset|idx|index|pos|seed)(_?num)?$"
)
_PURE_CALL_PATTERN = re.compile(
    r"^(int|float|round|min|max|abs|pow|len|ceil|floor|sin|cos|exp|log|log2|sqrt|tanh|interp|clip|bisect\w*)$"
)
_ROUNDING_CALL_PATTERN = re.compile(r"^(int|round|ceil|floor)$")
# A learning rate or a metric. Its later values depend on results that a dry run does not compute.
_FEEDBACK_OPERAND_PATTERN = re.compile(
    r"(?i)param_groups\[.+\]\['lr'\]$|last_lr(\(\))?\[\w+\]$|^(cur\w*_)?lr$"
    r"|((^|[._])(loss|accuracy|score|reward)|^((val|train|test|best)_)?acc)(\.item\(\))?$"
)
_OPAQUE_NODES = (ast.Lambda, ast.JoinedStr, ast.Compare, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_MAX_FORMULA_NODES = 200

Definitions = dict[str, ast.expr]  # variable -> its value as an expression of counters


class FormulaSource(NamedTuple):
    body: ast.expr  # with intermediate variables inlined, and the parameter `get_parameter_name(i)` for `counters[i]`
    counters: list[ast.expr]
    loop_variable_flags: tuple[bool, ...]  # per counter: whether it restarts in each pass of its loop
    is_size: bool  # the result is named like a size


def get_parameter_name(index: int) -> str:
    return f"__counter_{index}__"


def is_size_update(statement: ast.stmt) -> bool:
    """Return whether `statement` changes a size by pure arithmetic on its previous value, as `length += 64` does."""
    match statement:
        case ast.AugAssign(target, _, value):
            is_update = True
        case ast.Assign([target], value):
            is_update = ast.unparse(target) in map(ast.unparse, ast.walk(value))
        case _:
            return False
    return (
        is_update and is_reference(target) and bool(_SIZE_NAME_PATTERN.search(ast.unparse(target))) and _is_pure(value)
    )


def is_capped_size_update(statement: ast.stmt) -> bool:
    """Return whether `statement` is like `length = min(length + 1, cap)` or `if length < cap: length += 1`."""
    match statement:
        case ast.If(ast.Compare(size, [ast.Lt() | ast.LtE()], [cap]), [update], []) if _is_pure(cap):
            return is_size_update(update) and ast.unparse(size) in _list_stored_names(update)
        case ast.Assign(_, ast.Call(ast.Name("min"), arguments)):
            return is_size_update(statement) and not all(map(is_reference, arguments))
    return False


def find_schedule_read(statement: ast.stmt) -> ast.Call | None:
    """Return the call in `statement` if that is like `length = next(schedule)` or `set_size(next(sizes))`."""
    if not isinstance(statement, (ast.Assign, ast.Expr)):
        return None
    names = _list_stored_names(statement)
    for node in ast.walk(statement.value):
        match node:
            case ast.Call(ast.Name("next"), [iterator, *_], []) if is_reference(iterator):
                if _SCHEDULE_NAME_PATTERN.search(ast.unparse(iterator)) or any(map(_SIZE_NAME_PATTERN.search, names)):
                    return node
    return None


def is_size_test(expression: ast.expr) -> bool:
    return isinstance(expression, ast.Compare) and bool(_SIZE_NAME_PATTERN.search(ast.unparse(expression.left)))


def is_feedback_size(name: str, value: ast.expr) -> bool:
    """Return whether the size `name` is rounded from arithmetic on a learning rate or a metric."""
    return bool(_SIZE_NAME_PATTERN.search(name)) and any(
        _FEEDBACK_OPERAND_PATTERN.search(ast.unparse(operand))
        for call in ast.walk(value)
        if isinstance(call, ast.Call) and _ROUNDING_CALL_PATTERN.match(get_callee_name(call))
        for operand in _iterate_operands(call)
    )


def _iterate_operands(node: ast.expr) -> Iterator[ast.expr]:
    """Yield the leaves of the arithmetic `node`. The length of an object is a leaf."""
    name = get_callee_name(node) if isinstance(node, ast.Call) else ""
    if isinstance(node, (ast.BinOp, ast.UnaryOp)) or (name != "len" and _PURE_CALL_PATTERN.match(name)):
        for child in ast.iter_child_nodes(node):
            yield from _iterate_operands(child) if isinstance(child, ast.expr) else ()
    else:
        yield node


class FormulaFinder:
    """Fills `formulas` for `tree`, by the node that computes each."""

    def __init__(self, tree: ast.Module) -> None:
        self.formulas: dict[ast.AST, FormulaSource] = {}
        nodes = list(ast.walk(tree))
        self._incremented_names = {ast.unparse(node.target) for node in nodes if isinstance(node, ast.AugAssign)}
        self._growing_sizes = {name for node in nodes for name in _iterate_growing_sizes(node)}
        slices = (node for node in nodes if isinstance(node, ast.Slice) and node.lower)
        bounds = (bound for node in slices for bound in (node.lower, node.upper) if bound and is_reference(bound))
        self._bound_names = set(map(ast.unparse, bounds))
        self._scan_block(tree.body, {}, set())

    def _scan_block(self, block: list[ast.stmt], definitions: Definitions, loop_names: set[str]) -> None:
        for statement in block:
            if isinstance(statement, (ast.FunctionDef, ast.ClassDef)):
                self._scan_block(statement.body, {}, set())
                continue
            value = getattr(statement, "value", None)
            parameters = {item.arg for item in value.args.args} if isinstance(value, ast.Lambda) else set()
            for expression, name in _iterate_named_values(statement):
                self._scan_expression(expression, name, {} if parameters else definitions, loop_names | parameters)
            for name in _list_stored_names(statement) if definitions else ():
                definitions.pop(name, None)
            new_names = _list_stored_names(statement.target) if isinstance(statement, ast.For) else set()
            for field in ("body", "orelse", "finalbody"):
                self._scan_block(getattr(statement, field, []), dict(definitions), loop_names | new_names)
            match statement:
                case ast.Assign([target], value) if is_reference(target) and _is_pure(value):
                    name, body = ast.unparse(target), _replace_references(value, definitions)
                    counter_names = self._find_counters(body, loop_names)
                    is_inlined = name not in counter_names and not _INDEX_NAME_PATTERN.search(name)
                    if counter_names and is_inlined and len(walk_nodes([body])) < _MAX_FORMULA_NODES:
                        definitions[name] = body

    def _scan_expression(self, node: ast.AST, name: str, definitions: Definitions, loop_names: set[str]) -> None:
        if isinstance(node, ast.expr) and not isinstance(node, (ast.List, ast.Tuple)) and _is_pure(node):
            self._add_formula(node, name, definitions, loop_names)
        elif isinstance(node, ast.Subscript):
            self._scan_expression(node.value, "", definitions, loop_names)
            for part in getattr(node.slice, "elts", [node.slice]):
                if isinstance(part, ast.Slice) and part.upper and not part.lower:
                    self._scan_expression(part.upper, "length", definitions, loop_names)
        elif isinstance(node, ast.keyword):
            self._scan_expression(node.value, node.arg or "", definitions, loop_names)
        elif isinstance(node, ast.Call):
            for argument in () if is_output_only([ast.Expr(node)]) else (node.func, *node.args, *node.keywords):
                self._scan_expression(argument, "", definitions, loop_names)
        elif not isinstance(node, _OPAQUE_NODES):
            for child in ast.iter_child_nodes(node):
                self._scan_expression(child, name, definitions, loop_names)

    def _add_formula(self, node: ast.expr, name: str, definitions: Definitions, loop_names: set[str]) -> None:
        if is_reference(node) and (name := ast.unparse(node)) not in self._growing_sizes:
            return
        is_size = bool(_SIZE_NAME_PATTERN.search(name))
        if not is_size and (name in self._bound_names or _INDEX_NAME_PATTERN.search(name)):
            return
        body = _replace_references(node, definitions)
        counters = self._find_counters(body, loop_names)
        if counters and (is_reference(node) or name not in counters):
            parameters = {text: ast.Name(get_parameter_name(i), ast.Load()) for i, text in enumerate(counters)}
            flags = tuple(text in loop_names or text.endswith("batch_idx") for text in counters)
            body = _replace_references(body, dict(parameters))
            self.formulas[node] = FormulaSource(body, list(counters.values()), flags, is_size)

    def _find_counters(self, node: ast.AST, loop_names: set[str]) -> dict[str, ast.expr]:
        if isinstance(node, ast.expr) and is_reference(node):
            text = ast.unparse(node)
            is_counter = (
                text in loop_names or text in self._incremented_names or bool(_COUNTER_NAME_PATTERN.search(text))
            )
            if _SIZE_NAME_PATTERN.search(text):
                is_counter = text in loop_names or text in self._growing_sizes
            return {text: copy.deepcopy(node)} if is_counter else {}
        children = node.args if isinstance(node, ast.Call) else ast.iter_child_nodes(node)
        return {text: item for child in children for text, item in self._find_counters(child, loop_names).items()}


def _iterate_named_values(statement: ast.stmt) -> Iterator[tuple[ast.expr, str]]:
    """Yield each expression that `statement` assigns, returns or evaluates, with its variable's name or ""."""
    match statement:
        case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)):
            yield from zip(values, map(ast.unparse, targets), strict=False)
        case ast.Assign([target], ast.Lambda(_, body)):
            yield body, ast.unparse(target)
        case ast.Assign([target, *_], value) | ast.AnnAssign(target, _, ast.expr() as value):
            yield value, ast.unparse(target)
        case ast.Return(ast.expr() as value) | ast.Expr(value) | ast.For(iter=value):
            yield value, ""


def _iterate_growing_sizes(loop: ast.AST) -> Iterator[str]:
    """Yield each size that every iteration of `loop` increments and nothing else sets, so that it is a counter."""
    body = loop.body if isinstance(loop, (ast.For, ast.While)) else []
    for update in body:
        if isinstance(update, ast.AugAssign) and isinstance(update.op, ast.Add) and is_size_update(update):
            name = ast.unparse(update.target)
            if not any(name in _list_stored_names(other) for other in body if other is not update):
                yield name


def _list_stored_names(root: ast.AST) -> set[str]:
    return {ast.unparse(node) for node in ast.walk(root) if isinstance(getattr(node, "ctx", None), ast.Store)}


def _is_pure(node: ast.AST) -> bool:
    """Return whether `node` is arithmetic without side effects."""
    match node:
        case ast.Constant(value):
            return type(value) in (int, float)
        case ast.BinOp(left, _, right):
            return _is_pure(left) and _is_pure(right)
        case ast.UnaryOp(_, operand):
            return _is_pure(operand)
        case ast.List(items) | ast.Tuple(items):
            return all(map(_is_pure, items))
        case ast.Subscript(container, ast.Constant()):
            return is_reference(container)
        case ast.Subscript(container, ast.Call() as index):  # `sizes[bisect(milestones, step)]`
            return is_reference(container) and _is_pure(index)
        case ast.Call(ast.Name() | ast.Attribute(ast.Name("math" | "np" | "numpy" | "bisect")), arguments, []):
            return bool(_PURE_CALL_PATTERN.match(get_callee_name(node))) and all(map(_is_pure, arguments))
    return isinstance(node, ast.expr) and is_reference(node)


def _replace_references(expression: ast.expr, replacements: Definitions) -> ast.expr:
    """Return a copy of `expression` with each name or attribute chain that is a key of `replacements` replaced."""

    class ReferenceReplacer(ast.NodeTransformer):
        def visit(self, node: ast.AST) -> ast.AST:
            if isinstance(node, ast.expr) and is_reference(node):
                return copy.deepcopy(replacements.get(ast.unparse(node), node))
            return self.generic_visit(node)

    result: ast.expr = ReferenceReplacer().visit(copy.deepcopy(expression))  # type: ignore[assignment]
    return result
