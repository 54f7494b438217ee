"""Remove identical consecutive steps from a trace, because a search replays it dozens of times."""

from __future__ import annotations

from dataclasses import replace
from itertools import groupby, pairwise

from oomdoctor.trace.format import AllocateEvent, EmptyCacheEvent, Trace, TraceEvent, TraceT
from oomdoctor.trace.leak_detection import find_growth
from oomdoctor.trace.queries import find_step_ends, list_allocated, remap_event_indices

MAX_REPEATED_STEPS = 12  # per run of identical steps; enough for the allocator's cache to reach a steady state


def compact_trace(trace: TraceT) -> TraceT:
    """Return `trace` with at most `MAX_REPEATED_STEPS` identical consecutive steps, unless its memory grows."""
    step_ends = find_step_ends(trace)
    if len(step_ends) <= MAX_REPEATED_STEPS or find_growth(trace):
        return trace
    runs = [list(run) for _, run in groupby(pairwise(step_ends), key=lambda step: _compute_signature(trace, *step))]
    for run in reversed(runs):
        if len(run) > MAX_REPEATED_STEPS:
            trace = _remove_steps(trace, run[MAX_REPEATED_STEPS][0], run[-1][1])
    return trace


def has_only_repeated_steps(trace: Trace) -> bool:
    """Return whether the compacted `trace` only repeated its first steps until it was truncated."""
    step_count = len(find_step_ends(trace))
    is_compacted = step_count < min(2 * MAX_REPEATED_STEPS, trace.markers[-1].step)
    return trace.is_truncated and not trace.has_evaluation and is_compacted


def _compute_signature(trace: Trace, start: int, end: int) -> object:
    """Return a value that is equal for steps with the same request sizes and the same relative frees.

    A step that must not be removed gets the unique value `start`.
    """
    events = trace.events[start:end]
    allocated = list_allocated(events)
    has_loop_boundary = any(start <= index < end for loop in trace.loops for index in loop.boundaries)
    if 2 * len(allocated) != len(events) or not allocated or has_loop_boundary:
        return start
    signature: list[object] = []
    for event in events:
        if type(event) is AllocateEvent:
            signature.append((trace.allocations[event.allocation_index].size, event.stream))
        elif isinstance(event, EmptyCacheEvent):
            return start
        else:
            signature.append(event.allocation_index - allocated[0])
    return signature


def _remove_steps(trace: TraceT, start: int, end: int) -> TraceT:
    """Remove the events in [`start`, `end`). Later frees of their allocations apply to the preceding step's."""
    allocated = list_allocated(trace.events[start:end])
    first_index, removed_count = allocated[0], len(allocated)

    def renumber_event(event: TraceEvent) -> TraceEvent:
        if isinstance(event, EmptyCacheEvent) or event.allocation_index < first_index:
            return event
        return type(event)(event.allocation_index - removed_count, event.device, event.stream)

    def shift_index(event_index: int) -> int:
        return event_index - (end - start) if event_index >= end else event_index

    shortened = replace(
        trace,
        allocations=trace.allocations[:first_index] + trace.allocations[first_index + removed_count :],
        events=trace.events[:start] + [renumber_event(event) for event in trace.events[end:]],
        markers=[marker for marker in trace.markers if not start <= marker.event_index < end],
        repetitions=[repetition for repetition in trace.repetitions if not start <= repetition.start < end],
    )
    return remap_event_indices(shortened, shift_index)
