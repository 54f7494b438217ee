"""The positions of the active loops, from which the final value of a counter is estimated."""

from __future__ import annotations

import itertools
import math
import weakref

_timestamps = itertools.count(1)


def get_timestamp() -> int:
    """Return a logical time, which is greater than every earlier one."""
    return next(_timestamps)


class LoopPosition:
    """The progress of one loop, in user code or in a library's trainer."""

    def __init__(self, length: float) -> None:
        self.length = length  # the iteration count of the real run; math.inf if unknown
        self.index = -1
        self.start_time = self.iteration_time = self.previous_iteration_time = get_timestamp()

    def begin_iteration(self, index: int) -> None:
        self.index = index
        self.previous_iteration_time, self.iteration_time = self.iteration_time, get_timestamp()


class LoopStack:
    """The active loops. A loop is removed when its iterator, which owns its position, is destroyed."""

    def __init__(self) -> None:
        self._positions: weakref.WeakValueDictionary[int, LoopPosition] = weakref.WeakValueDictionary()
        self.has_skipped_micro_batches = False

    def push_loop(self, length: float | None) -> LoopPosition:
        position = LoopPosition(math.inf if length is None else length)
        self._positions[position.start_time] = position
        return position

    def list_loops(self) -> list[LoopPosition]:
        """Return the active loops, outermost first."""
        return list(self._positions.values())

    def find_advanced_loop(self, time: int) -> LoopPosition | None:
        """Return the outermost loop that was active at `time` and has begun another iteration since."""
        return next((loop for loop in self.list_loops() if loop.start_time < time < loop.iteration_time), None)

    def count_remaining_iterations(self, loop: LoopPosition | None) -> float:
        """Return how often the real run will still iterate `loop`, including its passes in enclosing loops."""
        if loop is None:
            return math.inf
        remaining = 0.0
        for outer in self.list_loops():
            if outer.start_time <= loop.start_time:
                remaining = (remaining * outer.length if remaining else 0) + max(outer.length - outer.index - 1, 0)
        return remaining


class NestedLoops:
    """The epoch and batch loops of a library's trainer, whose code is not instrumented."""

    def __init__(self, stack: LoopStack, planned_epochs: float) -> None:
        self._stack = stack
        self.epochs = stack.push_loop(planned_epochs)
        self._batches: LoopPosition | None = None
        self.epoch_count = 0  # epochs begun in this run
        self.is_last_epoch = False

    def begin_epoch(self, epoch: int, batch_count: float) -> None:
        self.epoch_count += 1
        self.epochs.begin_iteration(epoch)
        self._batches = self._stack.push_loop(batch_count)
        self._batches.begin_iteration(0)

    def begin_batch(self, index: int | None = None) -> None:
        if self._batches:
            self._batches.begin_iteration(self._batches.index + 1 if index is None else index)
