"""Compile user files with their loops and periodic conditions routed through `LoopController`.

Only the in-memory code changes, and line numbers are preserved.
"""

from __future__ import annotations

import ast
import builtins
import contextlib
import copy
import os
import re
import sys
from importlib.machinery import SourceFileLoader
from importlib.util import decode_source
from types import CodeType
from typing import Any

from .fork_point import reach_fork_point
from .formula_patterns import is_capped_size_update, is_size_test, is_size_update
from .import_prefix import mark_fork_point
from .loop_control import LoopController
from .package_stubs import STUBBED_PACKAGES
from .patching import wrap_function
from .rank_branches import RankTestInstrumenter
from .site_instrumentation import CONTROLLER_BUILTIN, SiteInstrumenter, build_controller_call
from .source_patterns import (
    EVALUATION_CALL_PATTERN,
    MODEL_CALL_PATTERN,
    contains_call,
    find_token_update,
    is_accumulation_loop,
    is_output_only,
    may_use_gpu,
    walk_nodes,
)
from .user_frames import get_user_file_name

# Their training loops have an integration or they have none, so their sources are not searched.
_EXCLUDED_PACKAGE_PATTERN = re.compile(
    r"(?x)(torch|torchvision|torchmetrics|triton|transformers|diffusers|accelerate|peft|trl|datasets|deepspeed|keras"
    r"|tensorflow|(pytorch_)?lightning(_\w+)?|numpy|scipy|sympy|pandas|sklearn|matplotlib|networkx|wandb|oomdoctor\w*)(\.|$)"
)
_LIGHTNING_CALLBACK_PATTERN = re.compile(r"callbacks\.(finetuning|stochastic_weight_avg)$")
# A library file can start a later phase if it matches both patterns of a pair.
_LIBRARY_PHASE_PATTERNS = (
    (rb"\.backward\(", rb"(epoch|step|_iter)\b[ +1)]*([=<>]=|[<>%]) "),
    (rb"requires_grad|freez", rb"(epoch|global_step)\b[ +1)]*([=<>]=|[<>%]) "),
    (rb"\.multi_scale", rb"random\."),
    (
        rb"class (?!\w*L[Rr])\w*(Schedule|Curriculum)",
        rb"(seq_?len|\blength|resolution|difficulty|(batch|image)_size)\b",
    ),
)
_GROWTH_CALL_PATTERN = re.compile(r"(?i)grow|freeze|requires_grad|increase|^next|^pop$")
_PERIODIC_PATTERN = re.compile(r"(?i)(step|epoch|iter|\b(i|it|n)\b)[\w +-]*\)? % ")
_EXIT_NODES = (ast.Break, ast.Return, ast.Raise)
# A block with one of these would stay entered while other code runs.
_SUSPENSION_NODES = (ast.Yield, ast.YieldFrom, ast.Await)


def install_hooks(controller: LoopController, script_path: str) -> None:
    # A checkout outside these directories counts as a library, so that most of it keeps its cached bytecode.
    directories = tuple(
        os.path.join(directory, "") for directory in (os.getcwd(), os.path.dirname(os.path.realpath(script_path)))
    )

    def get_code(original: Any, loader: SourceFileLoader, name: str) -> Any:
        is_user_file = get_user_file_name(loader.path) and os.path.realpath(loader.path).startswith(directories)
        is_instrumented = is_user_file or _may_start_phase(name, loader)
        return compile_file(loader.path, not is_user_file) if is_instrumented else original(loader, name)

    setattr(builtins, CONTROLLER_BUILTIN, controller)
    wrap_function(SourceFileLoader, "get_code", get_code)


def _may_start_phase(module_name: str, loader: SourceFileLoader) -> bool:
    if _EXCLUDED_PACKAGE_PATTERN.match(module_name) or module_name.partition(".")[0] in sys.stdlib_module_names:
        return bool(_LIGHTNING_CALLBACK_PATTERN.search(module_name))
    source = loader.get_data(loader.path)
    return any(re.search(first, source) and re.search(second, source) for first, second in _LIBRARY_PHASE_PATTERNS)


def compile_file(path: str, is_library: bool = False) -> CodeType:
    with open(path, "rb") as file:
        source = decode_source(file.read())
    if "numba" not in source:  # numba compiles bytecode and cannot resolve the injected calls
        with contextlib.suppress(RecursionError, SyntaxError):  # AST too deep, or a syntax error in the script
            tree = ast.parse(source, path)
            RankTestInstrumenter(tree).visit(tree)
            loop_instrumenter = _LoopInstrumenter(path, tree)
            tree = SiteInstrumenter(os.path.basename(path), tree).visit(tree)
            tree = ast.fix_missing_locations(loop_instrumenter.visit(tree))
            if not is_library:
                mark_fork_point(tree.body)
            return compile(tree, path, "exec", dont_inherit=True)
    if not is_library:
        reach_fork_point()
    return compile(source, path, "exec", dont_inherit=True)


class _LoopInstrumenter(ast.NodeTransformer):
    def __init__(self, path: str, tree: ast.Module) -> None:
        self._file_name = os.path.basename(path)
        loops = [node for node in ast.walk(tree) if isinstance(node, (ast.For, ast.While))]
        self._size_updates = {
            loop: copy.deepcopy([statement for statement in loop.body if is_size_update(statement)]) for loop in loops
        }
        self._capped_updates = {loop: copy.deepcopy(list(filter(is_capped_size_update, loop.body))) for loop in loops}
        self._size_loops = {loop for loop in loops if isinstance(loop, ast.While) and is_size_test(loop.test)}
        self._token_updates = {loop: copy.deepcopy(find_token_update(loop)) for loop in loops}
        self._accumulation_loops = {
            statement
            for loop in loops
            for index, statement in enumerate(loop.body)
            if is_accumulation_loop(statement, loop.body[index + 1 :])
        }
        self._optional_imports: set[ast.AST] = set()

    def visit_Try(self, block: ast.Try) -> ast.AST:
        if any(not isinstance(handler.body[-1], ast.Raise) for handler in block.handlers):
            self._optional_imports.update(block.body)  # the script has a fallback, which a real run here would take
        return self.generic_visit(block)

    def visit_Import(self, statement: ast.Import | ast.ImportFrom) -> ast.stmt:
        names = [alias.name for alias in statement.names]
        if isinstance(statement, ast.ImportFrom):
            names = [] if statement.level else [statement.module or ""]
        items = [
            ast.withitem(build_controller_call("provide_stub", statement, ast.Constant(name)))
            for name in names
            if name.partition(".")[0] in STUBBED_PACKAGES and statement not in self._optional_imports
        ]
        return ast.copy_location(ast.With(items, [statement]), statement) if items else statement

    def visit_ImportFrom(self, statement: ast.ImportFrom) -> ast.stmt:
        return self.visit_Import(statement)

    def visit_For(self, loop: ast.For) -> ast.stmt:
        self.generic_visit(loop)
        if _may_call_model(loop):
            token_update = self._token_updates[loop]
            kind = "accumulation" if loop in self._accumulation_loops else "generation" if token_update else "other"
            arguments = ast.Constant(_is_counter_loop(loop)), ast.Constant(kind)
            loop.iter = build_controller_call("wrap_iterable", loop.iter, loop.iter, *arguments)
            _prepend_updates(loop, [token_update] if token_update else [], "list_skipped_tokens")
            _prepend_updates(loop, self._size_updates[loop], "list_skipped_iterations")
            _prepend_updates(loop, self._capped_updates[loop], "list_remaining_iterations")
        return loop

    def visit_While(self, loop: ast.While) -> ast.stmt:
        """Rewrite `loop` from `while test:` to `for _ in infinite_iterable: if not test: break`."""
        self.generic_visit(loop)
        if loop.orelse or not _may_call_model(loop):
            return loop
        exit_check = ast.copy_location(ast.If(ast.UnaryOp(ast.Not(), loop.test), [ast.Break()], []), loop.test)
        iterable = build_controller_call("create_infinite_iterable", loop.test, ast.Constant(loop in self._size_loops))
        _prepend_updates(loop, self._capped_updates[loop], "list_remaining_iterations")
        return ast.copy_location(
            ast.For(ast.Name("__iteration__", ast.Store()), iterable, [exit_check, *loop.body], []), loop
        )

    def visit_Assign(self, statement: ast.Assign | ast.Return) -> ast.AST:
        self.generic_visit(statement)
        if statement.value:
            statement.value = self._instrument_flag(statement.value)
        return statement

    def visit_Return(self, statement: ast.Return) -> ast.AST:
        return self.visit_Assign(statement)

    def visit_IfExp(self, expression: ast.IfExp) -> ast.AST:
        self.generic_visit(expression)
        expression.test = self._instrument_flag(expression.test)
        return expression

    def _instrument_flag(self, flag: ast.expr) -> ast.expr:
        """Instrument a periodic condition on a step or epoch counter that is not the test of an `if` statement."""
        if not isinstance(flag, (ast.Compare, ast.BoolOp, ast.UnaryOp)) or not _PERIODIC_PATTERN.search(
            ast.unparse(flag)
        ):
            return flag
        location = ast.Constant(f"{self._file_name}:{flag.lineno}:{flag.col_offset}")
        return _instrument_modulo_condition(flag, location, ast.Constant(False)) or flag

    def visit_If(self, branch: ast.If) -> ast.stmt:
        self.generic_visit(branch)
        location = ast.Constant(f"{self._file_name}:{branch.lineno}")
        if isinstance(branch.test, ast.BinOp) and isinstance(branch.test.op, ast.Mod):  # `if step % period: continue`
            branch.test = ast.copy_location(ast.Compare(branch.test, [ast.NotEq()], [ast.Constant(0)]), branch.test)
        is_cumulative = ast.Constant(_is_cumulative(branch.body))
        condition = _instrument_modulo_condition(branch.test, location, is_cumulative)
        is_evaluation = _is_evaluation(branch.body) and not condition
        if is_evaluation:
            condition = branch.test
        if condition and not any(isinstance(node, _SUSPENSION_NODES) for node in ast.walk(branch)):
            arguments = (location, ast.Constant(branch.body[-1].end_lineno), ast.Constant(is_evaluation))
            block = ast.With(
                [ast.withitem(build_controller_call("enter_conditional_block", branch.test, *arguments))], branch.body
            )
            branch.test, branch.body = condition, [ast.copy_location(block, branch.body[0])]
        return branch


def _prepend_updates(loop: ast.For | ast.While, updates: list[ast.stmt], method_name: str) -> None:
    """Start the body of `loop` by repeating `updates` for each item that the controller's `method_name` returns."""
    if updates:
        iterable = build_controller_call(method_name, loop)
        loop.body.insert(
            0, ast.copy_location(ast.For(ast.Name("__update__", ast.Store()), iterable, updates, []), loop)
        )


def _instrument_modulo_condition(condition: ast.expr, *constants: ast.expr) -> ast.expr | None:
    """Return `condition` with each `count % period == remainder` instrumented, or None if it contains none."""
    match condition:
        case ast.Compare(ast.BinOp(count, ast.Mod(), period), [ast.Eq()], [remainder]):
            return build_controller_call("check_modulo", condition, *constants, count, period, remainder)
        case ast.Compare(ast.BinOp(count, ast.Mod(), period), [ast.NotEq()], [remainder]):
            call = build_controller_call("check_modulo", condition, *constants, count, period, remainder)
            return ast.UnaryOp(ast.Not(), call)
        case ast.UnaryOp(ast.Not(), ast.BinOp(count, ast.Mod(), period)):
            return build_controller_call("check_modulo", condition, *constants, count, period)
        case ast.BoolOp(operator, operands):
            instrumented = [_instrument_modulo_condition(operand, *constants) for operand in operands]
            if any(instrumented):
                return ast.BoolOp(operator, [new or old for new, old in zip(instrumented, operands, strict=True)])
    return None


def _is_evaluation(block: list[ast.stmt]) -> bool:
    nodes = walk_nodes(block)
    return contains_call(nodes, EVALUATION_CALL_PATTERN) and not any(isinstance(node, _EXIT_NODES) for node in nodes)


def _is_cumulative(block: list[ast.stmt]) -> bool:
    """Return whether each run of `block` may change the job further, as `size *= 2` or `unfreeze_next()` does."""
    if may_use_gpu(block) or is_output_only(block) or contains_call(walk_nodes(block), EVALUATION_CALL_PATTERN):
        return False
    for node in walk_nodes(block):
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) in map(ast.unparse, ast.walk(node.value)):
            return True
        if isinstance(node, ast.AugAssign):
            return True
    return contains_call(walk_nodes(block), _GROWTH_CALL_PATTERN)


def _may_call_model(loop: ast.stmt) -> bool:
    """Other loops are not instrumented: `datasets` keys its cache on the bytecode of the mapped function."""
    return contains_call(ast.walk(loop), MODEL_CALL_PATTERN)


def _is_counter_loop(loop: ast.For) -> bool:
    """Return whether the variable of `loop` is unused, except as an assignment subscript such as `losses[k] = ...`."""
    nodes = [node for statement in loop.body for node in ast.walk(statement)]
    stored_subscripts = {
        node.slice for node in nodes if isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store)
    }
    names = {node.id for node in nodes if isinstance(node, ast.Name) and node not in stored_subscripts}
    return isinstance(loop.target, ast.Name) and loop.target.id not in names
