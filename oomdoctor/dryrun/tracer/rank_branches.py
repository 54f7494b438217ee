"""Detect GPU work that only other ranks do, such as the block of `if rank == world_size - 1:`."""

from __future__ import annotations

import ast
import builtins
import operator
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeGuard

from .source_patterns import may_use_gpu

if TYPE_CHECKING:
    from .recorder import Recorder

_COMPARE_BUILTIN = "__oomdoctor_compare_rank__"
_BRANCH_BUILTIN = "__oomdoctor_check_rank_branch__"
_LIBRARY_FLAGS = {"is_main_process", "is_local_main_process", "is_last_process", "is_last_rank", "is_global_zero"}
_RANK_NAME_PATTERN = re.compile(r"(?i)(get_)?(ddp_|global_|local_)?(rank|process_index)")
_COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "Eq": operator.eq,
    "NotEq": operator.ne,
    "Gt": operator.gt,
    "GtE": operator.ge,
    "Lt": operator.lt,
    "LtE": operator.le,
    "In": lambda rank, ranks: rank in ranks,
    "NotIn": lambda rank, ranks: rank not in ranks,
}


def install_hooks(recorder: Recorder) -> None:
    varying_names: set[str] = set()  # of the flags and comparisons whose value differs between the ranks

    def compare_rank(name: str, rank: Any, operand: Any, comparison: str) -> Any:
        compare = _COMPARISONS[comparison]
        result = compare(rank, operand)
        if type(rank) is int and rank == 0 and type(result) is bool:
            other_ranks = range(1, recorder.facts.get("world_size", 1))
            is_varying = any(compare(other_rank, operand) is not result for other_rank in other_ranks)
            (varying_names.add if is_varying else varying_names.discard)(name)
        return result

    def check_branch(name: str, value: Any, value_with_work: bool) -> Any:
        is_varying = name in varying_names or (name in _LIBRARY_FLAGS and recorder.facts.get("world_size", 1) > 1)
        if is_varying and value is (not value_with_work):
            recorder.add_untraced_work("Another rank takes a branch with GPU work, and only the first rank is traced.")
        return value

    setattr(builtins, _COMPARE_BUILTIN, compare_rank)
    setattr(builtins, _BRANCH_BUILTIN, check_branch)


class RankTestInstrumenter(ast.NodeTransformer):
    """Routes through the tracer each rank flag, and each rank test of an `if` that has GPU work in only one branch."""

    def __init__(self, tree: ast.AST) -> None:
        assignments = (node for node in ast.walk(tree) if isinstance(node, ast.Assign) and _is_rank_test(node.value))
        self._flag_names = {_get_name(assignment.targets[0]) for assignment in assignments} - {""} | _LIBRARY_FLAGS

    def visit_Assign(self, statement: ast.Assign) -> ast.AST:
        if _is_rank_test(statement.value):
            statement.value = _route_comparison(_get_name(statement.targets[0]), statement.value)
        return statement

    def visit_FunctionDef(self, function: ast.FunctionDef) -> ast.AST:
        match function.body[-1]:
            case ast.Return(ast.Compare() as test) as statement if _is_rank_test(test):
                statement.value = _route_comparison(function.name, test)
        return self.generic_visit(function)

    def visit_If(self, statement: ast.If) -> ast.AST:
        self.generic_visit(statement)
        has_work = may_use_gpu(statement.body)
        if has_work != may_use_gpu(statement.orelse):
            statement.test = self._route_test(statement.test, has_work)
        return statement

    def _route_test(self, test: ast.expr, value_with_work: bool) -> ast.expr:
        if isinstance(test, ast.BoolOp):
            test.values = [self._route_test(term, value_with_work) for term in test.values]
        elif isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
            test.operand = self._route_test(test.operand, not value_with_work)
        elif _is_rank_test(test):
            name = ast.unparse(test)
            return _create_call(_BRANCH_BUILTIN, test, name, _route_comparison(name, test), value_with_work)
        # A function may be defined in another file. Its name varies between the ranks only if it returns a rank test.
        elif (name := _get_name(test)) in self._flag_names or (isinstance(test, ast.Call) and not test.args):
            return _create_call(_BRANCH_BUILTIN, test, name, test, value_with_work)
        return test


def _route_comparison(name: str, comparison: ast.Compare) -> ast.expr:
    operands = comparison.left, comparison.comparators[0]
    return _create_call(_COMPARE_BUILTIN, comparison, name, *operands, type(comparison.ops[0]).__name__)


def _create_call(function_name: str, original: ast.expr, *arguments: ast.expr | str | bool) -> ast.expr:
    nodes = [argument if isinstance(argument, ast.expr) else ast.Constant(argument) for argument in arguments]
    call = ast.Call(ast.Name(function_name, ast.Load()), nodes, [])
    return ast.fix_missing_locations(ast.copy_location(call, original))


def _get_name(node: ast.expr) -> str:
    """Return the last identifier of a name, an attribute, or a call of either."""
    node = node.func if isinstance(node, ast.Call) else node
    return getattr(node, "attr", "") or getattr(node, "id", "")


def _is_rank_test(node: ast.expr) -> TypeGuard[ast.Compare]:
    if not isinstance(node, ast.Compare) or len(node.ops) > 1 or type(node.ops[0]).__name__ not in _COMPARISONS:
        return False
    return bool(_RANK_NAME_PATTERN.fullmatch(_get_name(node.left)))
