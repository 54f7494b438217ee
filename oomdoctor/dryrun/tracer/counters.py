"""Recognize an operand that progresses with the training: a step or epoch counter, a countdown, or a clock."""

from __future__ import annotations

import math
import weakref

from .loop_position import LoopPosition, LoopStack, get_timestamp

_MIN_IRREGULAR_CHANGES = 4  # in one direction; fewer occur too often in random values


class Counter:
    """The history of one operand. Values are multiplied by `sign`, so that they increase."""

    def __init__(self, value: float, step_count: int) -> None:
        self.value, self.sign = value, 1
        self.increment = 0.0  # the first change
        self.change_count = 0
        self.is_monotonic = self.is_regular = True
        self.final_value = -math.inf  # an upper bound on the value at the end of the real run
        self.time = get_timestamp()  # of the last evaluation
        self.first_step = self.last_change_step = step_count
        self.changes_every_step = False
        self.loop_time = 0  # `start_time` of the loop that drives this counter
        self._loop: weakref.ref[LoopPosition] | None = None
        self._iteration = 0  # of that loop, at the last change

    @property
    def is_progressing(self) -> bool:
        required_changes = (1 if self.increment == 1 else 2) if self.is_regular else _MIN_IRREGULAR_CHANGES
        return self.is_monotonic and self.last_change_step > self.first_step and self.change_count >= required_changes

    @property
    def is_undecided(self) -> bool:
        """Whether the operand has changed with the steps, but too few times to tell a counter from a random value."""
        return self.is_monotonic and self.last_change_step > self.first_step and not self.is_progressing

    @property
    def loop(self) -> LoopPosition | None:
        return self._loop() if self._loop else None

    def has_stalled(self, value: float, step_count: int) -> bool:
        """Return whether `value` is unchanged after a further iteration and step, as a stage number is."""
        loop = self.loop
        is_unchanged = value * self.sign == self.value and step_count > self.last_change_step + 1
        return is_unchanged and loop is not None and loop.index > self._iteration and self.change_count < 3

    def record_value(self, value: float, step_count: int, loops: LoopStack) -> None:
        previous_time, self.time = self.time, get_timestamp()
        if not self.change_count and value < self.value:
            self.sign, self.value = -1, -self.value
        change, self.value = value * self.sign - self.value, value * self.sign
        if not change:
            return
        self.is_monotonic &= change > 0
        self.change_count += 1
        elapsed_steps = step_count - self.last_change_step
        self.changes_every_step = elapsed_steps <= 1
        self.last_change_step = step_count
        self.increment = self.increment or change
        if self.change_count == 2:  # later, a skipped iteration makes a regular counter jump
            self.is_regular = math.isclose(change, self.increment)
        loop = loops.find_advanced_loop(previous_time)
        # A step counter that is read once per epoch grows faster in the real run, whose epochs are not truncated.
        is_bounded = self.is_regular and not 1 < elapsed_steps <= self.increment
        is_bounded &= self.increment == 1 or not loops.has_skipped_micro_batches  # likewise for a count of tokens
        # A count of samples grows faster once the batch has grown.
        is_next_iteration = loop is not None and loop is self.loop and loop.index == self._iteration + 1
        rate = max(self.increment, change) if is_next_iteration and elapsed_steps == 1 else self.increment
        remaining = loops.count_remaining_iterations(loop) if is_bounded else math.inf
        self.final_value = max(self.final_value, self.value + rate * remaining)
        if loop and (not self.loop or loop.start_time >= self.loop_time):
            self._loop, self.loop_time = weakref.ref(loop), loop.start_time
        self._iteration = self.loop.index if self.loop else self.change_count

    def estimate_iteration(self, value: float) -> float:
        """Return the iteration of `loop` in which the real run reaches `value`; math.inf for a clock."""
        if not self.is_regular:
            return math.inf
        return self._iteration + math.ceil(round((value - self.value) / self.increment, 6))
