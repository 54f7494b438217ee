"""Queries on a trace, and edited copies of it. The tracer loads this module too, so its imports are relative.

The state at an `event_index` is the state before `Trace.events[event_index]`.
"""

from __future__ import annotations

import math
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import NamedTuple

from ..model.enums import MEMORY_CATEGORIES, MemoryCategory
from .format import AllocateEvent, Allocation, EmptyCacheEvent, FreeEvent, PhaseMarker, Trace, TraceEvent, TraceT

STATE_CATEGORIES = ("weights", "gradients", "optimizer")  # independent of the batch size

Breakdown = dict[MemoryCategory, int]


class TensorGroup(NamedTuple):
    """Allocations that differ only in the layer index of their module."""

    total_bytes: int
    tensor_count: int
    sample: Allocation


def compute_size_deltas(trace: Trace, start: int = 0) -> list[int]:
    """Return the change in live bytes caused by each event from index `start`."""
    allocations = trace.allocations
    return [
        allocations[event.allocation_index].size
        if type(event) is AllocateEvent
        else -allocations[event.allocation_index].size
        if type(event) is FreeEvent
        else 0
        for event in trace.events[start:]
    ]


def compute_live_bytes(trace: Trace) -> list[int]:
    """Return the live requested bytes at each event index from 0 to `len(trace.events)` inclusive."""
    return list(accumulate(compute_size_deltas(trace), initial=0))


def list_allocated(events: Iterable[TraceEvent]) -> list[int]:
    """Return the allocation index of each `AllocateEvent` in `events`."""
    return [event.allocation_index for event in events if type(event) is AllocateEvent]


def find_live_allocations(trace: Trace, event_index: int, since: int = 0) -> list[int]:
    """Return the indices of the allocations made from event `since` and live at `event_index`, oldest first."""
    events = trace.events[since:event_index]
    freed = {event.allocation_index for event in events if type(event) is FreeEvent}
    return [index for index in list_allocated(events) if index not in freed]


def find_carried_allocations(trace: Trace, start: int, end: int) -> tuple[list[int], list[int]]:
    """Return the allocations that the events in [`start`, `end`) only free, and those that they only allocate."""
    events = trace.events[start:end]
    allocated = set(list_allocated(events))
    freed = {event.allocation_index for event in events if type(event) is FreeEvent}
    return sorted(freed - allocated), sorted(allocated - freed)


def index_free_events(trace: Trace) -> dict[int, int]:
    """Map the index of each freed allocation to the index of its `FreeEvent`."""
    return {event.allocation_index: index for index, event in enumerate(trace.events) if type(event) is FreeEvent}


def get_allocation_at(trace: Trace, event_index: int) -> Allocation:
    """Return the allocation that the event at `event_index` allocates or frees."""
    event = trace.events[event_index]
    if isinstance(event, EmptyCacheEvent):
        raise ValueError(f"event {event_index} is {event!r}, which has no allocation")
    return trace.allocations[event.allocation_index]


def get_marker_at(trace: Trace, event_index: int) -> PhaseMarker:
    """Return the marker that covers `event_index`. A "data" phase that follows "validation" is part of it."""
    index = bisect_right(trace.markers, event_index, key=lambda marker: marker.event_index)
    marker = trace.markers[max(index - 1, 0)]
    follows_evaluation = marker.phase == "data" and index > 1 and trace.markers[index - 2].phase == "validation"
    return marker._replace(phase="validation") if follows_evaluation else marker


def get_allocation_markers(trace: Trace) -> dict[int, PhaseMarker]:
    """Map each allocation index to the marker that covers its `AllocateEvent`."""
    boundaries = sorted({0, len(trace.events), *(marker.event_index for marker in trace.markers)})
    markers: dict[int, PhaseMarker] = {}
    for start, end in pairwise(boundaries):
        markers |= dict.fromkeys(list_allocated(trace.events[start:end]), get_marker_at(trace, start))
    return markers


def find_step_ends(trace: Trace) -> list[int]:
    """Return the event index at which each optimizer step ended."""
    return [marker.event_index for previous, marker in pairwise(trace.markers) if marker.step > previous.step]


def compute_breakdown_at(trace: Trace, event_index: int) -> Breakdown:
    breakdown = dict.fromkeys(MEMORY_CATEGORIES, 0)
    for index in find_live_allocations(trace, event_index):
        breakdown[trace.allocations[index].category] += trace.allocations[index].size
    return breakdown


def sample_breakdowns(trace: Trace, sample_count: int, first_index: int = 0) -> list[tuple[int, Breakdown]]:
    """Split `trace` from `first_index` into `sample_count` intervals; return each peak's event index and breakdown."""
    live_bytes, breakdown = compute_live_bytes(trace), dict.fromkeys(MEMORY_CATEGORIES, 0)
    length = len(live_bytes) - first_index
    sample_count = min(sample_count, length)
    boundaries = [first_index + length * index // sample_count for index in range(sample_count + 1)]
    samples, previous_index = [], 0
    for start, end in pairwise(boundaries):
        peak_index = max(range(start, end), key=live_bytes.__getitem__)
        for event in trace.events[previous_index:peak_index]:
            if not isinstance(event, EmptyCacheEvent):
                allocation = trace.allocations[event.allocation_index]
                breakdown[allocation.category] += allocation.size if type(event) is AllocateEvent else -allocation.size
        samples.append((peak_index, dict(breakdown)))
        previous_index = peak_index
    return samples


def group_allocations(allocations: Iterable[Allocation]) -> list[TensorGroup]:
    """Return the groups of `allocations` in descending order of `total_bytes`."""
    modules_by_key: dict[Allocation, list[str]] = defaultdict(list)
    for allocation in allocations:
        key = allocation._replace(module=re.sub(r"\b\d+\b", "*", allocation.module))
        if allocation.role == "library-workspace":  # its first user is irrelevant
            key = allocation = allocation._replace(module="", line="")
        elif allocation.category in STATE_CATEGORIES:
            key = key._replace(operation="", role="tensor")
        modules_by_key[key].append(allocation.module)
    groups = (
        TensorGroup(key.size * len(names), len(names), key if len(set(names)) > 1 else key._replace(module=names[0]))
        for key, names in modules_by_key.items()
    )
    return sorted(groups, key=lambda group: -group.total_bytes)


def find_attention_scores(trace: Trace) -> set[int]:
    """Return the indices of the allocations shaped like both a softmax and a batched product, and their workspaces."""
    signatures = {
        index: (math.prod(allocation.shape), *allocation.shape[-2:])
        for index, allocation in enumerate(trace.allocations)
        if len(allocation.shape) >= 3
    }
    products, softmaxes = (
        {signature for index, signature in signatures.items() if trace.allocations[index].role == role}
        for role in ("matmul", "softmax")
    )
    score_signatures = products & softmaxes
    scores = {
        index
        for index, signature in signatures.items()
        if signature in score_signatures and trace.allocations[index].category not in STATE_CATEGORIES
    }
    sizes = {trace.allocations[index].size for index in scores}
    return scores.union(
        index
        for index, allocation in enumerate(trace.allocations)
        if allocation.role == "softmax" and not allocation.shape and allocation.size in sizes
    )


def resize_allocations(trace: Trace, get_size: Callable[[int, Allocation], int]) -> Trace:
    """Return a copy of `trace` in which each allocation has `get_size(index, allocation)` bytes and the same shape."""
    allocations = [
        # This is several times faster than `_replace`, and a search calls it for every candidate.
        allocation if (size := get_size(index, allocation)) == allocation.size else Allocation(size, *allocation[1:])
        for index, allocation in enumerate(trace.allocations)
    ]
    return replace(trace, allocations=allocations)


def edit_events(trace: Trace, inserted: Mapping[int, Sequence[TraceEvent]], removed: Collection[int] = ()) -> Trace:
    """Return a copy of `trace` with `inserted[i]` before event i, and without the events at the indices `removed`."""
    events: list[TraceEvent] = []
    new_indices = []
    for index, event in enumerate((*trace.events, None)):
        new_indices.append(len(events))
        if index in inserted:
            events += inserted[index]
        if event is not None and index not in removed:
            events.append(event)
    return remap_event_indices(replace(trace, events=events), new_indices.__getitem__)


def remap_event_indices(trace: TraceT, get_new_index: Callable[[int], int]) -> TraceT:
    """Return a copy of `trace` with `get_new_index` applied to each index into its events."""
    return replace(
        trace,
        markers=[marker._replace(event_index=get_new_index(marker.event_index)) for marker in trace.markers],
        loops=[loop._replace(boundaries=tuple(map(get_new_index, loop.boundaries))) for loop in trace.loops],
        repetitions=[
            item._replace(start=get_new_index(item.start), end=get_new_index(item.end)) for item in trace.repetitions
        ],
    )


def list_devices(trace: Trace) -> list[int]:
    """Return the indices of the devices on which `trace` allocates, in ascending order; [0] if there is none."""
    if not any(event.device for event in trace.events):
        return [0]
    sizes = (allocation.size for allocation in trace.allocations)
    used_indices = {index for index, size in enumerate(sizes) if size}
    events = (event for event in trace.events if type(event) is AllocateEvent)
    return sorted({event.device for event in events if event.allocation_index in used_indices}) or [0]


def select_device(trace: Trace, device: int) -> Trace:
    """Return a copy of `trace` in which the allocations of other devices have size 0. All indices stay valid."""
    own_indices = set(list_allocated(event for event in trace.events if event.device == device))
    return resize_allocations(trace, lambda index, allocation: allocation.size if index in own_indices else 0)


def merge_devices(trace: Trace) -> Trace:
    """Return a copy of `trace` with all allocations on device 0."""
    return replace(trace, events=[replace(event, device=0) if event.device else event for event in trace.events])
