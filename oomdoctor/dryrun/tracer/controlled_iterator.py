"""The iterator of an instrumented loop, which skips to its end once further iterations would add nothing."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from types import GeneratorType
from typing import Any, Literal, Protocol

from ...trace.format import Repetition
from ...trace.queries import find_carried_allocations
from ..protocol import ScriptTrace
from .iteration_history import IterationHistory, only_appends_tokens
from .later_phases import PhaseExplorer
from .loop_items import (
    MAX_LISTED_ITEMS,
    count_elements,
    count_sequence_items,
    find_largest_position,
    get_length,
)
from .loop_position import LoopStack
from .source_patterns import list_loop_values
from .stream_scan import MAX_STREAM_COST, scan_stream
from .user_frames import get_user_line, iterate_user_frames

MAX_UNTRACKED_LENGTH = 10  # a container this short holds models or folds, which may differ, not steps
_MIN_STEPS_BEFORE_SKIP = 6  # enough for a loader inside the loop to end by itself
_FINAL_ITERATION_COUNT = 3  # run at the end of a range, where a schedule may have changed the workload
_MIN_IDENTICAL_ITERATIONS = 8
_MIN_ITERATIONS_BEFORE_REUSE = 2  # of a known pattern; the first has no previous results to free
_TRACED_TOKEN_COUNT = 8
_MAX_SKIPPED_TOKENS = 100_000
_MIN_REPEATED_EPOCHS = 2
_MIN_REPEATED_STEPS = 100
_MIN_REPEATED_EVENTS = 20_000  # suffice in fewer steps, for a model that is slow to trace
MIN_EPOCHS_BEFORE_SKIP = 2  # a counter is recognized by its first change
_MAX_SCHEDULE_ITEMS = 100_000  # read from a generator, which may be infinite
_MIN_BATCH_ELEMENTS = 4  # a smaller item is a counter or a tuple of counters

LoopKind = Literal["accumulation", "generation", "other"]  # of gradients, and of tokens by `torch.cat`


class RecorderProtocol(Protocol):
    """The part of `Recorder` that loop control uses."""

    trace: ScriptTrace
    step_count: int
    guess_count: int

    def add_note(self, message: str) -> None: ...

    def add_limit(self, text: str, line: str | None = None) -> None: ...

    def add_untraced_work(self, sentence: str, line: str | None = None) -> None: ...


class ControllerProtocol(Protocol):
    """The part of `LoopController` that an iterator uses."""

    recorder: RecorderProtocol
    loop_stack: LoopStack
    phases: PhaseExplorer
    has_skipped_epochs: bool
    fast_forward_step: int
    block_modified_stack: list[bool]
    skipped_step_count: int | None
    newly_skipped_count: int
    skipped_token_count: int
    repeated_patterns: set[tuple[int, ...]]

    def start_fast_forward(self) -> bool: ...

    def has_cumulative_runs(self) -> bool: ...

    def iterate_configurations(self, items: Iterator[Any], line: str) -> Iterator[Any]: ...


class ControlledIterator:
    """Iterator that can skip to its end. It is not a generator, which would keep the last item alive."""

    def __init__(
        self, controller: ControllerProtocol, iterable: Iterable[Any], is_counter_loop: bool, kind: LoopKind
    ) -> None:
        self._controller, self._recorder = controller, controller.recorder
        self._first_loader_index = len(self._recorder.trace.loops)
        is_progress_bar = type(iterable).__module__.startswith("tqdm")
        self._iterable: Any = getattr(iterable, "iterable", iterable) if is_progress_bar else iterable
        self._length = get_length(self._iterable)
        self._is_sequence = type(self._iterable) in (list, tuple) or count_sequence_items(self._iterable) is not None
        self._iterator = iter(iterable)
        self._first_step, self._initial_skipped_steps = self._recorder.step_count, controller.skipped_step_count or 0
        self._iteration_count = 0
        self._has_skipped, self._is_counter_loop = False, is_counter_loop
        self._kind = kind if type(self._iterable) is range else "other"
        self._history = IterationHistory(self._recorder.trace)
        self._first_guess_count = self._recorder.guess_count  # at the start of the current iteration
        self._skipped_iterations = 0
        self._start_indices = 0, 0  # the first event of each of the last two iterations
        self._reads_loader = False
        self._is_data_stream = True  # each item so far was a batch that took no optimizer step or model call to produce
        self._max_element_count = 0  # of those items
        self._is_schedule_stream = type(self._iterable) is GeneratorType  # likewise, but each was an integer
        self.position = controller.loop_stack.push_loop(min(get_length(iterable), self._length))

    def __iter__(self) -> ControlledIterator:
        return self

    def __next__(self) -> Any:
        controller = self._controller
        is_counted_evaluation = self._is_counter_loop and controller.block_modified_stack and not self.count_steps()
        may_skip = controller.fast_forward_step or any(controller.block_modified_stack) or is_counted_evaluation
        previous_skipped_count = self._skipped_iterations
        kind = "other" if self._has_skipped or self.count_steps() else self._kind
        if kind == "accumulation":
            self._skip_repeated_micro_batches()
        elif (
            kind == "generation"
            and self._iteration_count == _TRACED_TOKEN_COUNT
            and only_appends_tokens(self._recorder.trace, *self._start_indices)
        ):
            self._skip_tokens()
        elif not self._has_skipped:
            has_repeated = self._detect_repetition()
            if (has_repeated or (may_skip and self._has_enough_iterations())) and not self._has_later_phase():
                controller.has_skipped_epochs |= has_repeated
                self._skip_to_end()
        self.position.begin_iteration(self._iteration_count + self._skipped_iterations)
        self._iteration_count += 1
        self._start_indices = self._start_indices[1], len(self._recorder.trace.events)
        self._first_guess_count = self._recorder.guess_count
        item = self._read_item()
        controller.newly_skipped_count = self._skipped_iterations - previous_skipped_count
        if self._iteration_count == 1:
            self._detect_loader()
        return item

    def _read_item(self) -> Any:
        trace = self._recorder.trace
        marker_count, loader_count = len(trace.markers), len(trace.loops)
        item = next(self._iterator)
        if self._is_sequence or (marker_count, loader_count) != (len(trace.markers), len(trace.loops)):
            self._is_data_stream = self._is_schedule_stream = False
        if self._is_data_stream:
            element_count = count_elements(item)
            self._is_data_stream = element_count >= _MIN_BATCH_ELEMENTS
            self._max_element_count = max(self._max_element_count, element_count)
        self._is_schedule_stream &= type(item) is int
        return item

    def _find_larger_batches(self) -> list[Any]:
        """Return the largest remaining batch of a generator, twice, if it is larger than all that have been run."""
        try:
            scan = scan_stream(self._iterator, 0, MAX_STREAM_COST)
        except Exception:  # the generator depends on the loop's body, which has not run
            self._recorder.add_limit(f"for batches no larger than the first {self._iteration_count:,}")
            return []
        is_larger = count_elements(scan.largest) > self._max_element_count
        if not scan.is_exhausted and not is_larger and not self._recorder.trace.shapes_varied:
            self._recorder.add_limit(
                f"for batches no larger than the first {self._iteration_count + scan.item_count:,}"
            )
        return [scan.largest] * 2 * is_larger

    def _detect_loader(self) -> None:
        """Detect a DataLoader behind the iterable, and take its length if that has none, as `enumerate(loader)`."""
        trace = self._recorder.trace
        self._reads_loader = bool(trace.loops) and trace.loops[-1].boundaries[0] >= self._history.end_index
        if self._reads_loader and math.isinf(self.position.length) and type(self._iterable) in (enumerate, zip):
            self.position.length = trace.loops[-1].length or math.inf

    def has_guessed(self) -> bool:
        """Return whether the current iteration has read a placeholder value."""
        return self._recorder.guess_count > self._first_guess_count

    def _has_later_phase(self) -> bool:
        controller = self._controller
        is_outermost = controller.loop_stack.list_loops()[0] is self.position
        return bool(self.count_steps()) and (
            self._iteration_count < MIN_EPOCHS_BEFORE_SKIP
            or controller.phases.needs_more_iterations(self.position)
            or (is_outermost and controller.has_cumulative_runs())
        )

    def _detect_repetition(self) -> bool:
        """Return whether this loop repeats identical epochs. If it repeats identical steps, start the fast-forward."""
        controller = self._controller
        if not self.count_steps() or not controller.phases.is_enabled:
            return False
        history = self._history
        identical_count = history.record_iteration()
        has_loader = len(self._recorder.trace.loops) - self._first_loader_index >= max(self._iteration_count, 2)
        if has_loader:
            history.record_epoch()
            return type(self._iterable) is range and history.is_steady and history.steady_count >= _MIN_REPEATED_EPOCHS
        step_count = identical_count * self.count_steps() // self._iteration_count
        is_costly = identical_count * len(history.sizes) >= _MIN_REPEATED_EVENTS
        is_repeated = step_count >= (_MIN_IDENTICAL_ITERATIONS if is_costly else _MIN_REPEATED_STEPS)
        remaining_count = controller.loop_stack.count_remaining_iterations(self.position)
        if is_repeated and _MIN_REPEATED_EPOCHS <= identical_count < remaining_count:
            controller.start_fast_forward()
        return False

    def count_steps(self) -> int:
        return self._recorder.step_count - self._first_step

    def _has_enough_iterations(self) -> bool:
        """Return whether the remaining iterations can be skipped.

        A range without optimizer steps qualifies once consecutive iterations allocate and free identical sizes.
        """
        if self.count_steps() or type(self._iterable) is not range:
            return self.count_steps() >= _MIN_STEPS_BEFORE_SKIP
        return self._is_iteration_repeated()

    def _is_iteration_repeated(self) -> bool:
        """Return whether the last iteration has been repeated often enough, by this loop or by an earlier one."""
        history, patterns = self._history, self._controller.repeated_patterns
        if history.record_iteration() >= _MIN_IDENTICAL_ITERATIONS:
            patterns.add(tuple(history.sizes))
        return self._iteration_count >= _MIN_ITERATIONS_BEFORE_REUSE and tuple(history.sizes) in patterns

    def _skip_repeated_micro_batches(self) -> None:
        """Skip to the end of a gradient accumulation, and record that its last micro-batch is repeated."""
        controller, history, trace = self._controller, self._history, self._recorder.trace
        start_index = history.end_index
        if not self._is_iteration_repeated() or trace.shapes_varied:
            return
        skipped_count = int(self._length) - self._iteration_count - 1
        inherited_sizes, retained_sizes = (
            [trace.allocations[index].size for index in indices]
            for indices in find_carried_allocations(trace, start_index, history.end_index)
        )
        if skipped_count > 0 and inherited_sizes == retained_sizes:
            trace.repetitions.append(Repetition(start_index, history.end_index, skipped_count))
            self._iterator, self._skipped_iterations = iter(self._iterable[-1:]), skipped_count
            self._has_skipped = controller.loop_stack.has_skipped_micro_batches = True

    def _skip_tokens(self) -> None:
        """Skip to the last iterations of a generation. The loop appends the skipped tokens without the model."""
        skipped_count = int(self._length) - self._iteration_count - _FINAL_ITERATION_COUNT
        if 0 < skipped_count <= _MAX_SKIPPED_TOKENS:
            self._iterator, self._has_skipped = iter(self._iterable[-_FINAL_ITERATION_COUNT:]), True
            self._controller.skipped_token_count = self._skipped_iterations = skipped_count

    def _skip_to_end(self) -> None:
        controller, step_count = self._controller, self.count_steps()
        count = _FINAL_ITERATION_COUNT if step_count < 2 * self._iteration_count else 1
        controller.phases.is_finishing |= bool(step_count) and not controller.phases.list_unreached_lines()
        self._has_skipped = True
        if self._is_sweep():
            self._iterator = controller.iterate_configurations(self._iterator, get_user_line())
            final_items: Sequence[Any] = ()
        else:
            final_items = self._list_final_items(count)
            self._iterator = iter(final_items)
        if not math.isinf(self.position.length):
            self._skipped_iterations = max(int(self.position.length) - self._iteration_count - len(final_items), 0)
        if controller.block_modified_stack:
            controller.block_modified_stack[-1] = True
        if step_count and controller.skipped_step_count is not None:
            # Includes the steps skipped by nested loops.
            total_steps = step_count + controller.skipped_step_count - self._initial_skipped_steps
            if math.isinf(self._length):
                controller.skipped_step_count = None
            else:
                skipped_iterations = max(int(self._length) - self._iteration_count - len(final_items), 0)
                controller.skipped_step_count += skipped_iterations * total_steps // self._iteration_count

    def _is_sweep(self) -> bool:
        """Return whether each item of this loop configures a training of its own, unlike an epoch or a batch."""
        loaders = self._recorder.trace.loops[self._first_loader_index :]
        is_outer_loop = len(loaders) >= max(self._iteration_count, 2) or (
            self.count_steps() >= _MIN_STEPS_BEFORE_SKIP * self._iteration_count
        )
        is_finite = self._is_sequence or type(self._iterable) in (itertools.product, GeneratorType, zip, enumerate)
        is_finite = is_finite or (math.isfinite(self._length) and type(self._iterable) is not range)
        return bool(self.count_steps()) and is_outer_loop and is_finite and not self._reads_loader

    def _list_final_items(self, count: int) -> Sequence[Any]:
        """Return the items to run before the loop ends: its last `count`, and its largest or each new stage."""
        iterable = self._iterable
        if type(iterable) is range:
            remaining, position = iterable[self._iteration_count :], None
            if frame := next(iterate_user_frames(), None):
                position = find_largest_position(list_loop_values(frame), iterable)
            return remaining[-count:] if position is None else [iterable[position], *remaining[-count:]]
        if type(iterable) is itertools.repeat:
            return [None] * self._controller.phases.has_final_evaluation()
        is_schedule = type(iterable) in (list, tuple) and all(type(item) in (int, str) for item in iterable)
        if is_schedule or (self._is_schedule_stream and self.count_steps()):
            stages = list(dict.fromkeys(itertools.islice(self._iterator, None if is_schedule else _MAX_SCHEDULE_ITEMS)))
            stages = stages if len(stages) <= MAX_UNTRACKED_LENGTH else [max(stages, key=_get_magnitude), stages[-1]]
            return [stage for stage in stages for _ in range(min(count, 2))]
        if self._is_data_stream and not self._reads_loader and self.count_steps():
            return self._find_larger_batches()
        if not self._is_sequence or not (items := list(itertools.islice(self._iterator, MAX_LISTED_ITEMS))):
            return ()
        largest = max(reversed(items), key=count_elements)
        return [largest] * (largest is not items[-1]) + items[-count:]


def _get_magnitude(item: int | str) -> int:
    return item if isinstance(item, int) else len(item)
