"""Replay a trace of one device through the model of its allocator."""

from __future__ import annotations

import contextlib
from typing import NamedTuple

from oomdoctor.trace.allocators import ALLOCATORS, UNLIMITED, AllocatorBlock, CapacityExceededError
from oomdoctor.trace.format import AllocateEvent, FreeEvent, Repetition, Trace
from oomdoctor.trace.queries import find_carried_allocations


class AllocationFailure(NamedTuple):
    """The first request that exceeded the capacity, and the allocator's state at that event."""

    event_index: int
    allocated_bytes: int
    reserved_bytes: int


class ReplayResult(NamedTuple):
    peak_allocated: int
    peak_reserved: int
    allocation_failure: AllocationFailure | None


def replay_trace(trace: Trace, capacity: int = UNLIMITED, grow_capacity: bool = False) -> ReplayResult:
    """Replay `trace` until a request exceeds `capacity`. With `grow_capacity`, raise it by the deficit and continue."""
    replay, start = _Replay(trace, capacity, grow_capacity), 0
    with contextlib.suppress(CapacityExceededError):
        for repetition in trace.repetitions:
            replay.run_events(start, repetition.end)
            replay.run_copies(repetition)
            start = repetition.end
        replay.run_events(start, len(trace.events))
    return ReplayResult(replay.allocator.peak_allocated, replay.allocator.peak_reserved, replay.failure)


def replay_at_min_capacity(trace: Trace, lower_bound: int) -> ReplayResult:
    """Return the replay of `trace` at approximately the smallest sufficient capacity from `lower_bound` upward."""
    result = replay_trace(trace, lower_bound, grow_capacity=True)
    # The capacity determines when the cache is released, so accept one only after a replay without a failure.
    while result.allocation_failure:
        result = replay_trace(trace, result.peak_reserved, grow_capacity=True)
    return result


class _Replay:
    def __init__(self, trace: Trace, capacity: int, grow_capacity: bool) -> None:
        self._trace, self._grow_capacity = trace, grow_capacity
        self.allocator = ALLOCATORS[trace.allocator].from_settings(capacity, trace.allocator_settings)
        self._blocks: dict[int, AllocatorBlock | None] = {}  # by allocation index
        self.failure: AllocationFailure | None = None

    def run_events(self, start: int, end: int) -> None:
        """Replay the events in [`start`, `end`). Raises CapacityExceededError unless the capacity may grow."""
        allocator, allocations, blocks = self.allocator, self._trace.allocations, self._blocks
        for event_index, event in enumerate(self._trace.events[start:end], start):
            if type(event) is FreeEvent:
                if block := blocks.pop(event.allocation_index, None):
                    allocator.free(block)
            elif type(event) is not AllocateEvent:
                allocator.empty_cache()
            elif size := allocations[event.allocation_index].size:
                try:
                    blocks[event.allocation_index] = allocator.allocate(size, event.stream)
                except CapacityExceededError as error:
                    failure = AllocationFailure(event_index, allocator.allocated, allocator.reserved)
                    self.failure = self.failure or failure
                    if not self._grow_capacity:
                        raise
                    allocator.capacity = error.required_capacity
                    blocks[event.allocation_index] = allocator.allocate(size, event.stream)

    def run_copies(self, repetition: Repetition) -> None:
        """Replay the copies of `repetition`, omitting whole cycles once the allocator returns to an earlier state."""
        allocator, blocks = self.allocator, self._blocks
        inherited, retained = find_carried_allocations(self._trace, repetition.start, repetition.end)
        # A what-if change may have edited the events, so that the iteration no longer follows itself.
        remaining_count = repetition.copy_count if len(inherited) == len(retained) else 0
        remaining_by_state: dict[object, int] = {}
        while remaining_count:
            carried = [blocks.pop(index, None) for index in retained]
            blocks.update(zip(inherited, carried, strict=True))
            self.run_events(repetition.start, repetition.end)
            remaining_count -= 1
            # No other block has moved, so these determine the free ones.
            positions = [(block.address, block.size) for index in retained if (block := blocks.get(index))]
            state = (allocator.reservation_count, allocator.reserved, *positions)
            if cycle_length := remaining_by_state.setdefault(state, remaining_count) - remaining_count:
                remaining_count %= cycle_length
                remaining_by_state.clear()
