"""Loop control: force periodic evaluation blocks to run early, and fast-forward long loops to their end."""

from __future__ import annotations

import contextlib
import itertools
import math
import sys
import traceback
import weakref
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from .capped_buffers import BufferTracker
from .controlled_iterator import (
    MAX_UNTRACKED_LENGTH,
    MIN_EPOCHS_BEFORE_SKIP,
    ControlledIterator,
    LoopKind,
    RecorderProtocol,
)
from .later_phases import PhaseExplorer
from .loop_items import (
    select_new_configurations,
)
from .loop_position import LoopStack
from .package_stubs import provide_stub
from .schedule_iterators import ScheduleReader
from .source_patterns import find_skipped_work
from .user_frames import get_error_line, get_user_line, summarize_error

_MAX_CUMULATIVE_RUNS = 32
_MAX_CONFIGURATIONS = 32  # of a sweep, traced after its iterations have started to be skipped
_MAX_REPLAYED_UPDATES = 1_000_000


@dataclass
class _ConditionState:
    """State of one condition such as `step % 1000 == 0`."""

    last_value: float | None = None  # the counter at the last evaluation
    last_increment: float = 0
    last_step_count: int = 0  # the optimizer step count at the last evaluation
    has_run: bool = False  # the block has run with the optimizer state allocated
    is_forced: bool = False
    needs_repeat: bool = False  # a site in the block has not shown all its results
    run_count: int = 0
    planned_run_count: int | None = None  # in the real run, for a block whose effect accumulates
    later_run_count: float = math.inf  # in the real run, after the current one


class LoopController:
    """Runtime for the calls that `ast_instrumentation` injects into user code."""

    provide_stub = staticmethod(provide_stub)

    def __init__(self, recorder: RecorderProtocol) -> None:
        self.recorder = recorder
        self.loop_stack = LoopStack()
        self.phases = PhaseExplorer(recorder, self.loop_stack)  # enabled by a tracer that can run a block early
        self.schedules = ScheduleReader(self.phases, self.loop_stack, lambda: recorder.step_count)
        self.buffers = BufferTracker(lambda: recorder.step_count)
        self.has_skipped_epochs = False
        self._caught_errors: dict[str, tuple[str, str]] = {}  # line -> summary, and the first line of skipped GPU work
        self.fast_forward_step = 0  # the step at which a limit was reached; if above 0, loops skip to their end
        self.block_modified_stack: list[bool] = []  # per active block: whether it was forced or truncated
        self.skipped_step_count: int | None = 0  # None after a loop of unknown length was skipped
        self._conditions: dict[str, _ConditionState] = {}
        self._completed_update_lines: set[str] = set()
        self._active_conditions: list[_ConditionState] = []
        self.configuration_count = 0  # the items of sweeps that began after a limit was reached; each renews the limit
        self._unfinished_sweep_lines: list[str] = []
        self.newly_skipped_count = 0  # the iterations that the innermost loop skipped before its current one
        self.skipped_token_count = 0  # likewise for a loop that generates tokens, until they have been appended
        self.repeated_patterns: set[tuple[int, ...]] = set()  # the size deltas of iterations that a loop has repeated
        self._loops: weakref.WeakSet[ControlledIterator] = weakref.WeakSet()

    def start_fast_forward(self) -> bool:
        """Make every loop skip to its end, and return True.

        Return False if this was already done, or if no controlled loop has run an optimizer step.
        """
        if self.fast_forward_step or not any(loop.count_steps() for loop in self._loops):
            return False
        self.fast_forward_step = self.recorder.step_count
        return True

    def wrap_iterable(
        self, iterable: Iterable[Any], is_counter_loop: bool = False, kind: LoopKind = "other"
    ) -> Iterable[Any]:
        if type(iterable) in (list, tuple, dict, type({}.items())) and len(iterable) <= MAX_UNTRACKED_LENGTH:  # type: ignore[arg-type]
            return self._iterate_short_container(iterable)
        self._loops.add(loop := ControlledIterator(self, iterable, is_counter_loop, kind))
        return loop

    def iterate_configurations(self, items: Iterator[Any], line: str) -> Iterator[Any]:
        """Yield those of the remaining `items` of the sweep at `line` that may allocate differently."""
        for index, item in enumerate(select_new_configurations(items)):
            if index == _MAX_CONFIGURATIONS:
                self._unfinished_sweep_lines.append(line)
                return
            self.configuration_count += 1
            with self._track_sweep(line):
                yield item

    def _iterate_short_container(self, items: Any) -> Iterator[Any]:
        """Yield all `items`, which count as configurations once an earlier one has taken steps."""
        for index, item in enumerate(items):
            first_step, self.newly_skipped_count = self.recorder.step_count, 0
            with self._track_sweep(get_user_line() if index < len(items) - 1 else ""):
                yield item
            self.configuration_count += bool(self.fast_forward_step) and self.recorder.step_count > first_step + 1

    @contextlib.contextmanager
    def _track_sweep(self, line: str) -> Iterator[None]:
        """Report the loop at `line`, unless that is empty, as untraced work if the run ends within the block."""
        self._unfinished_sweep_lines.append(line)
        try:
            yield
        finally:
            self._unfinished_sweep_lines.remove(line)

    def list_skipped_iterations(self) -> range:
        return range(min(self.newly_skipped_count, _MAX_REPLAYED_UPDATES))

    def list_skipped_tokens(self) -> range:
        count, self.skipped_token_count = self.skipped_token_count, 0
        return range(count)

    def list_remaining_iterations(self) -> range:
        """Return the remaining iterations of the innermost loop, once after it has taken steps, and else none."""
        loop = max(self._loops, key=lambda loop: loop.position.start_time, default=None)
        if not loop or loop.count_steps() < 2 or (line := get_user_line()) in self._completed_update_lines:
            return range(0)
        self._completed_update_lines.add(line)
        self.phases.begin_phase()
        return range(int(min(self.loop_stack.count_remaining_iterations(loop.position), _MAX_REPLAYED_UPDATES)))

    def record_periodic_append(self, container: Any) -> None:
        if self._active_conditions and math.isfinite(later_count := self._active_conditions[-1].later_run_count):
            self.buffers.record_periodic_append(container, int(later_count))

    def record_feedback_size(self, size: Any) -> Any:
        """Return `size`, which follows from a learning rate or a metric. After a step, its later values are unknown."""
        if self.recorder.step_count:
            sentence = "A size follows from the learning rate or a metric, whose later values a dry run cannot know."
            self.recorder.add_untraced_work(sentence, get_user_line())
        return size

    def create_infinite_iterable(self, is_size_loop: bool) -> Iterable[Any]:
        """Return the iterable of a `while` loop. If its test is on a size, each iteration is a new configuration."""
        return self.wrap_iterable((object() for _ in itertools.count()) if is_size_loop else itertools.repeat(None))

    def check_modulo(self, location: str, is_cumulative: bool, count: Any, period: Any, *remainder: Any) -> Any:
        """Return `count % period == remainder`, forced to True if `count` advances with the optimizer steps.

        It is forced once, or as often as it is True in the real run if the block's effect `is_cumulative`.
        """
        result = count % period == remainder[0] if remainder else not count % period
        condition, step_count = self._conditions.setdefault(location, _ConditionState()), self.recorder.step_count
        condition.is_forced = False
        if type(count) is not int or not self.phases.is_enabled:
            return result
        increment = 0 if condition.last_value is None else count - condition.last_value
        has_stepped = step_count > condition.last_step_count
        follows_steps = has_stepped and increment > 0 and increment in (1, condition.last_increment)
        # A condition at the end of an epoch may be evaluated only once before the step limit.
        ends_epoch = condition.last_value is None and any(loop.count_steps() >= 2 for loop in self._loops)
        if is_cumulative and follows_steps and increment == 1 and condition.planned_run_count is None:
            later_count = min(self._count_later_runs(count, period, *remainder), _MAX_CUMULATIVE_RUNS + 1)
            condition.planned_run_count = condition.run_count + int(later_count)
        condition.last_value, condition.last_increment, condition.last_step_count = count, increment, step_count
        if condition.planned_run_count and condition.planned_run_count <= _MAX_CUMULATIVE_RUNS:
            condition.is_forced = has_stepped and condition.run_count < condition.planned_run_count
            result = False
            if condition.is_forced:
                self.phases.begin_phase()
        else:
            is_due = (ends_epoch and not is_cumulative) or follows_steps
            max_run_count = min(condition.later_run_count + 1, _MAX_CUMULATIVE_RUNS)
            is_repeated = condition.needs_repeat and has_stepped and condition.run_count < max_run_count
            condition.is_forced = (is_repeated or (is_due and not condition.has_run)) and step_count >= 2 and not result
        if condition.is_forced:
            self.phases.forced_count = (step_count, count)
        if condition.is_forced or result:
            condition.run_count += 1
            is_counter = follows_steps or ends_epoch
            later_count = self._count_later_runs(count, period, *remainder) - 1 if is_counter else math.inf
            condition.later_run_count = later_count if increment <= 1 else math.inf
            condition.has_run |= step_count > 0
        return condition.is_forced or result

    def _count_later_runs(self, count: int, period: Any, remainder: Any = 0) -> float:
        loops = self.loop_stack.list_loops()
        remaining = self.loop_stack.count_remaining_iterations(loops[-1] if loops else None)
        if math.isinf(remaining) or type(period) is not int or type(remainder) is not int or period < 1:
            return math.inf
        return len(range(count + (remainder - count) % period, count + int(remaining) + 1, period))

    def has_cumulative_runs(self) -> bool:
        return any(
            condition.run_count < (condition.planned_run_count or 0) <= _MAX_CUMULATIVE_RUNS
            for condition in self._conditions.values()
        )

    @contextlib.contextmanager
    def enter_conditional_block(self, location: str, end_line: int, is_evaluation: bool) -> Iterator[None]:
        """Enter the body of the condition at `location`, which is periodic or else guards an evaluation.

        If the body was forced or truncated, an exception is not the script's fault, and the script continues.
        """
        condition = self._conditions.setdefault(location, _ConditionState())
        is_forced, condition.is_forced = self.is_altered() if is_evaluation else condition.is_forced, False
        if is_evaluation and not is_forced:
            yield
            return
        self.block_modified_stack.append(is_forced)
        self._active_conditions.append(condition)
        phases = self.phases
        outer_count, request_count = phases.periodic_count, phases.repeat_request_count
        if condition.last_value is not None:
            phases.periodic_count = int(condition.last_value)
        try:
            yield
        except Exception as error:
            if not self.block_modified_stack[-1]:
                raise
            sentence = f"The block at {location} failed when it was run early or cut short ({summarize_error(error)})."
            if line := find_skipped_work(traceback.walk_tb(error.__traceback__), end_line):
                self.recorder.add_untraced_work(sentence, line)
            else:
                self.recorder.add_note(sentence)
        finally:
            self.block_modified_stack.pop()
            self._active_conditions.pop()
            phases.periodic_count = outer_count
            condition.needs_repeat = phases.repeat_request_count > request_count
            if condition.needs_repeat:
                phases.begin_phase()

    def is_altered(self) -> bool:
        """Return whether a site's result has differed from the real one since the last optimizer step."""
        return self.phases.last_altered_step == self.recorder.step_count

    def confirm_exit(self) -> bool:
        """Return whether to leave a training loop. Early stopping on a placeholder would hide the later phases."""
        loops = sorted(self._loops, key=lambda loop: loop.position.start_time)
        if not loops or not loops[-1].count_steps() or not (loops[-1].has_guessed() or self.phases.has_altered_results):
            return True
        if any(loop.position.length > MAX_UNTRACKED_LENGTH for loop in loops[:-1]):
            return True  # this ends an episode or an epoch, and the training continues
        position = loops[-1].position
        is_explored = position.index > MIN_EPOCHS_BEFORE_SKIP and not self.phases.needs_more_iterations(position)
        return is_explored and math.isinf(position.length)

    def record_catch(self, end_line: int) -> None:
        """Record the exception being handled, which skipped the statements up to `end_line`."""
        error = sys.exc_info()[1]
        if not isinstance(error, (Exception, SystemExit)) or isinstance(error, StopIteration):
            return
        if (line := get_error_line(error)) not in self._caught_errors:
            skipped_line = find_skipped_work(traceback.walk_tb(error.__traceback__), end_line)
            if skipped_line or not isinstance(error, ImportError):
                self._caught_errors[line] = (summarize_error(error), skipped_line)

    def report_untraced_work(self) -> None:
        trace = self.recorder.trace
        has_run_model = any(marker.phase != "loading" for marker in trace.markers)
        traced_lines = {allocation.line for allocation in trace.allocations} if self._caught_errors else set()
        for line, (summary, skipped_line) in reversed(self._caught_errors.items()):
            if not has_run_model or (skipped_line and skipped_line not in traced_lines):
                sentence = f"The script caught an exception ({summary}) and skipped the work after it."
                self.recorder.add_untraced_work(sentence, line)
                break
        for line in self.phases.list_unreached_lines():
            self.recorder.add_untraced_work("The dry run ended before a later phase that this line starts.", line)
        for line, is_size in self.phases.unbounded_lines.items():
            if is_size or trace.shapes_varied:
                self.recorder.add_untraced_work("A size grows with the steps, in a loop of unknown length.", line)
        for line in filter(None, self._unfinished_sweep_lines):
            self.recorder.add_untraced_work("The dry run ended before the remaining items of this loop.", line)
