"""Reach the phases that a real run enters later, by substituting the operands of the expressions that start them.

A site is a comparison, a lookup, a floor division or a formula in user code. If an operand is a counter, the site is
evaluated with the next value that changes its result, or with a formula's extremes, in the order of the real run. If an
operand is a result of the model, the comparison is inverted once. An expression of constants is never changed. A site
that was not reached is untraced work.
"""

from __future__ import annotations

import contextlib
import math
import operator
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Protocol

from ..protocol import ScriptTrace
from .counters import Counter
from .curricula import CurriculumTracker
from .loop_position import LoopPosition, LoopStack, get_timestamp
from .site_operands import (
    MAX_MILESTONES,
    convert_numeric_keys,
    is_float,
    is_float_tensor,
    is_initial_value,
    is_number,
    list_milestones,
)
from .size_extremes import FORMULA_ERRORS, Extremes, Formula, find_extremes, find_max_draw

# "exit": the result True leaves the training loop. "final": likewise, after an evaluation. "guard": True skips a step.
# "repeat": the result False leaves the loop.
SiteRole = Literal["branch", "value", "exit", "final", "guard", "repeat"]

STEPS_PER_PHASE = 2  # optimizer state is allocated at the end of the first
_MAX_WAITED_ITERATIONS = 2  # a nearer milestone is reached without substitution
_MIN_PERIODIC_EVALUATIONS = 3  # of a counter in a periodic block, to recognize it
_MAX_EARLY_EVALUATIONS = 10_000  # per site, before the first step
_MAX_MOVING_THRESHOLDS = 5  # per site, for `step >= next_evaluation`
_ASSUMED_ITERATION_COUNT = 10**7  # the horizon of a formula in a loop of unknown length
_MIN_HORIZON_GROWTH = 1.25  # after which a formula's extremes are searched again
_TRADE_OFF_POINT_COUNT = 8  # traced where one size grows while another shrinks
_MIRRORED = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le", "eq": "eq", "ne": "ne"}
_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {name: getattr(operator, name) for name in _MIRRORED} | {
    "in": lambda item, container: item in container,
    "not in": lambda item, container: item not in container,
}
_EXIT_ROLES = ("exit", "final", "repeat")
_EXACT_MATCHES = ("eq", "ne", "in", "not in", "get")


class SiteInfo(NamedTuple):
    """What is known about a site at compile time. The instrumented code holds it as a plain tuple."""

    line: str
    column: int
    operation: str
    role: SiteRole
    operand_texts: tuple[str, ...]
    is_metric: bool  # an operand is named like a loss or an accuracy
    is_variable: bool  # an operand is a random number or a learning rate
    is_streak: bool  # an operand counts consecutive results of another test, such as epochs without improvement


class StepSource(Protocol):
    trace: ScriptTrace
    step_count: int
    guess_count: int


@dataclass
class _CounterSite:
    """One operand of a site, with the milestones that remain. Values are multiplied by `counter.sign`."""

    info: SiteInfo
    text: str
    counter: Counter
    first_limit: Any
    milestone: float | None = None  # the next value that changes the result
    substitute: float = -math.inf  # the last milestone that was substituted
    substituted_at: float = math.nan  # the real value at that time
    substitution_count: int = 0
    cached_arguments: tuple[int, float] | None = None  # the id of the container, and the counter's final value
    cached_milestones: list[float] = field(default_factory=list)
    end_value: float = math.inf  # of a site that ends a loop
    extremes: Extremes = field(default_factory=Extremes)  # of a formula
    is_optional: bool = False  # a formula that may be no size, so that it need not be reached
    start_time: int = field(default_factory=get_timestamp)


@dataclass
class _MetricSite:
    """A comparison of floats, which may follow from the model's placeholder results."""

    operands: tuple[Any, ...] = ()
    step_count: int = -1
    guess_count: int = 0
    results: set[bool] = field(default_factory=set)
    inverted_step: int | None = None
    follows_model: bool = False


class PhaseExplorer:
    def __init__(self, source: StepSource, loops: LoopStack) -> None:
        self._source, self._loops = source, loops
        self.is_enabled = False
        self.is_finishing = False  # loops are skipping to their end
        self.last_altered_step = -1  # the last step count at which a site's result differed from the real one
        self.forced_count: tuple[int, int] | None = None  # step count and counter of a forced `count % period == 0`
        self.periodic_count: int | None = None  # the counter of the periodic block that is running
        self.repeat_request_count = 0  # increases when a site needs that block to run again
        self._periodic_steps: dict[Any, set[int]] = {}  # the step counts at which a site was evaluated in such a block
        self._sites: dict[Any, _CounterSite] = {}
        self._last_operands: dict[Any, tuple[int, Any, Any]] = {}  # step count, value and limit
        self._early_evaluation_counts: dict[int, int] = {}  # keyed by the id of a site's constant `info`
        self._limit_tables: dict[Any, set[float]] = {}
        self._metric_sites: dict[Any, _MetricSite] = {}
        self._curricula = CurriculumTracker()
        self._draw_steps: dict[str, list[int]] = {}  # the step counts at which a random draw returned its maximum
        self.unbounded_lines: dict[str, bool] = {}  # formulas without a maximum -> whether named like a size
        self._exit_sites: dict[str, _CounterSite] = {}  # keyed by the text of the counter that ends a loop
        self._phase_starts: dict[int, tuple[int, float]] = {}  # loop -> step count and iteration of its last milestone
        self._last_phase_step = -STEPS_PER_PHASE
        self._last_substitution: tuple[int, Any, Any] = (-1, None, None)  # step count, real value, substitute

    def _is_observed(self, info: Any) -> bool:
        """Return whether to observe the site `info`. That is slow, so a loop that prepares the data is left alone."""
        if self._source.step_count:
            return self.is_enabled
        count = self._early_evaluation_counts[id(info)] = self._early_evaluation_counts.get(id(info), 0) + 1
        return count <= _MAX_EARLY_EVALUATIONS and self.is_enabled

    def compare_operands(self, info: Any, left: Any, right: Any) -> Any:
        real_result = _OPERATORS[info[2]](left, right)
        if not self._is_observed(info):
            return real_result
        if type(left) is str and (numbered := convert_numeric_keys(left, right)) is not None:
            left, right = int(left), numbered
        result = self._substitute_result(info, left, right, real_result)
        is_streak = info[7] and info[3] in ("branch", "value") and type(result) is bool
        step_count = self._source.step_count
        if self.periodic_count is not None and info[3] in ("branch", "value"):
            self.repeat_request_count += self._needs_repeat(info, left, is_streak)
        if not is_streak and info not in self._metric_sites:
            return result
        follows_model = is_streak or self._metric_sites[info].follows_model
        if self._curricula.record_step(info, info[0], self._source.trace, step_count) and follows_model:
            self.begin_phase()
            self.repeat_request_count += 1
        may_override = follows_model and result is real_result and not (is_streak and result)
        if self._curricula.select_result(info, bool(result), may_override) == bool(result):
            return result
        self.last_altered_step = step_count
        return not result

    def _needs_repeat(self, info: Any, left: Any, is_streak: bool) -> bool:
        """Return whether a comparison in a periodic block must be evaluated again, in a later step."""
        step_count, metric_site = self._source.step_count, self._metric_sites.get(info)
        if not (metric_site or is_streak or (type(left) is int and left == self.periodic_count)):
            return False
        steps = self._periodic_steps.setdefault(info, set())
        steps.add(step_count)
        if metric_site:
            is_undecided = len(metric_site.results) < 2 and metric_site.inverted_step is None
            return (is_undecided and len(steps) < 2) or metric_site.inverted_step == step_count
        is_pending = any(site.info == info for site in self._iterate_pending_sites())
        return len(steps) < _MIN_PERIODIC_EVALUATIONS or is_pending or self.last_altered_step == step_count

    def _substitute_result(self, info: Any, left: Any, right: Any, result: Any) -> Any:
        operation, operands = info[2], [left, right]
        if is_number(left) and (is_number(right) or operation not in _MIRRORED):
            operands[0] = self._substitute_operand(info, 0, operation, left, right)
            if operation in _MIRRORED:
                substitute = self._substitute_operand(info, 1, _MIRRORED[operation], right, left)
                operands[1] = substitute if operands[0] is left else right
        if operands[0] is not left or operands[1] is not right:
            real_result, result = result, _OPERATORS[operation](*operands)
            if result != real_result:
                self.last_altered_step = self._source.step_count
        elif operation not in _EXACT_MATCHES and self._should_invert(info, left, right, result):
            self.last_altered_step = self._source.step_count
            return not result
        return result

    def select_key(self, info: Any, container: Any, key: Any) -> Any:
        """Return the key to use for `container[key]` or `container.get(key)`."""
        if not self._is_observed(info):
            return key
        if type(key) is str and (numbered := convert_numeric_keys(key, container)) is not None:
            return str(self.select_key(info, numbered, int(key)))
        if not is_number(key) or not isinstance(container, (list, tuple, Mapping)):
            return key
        step_count, real_value, substitute = self._last_substitution
        is_tested_key = step_count == self._source.step_count and key == real_value  # by `if key in container`
        if is_tested_key and isinstance(container, Mapping) and substitute in container:
            return substitute
        return self._substitute_operand(info, 0, info[2], key, container)

    def divide_counter(self, info: Any, dividend: Any, divisor: Any) -> Any:
        return self._substitute_dividend(info, dividend, divisor) // divisor

    def divide_with_remainder(self, info: Any, dividend: Any, divisor: Any) -> Any:
        return divmod(self._substitute_dividend(info, dividend, divisor), divisor)

    def _substitute_dividend(self, info: Any, dividend: Any, divisor: Any) -> Any:
        if self._is_observed(info) and type(dividend) is int and type(divisor) is int and divisor > 1:
            return self._substitute_operand(info, 0, "floordiv", dividend, divisor)
        return dividend

    def select_formula_result(self, info: Any, result: Any, function: Any, flags: Any, *counters: Any) -> Any:
        """Return `result`, which is `function(*counters)`, or that function at a later value of a counter."""
        is_size, loop_variable_flags = flags
        if not self._is_observed(info) or not is_number(result) or (is_float(result) and not is_size):
            return result
        arguments = list(counters)
        for index, value in enumerate(counters):
            if is_number(value):
                formula = Formula(_bind_others(function, arguments, index), is_size, loop_variable_flags[index])
                arguments[index] = self._substitute_operand(info, index, "formula", value, formula)
        with contextlib.suppress(*FORMULA_ERRORS):
            return function(*arguments) if any(map(operator.is_not, arguments, counters)) else result
        return result

    def draw_value(self, location: str, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        """Call the random `function`. Return its maximum instead for the first draw of two steps after the first."""
        result, step_count = function(*args, **kwargs), self._source.step_count
        steps = self._draw_steps.setdefault(location, [])
        if not self.is_enabled or not step_count or step_count in steps or len(steps) >= STEPS_PER_PHASE:
            return result
        steps.append(step_count)
        maximum = find_max_draw(function, args, result)
        if maximum is not result and len(steps) == 1:
            self.begin_phase()
        return maximum

    @property
    def has_altered_results(self) -> bool:
        return self.last_altered_step >= 0

    def begin_phase(self) -> None:
        """Keep the loops running until the change that is being made has been traced."""
        self._last_phase_step = self._source.step_count

    def needs_more_steps(self) -> bool:
        """Return whether the innermost training loop must continue, to reach a phase or to complete its first steps."""
        step_count = self._source.step_count
        return step_count < self._last_phase_step + STEPS_PER_PHASE or any(
            site.counter.changes_every_step and site.counter.last_change_step >= step_count - 1
            for site in self._iterate_pending_sites(with_undecided=True)
        )

    def needs_more_iterations(self, loop: LoopPosition) -> bool:
        return self._source.step_count < self._last_phase_step + STEPS_PER_PHASE or any(
            site.counter.loop is loop and _is_active(site) for site in self._iterate_pending_sites(with_undecided=True)
        )

    def has_later_phases(self) -> bool:
        return self.needs_more_steps() or bool(self.list_unreached_lines())

    def has_final_evaluation(self) -> bool:
        return any(site.info.role == "final" and site.milestone is not None for site in self._sites.values())

    def has_sites_since(self, time: int) -> bool:
        return any(site.counter.time > time for site in self._sites.values())

    def list_unreached_lines(self) -> list[str]:
        sites = self._iterate_pending_sites()
        lines = [site.info.line for site in sites if not site.is_optional and not self._is_superseded(site)]
        return lines + self._curricula.list_unfinished_lines()

    def _is_superseded(self, site: _CounterSite) -> bool:
        """Return whether `site` belongs to a phase that has ended, so that the real run stops evaluating it too."""
        counter = site.counter
        start_step, _ = self._phase_starts.get(counter.loop_time, (-1, 0))
        return counter.is_regular and counter.last_change_step < start_step < self._source.step_count

    def _iterate_pending_sites(self, with_undecided: bool = False) -> Iterator[_CounterSite]:
        for site in list(self._sites.values()):
            counter = site.counter
            if (
                site.milestone is not None
                and site.info.role not in _EXIT_ROLES
                and (counter.is_progressing or (with_undecided and counter.is_undecided))
                and (site.milestone <= self._get_final_value(site) or counter.is_undecided)
            ):
                yield site

    def _get_final_value(self, site: _CounterSite) -> float:
        exit_site = self._exit_sites.get(site.text)
        if exit_site and exit_site.counter.time > site.start_time:
            return min(site.counter.final_value, exit_site.end_value - (exit_site.info.role == "repeat"))
        return site.counter.final_value

    def _substitute_operand(self, info: Any, side: int, operation: str, value: Any, limit: Any) -> Any:
        """Return the value to use for the operand `value`, or that object itself if it is not substituted."""
        step_count = self._source.step_count
        if (key := self._get_site_key((info, side), value, limit)) is None:
            return value
        site = self._sites.get(key)
        is_new_stage = site and not site.counter.is_monotonic and is_number(limit) and limit != site.first_limit
        is_new_stage = site and is_new_stage and step_count > site.counter.last_change_step
        if (
            site is None
            or is_new_stage
            or (not site.substitution_count and site.counter.has_stalled(value, step_count))
        ):
            first_limit = limit if is_number(limit) else None
            site = _CounterSite(SiteInfo(*info), info[4][side], Counter(value, step_count), first_limit)
            self._sites[key] = site
        elif site.counter.is_monotonic:
            site.counter.record_value(value, step_count, self._loops)
        counter = site.counter
        if self.forced_count == (step_count, value) and not counter.is_progressing:
            return self._pass_threshold(site, operation, value, limit)
        if not counter.is_monotonic or counter.last_change_step == counter.first_step:
            return value
        if site.milestone is not None and counter.value >= site.milestone and site.info.role not in _EXIT_ROLES:
            self._last_phase_step = step_count  # reached without substitution
        site.milestone = self._find_milestone(site, operation, limit)
        if site.milestone is not None and counter.is_progressing:
            if site.info.role in _EXIT_ROLES and counter.is_regular:
                self._exit_sites[site.text], site.end_value = site, site.milestone
            if self._is_due(site, site.milestone):
                site.substitute, site.substituted_at = site.milestone, counter.value
                site.substitution_count += 1
                site.milestone = self._find_milestone(site, operation, limit)
                self._last_phase_step = self.last_altered_step = step_count
        if counter.value > site.substitute:
            return value
        if operation in _EXACT_MATCHES and counter.value != site.substituted_at:
            return math.nan  # the match has already occurred
        self._last_substitution = (step_count, value, site.substitute * counter.sign)
        return site.substitute * counter.sign

    def _get_site_key(self, key: Any, value: Any, limit: Any) -> Any:
        """Return `key`, with `limit` if the site tests one value against a table of limits; None for a long table."""
        if not is_number(limit):
            return key
        if (table := self._limit_tables.get(key)) is None:
            last_step_count, last_value, last_limit = self._last_operands.get(key, (-1, None, None))
            self._last_operands[key] = (self._source.step_count, value, limit)
            if last_step_count != self._source.step_count or last_value != value or last_limit == limit:
                return key
            table = self._limit_tables[key] = set()
            self._sites.pop(key, None)
        if len(table) < MAX_MILESTONES:
            table.add(limit)
        return (*key, limit) if limit in table else None

    def _pass_threshold(self, site: _CounterSite, operation: str, value: Any, limit: Any) -> Any:
        """Handle `step % period == 0 and step > limit`, whose comparison is evaluated too rarely to show a counter."""
        loops = self._loops.list_loops()
        if operation not in ("gt", "ge") or site.info.role not in ("branch", "value") or not loops:
            return value
        is_reachable = value <= limit < value + self._loops.count_remaining_iterations(loops[-1])
        return limit + 1 if is_reachable else value

    def _find_milestone(self, site: _CounterSite, operation: str, limit: Any) -> float | None:
        counter = site.counter
        current = max(counter.value, site.substitute)
        if operation in _MIRRORED:
            if not math.isfinite(limit) or site.substitution_count >= _MAX_MOVING_THRESHOLDS:
                return None
            is_strict = operation in (("gt", "le") if counter.sign > 0 else ("lt", "ge"))
            threshold = limit * counter.sign
            if is_strict and current > threshold:
                return None
            candidates = [threshold + counter.increment * is_strict]
        elif counter.sign < 0:
            return None
        elif operation == "formula":
            candidates = self._list_formula_milestones(site, limit)
        else:
            arguments = (id(limit), self._get_final_value(site))
            if arguments != site.cached_arguments:
                site.cached_arguments = arguments
                site.cached_milestones = list_milestones(operation, limit, arguments[1])
            candidates = site.cached_milestones
        return min((candidate for candidate in candidates if candidate > current), default=None)

    def _list_formula_milestones(self, site: _CounterSite, formula: Formula) -> list[float]:
        """Return the extremes of all formulas of the counter of `site`, so that their results stay consistent."""
        counter, loop = site.counter, site.counter.loop
        if not counter.is_regular or not counter.is_progressing:
            return []
        final_value = self._get_final_value(site)
        if formula.is_loop_variable and loop:
            final_value = min(final_value, counter.value + counter.increment * (loop.length - loop.index - 1))
        # The end of a `while` loop is known only after its test has been recognized.
        # A counter that has accelerated ends later than was assumed.
        known_final_value = site.cached_arguments[1] if site.cached_arguments else math.nan
        is_outdated = math.isinf(known_final_value) or final_value > _MIN_HORIZON_GROWTH * abs(known_final_value)
        if site.cached_arguments is None or (is_outdated and math.isfinite(final_value)):
            site.cached_arguments, site.is_optional = (0, final_value), not formula.is_size
            iteration_count = min((final_value - counter.value) / counter.increment, _ASSUMED_ITERATION_COUNT)
            site.extremes = find_extremes(formula, counter.value, counter.increment, int(iteration_count + 1e-6))
            self.unbounded_lines.pop(site.info.line, None)
            if math.isinf(final_value) and site.extremes.is_unbounded:
                self.unbounded_lines[site.info.line], site.extremes = formula.is_size, Extremes()
        if site.extremes == Extremes():
            return []
        siblings = (other for other in self._sites.values() if other.counter.loop_time == counter.loop_time)
        extremes = [other.extremes for other in siblings if other.text == site.text]
        maxima = [item.maximum_at for item in extremes if item.maximum_at is not None]
        minima = [item.minimum_at for item in extremes if item.minimum_at is not None]
        if maxima and minima and len(extremes) > 1 and not site.cached_milestones:
            stride = max(maxima + minima) / counter.increment // _TRADE_OFF_POINT_COUNT * counter.increment
            site.cached_milestones = [type(maxima[0])(stride * index) for index in range(1, _TRADE_OFF_POINT_COUNT)]
        return maxima + minima + site.cached_milestones

    def _is_due(self, site: _CounterSite, milestone: float) -> bool:
        """Return whether `milestone` is the next one of its loop, and the previous phase has been traced."""
        counter, step_count = site.counter, self._source.step_count
        if site.info.role in _EXIT_ROLES:
            return site.info.role == "final" and self.is_finishing
        # After one change, the other sites of this iteration have not been recognized yet.
        if step_count < 2 or counter.change_count < 2:
            return False
        if milestone > self._get_final_value(site) or counter.value == site.substituted_at:
            return False
        iteration = counter.estimate_iteration(milestone)
        start_step, start_iteration = self._phase_starts.get(counter.loop_time, (-STEPS_PER_PHASE, -1))
        if iteration > start_iteration:
            is_near = counter.is_regular and milestone - counter.value <= _MAX_WAITED_ITERATIONS * counter.increment
            is_preceded = any(
                other.milestone is not None and other.counter.estimate_iteration(other.milestone) < iteration
                for other in self._iterate_pending_sites()
                if other.counter.loop_time == counter.loop_time and _is_active(other)
            )
            if is_near or is_preceded or step_count < start_step + STEPS_PER_PHASE:
                return False
            self._phase_starts[counter.loop_time] = (step_count, iteration)
        return True

    def _should_invert(self, info: Any, left: Any, right: Any, result: Any) -> bool:
        """Return whether to invert a comparison that depends on a placeholder and has only had one result."""
        role, is_metric, is_variable = info[3], info[5], info[6]
        is_tensor = is_float_tensor(left) or is_float_tensor(right)
        if not (role == "branch" or (role in ("value", "guard") and not is_tensor)):
            return False
        if not is_tensor and not (is_number(left) and is_number(right) and (is_float(left) or is_float(right))):
            return False
        # An accuracy on the left may be 0.0, as it is computed from placeholders.
        if is_initial_value(right) or (is_initial_value(left) and not (is_float(left) and left == 0)):
            return False  # a test for a disabled option, or the initial best value
        if any((site := self._sites.get((info, side))) and site.counter.is_progressing for side in (0, 1)):
            return False
        state, step_count = self._metric_sites.setdefault(info, _MetricSite()), self._source.step_count
        if state.inverted_step is not None:
            return step_count < state.inverted_step + STEPS_PER_PHASE
        if is_initial_value(left) and state.operands and left is state.operands[0]:
            return False
        is_true = bool(result)
        state.results.add(is_true)
        # An option is the same object in each step, and a computed float is a new one.
        floats = tuple(value for value in (left, right) if is_float(value))
        is_computed = is_tensor or is_metric or any(map(operator.is_not, floats, state.operands))
        has_stepped = 0 <= state.step_count < step_count
        follows_guess = has_stepped and self._source.guess_count > state.guess_count
        state.operands, state.step_count, state.guess_count = floats, step_count, self._source.guess_count
        is_untaken = len(state.results) == 1 and (role != "guard" or is_true)
        state.follows_model |= is_computed and follows_guess and not is_variable
        if ((is_computed and follows_guess) or (is_variable and has_stepped)) and step_count >= 2 and is_untaken:
            state.inverted_step = self._last_phase_step = step_count
        return state.inverted_step is not None


def _bind_others(function: Any, arguments: list[Any], index: int) -> Callable[[Any], Any]:
    return lambda value: function(*arguments[:index], value, *arguments[index + 1 :])


def _is_active(site: _CounterSite) -> bool:
    """Return whether `site` was evaluated in the current or the previous iteration of its loop."""
    loop = site.counter.loop
    return loop is None or site.counter.time > loop.previous_iteration_time
