"""Route expressions that can start a later phase through `PhaseExplorer`; report exits, handlers and buffers."""

from __future__ import annotations

import ast
import copy
import re
from collections.abc import Iterator
from typing import Any

from .formula_patterns import FormulaFinder, FormulaSource, find_schedule_read, get_parameter_name, is_feedback_size
from .later_phases import SiteRole
from .source_patterns import (
    EVALUATION_CALL_PATTERN,
    MODEL_CALL_PATTERN,
    contains_call,
    get_callee_name,
    is_exit,
    is_output_only,
    is_reference,
    walk_nodes,
)

CONTROLLER_BUILTIN = "__oomdoctor__"  # the builtin through which instrumented code reaches the controller
_SUBJECT_VARIABLE = "__subject__"
_OPERATION_NAMES = {
    ast.Lt: "lt",
    ast.LtE: "le",
    ast.Gt: "gt",
    ast.GtE: "ge",
    ast.Eq: "eq",
    ast.NotEq: "ne",
    ast.In: "in",
    ast.NotIn: "not in",
}
_COUNTER_NAME_PATTERN = re.compile(r"(?i)epoch|step|iter|stage|phase")
_METRIC_NAME_PATTERN = re.compile(r"(?i)(loss|acc|accuracy|score|metric|best)$")
# Operands that take other values in the real run, though they follow from no result of the model.
_VARIABLE_OPERAND_PATTERN = re.compile(r"(random|rand|uniform)\(|param_groups|get_last_lr|^(cur\w*_)?lr$")
_DRAW_FUNCTION_NAMES = ("choice", "choices", "randint", "randrange", "integers", "uniform")
_EARLY_STOPPING_PATTERN = re.compile(r"(?i)loss|acc(?!um)|score|metric|best|patience|improv")
# Functions that load one sample or compute a learning rate.
_IGNORED_FUNCTION_PATTERN = re.compile(r"(?i)^__getitem__$|(^|_)(lr|learning_rate)(_|$)")


def build_controller_call(path: str, location_node: ast.AST, *arguments: ast.expr) -> ast.expr:
    """Return a call of the controller's method at the dotted `path`, at the position of `location_node`.

    The method's name must match no call pattern, because statements are also searched after instrumentation.
    """
    function: ast.expr = ast.Name(CONTROLLER_BUILTIN, ast.Load())
    for name in path.split("."):
        function = ast.Attribute(function, name, ast.Load())
    return ast.copy_location(ast.Call(function, list(arguments), []), location_node)


def contains_site(function: Any) -> bool:
    """Return whether the compiled `function` holds an expression that may start a later phase."""
    names = getattr(getattr(function, "__code__", None), "co_names", ())
    return CONTROLLER_BUILTIN in names and ("phases" in names or "check_modulo" in names)


class SiteInstrumenter(ast.NodeTransformer):
    def __init__(self, file_name: str, tree: ast.Module) -> None:
        self._file_name = file_name
        nodes = list(ast.walk(tree))
        # `datasets` keys its cache on the bytecode of a mapped function.
        mapping_calls = (n for n in nodes if isinstance(n, ast.Call) and get_callee_name(n) in ("map", "filter"))
        self._mapped_names = {getattr(node, "id", "") for call in mapping_calls for node in call.args[:1]}
        self._named_lambdas = {
            node.value
            for node in nodes
            if isinstance(node, ast.Assign)
            and isinstance(node.value, ast.Lambda)
            and not self._is_ignored_function(ast.unparse(node.targets[0]))
        }
        self._named_lambdas.update(self._find_schedule_lambdas(nodes))
        self._streak_names = _find_streak_names(nodes)
        self._buffer_caps, self._ignored_nodes = _find_buffer_caps(tree)
        containers = filter(None, map(_get_appended_container, self._buffer_caps))
        self._buffer_names = set(map(ast.unparse, containers))
        self._shrunk_names = _find_shrunk_names(nodes)
        self._formulas = FormulaFinder(tree).formulas
        self._feedback_sizes = _find_feedback_sizes(nodes)
        self._roles: dict[ast.AST, SiteRole] = {}
        self._loop_names: list[str] = []  # the variable of each enclosing training loop

    def visit(self, node: ast.AST) -> Any:
        if node in self._ignored_nodes or (isinstance(node, ast.Lambda) and node not in self._named_lambdas):
            return node
        result = super().visit(node)
        if node in self._feedback_sizes:
            return build_controller_call("record_feedback_size", node, result)
        return self._build_formula_call(result, self._formulas[node]) if node in self._formulas else result

    def visit_FunctionDef(self, function: ast.FunctionDef) -> ast.AST:
        if self._is_ignored_function(function.name):
            return function
        outer_names, self._loop_names = self._loop_names, []
        self.generic_visit(function)
        self._loop_names = outer_names
        return function

    def visit_arg(self, argument: ast.arg) -> ast.AST:
        return argument  # an annotation may be stored as text

    def visit_For(self, loop: ast.For | ast.While) -> ast.AST:
        if isinstance(loop, ast.While):
            self._assign_role(loop.test, "repeat")
        if not contains_call(ast.walk(loop), MODEL_CALL_PATTERN):
            return self.generic_visit(loop)
        self._loop_names.append(ast.unparse(loop.target) if isinstance(loop, ast.For) else "")
        schedule_reads = list(filter(None, map(find_schedule_read, loop.body)))
        self.generic_visit(loop)
        for call in schedule_reads:
            call.func = build_controller_call("schedules.read_item", call).func  # type: ignore[attr-defined]
        self._loop_names.pop()
        return loop

    def visit_While(self, loop: ast.While) -> ast.AST:
        return self.visit_For(loop)

    def visit_If(self, branch: ast.If) -> ast.AST:
        last = branch.body[-1]
        leaves_loop = is_exit(last) or bool(self._loop_names and isinstance(last, ast.Return))
        is_budget_test = leaves_loop and self._is_budget_test(branch.test)
        if leaves_loop:
            has_evaluation = contains_call(walk_nodes(branch.body), EVALUATION_CALL_PATTERN)
            self._assign_role(branch.test, "final" if has_evaluation and not isinstance(last, ast.Raise) else "exit")
        elif is_output_only(branch.body + branch.orelse):
            self._ignored_nodes.add(branch.test)
        else:
            self._assign_role(branch.test, "guard" if isinstance(last, ast.Continue) else "branch")
        self.generic_visit(branch)
        if leaves_loop and self._loop_names and not is_budget_test and not isinstance(last, ast.Raise):
            test = build_controller_call("confirm_exit", last)
            branch.body[-1] = ast.copy_location(ast.If(test, [branch.body[-1]], []), last)
        return branch

    def visit_Match(self, statement: ast.Match) -> ast.AST:
        """Rewrite each `case 10 | 20:` to a guard that tests membership, which is a site."""
        for case in statement.cases:
            options = case.pattern.patterns if isinstance(case.pattern, ast.MatchOr) else [case.pattern]
            values = [option.value for option in options if isinstance(option, ast.MatchValue)]
            if len(values) == len(options) and all(type(getattr(value, "value", None)) is int for value in values):
                subject = ast.Name(_SUBJECT_VARIABLE, ast.Load(), lineno=case.pattern.lineno, col_offset=0)
                test = ast.copy_location(
                    ast.Compare(subject, [ast.In()], [ast.Tuple(values, ast.Load())]), case.pattern
                )
                case.pattern = ast.copy_location(ast.MatchAs(None, _SUBJECT_VARIABLE), case.pattern)
                case.guard = ast.BoolOp(ast.And(), [test, case.guard]) if case.guard else test
        return self.generic_visit(statement)

    def visit_Assert(self, assertion: ast.Assert) -> ast.AST:
        """Disable `assertion` in a step that ran early: its branch may assume the counter's substituted value."""
        assertion.test = ast.BoolOp(ast.Or(), [assertion.test, build_controller_call("is_altered", assertion)])
        return assertion

    def visit_ExceptHandler(self, handler: ast.ExceptHandler) -> ast.AST:
        self.generic_visit(handler)
        if not isinstance(handler.body[-1], ast.Raise):
            handler.body.insert(0, ast.copy_location(_build_catch_report(handler, handler.lineno), handler))
        return handler

    def visit_With(self, block: ast.With) -> ast.AST:
        self.generic_visit(block)
        if contains_call(walk_nodes(block.items), re.compile("^suppress$")):
            report = _build_catch_report(block, block.end_lineno)
            handler = ast.ExceptHandler(None, None, [report, ast.Raise(None, None)])
            block.body = [ast.copy_location(ast.Try(block.body, [handler], [], []), block)]
        return block

    def visit_Expr(self, statement: ast.Expr) -> Any:
        container = _get_appended_container(statement)
        self.generic_visit(statement)
        if container is None:
            return statement
        cap = copy.deepcopy(self._buffer_caps.get(statement))
        get_cap = ast.Lambda(ast.arguments([], [], None, [], [], None, []), cap) if cap else ast.Constant(None)
        report = build_controller_call("buffers.record_append", statement, copy.deepcopy(container), get_cap)
        reports = [report]
        if statement not in self._buffer_caps and ast.unparse(container) not in self._shrunk_names:
            reports.append(build_controller_call("record_periodic_append", statement, copy.deepcopy(container)))
        return [statement, *(ast.copy_location(ast.Expr(report), statement) for report in reports)]

    def visit_Assign(self, assignment: ast.Assign) -> Any:
        self.generic_visit(assignment)
        match assignment.targets:
            case [ast.Subscript(container, index)] if is_reference(index) and is_reference(container):
                if ast.unparse(container) in self._buffer_names:
                    report = build_controller_call("buffers.record_replacement", assignment, container, index)
                    return [assignment, ast.copy_location(ast.Expr(report), assignment)]
        return assignment

    def visit_Compare(self, comparison: ast.Compare) -> ast.AST:
        operands = [comparison.left, *comparison.comparators]
        match comparison:
            case ast.Compare(ast.BinOp(op=ast.Mod()), [ast.Eq() | ast.NotEq()]):  # periodic, which is no site
                return self.generic_visit(comparison)
        if (
            any(type(operation) not in _OPERATION_NAMES for operation in comparison.ops)
            or any(isinstance(item, ast.Constant) and isinstance(item.value, (str, bytes)) for item in operands)
            or not all(map(is_reference, operands[1:-1]))
        ):
            return self.generic_visit(comparison)  # an operand may hold a site, as in `modes[epoch] == "full"`
        role, texts = self._roles.get(comparison, "value"), [ast.unparse(operand) for operand in operands]
        operands = [self.visit(operand) for operand in operands]
        calls = []
        for index, operation in enumerate(comparison.ops):
            info = self._build_info(operands[index], _OPERATION_NAMES[type(operation)], role, *texts[index : index + 2])
            calls.append(
                build_controller_call("phases.compare_operands", comparison, info, *operands[index : index + 2])
            )
        return calls[0] if len(calls) == 1 else ast.copy_location(ast.BoolOp(ast.And(), calls), comparison)

    def visit_Subscript(self, subscript: ast.Subscript) -> ast.AST:
        is_schedule = isinstance(subscript.ctx, ast.Load) and self._is_schedule_lookup(subscript.value, subscript.slice)
        text = ast.unparse(subscript.slice) if is_schedule else ""
        self.generic_visit(subscript)
        if is_schedule:
            subscript.slice = self._build_key_call("index", subscript.value, subscript.slice, text)
        return subscript

    def visit_Call(self, call: ast.Call) -> ast.AST:
        match call:
            case ast.Call(ast.Name("divmod"), [dividend, _], []) if self._mentions_counter(dividend):
                info = self._build_info(call, "floordiv", "value", ast.unparse(dividend), "")
                self.generic_visit(call)
                return build_controller_call("phases.divide_with_remainder", call, info, *call.args)
        container = call.func.value if isinstance(call.func, ast.Attribute) and call.func.attr == "get" else None
        text = (
            ast.unparse(call.args[0])
            if container and call.args and self._is_schedule_lookup(container, call.args[0])
            else ""
        )
        self.generic_visit(call)
        if container and text:
            call.args[0] = self._build_key_call("get", container, call.args[0], text)
        if get_callee_name(call) in _DRAW_FUNCTION_NAMES:
            location = ast.Constant(f"{self._file_name}:{call.lineno}:{call.col_offset}")
            call.args[:0] = [location, call.func]
            call.func = build_controller_call("phases.draw_value", call).func  # type: ignore[attr-defined]
        return call

    def visit_BinOp(self, operation: ast.BinOp) -> ast.AST:
        is_stage = isinstance(operation.op, ast.FloorDiv) and self._mentions_counter(operation.left)
        text = ast.unparse(operation.left) if is_stage else ""
        self.generic_visit(operation)
        if not is_stage:
            return operation
        info = self._build_info(operation, "floordiv", "value", text, "")
        return build_controller_call("phases.divide_counter", operation, info, operation.left, operation.right)

    def _is_ignored_function(self, name: str) -> bool:
        return name in self._mapped_names or bool(_IGNORED_FUNCTION_PATTERN.search(name))

    def _find_schedule_lambdas(self, nodes: list[ast.AST]) -> Iterator[ast.Lambda]:
        """Yield each lambda of a step or epoch that is a dictionary value or a keyword argument, except a rate."""
        for node in nodes:
            entries = [(node.arg or "", node.value)] if isinstance(node, ast.keyword) else []
            if isinstance(node, ast.Dict):
                entries = list(zip((str(getattr(key, "value", "")) for key in node.keys), node.values, strict=True))
            for name, value in entries:
                is_schedule = isinstance(value, ast.Lambda) and _COUNTER_NAME_PATTERN.search(ast.unparse(value.args))
                if isinstance(value, ast.Lambda) and is_schedule and not self._is_ignored_function(name):
                    yield value

    def _build_formula_call(self, node: ast.expr, source: FormulaSource) -> ast.expr:
        info = self._build_info(node, "formula", "value", *map(ast.unparse, source.counters))
        parameters = [ast.arg(get_parameter_name(index)) for index in range(len(source.counters))]
        function = ast.Lambda(ast.arguments([], parameters, None, [], [], None, []), source.body)
        flags: Any = (source.is_size, source.loop_variable_flags)
        arguments = (info, node, function, ast.Constant(flags), *source.counters)
        return build_controller_call("phases.select_formula_result", node, *arguments)

    def _build_key_call(self, operation: str, container: ast.expr, key: ast.expr, text: str) -> ast.expr:
        info = self._build_info(key, operation, "value", text, "")
        return build_controller_call("phases.select_key", key, info, copy.deepcopy(container), key)

    def _build_info(self, node: ast.expr, operation: str, role: SiteRole, *texts: str) -> ast.expr:
        is_metric = any(map(_METRIC_NAME_PATTERN.search, texts))
        is_variable = any(map(_VARIABLE_OPERAND_PATTERN.search, texts))
        is_streak = operation in ("gt", "ge", "eq") and (texts[0] in self._streak_names or "patience" in texts[1])
        line = f"{self._file_name}:{node.lineno}"
        info: Any = (line, node.col_offset, operation, role, texts, is_metric, is_variable, is_streak)
        return ast.Constant(info)

    def _assign_role(self, test: ast.expr, role: SiteRole) -> None:
        if isinstance(test, ast.BoolOp):
            if isinstance(test.op, ast.And) and role in ("exit", "final"):
                self._ignored_nodes.update(test.values[:-1])  # alone, they do not end the loop
            for operand in test.values:
                self._assign_role(operand, role)
        elif isinstance(test, ast.UnaryOp):
            self._assign_role(test.operand, role)
        else:
            self._roles[test] = role

    def _is_schedule_lookup(self, container: ast.expr, key: ast.expr) -> bool:
        is_scalar = not isinstance(key, (ast.Slice, ast.Tuple, ast.Starred))
        return is_scalar and is_reference(container) and self._mentions_counter(key)

    def _mentions_counter(self, expression: ast.expr) -> bool:
        names = (getattr(node, "id", "") or getattr(node, "attr", "") for node in ast.walk(expression))
        return any(name and (name in self._loop_names or _COUNTER_NAME_PATTERN.search(name)) for name in names)

    def _is_budget_test(self, test: ast.expr) -> bool:
        """Return whether `test` compares a counter with the job's length, and so cannot be early stopping."""
        comparisons = [node for node in ast.walk(test) if isinstance(node, ast.Compare)]
        operands = {ast.unparse(item) for node in comparisons for item in (node.left, *node.comparators)}
        has_float = any(isinstance(getattr(node, "value", None), float) for node in ast.walk(test))
        is_early_stopping = has_float or operands & self._streak_names or _EARLY_STOPPING_PATTERN.search(str(operands))
        return bool(comparisons) and not is_early_stopping


def _build_catch_report(node: ast.AST, end_line: int | None) -> ast.stmt:
    return ast.Expr(build_controller_call("record_catch", node, ast.Constant(end_line)))


def _find_feedback_sizes(nodes: list[ast.AST]) -> set[ast.AST]:
    """Return the values of the assignments and keyword arguments among `nodes` that satisfy `is_feedback_size`."""
    values: set[ast.AST] = set()
    for node in nodes:
        match node:
            case ast.Assign([target], value) | ast.AugAssign(target, _, value) if is_reference(target):
                values.update([value] * is_feedback_size(ast.unparse(target), value))
            case ast.keyword(str(name), value) if is_feedback_size(name, value):
                values.add(value)
    return values


def _find_streak_names(nodes: list[ast.AST]) -> set[str]:
    """Return the variables that one arm of an `if` increments and the other resets, as early stopping does."""
    names: set[str] = set()
    for branch in (node for node in nodes if isinstance(node, ast.If) and node.orelse):
        inner = walk_nodes(branch.body + branch.orelse)
        incremented = {ast.unparse(node.target) for node in inner if isinstance(node, ast.AugAssign)}
        targets = (target for node in inner if isinstance(node, ast.Assign) for target in node.targets)
        names |= incremented & {ast.unparse(item) for target in targets for item in getattr(target, "elts", [target])}
    return names


def _find_shrunk_names(nodes: list[ast.AST]) -> set[str]:
    """Return the containers from which a statement among `nodes` removes items."""
    names = set()
    for node in nodes:
        match node:
            case ast.Attribute(container, "pop" | "popleft" | "clear" | "remove") | ast.Subscript(
                container, _, ast.Del()
            ):
                names.add(ast.unparse(container))
            case ast.Assign([target], ast.Subscript(_, ast.Slice()) | ast.ListComp()):
                names.add(ast.unparse(target))
    return names


def _get_appended_container(node: ast.AST) -> ast.expr | None:
    match node:
        case ast.Expr(ast.Call(ast.Attribute(container, "append"), [_])) if is_reference(container):
            return container
    return None


def _find_buffer_caps(tree: ast.Module) -> tuple[dict[ast.AST, ast.expr], set[ast.AST]]:
    """Return the cap of each `append` statement that has one, and the tests that enforce these caps."""
    caps: dict[ast.AST, ast.expr] = {}
    tests: set[ast.AST] = set()
    for scope in ast.walk(tree):
        for block in (getattr(scope, name, None) for name in ("body", "orelse")):
            for branch in block if isinstance(block, list) else ():
                match branch:
                    case ast.If(ast.Compare(count, [operation], [cap])) | ast.While(
                        ast.Compare(count, [operation], [cap])
                    ):
                        is_below = isinstance(operation, (ast.Lt, ast.LtE))
                        arm = branch.body if is_below else branch.orelse
                        for statement in _find_capped_appends(count, arm, [] if is_below else branch.body, block or []):
                            caps[statement] = copy.deepcopy(cap)
                            tests.add(branch.test)
    return caps, tests


def _find_capped_appends(
    count: ast.expr, below_cap: list[ast.stmt], at_cap: list[ast.stmt], siblings: list[ast.stmt]
) -> list[ast.stmt]:
    """Return the appends in `below_cap` that increase `count`, and those in `siblings` that `at_cap` undoes."""
    candidates = list(below_cap)
    if any(
        isinstance(node, ast.Delete) or getattr(node, "attr", "") in ("pop", "popleft") for node in walk_nodes(at_cap)
    ):
        candidates += siblings
    appends = [(item, container) for item in candidates if (container := _get_appended_container(item))]
    if not appends:
        return []
    text = ast.unparse(count)
    targets = (getattr(item, "targets", None) or [getattr(item, "target", None)] for item in below_cap)
    is_incremented = any(target and ast.unparse(target) == text for group in targets for target in group)
    return [item for item, container in appends if is_incremented or text == f"len({ast.unparse(container)})"]
