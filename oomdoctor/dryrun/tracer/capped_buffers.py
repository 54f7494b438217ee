"""Count a buffer with a cap, such as an image pool or a replay buffer, as full instead of as a leak."""

from __future__ import annotations

import contextlib
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ...trace.format import FreeEvent, Trace
from ...trace.queries import find_live_allocations


@dataclass
class _Buffer:
    cap: int
    length: int
    first_step: int
    last_step: int = 0
    append_count: int = 0
    is_periodic: bool = False  # `cap` is the length at the end of the real run
    allocation_indices: set[int] = field(default_factory=set)
    replacement_indices: set[int] = field(default_factory=set)  # of the items stored by `buffer[index] = item`


class BufferTracker:
    def __init__(self, get_step_count: Callable[[], int]) -> None:
        # Returns the indices of the allocations that an item holds; set by a framework's tracer.
        self.find_allocations: Callable[[Any], list[int]] = lambda _item: []
        self._get_step_count = get_step_count
        self._buffers: dict[int, _Buffer] = {}  # keyed by id, because a reference would keep the tensors alive

    def record_append(self, container: Any, get_cap: Callable[[], Any] | None) -> None:
        # This runs after each `append` of user code, so the usual case returns first.
        if (get_cap is None and type(container) is list) or not isinstance(container, (list, deque)) or not container:
            return
        cap = getattr(container, "maxlen", None)
        if get_cap:
            with contextlib.suppress(NameError, AttributeError):  # the script may define the cap after the first append
                cap = cap or get_cap()
        if type(cap) is not int or not (indices := self.find_allocations(container[-1])):
            return
        buffer = self._buffers.get(id(container))
        if buffer is None or len(container) < buffer.length:
            buffer = self._buffers[id(container)] = _Buffer(cap, 0, self._get_step_count())
        buffer.length, buffer.last_step = len(container), self._get_step_count()
        buffer.append_count += 1
        buffer.allocation_indices.update(indices)

    def record_periodic_append(self, container: Any, later_count: int) -> None:
        """Record an append to `container` that the real run repeats `later_count` more times, such as of a snapshot."""
        if type(container) is list and container and (indices := self.find_allocations(container[-1])):
            buffer = self._buffers.get(id(container))
            if buffer is None or len(container) <= buffer.length:
                buffer = _Buffer(len(container) + later_count, 0, self._get_step_count(), is_periodic=True)
                self._buffers[id(container)] = buffer
            buffer.length, buffer.last_step = len(container), self._get_step_count()
            buffer.append_count += 1
            buffer.allocation_indices.update(indices)

    def record_replacement(self, container: Any, index: Any) -> None:
        """Record the item at `index`. Items that are views keep more storages alive as they are replaced."""
        if isinstance(container, (list, deque)) and (buffer := self._buffers.get(id(container))):
            buffer.replacement_indices.update(self.find_allocations(container[index]))

    def fill_buffers(self, trace: Trace) -> None:
        """Give the buffered allocations of `trace` their role, and add the missing items' bytes to the oldest one."""
        for buffer in self._buffers.values():
            step_span = buffer.last_step - buffer.first_step
            indices = sorted(buffer.allocation_indices)
            if buffer.is_periodic:
                last_step_index = next((m.event_index for m in reversed(trace.markers) if m.phase == "optimizer"), 0)
                if FreeEvent(indices[0]) in trace.events[:last_step_index]:
                    continue  # the list is replaced during the training
            elif not step_span or buffer.append_count > buffer.length + 1 < buffer.cap:
                continue  # a temporary list
            item_bytes = sum(trace.allocations[index].size for index in indices) / buffer.append_count
            missing_count = max(buffer.cap - buffer.length, 0)
            if not buffer.is_periodic and (planned_steps := trace.facts.get("steps_planned")):
                missing_count = min(missing_count, planned_steps * buffer.append_count // step_span)
            for index in (*indices, *buffer.replacement_indices):
                trace.allocations[index] = trace.allocations[index]._replace(role="buffered")
            if missing_count:
                last_use = next((m.event_index for m in reversed(trace.markers) if m.step <= buffer.last_step), 0)
                live_indices = buffer.allocation_indices.intersection(find_live_allocations(trace, last_use))
                oldest = trace.allocations[index := min(live_indices, default=indices[0])]
                size = oldest.size + int(item_bytes * missing_count)
                operation = (
                    f"a buffer, filled to its {'final length' if buffer.is_periodic else 'cap'} of {buffer.cap:,}"
                )
                trace.allocations[index] = oldest._replace(size=size, shape=(), operation=operation, category="other")
